package console

import (
	"cmp"
	"time"

	"github.com/mosaic-agents/mosaic/schemas"
)

var taskActions = map[string]action{
	"accept": accept, "reject": reject, "cancel": cancel, "drop": drop, "retry": retry, "undo": undo, "resolve": resolve,
	"answer": answer, "allow": answer, "steer": steer,
}

// verdict names the revision and the tree that the page showed, so nobody accepts what they have not seen.
func (v *visit) verdict(task schemas.TaskView, verdict schemas.Judgement, reason string) schemas.AcceptTask {
	task.Ref.Revision = schemas.Revision(v.number("revision"))
	return schemas.AcceptTask{TaskRef: task.Ref, Tree: schemas.Digest(v.field("tree")), Verdict: verdict, Reason: schemas.Text(reason)}
}

func accept(v *visit) string {
	task := v.task()
	submit[struct{}](v, schemas.OpTaskAccept, scopeOf(task), v.verdict(task, schemas.Accept, ""))
	return ""
}

func reject(v *visit) string {
	if v.field("reason") == "" {
		v.fail(invalid("a rejection needs a reason; say what is missing, since the agent is told"))
	}
	task := v.task()
	rejection := v.verdict(task, schemas.Reject, v.field("reason"))
	if v.field("again") == "" || task.Run == nil {
		submit[struct{}](v, schemas.OpTaskAccept, scopeOf(task), rejection)
		return ""
	}
	v.first(schemas.OpTaskAccept, scopeOf(task), rejection)
	submit[struct{}](v, schemas.OpRunRetry, scopeOf(task), schemas.RetryRun{TaskID: task.ID})
	return "tasks/" + string(task.ID) + "/conversation"
}

func cancel(v *visit) string {
	task := v.task()
	submit[struct{}](v, schemas.OpRunCancel, scopeOf(task), schemas.CancelRun{TaskID: task.ID})
	return ""
}

// drop gives a task up for good, unless it has moved on since the page was drawn.
func drop(v *visit) string {
	view := v.task()
	found, _ := recordsOf[schemas.Task](v, view.Ref.Scope, schemas.ReadWork{ID: view.ID})
	task := only(v, "task", found)
	task.Payload.Status, task.Revision = schemas.WorkCanceled, schemas.Revision(v.number("revision"))
	submit[struct{}](v, schemas.OpTaskChange, task.Scope, schemas.PutTask{ID: task.ID, Task: task.Payload}, task.Ref())
	return ""
}

func retry(v *visit) string {
	task := v.task()
	submit[struct{}](v, schemas.OpRunRetry, scopeOf(task), schemas.RetryRun{TaskID: task.ID, Fresh: v.field("fresh") != "", Budget: v.budget(), Endpoints: v.endpoints()})
	return "tasks/" + string(task.ID) + "/conversation"
}

func undo(v *visit) string {
	p := schemas.Undo{Since: schemas.ID(v.field("since"))}
	v.tellUnrestored(submit[schemas.FileOutcome](v, schemas.OpWorkspaceUndo, scopeOf(v.task()), p))
	return ""
}

func resolve(v *visit) string {
	files := v.field("files")
	if files != "keep" && files != "undo" {
		v.fail(invalid("say what becomes of the files that it changed: keep them, or put them back"))
	}
	interrupted := v.command(schemas.System(), schemas.ID(v.field("command")))
	p := schemas.ResolveRecovery{CommandID: interrupted.ID, Undo: files == "undo", Note: schemas.Text(v.field("note"))}
	v.tellUnrestored(submit[schemas.FileOutcome](v, schemas.OpRecoveryResolve, interrupted.Scope, p))
	return ""
}

func (v *visit) tellUnrestored(outcome schemas.FileOutcome) {
	if len(outcome.Unrestored) > 0 {
		v.caveat = "The undo could not put back " + schemas.ListOfPaths(outcome.Unrestored).String() +
			": ignored and very large files are not stored."
	}
}

// answer is for the question and the endpoints that the page showed, whatever has been asked since.
func answer(v *visit) string {
	task := v.task()
	p := schemas.AnswerRun{TaskID: task.ID, QuestionID: schemas.ID(v.field("question")), Text: schemas.Text(v.field("text"))}
	if v.field("do") == "allow" {
		for _, endpoint := range v.r.PostForm["asked"] {
			p.Endpoints = append(p.Endpoints, schemas.Endpoint(endpoint))
		}
	}
	submit[struct{}](v, schemas.OpRunAnswer, scopeOf(task), p)
	return ""
}

// steeringLife is how long a word to a run's agent waits for it.
const steeringLife = 24 * time.Hour

func steer(v *visit) string {
	task := v.task()
	submit[struct{}](v, schemas.OpMessageSend, scopeOf(task), schemas.SendMessage{
		Recipient: schemas.Recipient{AgentID: cmp.Or(task.Run, &schemas.RunView{}).AgentID, Scope: scopeOf(task), Routing: schemas.ToCurrentSession},
		Class:     schemas.MessageNotice, Text: v.message(), ExpiresAt: schemas.At(time.Now().Add(steeringLife)),
	})
	return ""
}

func (v *visit) message() schemas.Text {
	if v.field("text") == "" {
		v.fail(invalid("the message is empty; type what the agent is to be told"))
	}
	return schemas.Text(v.field("text"))
}
