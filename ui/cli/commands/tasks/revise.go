package tasks

import (
	"cmp"
	"context"
	"path"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/mosaic-agents/mosaic/broker/client"
	"github.com/mosaic-agents/mosaic/internal/formats/patchfile"
	"github.com/mosaic-agents/mosaic/schemas"
	"github.com/mosaic-agents/mosaic/ui/cli/command"
	"github.com/mosaic-agents/mosaic/ui/cli/exit"
	"github.com/mosaic-agents/mosaic/ui/cli/flags"
	"github.com/mosaic-agents/mosaic/ui/cli/local"
	"github.com/mosaic-agents/mosaic/ui/cli/lookup"
	"github.com/mosaic-agents/mosaic/ui/cli/seen"
	"github.com/mosaic-agents/mosaic/ui/flows"
)

type reviseOptions struct {
	api      client.Operations
	finder   lookup.Finder
	notes    seen.Notes
	checkout *local.Checkout
	download flows.Download
	round    round

	on     []string
	attach flags.Attachments
}

func newRevise(f *command.Factory) *cobra.Command {
	o := &reviseOptions{
		api:      f.API,
		finder:   f.Finder,
		notes:    f.Notes,
		checkout: f.Checkout,
		download: f.Transfers.Download,
		round:    round{runs: f.Runs},
	}
	cmd := command.New(command.Spec{
		Use:   "revise [TASK] TEXT...",
		Short: "Have the agent change its result, in the same conversation and workspace, and check it again",
		More:  "For several comments in one round, give each --on a TEXT of its own, in the same order.",
		Example: `task revise 3f2a "keep the old flag as an alias"` + "\n" +
			`  mosaic task revise 3f2a --on cli.go:42 "check for nil" --on README.md:7-9 "say why"`,
		Run: o.run,
	})
	o.round.declare(cmd)
	o.attach.Transfers = f.Transfers
	o.attach.Declare(cmd)
	cmd.Flags().StringArrayVar(&o.on, "on", nil,
		"the line of the result, or the lines as in a.go:7-9, that the text is about (repeatable)")
	return cmd
}

func (o *reviseOptions) run(ctx context.Context, args []string) error {
	count := max(len(o.on), 1)
	if len(o.on) > 1 && len(args) < count || len(args) > count+1 {
		return exit.Usage("give one TEXT, or one for each --on; put quotes around text with spaces")
	}
	texts := args[len(args)-count:]
	if slices.ContainsFunc(texts, func(text string) bool { return strings.TrimSpace(text) == "" }) {
		return exit.Usage("the text is empty")
	}
	return onText(o.finder, func(ctx context.Context, view schemas.TaskView, text schemas.Text) (err error) {
		if o.on != nil {
			if text, err = o.comments(ctx, view, texts); err != nil {
				return err
			}
		}
		attached, err := o.attach.Upload(ctx)
		if err != nil {
			return err
		}
		return o.round.start(ctx, view, func(budget schemas.Budget) error {
			p := schemas.RetryRun{TaskID: view.ID, Text: text, Budget: budget, Attach: attached}
			return o.api.RetryRun(ctx, client.In(flows.ScopeOf(view)), p)
		})
	})(ctx, args[:len(args)-count+1])
}

func (o *reviseOptions) comments(ctx context.Context, view schemas.TaskView, texts []string) (schemas.Text, error) {
	if err := asShown(o.notes, view); err != nil {
		return "", err
	}
	var comments []flows.Comment
	for i, place := range o.on {
		at, err := patchfile.ParsePlace(place)
		if err != nil {
			return "", exit.Usage("--on: %s", err)
		}
		at.Path = pathIn(ctx, o.checkout, view, at.Path).Name()
		comments = append(comments, flows.Comment{Place: at, Text: texts[i]})
	}
	text, err := o.download.Comments(ctx, o.api, view, comments)
	return schemas.Text(text), err
}

// asShown refuses a command about the lines of a result, unless it is the one that this person was last shown.
func asShown(notes seen.Notes, view schemas.TaskView) error {
	id := view.ID.Short()
	if view.Result == nil {
		return schemas.Refuse(schemas.ReasonMissingState,
			"task %[1]s has submitted no result; `mosaic task show %[1]s` says where it stands", id)
	}
	if shown := notes.Of(view.Ref).Tree; shown != "" && shown != view.Result.Tree {
		return schemas.Refuse(schemas.ReasonStaleRevision,
			"task %[1]s has a newer result than you were shown; read it with `mosaic task diff %[1]s`", id)
	}
	return nil
}

// pathIn reads a path as git would, from the current folder. If the result changes nothing there, it reads it as the
// diff shows it, from the root.
func pathIn(ctx context.Context, here *local.Checkout, view schemas.TaskView, typed string) schemas.Path {
	c, _ := here.Find(ctx) // outside a checkout, every path is from the root
	if inside, absolute := strings.CutPrefix(typed, c.Root+"/"); absolute && c.Root != "" {
		return flags.Path(inside)
	}
	nearby := flags.Path(path.Join(c.Folder, typed))
	changed := slices.ContainsFunc(cmp.Or(view.Result, &schemas.Result{}).Files, func(file schemas.FileStat) bool {
		return schemas.Path(file.Path).Within(nearby) || file.OldPath != "" && schemas.Path(file.OldPath).Within(nearby)
	})
	if changed || strings.HasPrefix(typed, ".") && c.Folder != "" && strings.Contains(typed, "./") {
		return nearby
	}
	return flags.Path(typed)
}
