// Package journal has the commands that read, verify and move the journal: audit, record, request, backup, restore
// and journal. It is not API.
package journal

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/spf13/cobra"

	"github.com/mosaic-agents/mosaic/broker/client"
	"github.com/mosaic-agents/mosaic/internal/basics/inert"
	"github.com/mosaic-agents/mosaic/schemas"
	"github.com/mosaic-agents/mosaic/ui/cli/command"
	"github.com/mosaic-agents/mosaic/ui/cli/connect"
	"github.com/mosaic-agents/mosaic/ui/cli/exit"
	"github.com/mosaic-agents/mosaic/ui/cli/lookup"
	"github.com/mosaic-agents/mosaic/ui/cli/output"
	"github.com/mosaic-agents/mosaic/ui/flows"
)

// Audit makes the command audit.
func Audit(f *command.Factory) *cobra.Command {
	return command.Group("audit", "Read and verify the journal", newLog(f), newShow(f), newVerify(f), newExport(f))
}

// eachEntry passes each matching entry to visit, oldest first.
func eachEntry(
	ctx context.Context,
	api client.Operations,
	scope schemas.Scope,
	p schemas.ReadAudit,
	visit func(schemas.Entry) error,
) error {
	p.Limit = schemas.MaxListItems
	for {
		page, err := api.ReadEntries(ctx, client.In(scope), p)
		for _, entry := range page.Items {
			if err := visit(entry); err != nil {
				return err
			}
		}
		if err != nil || page.Next == 0 {
			return err
		}
		p.After = page.Next
	}
}

type logOptions struct {
	io        *output.Streams
	api       client.Operations
	transfers connect.Transfers
	finder    lookup.Finder

	filter        schemas.ReadAudit
	task, command string
	system        bool
}

func newLog(f *command.Factory) *cobra.Command {
	o := &logOptions{io: f.IO, api: f.API, transfers: f.Transfers, finder: f.Finder}
	cmd := command.New(command.Spec{
		Use:     "log",
		Short:   "List the project's journal entries, oldest first",
		Example: "audit log --task 3f2a --type command",
		Run:     command.In(f.Scopes.Widest, o.run),
	})
	set := cmd.Flags()
	set.StringVar(&o.task, "task", "", "only this task's workspace, and the entries of its project that name it")
	set.StringVar(&o.command, "command", "", "only this command")
	set.StringVar(&o.filter.Type, "type", "", "only types that start with this, such as command or run.changed")
	set.Int64Var(&o.filter.After, "after", 0, "only entries after this sequence number")
	set.BoolVar(&o.filter.Reads, "reads", false, "include people's reads")
	set.BoolVar(&o.system, "system", false, "every project, and policy")
	cmd.MarkFlagsMutuallyExclusive("system", "task")
	return cmd
}

func (o *logOptions) run(ctx context.Context, scope schemas.Scope, _ []string) error {
	if o.system {
		scope = schemas.System()
	} else if o.task != "" {
		view, err := o.finder.Task(ctx, o.task)
		if err != nil {
			return err
		}
		scope = view.Ref.Scope
		o.filter.TaskID = view.ID
	}
	var day string
	return eachEntry(ctx, o.api, scope, o.filter, func(entry schemas.Entry) error {
		if !strings.HasPrefix(string(entry.CommandID), o.command) {
			return nil
		}
		if o.io.JSON {
			return o.io.Out.JSON(entry)
		}
		at := entry.Time.Time().Local()
		if date := at.Format(time.DateOnly + " MST"); date != day {
			day = date
			o.io.Out.Styled(output.Dim, "%s", day)
		}
		head := fmt.Sprintf("%5d %s %-10s %-18s ", entry.Seq, at.Format(time.TimeOnly), entry.Actor.ID, entry.Type)
		o.io.Out.Fitted(head + flows.Gist(entry) + o.commandOf(ctx, entry))
		return nil
	})
}

// commandOf gives what an intent was to run, which only its artifact holds.
func (o *logOptions) commandOf(ctx context.Context, entry schemas.Entry) string {
	var intent schemas.CommandIntent
	var spec schemas.CommandSpec
	if entry.Type != schemas.EntryCommandIntent || json.Unmarshal(entry.Body, &intent) != nil {
		return ""
	}
	content, err := o.transfers.Artifact(ctx, entry.Scope, intent.SpecRef)
	if err != nil || json.Unmarshal(content, &spec) != nil {
		return " (its specification cannot be read)"
	}
	return " " + inert.Line(spec.Line(), 200)
}

type showOptions struct {
	io        *output.Streams
	api       client.Operations
	transfers connect.Transfers
}

func newShow(f *command.Factory) *cobra.Command {
	o := &showOptions{io: f.IO, api: f.API, transfers: f.Transfers}
	return command.New(command.Spec{
		Use:     "show SEQ [ARTIFACT]",
		Short:   "Show one entry with the artifacts that it published, or print one kind of them",
		Example: "audit show 42\n  mosaic audit show 42 output",
		Run:     command.In(f.Scopes.Widest, o.run),
	})
}

func (o *showOptions) run(ctx context.Context, scope schemas.Scope, args []string) error {
	seq, err := strconv.ParseInt(args[0], 10, 64)
	if err != nil || seq < 1 {
		return exit.Usage("SEQ is a number from the first column of `mosaic audit log`")
	}
	p := schemas.ReadAudit{Reads: true, Page: schemas.Page{After: seq - 1, Limit: 1}}
	page, err := o.api.ReadEntries(ctx, client.In(scope), p)
	if err != nil {
		return err
	}
	if len(page.Items) == 0 || page.Items[0].Seq != seq {
		return schemas.Refuse(schemas.ReasonMissingState, "there is no entry %d in %s", seq, scope)
	}
	if len(args) == 2 {
		return o.printArtifact(ctx, page.Items[0], args[1])
	}
	return o.printEntry(ctx, page.Items[0])
}

func (o *showOptions) printEntry(ctx context.Context, entry schemas.Entry) error {
	if err := o.io.Document(entry); err != nil || o.io.JSON {
		return err
	}
	for _, ref := range entry.Artifacts {
		if ref.Kind.Seeds() {
			continue
		}
		content, err := o.transfers.Artifact(ctx, entry.Scope, ref)
		if err != nil {
			return err
		}
		o.io.Out.Styled(output.Bold, "\n%s (%d bytes)", ref.Kind, ref.Bytes)
		o.io.Out.Text(output.Plain, string(content))
		o.io.Out.EndLine()
	}
	return nil
}

func (o *showOptions) printArtifact(ctx context.Context, entry schemas.Entry, kind string) error {
	i := slices.IndexFunc(entry.Artifacts, func(ref schemas.ArtifactRef) bool { return string(ref.Kind) == kind })
	if i < 0 {
		return schemas.Refuse(schemas.ReasonMissingState, "entry %d published no %s", entry.Seq, kind)
	}
	content, err := o.transfers.Artifact(ctx, entry.Scope, entry.Artifacts[i])
	if err != nil {
		return err
	}
	if o.io.JSON {
		return o.io.Out.JSON(exported{&entry.Artifacts[i], content})
	}
	return o.io.Out.Content(content)
}
