package cli

import (
	"slices"

	"github.com/spf13/cobra"

	"github.com/mosaic-agents/mosaic/schemas"
)

func (a *app) taskCommands() *cobra.Command {
	cmd := group("task", "Follow, review and manage tasks", a.taskList(),
		a.onTask("show", "Show a task, its run and its result", "show 3f2a", func(view schemas.TaskView) error {
			a.sawTask(view)
			return a.result(view, func() { a.printTask(view, true) })
		}),
		a.taskWait(), a.taskLog(), a.taskDiff(), a.taskBranch(), a.taskVerdict(schemas.Accept), a.taskVerdict(schemas.Reject),
		a.taskCancel(), a.taskRevise(), a.taskAnswer(), a.taskAllowNet(), a.taskUpdate(), a.taskAttach(),
		a.taskRetry(), a.taskCreate(), a.taskChange(), a.taskStart(), a.taskSubmit(), a.taskPropose())
	cmd.Long = cmd.Short + ".\n\nTASK is any unique start of a task's ID. Without one, it is the task that you last started by hand in this checkout."
	return cmd
}

func (a *app) tasks(prefix string) ([]schemas.TaskView, error) {
	scope, err := a.widestScope()
	if err != nil {
		return nil, err
	}
	return readAll(a, scope, schemas.ReadWork{View: schemas.ViewTasks, Prefix: schemas.ID(prefix)}, func(w schemas.Work) []schemas.TaskView { return w.Tasks })
}

func isAdHoc(view schemas.TaskView) bool { return view.AdHoc }

// task finds the task that a prefix means or, with none, the one that this person last started here.
func (a *app) task(args []string) (schemas.TaskView, error) {
	prefix, err := a.named("task", args)
	if err != nil {
		return schemas.TaskView{}, err
	}
	found, err := a.tasks(prefix)
	return only("task", prefix, found, func(view schemas.TaskView) schemas.ID { return view.ID }, err)
}

func (a *app) onTask(verb, short, example string, run func(schemas.TaskView) error) *cobra.Command {
	return a.command(verb+" [TASK]", short, "task "+example, func(args []string) error {
		view, err := a.task(args)
		if err != nil {
			return err
		}
		return run(view)
	})
}

func (a *app) onRun(verb, short, example string, run func(schemas.TaskView) error) *cobra.Command {
	return a.onTask(verb, short, example, func(view schemas.TaskView) error {
		if view.Run == nil {
			return schemas.Refuse(schemas.ReasonMissingState, "task %[1]s has no run; `mosaic task start %[1]s` gives it one", view.ID.Short())
		}
		return run(view)
	})
}

// thenShow sends a request about a task, and prints the task as it then is.
func (a *app) thenShow(view schemas.TaskView, request schemas.Request, parameters any) error {
	_, err := ask[struct{}](a, request, parameters)
	return a.showAfter(view, err)
}

func (a *app) showAfter(view schemas.TaskView, err error) error {
	if err == nil {
		view, err = a.task([]string{string(view.ID)})
	}
	if err != nil {
		return err
	}
	a.sawTask(view)
	return a.result(view, func() { a.printTask(view, false) })
}

func (a *app) taskList() *cobra.Command {
	var all, proposals bool
	cmd := a.command("list", "List tasks, oldest first", "task list", inScope(a.widestScope, func(scope schemas.Scope, _ []string) error {
		if proposals {
			found, err := readAll(a, scope, schemas.ReadWork{View: schemas.ViewProposals}, func(w schemas.Work) []schemas.Proposal { return w.Proposals })
			if err != nil {
				return err
			}
			return list(a, found, "ID BY WHERE PROPOSAL", func(p schemas.Proposal) []string {
				return []string{p.ID.Short(), p.Proposer.String(), p.Scope.String(), string(p.Proposal)}
			})
		}
		views, err := a.tasks("")
		if err != nil {
			return err
		} else if !all {
			views = slices.DeleteFunc(views, isAdHoc)
		}
		if scope.Kind == schemas.SystemScope {
			return list(a, views, "ID PROJECT STATUS RUN CHECKS PURPOSE", func(view schemas.TaskView) []string {
				return slices.Insert(taskRow(view), 1, string(view.Project))
			})
		}
		return list(a, views, "ID STATUS RUN CHECKS PURPOSE", taskRow)
	}))
	cmd.Flags().BoolVar(&all, "all", false, "include the standing tasks behind exec and file")
	cmd.Flags().BoolVar(&proposals, "proposals", false, "list suggested work instead")
	return cmd
}
