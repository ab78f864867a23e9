package console

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/mosaic-agents/mosaic/broker/client"
	"github.com/mosaic-agents/mosaic/internal/basics/values"
	"github.com/mosaic-agents/mosaic/records"
	"github.com/mosaic-agents/mosaic/schemas"
	"github.com/mosaic-agents/mosaic/ui/flows"
)

// verification is the last that the console asked for. It speaks for no entry after its own head.
type verification struct {
	schemas.Verified
	At schemas.Time
}

type auditPage struct {
	Verification *verification
	Entries      []entry
	Projects     []schemas.Typed[schemas.Project]
	Kinds        []string
	Earlier      string
	// Task is the one that the entries are of, if any.
	Task *schemas.TaskView
	// Unsearched is what is wrong with the filter.
	Unsearched string
}

type entry struct {
	schemas.Entry
	Gist, Subject, JSON string
}

// entryKinds lists every type of entry, each after the word that it shares with its kin.
func entryKinds() (kinds []string) {
	for _, kind := range records.EntryTypes() {
		family, _, _ := strings.Cut(string(kind), ".") // a type with no dot is its own family
		kinds = values.Union(kinds, family, string(kind))
	}
	slices.Sort(kinds)
	return kinds
}

func showAudit(v *visit) page {
	a := auditPage{Verification: v.console.verified.Load(), Projects: v.read.projects(), Kinds: entryKinds()}
	p := schemas.ReadAudit{
		View:      schemas.ViewEntries,
		Type:      v.form.field("type"),
		CommandID: schemas.ID(v.form.field("command")),
		Reads:     v.form.field("reads") != "",
		Subjects:  true,
		Before:    v.form.before(),
		Page:      schemas.Page{Limit: listLength},
	}
	if typed := schemas.ID(v.form.field("task")); typed != "" {
		a.Task = new(find(v, "task", typed, v.tasksIn(v.form.project())))
		p.TaskID = a.Task.ID
	}
	audit := get(v.read, v.read.api.ReadAudit, v.form.project(), p)
	a.Unsearched = v.takeFault()
	a.Earlier = v.form.earlier("audit", audit.Next)
	for _, e := range audit.Entries {
		whole, err := json.Marshal(e, jsontext.WithIndent("  "))
		v.fail(err)
		a.Entries = append(a.Entries, entry{e, flows.Gist(e), audit.Subjects[string(e.ID)], string(whole)})
	}
	return page{Template: "audit", Title: "Audit log", Section: "audit", Data: a}
}

func verify(ctx context.Context, v *visit) (string, error) {
	// It changes nothing, so it needs no ID of the form's.
	verdict, err := v.read.api.VerifyAudit(ctx, client.In(schemas.System()), schemas.VerifyAudit{})
	if err == nil {
		v.console.verified.Store(&verification{verdict, schemas.At(time.Now())})
	}
	return "", err
}
