package cli

import (
	"slices"

	"github.com/spf13/cobra"

	"github.com/mosaic-agents/mosaic/schemas"
)

const detachUsage = "queue it and return"

func (a *app) runCommand() *cobra.Command {
	var f templateFlags
	var from sourceFlags
	var after []string
	var detach bool
	cmd := a.command("run OBJECTIVE", "Have the agent do a task on a private copy of HEAD", `run "make the failing test pass" --check "go test ./..."`,
		inScope(a.workspaceScope, func(scope schemas.Scope, args []string) (err error) {
			if scope.WorkspaceID != defaultWorkspace {
				return usage("a run makes a workspace of its own; to work in %s, use `mosaic task create`, `decision approve`, `assignment create` and `task start`", a.workspace)
			}
			a.workspace = "" // prerequisites lie in workspaces of their own
			var p schemas.OrderRun
			if p.Template, err = f.template(args[0]); err != nil {
				return err
			}
			var prerequisites []schemas.TaskView
			for _, prefix := range after {
				prerequisite, err := a.task([]string{prefix})
				if err != nil {
					return err
				} else if !slices.Contains(p.After, prerequisite.Ref) {
					p.After = append(p.After, prerequisite.Ref)
					prerequisites = append(prerequisites, prerequisite)
				}
			}
			if p.Source, err = a.seed(from); err != nil {
				return err
			} else if err := a.addRetold(p.Source, prerequisites...); err != nil {
				return err
			}
			view, err := a.order(scope.Project(), p)
			if err != nil {
				return err
			}
			a.started("task", view.Project, view.ID)
			return a.follow(view, detach)
		}))
	cmd.Long = cmd.Short + ".\n\nEach run gets a workspace of its own. Closing the terminal, or Ctrl-C, does not stop it: `mosaic task cancel` does."
	f.declare(cmd)
	from.declare(cmd)
	cmd.Flags().StringArrayVar(&after, "after", nil, "wait for this task, and start from its result (repeatable)")
	cmd.Flags().BoolVar(&detach, "detach", false, detachUsage)
	return cmd
}

func (a *app) order(project schemas.Scope, p schemas.OrderRun) (schemas.TaskView, error) {
	return ask[schemas.TaskView](a, on(schemas.OpRunOrder, project), p)
}

// follow shows a run that was just queued until it ends or needs a person.
func (a *app) follow(view schemas.TaskView, detach bool) error {
	if detach {
		return a.result(view, func() {
			a.out.line("%s", view.ID)
			a.err.line("Queued. `mosaic task log -f %s` follows it.", view.ID.Short())
		})
	}
	a.err.styled(dim, "Task %s in %s. Ctrl-C leaves it running.", view.ID.Short(), scopeOf(view))
	view, err := a.watch(a.ctx, view, schemas.WatchRun{Follow: true}, (&progress{printer: a.err}).show)
	if err != nil {
		return err
	}
	return a.conclusion(view)
}

func scopeOf(view schemas.TaskView) schemas.Scope {
	if view.Workspace == "" {
		return schemas.InProject(view.Project)
	}
	return schemas.InWorkspace(view.Project, view.Workspace)
}
