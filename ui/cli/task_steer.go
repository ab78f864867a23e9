package cli

import (
	"bufio"
	"cmp"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/mosaic-agents/mosaic/schemas"
)

// onWords makes a command that takes a task and a text. With one argument, the task is left out.
func (a *app) onWords(verb, short, example string, run func(schemas.TaskView, schemas.Text) error) *cobra.Command {
	return a.command(verb+" [TASK] TEXT", short, "task "+verb+" 3f2a "+example, func(args []string) error {
		text := args[len(args)-1]
		if strings.TrimSpace(text) == "" {
			return usage("the text is empty")
		} else if meant, _ := a.tasks(text); len(args) == 1 && len(text) >= 4 && len(meant) == 1 {
			return usage("that is a task's ID; give the text after it")
		}
		view, err := a.task(args[:len(args)-1])
		if err != nil {
			return err
		}
		return run(view, schemas.Text(text))
	})
}

// requeue has queue send the request that queues a run again, and follows the run.
func (a *app) requeue(view schemas.TaskView, detach bool, queue func() error) error {
	var last int64
	if _, err := a.watch(a.ctx, view, schemas.WatchRun{}, func(line schemas.Progress) error { last = max(last, line.Seq); return nil }); err != nil {
		return err
	}
	if err := queue(); err != nil || detach {
		return a.showAfter(view, err)
	}
	view, err := a.watch(a.ctx, view, schemas.WatchRun{Follow: true, After: last}, (&progress{printer: a.err}).show)
	if err != nil {
		return err
	}
	return a.conclusion(view)
}

func (a *app) taskRevise() *cobra.Command {
	var limits budgetFlags
	var detach bool
	cmd := a.onWords("revise", "Have the agent change its result, in the same conversation and workspace, and check it again", `"keep the old flag as an alias"`,
		func(view schemas.TaskView, text schemas.Text) error {
			budget, err := limits.budget()
			if err != nil {
				return err
			}
			return a.requeue(view, detach, func() error {
				_, err := ask[struct{}](a, on(schemas.OpRunRetry, scopeOf(view)), schemas.RetryRun{TaskID: view.ID, Text: text, Budget: budget})
				return err
			})
		})
	limits.declare(cmd)
	cmd.Flags().BoolVar(&detach, "detach", false, detachUsage)
	return cmd
}

func (a *app) taskAnswer() *cobra.Command {
	var question string
	cmd := a.onWords("answer", "Answer the question that a run waits on", `"use the v2 API"`, func(view schemas.TaskView, text schemas.Text) error {
		p := schemas.AnswerRun{TaskID: view.ID, QuestionID: cmp.Or(schemas.ID(question), a.questionSeen(view)), Text: text}
		return a.thenShow(view, on(schemas.OpRunAnswer, scopeOf(view)), p)
	})
	cmd.Flags().StringVar(&question, "question", "", "refuse unless this question is the one that waits, in place of the one that you were last shown")
	return cmd
}

// questionSeen returns the question that an answer is to name. One that comes with no look at all is for the
// question that is open, and so is that answer if it is typed again.
func (a *app) questionSeen(view schemas.TaskView) schemas.ID {
	id := cmp.Or(a.seen(view.Ref).Question, cmp.Or(view.Run, &schemas.RunView{}).QuestionID)
	a.saw(view.Ref, sight{Question: id})
	return id
}

