package cli

import (
	"cmp"
	"fmt"
	"io"
	"os"
	"slices"

	"github.com/go-json-experiment/json"
	"github.com/spf13/cobra"

	"github.com/mosaic-agents/mosaic/engine/session"
	"github.com/mosaic-agents/mosaic/internal/basics/inert"
	"github.com/mosaic-agents/mosaic/schemas"
)

func (a *app) sessionCommands() *cobra.Command {
	var original bool
	show := a.command("show SESSION", "Read a conversation", "session show 0a77", onRecord(a, func(s schemas.Typed[schemas.Session]) error {
		if original {
			return a.printOriginal(s)
		}
		for p := (schemas.ReadConversation{SessionID: s.ID, Page: schemas.Page{Limit: schemas.MaxListItems}}); ; {
			page, err := ask[schemas.Transcript](a, on(schemas.OpConversationRead, s.Scope), p)
			for _, event := range page.Events {
				err = cmp.Or(err, a.printEvent(event))
			}
			p.After = page.Next
			if err != nil || page.Next == 0 {
				return err
			}
		}
	}))
	show.Flags().BoolVar(&original, "original", false, "print the file that it was adopted from, byte for byte")
	rollback := a.command("rollback SESSION", "Revoke an adoption, which stops its agent; all history and files stay", "session rollback 0a77",
		onRecord(a, func(s schemas.Typed[schemas.Session]) error {
			ref := s.Payload.AdoptionRef
			if ref == nil {
				return usage("session %s was not adopted", s.ID.Short())
			}
			return a.announce(a.publish(on(schemas.OpDecisionIssue, ref.Scope, *ref), schemas.IssueDecision{ID: ref.ID, DecisionKind: schemas.DecideAdoption, Outcome: schemas.Revoked}))
		}))
	return group("session", "Read and adopt conversations", show, a.adoptCommand(), rollback,
		lister(a, a.widestScope, "AGENT MODE", func(s schemas.Session) []string { return []string{string(s.AgentID), string(s.Mode)} }))
}

func (a *app) printOriginal(s schemas.Typed[schemas.Session]) error {
	audit, err := ask[schemas.Audit](a, on(schemas.OpAuditRead, s.Scope), schemas.ReadAudit{View: schemas.ViewEntries, Type: string(schemas.EntrySessionAdopted)})
	for _, entry := range audit.Entries {
		var adoption schemas.SessionAdoption
		if json.Unmarshal(entry.Body, &adoption) == nil && adoption.SessionID == s.ID {
			content, err := a.artifact(s.Scope, adoption.OriginalRef)
			return cmp.Or(err, a.out.content(content))
		}
	}
	return cmp.Or(err, usage("session %s was not adopted", s.ID.Short()))
}

func (a *app) adoptCommand() *cobra.Command {
	var yes bool
	cmd := a.command("adopt AGENT FILE", "Make a plain Pi session file the agent's current conversation here", "session adopt coder session.jsonl --yes",
		inScope(a.workspaceScope, func(scope schemas.Scope, args []string) error {
			content, err := readAtMost(args[1], session.MaxImportBytes)
			if err != nil {
				return err
			}
			imported, err := session.Import(content)
			if err != nil {
				return schemas.Refuse(schemas.ReasonInvalidRequest, "%s cannot be adopted: %s", args[1], err)
			}
			adoption := schemas.Adoption{AgentID: schemas.ID(args[0]), Snapshot: schemas.DigestOf(content)}
			a.review(imported, adoption)
			if !yes && !a.confirm(fmt.Sprintf("Give all of it to %s in %s, and so to its model's provider?", adoption.AgentID, scope)) {
				return &exit{exitNeedsPerson, "nothing was adopted; if that is the right conversation, add --yes"}
			}
			return a.adopt(scope, adoption, content)
		}))
	cmd.Flags().BoolVar(&yes, "yes", false, "approve it without being asked")
	return cmd
}

// readAtMost reads a file that a user named, or the input for "-".
func readAtMost(path string, limit int64) (content []byte, err error) {
	file := os.Stdin
	if path != "-" {
		if file, err = os.Open(path); err != nil {
			return nil, usage("%s", err)
		}
		defer file.Close()
	}
	if content, err = io.ReadAll(io.LimitReader(file, limit+1)); err != nil {
		return nil, usage("%s", err)
	} else if int64(len(content)) > limit {
		return nil, usage("%s is larger than the limit of %d KiB", path, limit>>10)
	}
	return content, nil
}

func (a *app) review(imported session.Imported, adoption schemas.Adoption) {
	a.err.field("file", fmt.Sprintf("format %d, %s", imported.Version, adoption.Snapshot))
	a.err.field("entries", fmt.Sprintf("%d, and %d more on abandoned branches", imported.Entries, imported.LeftOut))
	prompts := slices.DeleteFunc(slices.Clone(imported.Transcript), func(said session.Said) bool { return said.Role != "user" })
	if len(prompts) > 0 {
		a.err.field("begins", inert.Line(prompts[0].Text, 100))
		a.err.field("ends", inert.Line(prompts[len(prompts)-1].Text, 100))
	}
}

func (a *app) adopt(scope schemas.Scope, adoption schemas.Adoption, content []byte) error {
	workspace, err := existing[schemas.Workspace](a, scope, scope.WorkspaceID)
	if err != nil {
		return err
	}
	upload, err := a.upload(func(w io.Writer) error { _, err := w.Write(content); return err })
	if err != nil {
		return err
	}
	t, decision := a.together(), fresh(schemas.KindDecision, scope)
	t.add(on(schemas.OpDecisionIssue, scope), schemas.IssueDecision{
		ID: decision.ID, DecisionKind: schemas.DecideAdoption, Outcome: schemas.Approved, Subjects: []schemas.RecordRef{workspace.Ref()}, Adoption: &adoption,
	})
	p := schemas.AdoptSession{AgentID: adoption.AgentID, DecisionRef: decision, Snapshot: schemas.Body{Staged: upload.Staged}}
	adopted, err := finish[schemas.SessionAdoption](t, on(schemas.OpSessionAdopt, scope), p)
	if err != nil {
		return err
	}
	return a.result(adopted, func() {
		a.out.line("%s", adopted.SessionID)
		a.err.line("Adopted under decision %s; your file is unchanged. `mosaic agent resume %s` goes on with it, and `mosaic session rollback %s` takes it back.",
			decision.ID.Short(), adoption.AgentID, adopted.SessionID.Short())
	})
}
