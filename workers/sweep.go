package workers

import (
	"context"
	"time"

	"github.com/mosaic-agents/mosaic/records"
	"github.com/mosaic-agents/mosaic/schemas"
)

// unsettled lists a letter for everything that needs a workflow. With wake, each also signals.
func (p *postman) unsettled(v *records.View, wake bool) (letters []records.Letter) {
	open := records.Filter{Unsettled: true}
	for _, c := range v.Commands(open) {
		letters = append(letters, records.Letter{Workflow: records.CommandWorkflow, Subject: c.ID, Signal: wake})
	}
	for _, e := range v.Executions(open) {
		if e.Control.Transfer != nil {
			letters = append(letters, records.Letter{Workflow: records.TransferWorkflow, Subject: e.ID, Signal: wake})
		}
		if e.Engine || !e.Open() {
			// Its workflow sleeps on what a reset or a failed write may have kept from it.
			orphaned := e.Phase != schemas.ExecutionIsAdmitted && !p.supervisor.Hosts(e.ID) && v.Undecided(e.Scope) == ""
			letters = append(letters, records.Letter{Workflow: records.LaunchWorkflow, Subject: e.ID, Signal: wake || orphaned})
		}
	}
	for _, m := range v.Messages(open) {
		letters = append(letters, records.Letter{Workflow: records.DeliveryWorkflow, Subject: m.ID, Signal: wake})
	}
	for _, workspace := range v.Retirements(schemas.System()) {
		letters = append(letters, records.Letter{Workflow: records.RetirementWorkflow, Subject: workspace.Payload.StorageID, Signal: wake})
	}
	for _, run := range v.Runs(open) {
		letters = append(letters, records.Letter{Workflow: records.RunWorkflow, Subject: run.ID, Signal: wake})
	}
	return letters
}

// sweep first wakes what an earlier daemon left, and then at each interval recreates any workflow that
// is missing: ended by hand, or lost with Temporal's database.
func (p *postman) sweep(ctx context.Context, letters []records.Letter, interval time.Duration) {
	for {
		for len(letters) > 0 && p.send(ctx, letters[0]) == nil {
			letters = letters[1:]
		}
		pause := interval
		if len(letters) > 0 {
			pause = min(pause, time.Second)
		}
		select {
		case <-time.After(pause):
		case <-ctx.Done():
			return
		}
		if len(letters) == 0 {
			// A journal that cannot be read now is read at the next sweep.
			letters, _ = records.Get(ctx, p.journal, func(v *records.View) ([]records.Letter, error) { return p.unsettled(v, false), nil })
		}
	}
}
