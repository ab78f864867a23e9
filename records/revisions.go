package records

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/mosaic-agents/mosaic/records/policy"
	"github.com/mosaic-agents/mosaic/schemas"
)

const (
	heads               table[schemas.Record]     = "record"
	revisions           table[schemas.Record]     = "revision"
	definitions         table[schemas.Definition] = "definition"
	definitionRevisions table[schemas.Definition] = "definition-revision"
	proposals           table[schemas.Proposal]   = "proposal"
)

// authorityKinds are the records that give rights, so no observer may publish one.
var authorityKinds = []schemas.RecordKind{
	schemas.KindAgentDefinition, schemas.KindProject, schemas.KindRegistration, schemas.KindDecision,
}

// Records reads records and published policy. It is the journal's [policy.World].
type Records struct{ v *View }

// RecordWriter is [Records] in a transaction that writes.
type RecordWriter struct {
	Records
	tx *Tx
}

func recordPublished(v *View, entry schemas.Entry, body schemas.RecordPublished) error {
	record := body.Record
	current, exists := v.Records.Current(record.Kind, record.Scope, record.ID)
	switch {
	case record.Scope != entry.Scope:
		return errors.New("the record and its entry differ in scope")
	case record.CreatedBy != entry.Actor || record.AuthorizationRef != entry.AuthorizationRef:
		return errors.New("the record and its entry differ in author or authorization")
	case entry.Producer != broker && slices.Contains(authorityKinds, record.Kind):
		return fmt.Errorf("only the broker may publish a %s", record.Kind)
	case record.Kind == schemas.KindProject && record.Scope != schemas.InProject(record.ID),
		record.Kind == schemas.KindWorkspace && record.Scope != schemas.InWorkspace(record.Scope.ProjectID, record.ID):
		return fmt.Errorf("a %s lies in the scope that has its ID", record.Kind)
	case record.Revision != current.Revision+1:
		return fmt.Errorf("%s does not follow revision %d", record.Ref(), current.Revision)
	case exists != (record.Supersedes != nil), exists && *record.Supersedes != current.Ref():
		return fmt.Errorf("%s must supersede exactly the revision before it", record.Ref())
	case exists && record.Kind == schemas.KindSession:
		return errors.New("a session has one revision")
	}
	if exists {
		revisions.put(v, entry.Seq, row{name: join(record.Kind, record.Scope, record.ID, current.Revision)}, current)
	}
	unsettled, err := track(v, entry.Seq, record)
	head := row{
		name:      join(record.Kind, record.Scope, record.ID),
		id:        record.ID,
		scope:     record.Scope,
		parent:    schemas.ID(record.Kind),
		unsettled: unsettled,
	}
	heads.put(v, entry.Seq, head, record)
	mirrorRecord(v, record)
	return err
}

// track keeps the indexes that a record feeds, and reports whether it is among those of its kind that
// are looked for often: a selected assignment, context that people wrote, and work that waits for a person.
func track(v *View, seq int64, record schemas.Record) (unsettled bool, err error) {
	switch record.Kind {
	case schemas.KindWorkspace:
		return false, trackRetirement(v, seq, record)
	case schemas.KindAssignment:
		assignment, err := schemas.As[schemas.Assignment](record)
		return assignment.Payload.Status == schemas.AssignmentSelected, err
	case schemas.KindContextSource:
		source, err := schemas.As[schemas.ContextSource](record)
		return !source.Payload.Generated && !source.Payload.Withdrawn, err
	case schemas.KindTask:
		task, err := schemas.As[schemas.Task](record)
		for _, prerequisite := range task.Payload.Dependencies {
			name := join(taskKey(prerequisite), taskKey(task.Ref()))
			dependants.put(v, seq, row{name: name, parent: taskKey(prerequisite)}, task.Ref())
		}
		return task.Payload.Status == schemas.WorkBlocked || task.Payload.Status == schemas.WorkReadyForReview, err
	}
	return false, nil
}

// Current returns the latest revision of a record.
func (r Records) Current(kind schemas.RecordKind, scope schemas.Scope, id schemas.ID) (schemas.Record, bool) {
	return heads.get(r.v, join(kind, scope, id))
}

// Record returns exactly the revision that ref names.
func (r Records) Record(ref schemas.RecordRef) (schemas.Record, bool) {
	if superseded, ok := revisions.get(r.v, join(ref.Kind, ref.Scope, ref.ID, ref.Revision)); ok {
		return superseded, true
	} else if current, ok := r.Current(ref.Kind, ref.Scope, ref.ID); ok && current.Revision == ref.Revision {
		return current, true
	}
	return schemas.Record{}, false
}

