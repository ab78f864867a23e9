package broker

import (
	"slices"
	"strings"
	"testing"

	"github.com/mosaic-agents/mosaic/schemas"
)

func TestTasksAreFoundByWordsAndStateOnePageAtATime(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	owner := r.owner.in(r.owner.request(schemas.OpWorkRead).Scope.Project())
	for _, id := range []schemas.ID{"first", "second", "third"} {
		task := schemas.Task{Purpose: "Größe der ÜBERSICHT", Criteria: schemas.Criteria(nil, nil), Status: schemas.WorkProposed}
		ref := owner.publish(schemas.OpTaskCreate, schemas.PutTask{ID: id, Task: task})
		if task.Status = schemas.WorkCanceled; id == "second" {
			owner.expecting(ref).publish(schemas.OpTaskChange, schemas.PutTask{ID: id, Task: task})
		}
	}
	for want, p := range map[string]schemas.ReadWork{
		"first second third": {Search: "übersicht"},
		"second":             {State: schemas.StateGivenUp},
		"first third":        {Search: "größe", Awaits: schemas.PartyPerson},
		"third":              {Search: "thi der", State: schemas.StateProposed},
		"":                   {Search: "der", State: schemas.StateLanded},
	} {
		var found []string
		p.View = schemas.ViewTasks
		p.Limit = 1
		for more := true; more; more = p.After != 0 {
			page := get[schemas.Work](owner, schemas.OpWorkRead, p)
			for _, task := range page.Tasks {
				found = append(found, string(task.ID))
			}
			p.After = page.Next
		}
		if got := strings.Join(found, " "); got != want {
			t.Errorf("%+v finds %q, want %q", p, got, want)
		}
	}

	p := schemas.ReadAudit{View: schemas.ViewEntries, TaskID: "second", Type: string(schemas.EntryRecordPublished)}
	entries := get[schemas.Audit](owner, schemas.OpAuditRead, p).Entries
	ofAnother := func(entry schemas.Entry) bool { return !strings.Contains(string(entry.Body), `"second"`) }
	if len(entries) != 2 || slices.ContainsFunc(entries, ofAnother) {
		t.Errorf("want the two revisions of the task, got %d entries", len(entries))
	}
}
