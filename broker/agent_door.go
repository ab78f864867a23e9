package broker

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/mosaic-agents/mosaic/broker/access"
	"github.com/mosaic-agents/mosaic/records"
	"github.com/mosaic-agents/mosaic/records/policy"
	"github.com/mosaic-agents/mosaic/schemas"
)

// agentDoor implements [tools.Door]. Its caller is the identity that the engine's own socket proved.
type agentDoor struct {
	broker *Broker
	caller Caller
	// lent lists the operations that a delegation gave the agent when it was launched.
	lent []schemas.Operation
	// hasServices means that its project had some then.
	hasServices bool
}

func (d agentDoor) Send(ctx context.Context, request schemas.Request, parameters, answer any) error {
	if slices.Contains(d.lent, request.Operation) {
		if err := d.nameDelegation(ctx, &request); err != nil {
			return err
		}
	}
	if d.hasServices && request.Operation == schemas.OpCommandExecute {
		if err := d.holdServices(ctx, request); err != nil {
			return err
		}
	}
	frame, err := request.Encode(parameters)
	if err != nil {
		return err
	}
	response := d.broker.Serve(ctx, d.caller, frame)
	err = response.Decode(answer)
	unanswered := errors.Is(err, schemas.ErrUnanswered)
	if ctx.Err() != nil && (unanswered || response.Outcome == schemas.Refused) {
		return d.cutShort(context.WithoutCancel(ctx), unanswered)
	}
	return err
}

// nameDelegation has a request use one, if the agent's own rights lack its operation and it names none itself.
func (d agentDoor) nameDelegation(ctx context.Context, request *schemas.Request) error {
	return d.broker.Journal.Read(ctx, func(v *records.View) error {
		binding := policy.BindingOf(v.Executions.Known(d.caller.ExecutionID))
		given := v.Records.DelegatedTo(d.caller.Actor, binding.Workspace)
		isGiven := func(ref schemas.RecordRef) bool { return slices.Contains(given, ref) }
		if slices.ContainsFunc(request.ExpectedRefs, isGiven) {
			return nil
		}
		_, delegation := access.AgentRights(v, binding, request.Scope, request.Operation)
		request.ExpectedRefs = append(request.ExpectedRefs, access.Present(delegation)...)
		return nil
	})
}

// cutShort tells the agent what ended a call that it got no answer to.
func (d agentDoor) cutShort(ctx context.Context, admitted bool) error {
	// If the journal cannot be read, the cause goes untold.
	cut, _ := records.Get(ctx, d.broker.Journal, func(v *records.View) (*schemas.Cut, error) {
		e := v.Executions.Known(d.caller.ExecutionID)
		return v.Executions.CutAfter(e, v.Entries.OrZero(e.TurnID).Seq), nil
	})
	if admitted {
		const text = "the call was %s before it had its answer; look at what it did before you repeat it"
		return fmt.Errorf(text, cut.Ending())
	}
	return fmt.Errorf("the call was %s before it began", cut.Ending())
}

func (d agentDoor) Body(content []byte) (schemas.Body, error) {
	if len(content) <= schemas.MaxFrameBytes/2 {
		return schemas.Body{Base64: append([]byte{}, content...)}, nil
	}
	upload, err := d.broker.Journal.Uploads.Stage(d.caller.Actor, bytes.NewReader(content))
	return schemas.Body{Staged: upload.Staged}, err
}

// lend adds to an agent's operations those that its delegations give it, in its workspace or in its project.
func lend(v *records.View, e schemas.Execution, operations []schemas.Operation) (
	lent []schemas.Operation, terms []schemas.DelegationBasis,
) {
	binding := policy.BindingOf(e)
	for _, delegation := range access.LentTo(v, binding) {
		basis := delegation.Basis
		basis.Operations = slices.DeleteFunc(slices.Clone(basis.Operations), func(operation schemas.Operation) bool {
			allows := func(scope schemas.Scope) bool {
				return delegation.Rights(v, binding, scope).Check(policy.Action{Operation: operation}) == nil
			}
			return slices.Contains(operations, operation) || !allows(e.Scope) && !allows(e.Scope.Project())
		})
		lent = append(lent, basis.Operations...)
		terms = append(terms, basis)
	}
	return lent, terms
}
