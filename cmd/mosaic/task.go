package main

import (
	"cmp"
	"slices"

	"github.com/spf13/cobra"

	"github.com/mosaic-agents/mosaic/schemas"
)

func (a *app) taskCommands() *cobra.Command {
	cmd := group("task", "Follow, review and manage tasks", a.taskList(),
		a.onTask("show", "Show a task, its run and its result", "show 3f2a", func(view schemas.TaskView) error {
			return a.result(view, func() { a.printTask(view, true) })
		}),
		a.taskWait(), a.taskLog(), a.taskDiff(), a.taskBranch(), a.taskVerdict(schemas.Accept), a.taskVerdict(schemas.Reject),
		a.onTask("cancel", "Stop a task's run or, if none is going, give the task up for good", "cancel 3f2a", a.cancel),
		a.taskRevise(), a.taskAnswer(), a.taskAllowNet(), a.taskUpdate(), a.taskAttach(),
		a.taskRetry(), a.taskCreate(), a.taskChange(), a.taskStart(), a.taskSubmit(), a.taskPropose())
	cmd.Long = cmd.Short + ".\n\nTASK is any unique start of a task's ID. Without one, the latest task is meant."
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

// task finds the task that a prefix means or, with none, the latest.
func (a *app) task(args []string) (schemas.TaskView, error) {
	if len(args) > 0 {
		found, err := a.tasks(args[0])
		return only("task", args[0], found, func(view schemas.TaskView) schemas.ID { return view.ID }, err)
	}
	scope, err := a.namedScope() // the latest task of some other project is never what was meant
	if err != nil {
		return schemas.TaskView{}, err
	}
	latest, err := ask[schemas.Work](a, on(schemas.OpWorkRead, scope), schemas.ReadWork{View: schemas.ViewTasks, Latest: true, Page: schemas.Page{Limit: 16}})
	if all := slices.DeleteFunc(latest.Tasks, isAdHoc); len(all) > 0 {
		return a.task([]string{string(all[0].ID)})
	}
	return schemas.TaskView{}, cmp.Or(err, schemas.Refuse(schemas.ReasonMissingState, "there is no task yet; `mosaic run` starts one"))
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
	return a.result(view, func() { a.printTask(view, false) })
}

func (a *app) cancel(view schemas.TaskView) error {
	if view.Run != nil && !view.Run.Status.Ended() {
		return a.thenShow(view, on(schemas.OpRunCancel, scopeOf(view)), schemas.CancelRun{TaskID: view.ID})
	} else if view.Status == schemas.WorkReadyForReview {
		// The run may have finished a moment ago, and whoever meant to stop it would lose its result.
		return schemas.Refuse(schemas.ReasonInvalidRequest, "task %[1]s has a result that waits for review; `mosaic task reject %[1]s` first if you do not want it", view.ID.Short())
	}
	return a.showAfter(view, a.giveUp(view))
}

func (a *app) giveUp(view schemas.TaskView) error {
	task, err := existing[schemas.Task](a, view.Ref.Scope, view.ID)
	if task.Payload.Status = schemas.WorkCanceled; err == nil {
		_, err = a.publish(on(schemas.OpTaskChange, task.Scope, task.Ref()), schemas.PutTask{ID: task.ID, Task: task.Payload})
	}
	return err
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
