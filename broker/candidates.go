package broker

import (
	"github.com/mosaic-agents/mosaic/broker/refuse"
	"github.com/mosaic-agents/mosaic/records"
	"github.com/mosaic-agents/mosaic/schemas"
)

// orderContest orders a task whose run waits for its candidates, and then a task for each of those.
func (m *composition) orderContest(project schemas.Scope, p schemas.OrderRun, source schemas.RunSource) schemas.RecordRef {
	switch {
	case p.Plan:
		m.err = refuse.Invalid("a plan has no candidates")
	case len(p.Models) > p.BestOf:
		m.err = refuse.Invalid("%d models need as many candidates, not %d", len(p.Models), p.BestOf)
	}
	lead := schemas.Run{ID: schemas.NewID(), Source: source, Contest: &schemas.Contest{}}
	for range p.BestOf {
		lead.Contest.Candidates = append(lead.Contest.Candidates, schemas.NewID())
	}
	task := m.orderAs(schemas.NewID(), project, p, lead)
	m.placeHere(task.Scope)

	m.sourceOf = task.Scope.WorkspaceID
	p.Source = nil
	for i, id := range lead.Contest.Candidates {
		if len(p.Models) > 0 {
			p.Model = p.Models[i%len(p.Models)]
		}
		candidate := schemas.Run{ID: id, LeadID: lead.ID, Source: schemas.RunSource{Kind: schemas.FromContest}}
		m.placeHere(m.orderAs(schemas.NewID(), project, p, candidate).Scope)
	}
	return task
}

// placeHere keeps a workspace on this host, since a task takes its winner's files from the host's own snapshots.
func (m *composition) placeHere(scope schemas.Scope) {
	if m.err == nil && m.tx.Hosts.OfWorkspace(scope) == "" {
		m.tx.Append(records.Event{Type: schemas.EntryWorkspacePlaced, Scope: scope, Body: schemas.WorkspacePlaced{}})
	}
}

// retryCandidates queues again all the candidates of a run that found none to take up.
func (m *composition) retryCandidates(lead schemas.Run, p schemas.RetryRun) {
	for _, candidate := range m.tx.Runs.Competing(lead) {
		if candidate.Status.Ended() && m.tx.Tasks.Known(candidate.TaskRef).Payload.Status != schemas.WorkCanceled {
			p.TaskID = candidate.TaskRef.ID
			p.Attach = nil // the task's own retry hands them out
			m.part(in(candidate.Scope, schemas.OpRunRetry), p)
		}
	}
}
