package console

import (
	"context"
	"slices"

	"github.com/go-json-experiment/json"

	"github.com/mosaic-agents/mosaic/broker/client"
	"github.com/mosaic-agents/mosaic/schemas"
)

// newest is a cursor beyond every entry.
const newest = 1<<53 - 1

// reader asks the broker for what a page shows. What fails comes back empty, and fails the visit.
type reader struct {
	*failure
	ctx context.Context
	api client.Operations
}

// operation is a method of [client.Operations].
type operation[P, A any] = func(context.Context, *schemas.Request, P) (A, error)

// get calls an operation, and leaves its error to the visit.
func get[P, A any](r reader, call operation[P, A], scope schemas.Scope, p P) A {
	answer, err := call(r.ctx, client.In(scope), p)
	r.fail(err)
	return answer
}

// recordsOf reads one page of the records of P's kind.
func recordsOf[P schemas.Payload](r reader, scope schemas.Scope, p schemas.ReadWork) client.Page[schemas.Typed[P]] {
	var payload P
	p.Kind = payload.RecordKind()
	found := get(r, r.api.ReadRecords, scope, p)
	typed := client.Page[schemas.Typed[P]]{Next: found.Next}
	for _, record := range found.Items {
		one, err := schemas.As[P](record)
		r.fail(err)
		typed.Items = append(typed.Items, one)
	}
	return typed
}

func (r reader) tasks(scope schemas.Scope, p schemas.ReadWork) client.Page[schemas.TaskView] {
	return get(r, r.api.ReadTasks, scope, p)
}

func (r reader) executions(scope schemas.Scope, p schemas.ReadWork) []schemas.Execution {
	return get(r, r.api.ReadExecutions, scope, p).Items
}

func (r reader) calls(p schemas.ReadWork) client.Page[schemas.CallView] {
	return get(r, r.api.ReadCalls, schemas.System(), p)
}

func (r reader) commands(scope schemas.Scope, p schemas.ReadAudit) client.Page[schemas.CommandReport] {
	return get(r, r.api.ReadCommands, scope, p)
}

func (r reader) artifact(scope schemas.Scope, ref schemas.ArtifactRef) []byte {
	return get(r, r.api.ReadArtifact, scope, schemas.ReadAudit{Artifact: &ref})
}

// projects lists those that are active.
func (r reader) projects() []schemas.Typed[schemas.Project] {
	all := recordsOf[schemas.Project](r, schemas.System(), schemas.ReadWork{}).Items
	return slices.DeleteFunc(all, func(p schemas.Typed[schemas.Project]) bool {
		return p.Payload.Status != schemas.ProjectActive
	})
}

func (r reader) missions(p schemas.ReadWork) client.Page[schemas.MissionView] {
	return get(r, r.api.ReadMissions, schemas.System(), p)
}

// registrations gives an agent's first two in a project: the project's own, which the rest rest on, and a workspace's.
func (r reader) registrations(project schemas.Scope, agent schemas.ID) []schemas.Typed[schemas.Registration] {
	return recordsOf[schemas.Registration](r, project, schemas.ReadWork{ID: agent, Page: schemas.Page{Limit: 2}}).Items
}

// changedPaths gives the file that each change after a cursor was to.
func (r reader) changedPaths(scope schemas.Scope, after int64) map[schemas.ID]schemas.Path {
	paths := map[schemas.ID]schemas.Path{}
	p := schemas.ReadAudit{
		Type: string(schemas.EntryFileIntent),
		Page: schemas.Page{After: after, Limit: schemas.MaxListItems},
	}
	for _, entry := range get(r, r.api.ReadEntries, scope, p).Items {
		var intent schemas.FileIntent
		r.fail(json.Unmarshal(entry.Body, &intent))
		paths[entry.ID] = intent.Path
	}
	return paths
}
