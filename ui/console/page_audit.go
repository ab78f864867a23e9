package console

import (
	"fmt"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/mosaic-agents/mosaic/schemas"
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

var entryKinds = []string{"call", "command", "execution", "file", "policy", "record", "request.admitted", "request.refused", "result", "run", "trigger", "turn", "workspace"}

func showAudit(v *visit) page {
	audit := ask[schemas.Audit](v, schemas.OpAuditRead, v.chosenProject(), schemas.ReadAudit{
		View: schemas.ViewEntries, Type: v.field("type"), CommandID: schemas.ID(v.field("command")), Reads: v.field("reads") != "",
		Before: v.before(), Page: schemas.Page{Limit: listLength},
	})
	a := auditPage{Verification: v.verified.Load(), Projects: v.projects(), Kinds: entryKinds, Earlier: v.earlier("audit", audit.Next)}
	for _, e := range audit.Entries {
		whole, err := json.Marshal(e, jsontext.WithIndent("  "))
		v.fail(err)
		a.Entries = append(a.Entries, entry{e, gistOf(e), string(whole)})
	}
	return page{Template: "audit", Title: "Audit log", Section: "audit", Data: a}
}

// gistOf picks the words of an entry's body that a person scans for.
func gistOf(e schemas.Entry) string {
	var body struct {
		Operation, Name, Capability, AgentID, Status, Step, Action, Path, Endpoint, Outcome, Cutoff, End, Reason string

		Record *schemas.Envelope
		Usage  *schemas.Usage
	}
	_ = json.Unmarshal(e.Body, &body, json.MatchCaseInsensitiveNames(true)) // the whole entry is shown beside it
	words := []string{e.CommandID.Short(), body.Operation, body.Name, body.Capability, body.AgentID, body.Status, body.Step, body.Action, body.Path, body.Endpoint, body.Outcome, body.Cutoff, body.End, body.Reason}
	if r := body.Record; r != nil {
		words = append(words, fmt.Sprintf("%s %s, revision %d", r.Kind, r.ID.Short(), r.Revision))
	} else if body.Usage != nil {
		words = append(words, compact(body.Usage.Tokens()), "tokens")
	}
	return strings.Join(strings.Fields(strings.Join(words, " ")), " ")
}

func verify(v *visit) string {
	if verdict := ask[schemas.Verified](v, schemas.OpAuditVerify, schemas.System(), schemas.VerifyAudit{}); v.err == nil {
		v.verified.Store(&verification{verdict, schemas.At(time.Now())})
	}
	return ""
}
