package broker

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/mosaic-agents/mosaic/broker/client"
	"github.com/mosaic-agents/mosaic/broker/refuse"
	"github.com/mosaic-agents/mosaic/internal/basics/crashpoint"
	"github.com/mosaic-agents/mosaic/records"
	"github.com/mosaic-agents/mosaic/schemas"
	"github.com/mosaic-agents/mosaic/supervisor/briefing"
	"github.com/mosaic-agents/mosaic/supervisor/observe"
)

// checkLanding makes the combined tree the result of the request's ad-hoc task. From there on it is checked as a
// run's result is, and each step is a request of the caller's.
func checkLanding(ctx context.Context, c *call, p schemas.CheckLanding) (any, error) {
	_, err := c.admit(ctx, func(tx *records.Tx) (any, error) { return struct{}{}, submitCombined(c, tx, p) })
	if err != nil {
		return nil, err
	}
	if c.Replayed { // a check may have acted elsewhere, so only a new request runs it again
		return nil, errChecksInterrupted
	}
	copies := landingCopies{call: c, caller: c.Caller, tree: resultDigest(p.Base, p.GitTree), endpoints: p.Endpoints}
	copies.caller.Emit = nil
	copies.caller.Stdin = nil
	if err := copies.stopAll(ctx); err != nil { // those that a crash has left
		return nil, err
	}
	outcome, err := c.Check(ctx, CheckRound{
		Copies:        copies,
		Caller:        copies.caller,
		Terms:         Terms{Checks: p.Checks, Cold: p.Cold},
		StopAtFailure: !p.KeepGoing,
	})
	if err != nil {
		return nil, err
	}
	crashpoint.At("land.checked")
	answer := schemas.LandingChecked{Failures: landingFailures(outcome)}
	err = observe.Record(ctx, c.Journal, func(tx *records.Tx) error {
		answer.ID = tx.Append(records.Event{
			Type:  schemas.EntryResultChecked,
			Scope: c.Scope,
			Under: c.receipt.ID,
			Body:  schemas.ResultChecked{TaskRef: c.Assignment.Payload.TaskRef, Tree: copies.tree, Checks: outcome.Checks},
		}).ID
		return nil
	})
	return answer, err
}

var errChecksInterrupted = refuse.Conflict("the checks were interrupted; give the command again to run them anew")

func submitCombined(c *call, tx *records.Tx, p schemas.CheckLanding) error {
	task := tx.Tasks.OrZero(c.Assignment.Payload.TaskRef)
	source := cmp.Or(tx.Workspaces.Known(c.Scope).Payload.Source, &schemas.Source{})
	switch {
	case c.Actor.Kind != schemas.Human || !task.Payload.AdHoc:
		return refuse.Forbidden("a landing is checked by a person, under the assignment of an ad-hoc task")
	case source.Commit != p.Base:
		const text = "workspace %s does not stand on commit %.12s"
		return schemas.Refuse(schemas.ReasonStaleRevision, text, c.Scope, p.Base)
	}
	content := newUnstored(c.Request, c.Journal)
	patch, noPatch := content.add(schemas.ArtifactPatch, &p.Patch)
	objects, noObjects := content.add(schemas.ArtifactLFSObjects, p.Objects)
	if err := cmp.Or(noPatch, noObjects); err != nil {
		return err
	}
	if err := content.store(tx); err != nil {
		return err
	}
	tx.Append(records.Event{Type: schemas.EntryResultSubmitted, Scope: c.Scope, Body: schemas.Submission{
		TaskRef:     task.Ref(),
		Tree:        resultDigest(p.Base, p.GitTree),
		Base:        p.Base,
		GitTree:     p.GitTree,
		SubmittedAt: schemas.At(time.Now()),
		PatchRef:    *patch,
		ObjectsRef:  objects,
	}})
	return nil
}

func landingFailures(outcome Checked) (failures []schemas.LandingFailure) {
	criteria := map[schemas.ID]schemas.ID{}
	for _, check := range outcome.Checks {
		criteria[check.CommandID] = check.CriterionID
	}
	for _, report := range outcome.Failures {
		failures = append(failures, schemas.LandingFailure{
			CriterionID: criteria[report.ID],
			CommandID:   report.ID,
			Report:      briefing.Describe(report),
		})
	}
	return failures
}

// landingCopies is the [Copier] of a combined tree.
type landingCopies struct {
	call      *call
	caller    Caller
	tree      schemas.Digest
	endpoints []schemas.Endpoint
}

func (r landingCopies) LaunchCopy(ctx context.Context) (schemas.Execution, error) {
	return r.call.As(r.caller).LaunchExecution(ctx, r.request(), schemas.LaunchExecution{
		AgentID:   r.call.Assignment.Payload.AgentID,
		Mode:      schemas.LaunchNoEngine,
		CopyOf:    r.tree,
		Endpoints: r.endpoints,
	})
}

func (r landingCopies) Assigned(context.Context) (*schemas.Request, error) { return r.request(), nil }

func (r landingCopies) request() *schemas.Request {
	request := client.Under(*r.call.AssignmentRef)
	request.ExpectedRefs = append(request.ExpectedRefs, r.call.Presented()...)
	return request
}

// stopPatience is how long a request whose sender has left waits for its copy's end, which is under way all the same.
const stopPatience = 2 * time.Second

func (r landingCopies) CloseCopy(ctx context.Context, _ schemas.Execution, failure error) error {
	if errors.Is(failure, ErrCutOff) {
		failure = errChecksInterrupted
	}
	if ctx.Err() != nil {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(context.WithoutCancel(ctx), stopPatience)
		defer cancel()
	}
	return cmp.Or(failure, r.stopAll(ctx))
}

// stopAll ends the workspace's executions that run on a copy, which also removes those copies.
func (r landingCopies) stopAll(ctx context.Context) error {
	c := r.call
	open, err := records.Get(ctx, c.Journal, func(v *records.View) ([]schemas.Execution, error) {
		return v.Executions.List(records.Filter{Scope: c.Scope, Unsettled: true}), nil
	})
	for _, e := range open {
		if err == nil && e.CopyOf != "" && e.RunID == "" {
			stop := schemas.ControlExecution{ExecutionID: e.ID, Generation: e.Generation, Action: schemas.ControlStop}
			_, err = c.As(r.caller).ControlExecution(ctx, client.In(c.Scope, c.Presented()...), stop)
		}
	}
	return err
}
