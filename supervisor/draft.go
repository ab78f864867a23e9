package supervisor

import "github.com/mosaic-agents/mosaic/schemas"

// Draft is a reply that the model is still writing. ID will be that of its model.replied entry.
type Draft struct {
	ID   schemas.ID
	Text string
}

// Draft returns what an engine is writing now, if anything.
func (s *Supervisor) Draft(execution schemas.ID) Draft {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.drafts[execution]
}

func (s *Supervisor) setDraft(execution schemas.ID, draft Draft) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.drafts[execution] = draft
	if draft.ID == "" {
		delete(s.drafts, execution)
	}
}
