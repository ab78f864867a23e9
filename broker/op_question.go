package broker

import (
	"strings"

	"github.com/mosaic-agents/mosaic/broker/access"
	"github.com/mosaic-agents/mosaic/broker/refuse"
	"github.com/mosaic-agents/mosaic/broker/views"
	"github.com/mosaic-agents/mosaic/internal/basics/inert"
	"github.com/mosaic-agents/mosaic/internal/basics/values"
	"github.com/mosaic-agents/mosaic/records"
	"github.com/mosaic-agents/mosaic/records/policy"
	"github.com/mosaic-agents/mosaic/schemas"
	"github.com/mosaic-agents/mosaic/supervisor/briefing"
)

func askOwner(req *access.Request, tx *records.Tx, p schemas.AskOwner) (any, error) {
	e := tx.Executions.OrZero(req.ExecutionID)
	run := tx.Runs.OrZero(e.RunID)
	if req.Actor.Kind != schemas.Agent || run.AgentID != req.Actor.ID || run.Scope != req.Scope {
		return nil, refuse.Forbidden("only the agent of a run asks in this way")
	} else if _, open := tx.Questions.Get(run.ID); open {
		return nil, refuse.Conflict("you have a question open already; end your turn, and you will be given the answer")
	} else if err := req.Stack.Check(policy.Action{Operation: req.Operation, Endpoints: p.Endpoints}); err != nil {
		return nil, err
	}
	text := tx.Artifacts.PutText(schemas.ArtifactPrompt, inert.Clip(string(p.Question), briefing.MaxExcerpt))
	tx.Questions.Save(req.Scope, schemas.Question{
		ID:        schemas.NewID(),
		RunID:     run.ID,
		Endpoints: p.Endpoints,
		TextRef:   &text,
	})
	return struct{}{}, nil
}

func answerRun(c *call, tx *records.Tx, p schemas.AnswerRun) (any, error) {
	req := c.Request
	run, err := req.RunOf(tx.View, p.TaskID)
	q, open := tx.Questions.Get(run.ID)
	switch {
	case err != nil:
		return nil, err
	case run.Status.Ended():
		const text = "the run of task %s is %s; `mosaic task revise` or `task retry` starts it again"
		return nil, refuse.Conflict(text, p.TaskID.Short(), run.Status)
	case p.Text == "" && len(p.Endpoints) == 0:
		return nil, refuse.Invalid("give an answer, or endpoints to allow")
	case p.Text == "" && len(p.Attach) > 0:
		return nil, refuse.Invalid("attachments go with an answer in words")
	case p.Text != "" && (!open || q.AnswerRef != nil):
		const text = "task %s has no open question; `mosaic task attach %[1]s` writes to its agent"
		return nil, refuse.Conflict(text, p.TaskID.Short())
	case p.QuestionID != "" && (!open || !strings.HasPrefix(string(views.QuestionID(q)), string(p.QuestionID))):
		const text = "the question that you read has been answered or withdrawn, so nothing was sent; " +
			"`mosaic task show %s` has what its agent asks now"
		return nil, schemas.Refuse(schemas.ReasonStaleRevision, text, p.TaskID.Short())
	}
	binding := policy.Binding{Agent: run.AgentID, Workspace: req.Scope, Supposed: true}
	if !tx.Runs.Unstarted(run) {
		binding.Assignment = run.AssignmentID
	}
	if _, err := endpointsOf(req, tx.View, binding, p.Endpoints); err != nil {
		return nil, err
	}
	reach := policy.Action{Operation: schemas.OpExecutionLaunch, Endpoints: p.Endpoints}
	if err := policy.ForPerson(tx.Records, run.Requester, req.Scope, false).Check(reach); err != nil {
		return nil, err
	}
	q.RunID = run.ID
	q.AnsweredBy = new(req.Actor)
	q.Granted = values.Union(q.Granted, p.Endpoints...)
	if p.Text != "" {
		q.AnswerRef = new(tx.Artifacts.PutText(schemas.ArtifactPrompt, string(p.Text)))
		tx.Remarks.AddAnswer(run, q)
	}
	tx.Questions.Save(req.Scope, q)
	return struct{}{}, attach(c, tx, run, p.Attach)
}
