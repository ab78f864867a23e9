package tasks

import (
	"cmp"
	"context"
	"slices"

	"github.com/spf13/cobra"

	"github.com/mosaic-agents/mosaic/broker/client"
	"github.com/mosaic-agents/mosaic/schemas"
	"github.com/mosaic-agents/mosaic/ui/cli/command"
	"github.com/mosaic-agents/mosaic/ui/cli/exit"
	"github.com/mosaic-agents/mosaic/ui/cli/flags"
	"github.com/mosaic-agents/mosaic/ui/cli/lookup"
	"github.com/mosaic-agents/mosaic/ui/cli/output"
	"github.com/mosaic-agents/mosaic/ui/cli/seen"
	"github.com/mosaic-agents/mosaic/ui/cli/show"
	"github.com/mosaic-agents/mosaic/ui/flows"
)

type answerOptions struct {
	stderr *output.Printer
	api    client.Operations
	finder lookup.Finder
	notes  seen.Notes
	runs   show.Runs

	question string
	attach   flags.Attachments
}

func answering(f *command.Factory) *answerOptions {
	return &answerOptions{stderr: f.IO.Err, api: f.API, finder: f.Finder, notes: f.Notes, runs: f.Runs}
}

func newAnswer(f *command.Factory) *cobra.Command {
	o := answering(f)
	cmd := command.New(command.Spec{
		Use:     "answer [TASK] TEXT",
		Short:   "Answer the question that a run waits on",
		Example: `task answer 3f2a "use the v2 API"`,
		Run:     onText(f.Finder, o.answer),
	})
	o.attach.Transfers = f.Transfers
	o.attach.Declare(cmd)
	cmd.Flags().StringVar(&o.question, "question", "",
		"refuse unless this question is the one that waits, in place of the one that you were last shown")
	return cmd
}

func (o *answerOptions) answer(ctx context.Context, view schemas.TaskView, text schemas.Text) error {
	question := cmp.Or(schemas.ID(o.question), o.questionShown(view))
	attached, err := o.attach.Upload(ctx)
	if err != nil {
		return err
	}
	p := schemas.AnswerRun{TaskID: view.ID, QuestionID: question, Text: text, Attach: attached}
	if err := o.api.AnswerRun(ctx, client.In(flows.ScopeOf(view)), p); err != nil {
		return err
	}
	return o.runs.Now(ctx, view)
}

// questionShown returns the question that an answer is to name. One that comes with no look at all is for the
// question that is open, and so is that answer if it is typed again.
func (o *answerOptions) questionShown(view schemas.TaskView) schemas.ID {
	id := o.notes.Of(view.Ref).Question
	if id == "" && view.Run != nil {
		id = view.Run.QuestionID
	}
	o.notes.Saw(view.Ref, seen.Shown{Question: id})
	return id
}

func newAllowNet(f *command.Factory) *cobra.Command {
	return command.New(command.Spec{
		Use:     "allow-net [TASK] [ENDPOINT...]",
		Short:   "Let a task's commands reach the endpoints that its agent asked for, or those named, and go on",
		Example: "task allow-net 3f2a proxy.golang.org",
		Run:     answering(f).allowNet,
	})
}

func (o *answerOptions) allowNet(ctx context.Context, args []string) error {
	view, err := o.finder.TaskArg(ctx, args)
	if err != nil {
		return err
	}
	run := view.Run
	if run == nil {
		return schemas.Refuse(schemas.ReasonMissingState, "task %s has no run", view.ID.Short())
	}
	endpoints, err := flags.Endpoints[schemas.Endpoint](args[min(len(args), 1):])
	if err != nil {
		return err
	}
	question := run.QuestionID
	namesWhatIsAsked := len(endpoints) > 0 && slices.Equal(endpoints, run.Asked) // and so has read the question
	if question != "" && !namesWhatIsAsked {
		question = o.questionShown(view)
	}
	if len(endpoints) == 0 {
		endpoints = run.Asked
	}
	request := client.In(flows.ScopeOf(view))
	switch {
	case len(endpoints) == 0:
		return exit.Usage("task %s asks for no endpoint; name those to allow", view.ID.Short())
	case run.Status == schemas.RunCompleted:
		return schemas.Refuse(schemas.ReasonInvalidRequest,
			"the run of task %[1]s has finished; `mosaic task retry %[1]s --allow-net ENDPOINT` starts it again",
			view.ID.Short())
	case run.Status.Ended():
		err = o.api.RetryRun(ctx, request, schemas.RetryRun{TaskID: view.ID, Endpoints: endpoints})
	default:
		p := schemas.AnswerRun{TaskID: view.ID, QuestionID: question, Endpoints: endpoints}
		err = o.api.AnswerRun(ctx, request, p)
	}
	if err != nil {
		return err
	}
	o.stderr.Line("Allowing %s.", output.Join(endpoints, " "))
	return o.runs.Now(ctx, view)
}
