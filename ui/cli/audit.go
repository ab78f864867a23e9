package cli

import (
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/spf13/cobra"

	"github.com/mosaic-agents/mosaic/internal/basics/inert"
	"github.com/mosaic-agents/mosaic/schemas"
)

func (a *app) auditCommands() *cobra.Command {
	return group("audit", "Read and verify the journal", a.auditLog(), a.auditShow(), a.auditVerify(), a.auditExport())
}

// entries passes each matching entry to visit, oldest first.
func (a *app) entries(scope schemas.Scope, p schemas.ReadAudit, visit func(schemas.Entry) error) error {
	for p.View, p.Limit = schemas.ViewEntries, schemas.MaxListItems; ; {
		page, err := ask[schemas.Audit](a, on(schemas.OpAuditRead, scope), p)
		for _, entry := range page.Entries {
			if err := visit(entry); err != nil {
				return err
			}
		}
		p.After = page.Next
		if err != nil || page.Next == 0 {
			return err
		}
	}
}

func (a *app) auditLog() *cobra.Command {
	var p schemas.ReadAudit
	var task, command, day string
	var system bool
	cmd := a.command("log", "List the project's journal entries, oldest first", "audit log --task 3f2a --type command", inScope(a.widestScope, func(scope schemas.Scope, _ []string) error {
		if system {
			scope = schemas.System()
		} else if task != "" {
			view, err := a.task([]string{task})
			scope = scopeOf(view)
			if err != nil {
				return err
			}
		}
		return a.entries(scope, p, func(entry schemas.Entry) error {
			if !strings.HasPrefix(string(entry.CommandID), command) {
				return nil
			} else if a.json {
				return a.out.json(entry)
			}
			at := entry.Time.Time().Local()
			if date := at.Format(time.DateOnly); date != day {
				day = date
				a.out.styled(dim, "%s", day)
			}
			a.out.fitted(fmt.Sprintf("%5d %s %-10s %-18s %s", entry.Seq, at.Format(time.TimeOnly), entry.Actor.ID, entry.Type, gist(entry)+a.commandOf(entry)))
			return nil
		})
	}))
	flags := cmd.Flags()
	flags.StringVar(&task, "task", "", "only this task's workspace")
	flags.StringVar(&command, "command", "", "only this command")
	flags.StringVar(&p.Type, "type", "", "only types that start with this, such as command or run.changed")
	flags.Int64Var(&p.After, "after", 0, "only entries after this sequence number")
	flags.BoolVar(&p.Reads, "reads", false, "include people's reads")
	flags.BoolVar(&system, "system", false, "every project, and policy")
	cmd.MarkFlagsMutuallyExclusive("system", "task")
	return cmd
}

// commandOf gives what an intent was to run, which only its artifact holds.
func (a *app) commandOf(entry schemas.Entry) string {
	var intent schemas.CommandIntent
	var spec schemas.CommandSpec
	if entry.Type != schemas.EntryCommandIntent || json.Unmarshal(entry.Body, &intent) != nil {
		return ""
	}
	content, err := a.artifact(entry.Scope, intent.SpecRef)
	if err != nil || json.Unmarshal(content, &spec) != nil {
		return " (its specification cannot be read)"
	}
	return " " + inert.Line(spec.Line(), 200)
}

