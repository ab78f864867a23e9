package console

import (
	"net/http"
	"strings"

	"github.com/mosaic-agents/mosaic/schemas"
)

// find returns the one thing whose ID is, or starts with, what was typed.
func find[T any](v *visit, noun string, typed schemas.ID, read func(schemas.ReadWork) []T) (one T) {
	if v.err != nil {
		return one
	}
	found := read(schemas.ReadWork{ID: typed})
	if len(found) == 0 {
		found = read(schemas.ReadWork{Prefix: typed, Page: schemas.Page{Limit: 2}})
		if len(found) > 1 {
			v.fail(invalid("%s starts the ID of more than one %s; type more of it", typed, noun))
			return one
		}
	}
	if len(found) > 0 {
		return found[0]
	}
	if schemas.ReasonOf(v.err) == schemas.ReasonInvalidRequest {
		v.err = nil // what is no ID names nothing
	}
	v.fail(absent("there is no %s %s", noun, typed))
	return one
}

// named returns what the path's ID names, and puts its whole ID there. So a live page stays with it, whatever comes
// to share the short one.
func named[T any](v *visit, noun string, read func(schemas.ReadWork) []T, id func(T) schemas.ID) T {
	one := find(v, noun, v.form.id(), read)
	if v.err == nil && v.r.Method == http.MethodGet {
		segments := strings.Split(v.r.URL.Path, "/")
		segments[2] = string(id(one))
		v.r.URL.Path = strings.Join(segments, "/")
		v.r.SetPathValue("id", segments[2])
	}
	return one
}

func (v *visit) task() schemas.TaskView {
	return named(v, "task", v.tasksIn(schemas.System()), func(task schemas.TaskView) schemas.ID { return task.ID })
}

func (v *visit) tasksIn(scope schemas.Scope) func(schemas.ReadWork) []schemas.TaskView {
	return func(p schemas.ReadWork) []schemas.TaskView {
		found := v.read.tasks(scope, p).Items
		if p.ID == "" && len(found) == 1 { // only a task that is asked for by its ID comes whole
			return v.read.tasks(scope, schemas.ReadWork{ID: found[0].ID}).Items
		}
		return found
	}
}

func (v *visit) call() schemas.CallView {
	read := func(p schemas.ReadWork) []schemas.CallView { return v.read.calls(p).Items }
	return named(v, "privileged call", read, func(call schemas.CallView) schemas.ID { return call.ID })
}

func (v *visit) execution() schemas.Execution {
	read := func(p schemas.ReadWork) []schemas.Execution { return v.read.executions(schemas.System(), p) }
	return named(v, "execution", read, func(e schemas.Execution) schemas.ID { return e.ID })
}

func (v *visit) missionView() schemas.MissionView {
	read := func(p schemas.ReadWork) []schemas.MissionView { return v.read.missions(p).Items }
	return named(v, "mission", read, func(mission schemas.MissionView) schemas.ID { return mission.ID })
}

func (v *visit) commandsIn(scope schemas.Scope) func(schemas.ReadWork) []schemas.CommandReport {
	return func(p schemas.ReadWork) []schemas.CommandReport {
		return v.read.commands(scope, schemas.ReadAudit{CommandID: p.ID, Prefix: p.Prefix, Page: p.Page}).Items
	}
}
