package cli

import (
	"cmp"
	"os"
	"path/filepath"
	"reflect"

	"github.com/go-json-experiment/json"

	"github.com/mosaic-agents/mosaic/internal/basics/durable"
	"github.com/mosaic-agents/mosaic/schemas"
)

// A page names what it showed in the form that it sends. Commands have no page between them, so the CLI notes
// what it has shown, and a later verdict, answer or approval names that. The broker refuses one that is stale.

// sight is what this person was last shown of a task or a mission. What they were never shown is zero, and a
// command then names what there is now.
type sight struct {
	Revision schemas.Revision `json:"revision,omitzero"`
	Tree     schemas.Digest   `json:"tree,omitzero"`
	Question schemas.ID       `json:"question,omitzero"`
}

func (a *app) noteFile(key string) string {
	return filepath.Join(a.home.Config, "seen", schemas.DigestOf([]byte(key)).Hex()[:24]+".json")
}

// recall returns what was noted under a key, or the zero value.
func recall[T any](a *app, key string) (value T) {
	if content, err := os.ReadFile(a.noteFile(key)); err == nil {
		_ = json.Unmarshal(content, &value) // a damaged note is no note
	}
	return value
}

// note saves a value. The command has done its work by now, so a failure only warns.
func (a *app) note(key string, value any) {
	content, err := json.Marshal(value)
	if err = cmp.Or(err, os.MkdirAll(filepath.Dir(a.noteFile(key)), 0o700)); err == nil {
		err = durable.WriteFile(a.noteFile(key), content, 0o600)
	}
	if err != nil {
		a.err.styled(yellow, "mosaic: the next command will not know what this one showed: %s", err)
	}
}

// sightKey is the same for a need, which knows only a task's ID and project, as for the task's record.
func sightKey(ref schemas.RecordRef) string {
	return string(ref.Kind) + " " + string(ref.Scope.ProjectID) + " " + string(ref.ID)
}

func (a *app) seen(ref schemas.RecordRef) sight { return recall[sight](a, sightKey(ref)) }

// saw notes what is being shown. The rest stays: an answer that is typed again is still for the question before.
func (a *app) saw(ref schemas.RecordRef, shown sight) {
	before := a.seen(ref)
	now := sight{cmp.Or(shown.Revision, before.Revision), cmp.Or(shown.Tree, before.Tree), cmp.Or(shown.Question, before.Question)}
	if now != before {
		a.note(sightKey(ref), now)
	}
}

func (a *app) sawTask(view schemas.TaskView) {
	if view.Status == schemas.WorkAccepted || view.Status == schemas.WorkCanceled {
		_ = os.Remove(a.noteFile(sightKey(view.Ref))) // nothing is left to decide
		return
	}
	shown := sight{Revision: view.Ref.Revision, Tree: cmp.Or(view.Result, &schemas.Result{}).Tree}
	if view.Run != nil && view.Run.Need != nil {
		shown.Question = view.Run.Need.QuestionID
	}
	a.saw(view.Ref, shown)
}

// approvable is a task or a mission.
type approvable[P any] interface {
	schemas.Payload
	Plan() P
}

// asSeen returns the revision of a task or mission that a decision is to name: the current one, unless the
// person was last shown another plan.
func asSeen[P approvable[P]](a *app, current schemas.RecordRef) (schemas.RecordRef, error) {
	seen := current
	seen.Revision = a.seen(current).Revision
	if seen.Revision == 0 || seen.Revision >= current.Revision {
		return current, nil
	}
	then, err := revisionOf[P](a, seen)
	if err != nil {
		return current, err
	}
	now, err := revisionOf[P](a, current)
	if err != nil || reflect.DeepEqual(then.Plan(), now.Plan()) {
		return current, err
	}
	return seen, nil
}

func revisionOf[P schemas.Payload](a *app, ref schemas.RecordRef) (payload P, err error) {
	p := schemas.ReadWork{View: schemas.ViewRecords, Kind: ref.Kind, ID: ref.ID, Revision: ref.Revision}
	work, err := ask[schemas.Work](a, on(schemas.OpWorkRead, ref.Scope), p)
	for _, record := range work.Records {
		if record.Scope == ref.Scope {
			typed, err := schemas.As[P](record)
			return typed.Payload, err
		}
	}
	return payload, cmp.Or(err, schemas.Refuse(schemas.ReasonMissingState, "there is no %s in %s", ref, ref.Scope))
}

// lookAgain adds to a refusal for staleness the command that shows what there is now.
func lookAgain(err error, command string) error {
	if schemas.ReasonOf(err) != schemas.ReasonStaleRevision {
		return err
	}
	return schemas.Refuse(schemas.ReasonStaleRevision, "nothing was done: %s. `mosaic %s` shows it as it is now", err, command)
}