func (a *app) taskAllowNet() *cobra.Command {
	return a.command("allow-net [TASK] [ENDPOINT...]", "Let a task's commands reach the endpoints that its agent asked for, or those named, and go on", "task allow-net 3f2a proxy.golang.org", func(args []string) error {
		view, err := a.task(args[:min(len(args), 1)])
		if err != nil || view.Run == nil {
			return cmp.Or(err, schemas.Refuse(schemas.ReasonMissingState, "task %s has no run", view.ID.Short()))
		}
		endpoints, err := endpointsOf[schemas.Endpoint](args[min(len(args), 1):])
		question := view.Run.QuestionID
		if question != "" && (len(endpoints) == 0 || !slices.Equal(endpoints, view.Run.Asked)) {
			question = a.questionSeen(view) // to name just what is asked is to have read it
		}
		if len(endpoints) == 0 {
			endpoints = view.Run.Asked
		}
		if err != nil || len(endpoints) == 0 {
			return cmp.Or(err, usage("task %s asks for no endpoint; name those to allow", view.ID.Short()))
		}
		if view.Run.Status == schemas.RunCompleted {
			return schemas.Refuse(schemas.ReasonInvalidRequest, "the run of task %[1]s has finished; `mosaic task retry %[1]s --allow-net ENDPOINT` starts it again", view.ID.Short())
		}
		if view.Run.Status.Ended() {
			_, err = ask[struct{}](a, on(schemas.OpRunRetry, scopeOf(view)), schemas.RetryRun{TaskID: view.ID, Endpoints: endpoints})
		} else {
			_, err = ask[struct{}](a, on(schemas.OpRunAnswer, scopeOf(view)), schemas.AnswerRun{TaskID: view.ID, QuestionID: question, Endpoints: endpoints})
		}
		if err == nil {
			a.err.line("Allowing %s.", strings.Trim(fmt.Sprint(endpoints), "[]"))
		}
		return a.showAfter(view, err)
	})
}

func (a *app) taskUpdate() *cobra.Command {
	var onto string
	var limits budgetFlags
	var detach bool
	cmd := a.onRun("update", "Rebase a task's work in the sandbox, have its agent resolve any conflict, and check it again", "update 3f2a --onto main", func(view schemas.TaskView) error {
		if view.Status == schemas.WorkAccepted || view.Status == schemas.WorkCanceled {
			return schemas.Refuse(schemas.ReasonInvalidRequest, "task %s is %s, which is final; rebase its branch with git", view.ID.Short(), view.Status)
		}
		budget, err := limits.budget()
		if err != nil {
			return err
		}
		return a.requeue(view, detach, func() error {
			_, err := a.rebase(scopeOf(view), onto, &schemas.RetryRun{TaskID: view.ID, Recheck: true, Budget: budget}, view)
			return err
		})
	})
	limits.declare(cmd)
	cmd.Flags().StringVar(&onto, "onto", "HEAD", "the branch, tag or commit to rebase onto")
	cmd.Flags().BoolVar(&detach, "detach", false, detachUsage)
	return cmd
}

// steeringLife is how long a word to a run's agent waits for it.
const steeringLife = 24 * time.Hour

func (a *app) taskAttach() *cobra.Command {
	return a.onRun("attach", "Follow a live run, and send each line that you type to its agent", "attach 3f2a", func(view schemas.TaskView) error {
		if view.Run.Status.Ended() {
			return schemas.Refuse(schemas.ReasonControlConflict, "the run of task %[1]s is %[2]s; `mosaic task revise %[1]s TEXT` takes it up again", view.ID.Short(), view.Run.Status)
		}
		a.err.styled(dim, "The agent reads each line that you type after its next tool call. Ctrl-C leaves the run going.")
		go func(a *app, warn *printer) {
			for lines := bufio.NewScanner(os.Stdin); lines.Scan(); {
				if strings.TrimSpace(lines.Text()) == "" {
					continue
				}
				_, err := ask[schemas.Message](a, on(schemas.OpMessageSend, scopeOf(view)), schemas.SendMessage{
					Recipient: schemas.Recipient{AgentID: view.Run.AgentID, Scope: scopeOf(view), Routing: schemas.ToCurrentSession},
					Class:     schemas.MessageNotice, Text: schemas.Text(lines.Text()), ExpiresAt: schemas.At(time.Now().Add(steeringLife)),
				})
				if err != nil {
					warn.styled(yellow, "That was not sent: %s", err)
				}
			}
		}(a.within(a.ctx), newPrinter(os.Stderr))
		ended, err := a.watch(a.ctx, view, schemas.WatchRun{Follow: true}, (&progress{printer: a.err}).show)
		if err != nil {
			return err
		}
		return a.conclusion(ended)
	})
}