// List lists latest revisions. The filter's parent is a record kind.
func (r Records) List(f Filter) []schemas.Record { return heads.list(r.v, f) }

// All lists the latest revisions of P's kind.
func All[P schemas.Payload](v *View, f Filter) []schemas.Typed[P] {
	var payload P
	f.Parent = schemas.ID(payload.RecordKind())
	return table[schemas.Typed[P]](heads).list(v, f)
}

// Known returns exactly the revision that the journal itself names. If there is none, the transaction fails.
func Known[P schemas.Payload](v *View, ref schemas.RecordRef) schemas.Typed[P] {
	record, err := policy.Exact[P](v.Records, ref)
	v.require(err == nil, string(ref.Kind), ref.ID)
	return record
}

// Count counts the records that a filter picks. Its parent is a record kind.
func (r Records) Count(f Filter) int { return heads.count(r.v, f) }

func policyPublished(v *View, entry schemas.Entry, body schemas.PolicyPublished) error {
	for _, d := range body.Published {
		if last := v.Records.LastRevision(d.Ref.Registry, d.Ref.ID); d.Ref.Revision != last+1 {
			return fmt.Errorf("%s/%s revision %d does not follow %d", d.Ref.Registry, d.Ref.ID, d.Ref.Revision, last)
		}
		definitions.put(v, entry.Seq, row{
			name:   join(d.Ref.Registry, d.Ref.ID),
			id:     d.Ref.ID,
			parent: schemas.ID(d.Ref.Registry),
		}, d)
		definitionRevisions.put(v, entry.Seq, row{
			name: join(d.Ref.Registry, d.Ref.ID, d.Ref.Revision), parent: schemas.ID(join(d.Ref.Registry, d.Ref.ID)),
		}, d)
	}
	for _, ref := range body.Withdrawn {
		definitions.remove(v, join(ref.Registry, ref.ID))
	}
	return nil
}

// LastRevision is the highest revision that a definition ever had, or 0.
func (r Records) LastRevision(registry schemas.Registry, id schemas.ID) schemas.Revision {
	return schemas.Revision(len(definitionRevisions.list(r.v, Filter{Parent: schemas.ID(join(registry, id))})))
}

// Definition returns the definition that is in force.
func (r Records) Definition(registry schemas.Registry, id schemas.ID) (schemas.Definition, bool) {
	return definitions.get(r.v, join(registry, id))
}

// DefinitionAt returns exactly the definition that ref names, in force or not.
func (r Records) DefinitionAt(ref schemas.RegistryRef) (schemas.Definition, bool) {
	d, ok := definitionRevisions.get(r.v, join(ref.Registry, ref.ID, ref.Revision))
	return d, ok && d.Ref == ref
}

// Definitions lists those in force in one registry, or in all if it is empty.
func (r Records) Definitions(registry schemas.Registry) []schemas.Definition {
	return definitions.list(r.v, Filter{Parent: schemas.ID(registry)})
}

func workProposed(v *View, entry schemas.Entry, body schemas.ProposalMade) error {
	proposals.put(v, entry.Seq, row{name: string(entry.ID), id: entry.ID, scope: entry.Scope}, schemas.Proposal{
		ID: entry.ID, Scope: entry.Scope, Proposer: entry.Actor, Time: entry.Time,
	})
	return nil
}

// Proposals lists suggested work, with its text.
func (r Records) Proposals(f Filter) []schemas.Proposal {
	found := proposals.list(r.v, f)
	for i, proposal := range found {
		entry := r.v.Entries.Known(proposal.ID)
		found[i].ProposeWork = Document[schemas.ProposeWork](r.v, BodyOf[schemas.ProposalMade](r.v, entry).ProposalRef)
	}
	return found
}

// Publish appends the revision after current, or the first if current is a ref with revision 0.
func (w RecordWriter) Publish(current schemas.RecordRef, payload schemas.Payload) schemas.RecordRef {
	record := schemas.Record{Envelope: schemas.Envelope{
		SchemaVersion:    1,
		Kind:             payload.RecordKind(),
		ID:               current.ID,
		Scope:            current.Scope,
		Revision:         current.Revision + 1,
		CreatedAt:        schemas.At(time.Now()),
		CreatedBy:        w.tx.Actor,
		AuthorizationRef: w.tx.AuthorizationRef,
	}}
	if current.Revision > 0 {
		record.Supersedes = &current
	}
	var err error
	record.Payload, err = json.Marshal(payload)
	w.tx.check(err)
	w.tx.Append(Event{
		Type:  schemas.EntryRecordPublished,
		Scope: current.Scope,
		Body:  schemas.RecordPublished{Record: record},
	})
	w.tx.Revised = append(w.tx.Revised, record.Ref())
	return record.Ref()
}
