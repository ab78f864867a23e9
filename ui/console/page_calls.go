package console

import (
	"github.com/mosaic-agents/mosaic/records"
	"github.com/mosaic-agents/mosaic/schemas"
)

type callList struct {
	Calls   []schemas.CallView
	Earlier string
}

func showCalls(v *visit) page {
	work := v.work(schemas.System(), schemas.ReadWork{View: schemas.ViewCalls, Before: v.before(), Page: schemas.Page{Limit: listLength}})
	return page{Template: "calls", Title: "Approvals", Section: "calls", Live: liveIn(schemas.System()), Data: callList{work.Calls, v.earlier("calls", work.Next)}}
}

type callPage struct {
	schemas.CallView
	History string
}

func (v *visit) call() schemas.CallView {
	return only(v, "privileged call", v.work(schemas.System(), schemas.ReadWork{View: schemas.ViewCalls, ID: v.id()}).Calls)
}

func showCall(v *visit) page {
	call := v.call()
	return page{Template: "call", Title: string(call.Capability), Section: "calls", Live: liveIn(call.Scope), Data: callPage{call, v.history(records.CapabilityWorkflow, call.ID)}}
}

// callActions has no approval: that takes a signature, by a key which neither the daemon nor a browser holds.
var callActions = map[string]action{"deny": deny, "settle": settle}

func deny(v *visit) string {
	call := v.call()
	submit[struct{}](v, schemas.OpApprovalDecide, call.Scope, schemas.DecideApproval{CallID: call.ID, Verdict: schemas.Reject, Reason: schemas.Text(v.field("reason"))})
	return ""
}

func settle(v *visit) string {
	call := v.call()
	submit[struct{}](v, schemas.OpRecoveryResolve, call.Scope, schemas.ResolveRecovery{CommandID: call.ID, Note: schemas.Text(v.field("note"))})
	return ""
}