// gist picks from an entry's body the few fields that a person looks for.
func gist(entry schemas.Entry) string {
	var body struct {
		Operation, Reason, Status, Step, Outcome, Cutoff, End, Action, Path, Endpoint, AgentID, Tree string

		ExitCode, Signal *int
		Applied          *bool
		Record           *schemas.Record
		Proof            *schemas.Proof
		Effects          *schemas.Effects
		Usage            *schemas.Usage
	}
	_ = json.Unmarshal(entry.Body, &body, json.MatchCaseInsensitiveNames(true)) // --json shows whatever this misses
	parts := []string{
		entry.CommandID.Short(), body.Operation, body.AgentID, body.Status, body.Step, body.Action, body.Path, body.Endpoint,
		body.Outcome, body.Cutoff, body.End, body.Reason, body.Tree[:min(len(body.Tree), 19)],
	}
	if body.Record != nil {
		parts = append(parts, fmt.Sprintf("%s %s revision %d", body.Record.Kind, body.Record.ID.Short(), body.Record.Revision))
	}
	if body.ExitCode != nil {
		parts = append(parts, fmt.Sprint("exit ", *body.ExitCode))
	} else if body.Signal != nil {
		parts = append(parts, fmt.Sprint("signal ", *body.Signal))
	}
	if body.Applied != nil && !*body.Applied {
		parts = append(parts, "not applied,")
	}
	if body.Effects != nil {
		parts = append(parts, count(body.Effects.Changed, "path"), "changed")
	} else if body.Proof != nil {
		parts = append(parts, "(proof: "+string(body.Proof.Method)+")")
	}
	if body.Usage != nil {
		parts = append(parts, spending(*body.Usage))
	}
	return strings.Join(strings.Fields(strings.Join(parts, " ")), " ")
}

func (a *app) auditShow() *cobra.Command {
	return a.command("show SEQ [ARTIFACT]", "Show one entry with the artifacts that it published, or print one kind of them",
		"audit show 42\n  mosaic audit show 42 output", inScope(a.widestScope, func(scope schemas.Scope, args []string) error {
			seq, err := strconv.ParseInt(args[0], 10, 64)
			if err != nil || seq < 1 {
				return usage("SEQ is a number from the first column of `mosaic audit log`")
			}
			page, err := ask[schemas.Audit](a, on(schemas.OpAuditRead, scope), schemas.ReadAudit{View: schemas.ViewEntries, Reads: true, Page: schemas.Page{After: seq - 1, Limit: 1}})
			if err != nil {
				return err
			} else if len(page.Entries) == 0 || page.Entries[0].Seq != seq {
				return schemas.Refuse(schemas.ReasonMissingState, "there is no entry %d in %s", seq, scope)
			}
			entry := page.Entries[0]
			if len(args) == 1 {
				if err := a.document(entry); err != nil || a.json {
					return err
				}
			}
			for _, ref := range entry.Artifacts {
				if len(args) == 2 && args[1] != string(ref.Kind) || len(args) == 1 && ref.Kind.Seeds() {
					continue
				}
				content, err := a.artifact(entry.Scope, ref)
				if err != nil {
					return err
				} else if a.json {
					return a.out.json(exported{&ref, content})
				} else if len(args) == 2 {
					return a.out.content(content)
				}
				a.out.styled(bold, "\n%s (%d bytes)", ref.Kind, ref.Bytes)
				a.out.text(plain, string(content))
				a.out.endLine()
			}
			if len(args) == 2 {
				return schemas.Refuse(schemas.ReasonMissingState, "entry %d published no %s", seq, args[1])
			}
			return nil
		}))
}

func (a *app) auditVerify() *cobra.Command {
	var head string
	cmd := a.command("verify [FILE]", "Check the hash chain, every artifact and the projections; or check an export", "audit verify\n  mosaic audit verify journal.jsonl --head sha256:…", func(args []string) (err error) {
		var verdict schemas.Verified
		if len(args) == 1 {
			done := a.busy("Verifying the export")
			verdict, err = verifyExport(args[0], schemas.Digest(head))
			done()
		} else {
			verdict, err = ask[schemas.Verified](a, on(schemas.OpAuditVerify, schemas.System()), schemas.VerifyAudit{Head: schemas.Digest(head)})
		}
		if err == nil {
			err = a.result(verdict, func() {
				if verdict.Intact {
					a.out.line("The journal is intact: %d entries and %d artifacts.\nHead: %s", verdict.Entries, verdict.Artifacts, verdict.Head)
				}
			})
		}
		if err == nil && !verdict.Intact {
			return &exit{exitFailed, "the journal is not intact: " + verdict.Problem}
		}
		return err
	})
	cmd.Flags().StringVar(&head, "head", "", "a head that you kept elsewhere, which the chain must still contain")
	return cmd
}
