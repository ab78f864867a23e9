package cli

import (
	"time"

	"github.com/spf13/cobra"

	"github.com/mosaic-agents/mosaic/internal/basics/inert"
	"github.com/mosaic-agents/mosaic/schemas"
)

func (a *app) undoCommand() *cobra.Command {
	var since string
	var listOnly bool
	cmd := a.command("undo", "Put back the files that the workspace's last change altered",
		"undo\n  mosaic undo --since 9c1e",
		inScope(a.workspaceScope, func(scope schemas.Scope, _ []string) error {
			if listOnly {
				steps, err := a.steps(since)
				if err != nil {
					return err
				}
				return list(a, steps, "ID TIME BY ACTION CHANGED UNRESTORABLE", stepRow)
			}
			step, err := a.stepToUndo(scope, since)
			if err != nil {
				return err
			}
			a.warnUnrestorable(step.Unrestorable)
			var p schemas.Undo
			if since != "" {
				p.Since = step.ID
			}
			return a.printOutcome(ask[schemas.FileOutcome](a, on(schemas.OpWorkspaceUndo, scope), p))
		}))
	cmd.Long = cmd.Short + ".\n\n" +
		"An undo is itself a recorded change, so a second one takes it back; use --since to go further.\n" +
		"Of .git, it puts back only the index.\n" +
		"Ignored and very large files are not stored, and --list names those that it cannot put back."
	cmd.Flags().StringVar(&since, "since", "", "put back this change and all after it")
	cmd.Flags().BoolVar(&listOnly, "list", false, "list the changes, and undo nothing")
	return cmd
}

// steps lists the changes to this workspace's files.
func (a *app) steps(prefix string) ([]schemas.Step, error) {
	scope, err := a.workspaceScope()
	if err != nil {
		return nil, err
	}
	p := schemas.ReadWork{View: schemas.ViewSteps, Prefix: schemas.ID(prefix)}
	return readAll(a, scope, p, func(w schemas.Work) []schemas.Step { return w.Steps })
}

// stepToUndo finds the change that a prefix means or, with none, the last. Whether there is one is the daemon's to say.
func (a *app) stepToUndo(scope schemas.Scope, prefix string) (schemas.Step, error) {
	if prefix != "" {
		steps, err := a.steps(prefix)
		return only("change", prefix, steps, func(s schemas.Step) schemas.ID { return s.ID }, err)
	}
	p := schemas.ReadWork{View: schemas.ViewSteps, Latest: true, Page: schemas.Page{Limit: 1}}
	work, err := ask[schemas.Work](a, on(schemas.OpWorkRead, scope), p)
	if len(work.Steps) > 0 {
		return work.Steps[0], nil
	} else if schemas.ReasonOf(err) != "" { // a role may allow undoing, and not listing
		return schemas.Step{}, nil
	}
	return schemas.Step{}, err
}

func stepRow(s schemas.Step) []string {
	unrestorable := "-"
	if s.Unrestorable != nil {
		unrestorable = s.Unrestorable.String()
	}
	when := s.Time.Time().Local().Format(time.DateTime)
	return []string{s.ID.Short(), when, s.Actor.String(), s.Action, count(s.Changed, "path"), unrestorable}
}

func (a *app) warnUnrestorable(paths *schemas.PathList) {
	if paths != nil {
		a.err.styled(yellow, "An undo cannot put back %s.", inert.Line(paths.String(), 0))
	}
}
