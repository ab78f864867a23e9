package console

import (
	"context"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/mosaic-agents/mosaic/broker/client"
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
}

type entry struct {
	schemas.Entry
	Gist, JSON string
}

var entryKinds = []string{
	"call",
	"command",
	"execution",
	"file",
	"policy",
	"record",
	"request.admitted",
	"request.refused",
	"result",
	"run",
	"trigger",
	"turn",
	"workspace",
}

func showAudit(v *visit) page {
	audit := get(v.read, v.read.api.ReadEntries, v.form.project(), schemas.ReadAudit{
		Type:      v.form.field("type"),
		CommandID: schemas.ID(v.form.field("command")),
		Reads:     v.form.field("reads") != "",
		Before:    v.form.before(),
		Page:      schemas.Page{Limit: listLength},
	})
	a := auditPage{
		Verification: v.console.verified.Load(),
		Projects:     v.read.projects(),
		Kinds:        entryKinds,
		Earlier:      v.form.earlier("audit", audit.Next),
	}
	for _, e := range audit.Items {
		whole, err := json.Marshal(e, jsontext.WithIndent("  "))
		v.fail(err)
		a.Entries = append(a.Entries, entry{e, flows.Gist(e), string(whole)})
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
