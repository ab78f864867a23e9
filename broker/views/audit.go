package views

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/mosaic-agents/mosaic/broker/access"
	"github.com/mosaic-agents/mosaic/broker/refuse"
	"github.com/mosaic-agents/mosaic/internal/basics/inert"
	"github.com/mosaic-agents/mosaic/records"
	"github.com/mosaic-agents/mosaic/schemas"
)

// readCommands lists commands for a requester who could read all their evidence as artifacts.
func readCommands(req *access.Request, v *records.View, p schemas.ReadAudit) (audit schemas.Audit) {
	commands := func(f records.Filter) []schemas.Command {
		return slices.DeleteFunc(v.Commands.List(f), func(command schemas.Command) bool {
			_, err := req.Readable(v, command.SpecRef)
			return cmp.Or(err, req.ReadsFiles(v, command.Scope)) != nil
		})
	}
	f := records.Filter{
		Scope:  req.Scope,
		ID:     p.CommandID,
		Prefix: p.Prefix,
		Parent: p.ExecutionID,
		After:  p.After,
		Before: p.Before,
		Limit:  min(cmp.Or(p.Limit, shown), shown),
		Next:   &audit.Next,
	}
	scope := func(command schemas.Command) schemas.Scope { return command.Scope }
	for _, command := range page(req, v, f, commands, scope) {
		audit.Commands = append(audit.Commands, v.Commands.Report(command))
	}
	return audit
}

func ReadEntries(req *access.Request, v *records.View, p schemas.ReadAudit) (any, error) {
	if p.View == schemas.ViewCommands {
		return readCommands(req, v, p), nil
	}
	var audit schemas.Audit
	places, err := placesOf(req, v, p.TaskID)
	if err != nil {
		return nil, err
	}
	entries := func(f records.Filter) (found []schemas.Entry) {
		for _, place := range places {
			place.After = max(place.After, f.After)
			place.TypePrefix = p.Type
			place.CommandID = p.CommandID
			place.ExecutionID = p.ExecutionID
			place.Quiet = p.Reads
			place.Limit = f.Limit
			place.Before = f.Before
			place.Latest = f.Before > 0
			found = append(found, v.Entries.List(place)...)
		}
		slices.SortFunc(found, func(a, b schemas.Entry) int { return cmp.Compare(a.Seq, b.Seq) })
		if f.Before > 0 {
			slices.Reverse(found)
		}
		found = found[:min(len(found), f.Limit)]
		audit.Next = 0
		if len(found) == f.Limit {
			audit.Next = found[f.Limit-1].Seq
		}
		return found
	}
	f := records.Filter{After: p.After, Before: p.Before, Limit: cmp.Or(p.Limit, defaultPage), Next: &audit.Next}
	audit.Entries = page(req, v, f, entries, func(e schemas.Entry) schemas.Scope { return e.Scope })
	if p.Subjects {
		audit.Subjects = subjectsOf(req, v, audit.Entries)
	}
	return audit, nil
}

// placesOf says where the entries of a task lie or, with none, all those of the request's scope.
func placesOf(req *access.Request, v *records.View, id schemas.ID) (places []records.EntryFilter, err error) {
	if id == "" {
		return []records.EntryFilter{{Scope: req.Scope}}, nil
	}
	tasks := v.Tasks.Summaries(records.Filter{Scope: req.Scope, ID: id}, records.Search{})
	if len(tasks) == 0 || !req.May(v, req.Operation, tasks[0].Ref().Scope) {
		return nil, refuse.Missing("there is no task %s in %s", id, req.Scope)
	}
	task := tasks[0].Ref()
	if task.Scope.Kind == schemas.WorkspaceScope {
		return []records.EntryFilter{{Scope: task.Scope}}, nil
	}
	places = []records.EntryFilter{{Scope: task.Scope, Naming: id, After: tasks[0].Seq - 1}}
	if run, hasRun := v.Runs.OfTask(task); hasRun {
		places = append(places, records.EntryFilter{Scope: run.Scope})
	}
	return places, nil
}

// subjectsOf gives only what the requester could read as an artifact.
func subjectsOf(req *access.Request, v *records.View, entries []schemas.Entry) map[string]string {
	subjects := map[string]string{}
	for _, entry := range entries {
		subject := ""
		if command, known := v.Commands.Get(entry.CommandID); known {
			if _, err := req.Readable(v, command.SpecRef); err == nil {
				subject = records.Document[schemas.CommandSpec](v, command.SpecRef).Line()
			}
		} else if entry.Type == schemas.EntryToolAnswered {
			ref := records.BodyOf[schemas.ToolAnswered](v, entry).ResultRef
			if _, err := req.Readable(v, ref); err == nil {
				result := records.Document[schemas.ToolResult](v, ref)
				subject = fmt.Sprintf("%s %s: %s", result.Tool, inert.Line(result.Subject, 120), result.Outcome)
			}
		} else if entry.Type == schemas.EntryFileFinished {
			subject = string(v.FileChanges.OrZero(records.BodyOf[schemas.FileFinished](v, entry).ChangeID).Path)
		}
		if subject != "" {
			subjects[string(entry.ID)] = inert.Line(subject, 240)
		}
	}
	return subjects
}
