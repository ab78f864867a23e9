package console

import (
	"context"

	"github.com/mosaic-agents/mosaic/broker/client"
	"github.com/mosaic-agents/mosaic/records"
	"github.com/mosaic-agents/mosaic/schemas"
)

type callList struct {
	Calls   []schemas.CallView
	Earlier string
}

func showCalls(v *visit) page {
	found := v.read.calls(v.form.listing())
	list := callList{Calls: found.Items, Earlier: v.form.earlier("calls", found.Next)}
	return page{Template: "calls", Title: "Approvals", Section: "calls", Live: liveIn(schemas.System()), Data: list}
}

type callPage struct {
	schemas.CallView
	History string
}

func showCall(v *visit) page {
	call := v.call()
	return page{
		Template: "call",
		Title:    string(call.Capability),
		Section:  "calls",
		Live:     liveIn(call.Scope),
		Data:     callPage{call, v.histories.of(records.CapabilityWorkflow, call.ID)},
	}
}

// callActions has no approval: that takes a signature, by a key which neither the daemon nor a browser holds.
var callActions = map[string]action{"deny": deny, "settle": settle}

func deny(ctx context.Context, v *visit) (string, error) {
	call := v.call()
	p := schemas.DecideApproval{CallID: call.ID, Verdict: schemas.Reject, Reason: schemas.Text(v.form.field("reason"))}
	_, err := v.submit.DecideApproval(ctx, client.In(call.Scope), p)
	return "", err
}

func settle(ctx context.Context, v *visit) (string, error) {
	call := v.call()
	p := schemas.ResolveRecovery{CommandID: call.ID, Note: schemas.Text(v.form.field("note"))}
	_, err := v.submit.ResolveRecovery(ctx, client.In(call.Scope), p)
	return "", err
}
