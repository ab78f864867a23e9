package console

import (
	"context"
	"time"

	"github.com/mosaic-agents/mosaic/broker/client"
	"github.com/mosaic-agents/mosaic/schemas"
	"github.com/mosaic-agents/mosaic/ui/flows"
)

var taskActions = map[string]action{
	"accept":  accept,
	"reject":  reject,
	"cancel":  cancel,
	"drop":    drop,
	"trim":    trim,
	"revise":  revise,
	"retry":   retry,
	"undo":    undo,
	"resolve": resolve,
	"answer":  answer,
	"allow":   answer,
	"publish": publish,
	"steer":   steer,
	"fork":    fork,
	"rewind":  rewind,
	"pick":    pick,
}

// verdictOn names the revision and the tree that the page showed, so nobody accepts what they have not seen.
func verdictOn(f form, task schemas.TaskView, verdict schemas.Judgement) schemas.AcceptTask {
	return schemas.AcceptTask{
		TaskRef: f.shown(task.Ref, "revision"),
		Tree:    schemas.Digest(f.field("tree")),
		Verdict: verdict,
	}
}

func conversationPath(task schemas.TaskView) string {
	return "tasks/" + string(task.ID) + "/conversation"
}

func accept(ctx context.Context, v *visit) (string, error) {
	task := v.task()
	_, err := v.submit.AcceptTask(ctx, client.In(flows.ScopeOf(task)), verdictOn(v.form, task, schemas.Accept))
	return "", err
}

func reject(ctx context.Context, v *visit) (next string, err error) {
	reason := v.form.field("reason")
	if reason == "" {
		return "", invalid("a rejection needs a reason; say what is missing, since the agent is told")
	}
	task := v.task()
	rejection := verdictOn(v.form, task, schemas.Reject)
	rejection.Reason = schemas.Text(reason)
	var batch client.Batch
	batch.AcceptTask(client.In(flows.ScopeOf(task)), rejection)
	if v.form.field("again") != "" && task.Run != nil {
		batch.RetryRun(client.In(flows.ScopeOf(task)), schemas.RetryRun{TaskID: task.ID, Budget: v.form.budget()})
		next = conversationPath(task)
	}
	_, err = batch.Send(ctx, v.submit)
	return next, err
}

func cancel(ctx context.Context, v *visit) (string, error) {
	task := v.task()
	return "", v.submit.CancelRun(ctx, client.In(flows.ScopeOf(task)), schemas.CancelRun{TaskID: task.ID})
}

// drop gives a task up for good, unless it has moved on since the page was drawn.
func drop(ctx context.Context, v *visit) (string, error) {
	var batch client.Batch
	shown := schemas.Revision(v.form.number("revision"))
	if err := flows.GiveUp(ctx, v.read.api, &batch, v.task(), shown); err != nil {
		return "", err
	}
	_, err := batch.Send(ctx, v.submit)
	return "", err
}

func retry(ctx context.Context, v *visit) (string, error) {
	task := v.task()
	p := schemas.RetryRun{
		TaskID:    task.ID,
		Fresh:     v.form.field("fresh") != "",
		Budget:    v.form.budget(),
		Endpoints: v.form.endpoints(),
	}
	return conversationPath(task), v.submit.RetryRun(ctx, client.In(flows.ScopeOf(task)), p)
}

func undo(ctx context.Context, v *visit) (string, error) {
	p := schemas.Undo{Since: schemas.ID(v.form.field("since"))}
	outcome, err := v.submit.UndoWorkspace(ctx, client.In(flows.ScopeOf(v.task())), p)
	v.caveat = unrestored(outcome)
	return "", err
}

func resolve(ctx context.Context, v *visit) (string, error) {
	files := v.form.field("files")
	if files != "keep" && files != "undo" {
		return "", invalid("say what becomes of the files that it changed: keep them, or put them back")
	}
	interrupted := v.report(schemas.System(), schemas.ID(v.form.field("command")))
	p := schemas.ResolveRecovery{
		CommandID: interrupted.ID,
		Undo:      files == "undo",
		Note:      schemas.Text(v.form.field("note")),
	}
	outcome, err := v.submit.ResolveRecovery(ctx, client.In(interrupted.Scope), p)
	v.caveat = unrestored(outcome)
	return "", err
}

// unrestored says what an undo could not do, if anything.
func unrestored(outcome schemas.FileOutcome) string {
	if len(outcome.Unrestored) == 0 {
		return ""
	}
	paths := schemas.ListOfPaths(outcome.Unrestored).String()
	return "The undo could not put back " + paths + ": ignored and very large files are not stored."
}

// answer is for the question and the endpoints that the page showed, whatever has been asked since.
func answer(ctx context.Context, v *visit) (string, error) {
	task := v.task()
	p := schemas.AnswerRun{
		TaskID:     task.ID,
		QuestionID: schemas.ID(v.form.field("question")),
		Text:       schemas.Text(v.form.field("text")),
		Attach:     v.attachments(),
	}
	if v.form.field("do") == "allow" {
		for _, endpoint := range v.r.PostForm["asked"] {
			p.Endpoints = append(p.Endpoints, schemas.Endpoint(endpoint))
		}
	}
	return "", v.submit.AnswerRun(ctx, client.In(flows.ScopeOf(task)), p)
}

func steer(ctx context.Context, v *visit) (string, error) {
	return "", flows.Steer(ctx, v.submit, v.task(), v.form.message(), time.Now())
}
