package timeline

import (
	"strings"

	"github.com/mosaic-agents/mosaic/records"
	"github.com/mosaic-agents/mosaic/schemas"
)

// past is what one thread did itself.
type past struct {
	steps                []*Step
	versions             []Version
	now, submitted, left Moment
	// ends has the last entry before each time that it went back.
	ends []int64
}

// reader follows a workspace's entries in order.
type reader struct {
	past
	v *records.View
	// engines has the executions that were looked up.
	engines map[schemas.ID]schemas.Execution
	// open is the latest step, whose calls may still be under way.
	open *Step
	// next gathers what belongs to the step that has yet to come.
	next Step
	// beforeAdoption is how things stood before the conversation was last replaced.
	beforeAdoption Moment
}

var telling = append([]schemas.EntryType{
	schemas.EntrySessionAdopted, schemas.EntryTurnStarted, schemas.EntryModelReplied, schemas.EntryModelCharged,
	schemas.EntryToolAnswered, schemas.EntryTurnSettled, schemas.EntryCommandConnected, schemas.EntryRunChanged,
	schemas.EntryResultSubmitted, schemas.EntryCallChanged, schemas.EntryRequestAdmitted,
}, records.FileEntries...)

func readPast(v *records.View, thread records.Thread) *past {
	r := &reader{v: v, engines: map[schemas.ID]schemas.Execution{}}
	r.now.Thread = thread
	for _, entry := range v.Entries.List(records.EntryFilter{Scope: thread.Scope, Types: telling}) {
		r.take(entry)
	}
	return &r.past
}

func (r *reader) take(entry schemas.Entry) {
	before := r.now
	r.now.Seq = entry.Seq
	engine := r.engineOf(entry)
	// byOpen is the step that the entry is part of, if any.
	var byOpen *Step
	if r.open != nil && entry.ExecutionID == r.open.Answer.ExecutionID {
		byOpen = r.open
	}
	switch entry.Type {
	case schemas.EntrySessionAdopted:
		if adoption := records.BodyOf[schemas.SessionAdoption](r.v, entry); adoption.AgentID == r.now.AgentID {
			r.beforeAdoption = before
			r.reach(adoption.SessionID, adoption.Checkpoint, 0)
			r.open = nil
		}
	case schemas.EntryRunChanged:
		r.takeRun(records.BodyOf[schemas.Run](r.v, entry))
	case schemas.EntryResultSubmitted:
		r.submitted = r.now
	case schemas.EntryCallChanged:
		call := records.BodyOf[schemas.Call](r.v, entry)
		if r.open != nil && call.Requester.ID == r.now.AgentID && call.Status == schemas.CallPermitted {
			r.open.Outside = append(r.open.Outside, entry)
		}
	case schemas.EntryCommandConnected, schemas.EntryRequestAdmitted:
		if byOpen != nil && reachesOutside(r.v, entry) {
			byOpen.Outside = append(byOpen.Outside, entry)
		}
	case schemas.EntryToolAnswered:
		if byOpen != nil {
			answered := records.BodyOf[schemas.ToolAnswered](r.v, entry)
			byOpen.Results[answered.ToolCallID] = answered.ResultRef
			r.extend(byOpen, entry)
		}
	case schemas.EntryTurnStarted, schemas.EntryModelReplied, schemas.EntryModelCharged, schemas.EntryTurnSettled:
		if engine.AgentID == r.now.AgentID {
			r.takeTalk(entry, engine)
		}
	default:
		r.takeFiles(entry, byOpen)
	}
}

func (r *reader) engineOf(entry schemas.Entry) schemas.Execution {
	e, known := r.engines[entry.ExecutionID]
	if !known {
		e = r.v.Executions.OrZero(entry.ExecutionID)
		r.engines[entry.ExecutionID] = e
	}
	return e
}

// extend has a step end with an entry.
func (r *reader) extend(step *Step, entry schemas.Entry) {
	step.Moment = r.now
	step.Ended = entry.Time
	r.next.Began = entry.Time
}

// reach moves the conversation to a checkpoint.
func (r *reader) reach(session schemas.ID, at schemas.Checkpoint, unsettled int) {
	r.now.SessionID = session
	r.now.Checkpoint = at
	r.now.CheckpointSeq = r.now.Seq
	r.now.Unsettled = unsettled
}

func (r *reader) takeRun(run schemas.Run) {
	if run.ID != r.now.RunID || run.Step != schemas.StepSubmit {
		return
	}
	r.now.Summary = run.SummaryRef
	if r.open != nil && len(r.open.Reply.Calls) == 0 && r.open.Summary == nil {
		r.open.Summary = run.SummaryRef
	}
}

func (r *reader) takeTalk(entry schemas.Entry, engine schemas.Execution) {
	switch entry.Type {
	case schemas.EntryTurnStarted:
		r.next.Prompt = new(records.BodyOf[schemas.TurnStarted](r.v, entry).PromptRef)
		r.next.Began = entry.Time
	case schemas.EntryModelCharged:
		r.next.Usage = r.next.Usage.Plus(records.BodyOf[schemas.ModelCharged](r.v, entry).Usage)
	case schemas.EntryTurnSettled:
		r.reach(engine.SessionID, records.BodyOf[schemas.TurnSettled](r.v, entry).Checkpoint, 0)
	default:
		r.takeAnswer(entry, engine)
	}
}

// takeAnswer makes no step of a summary, or of an answer that failed. What those cost goes to the next step.
func (r *reader) takeAnswer(entry schemas.Entry, engine schemas.Execution) {
	replied := records.BodyOf[schemas.ModelReplied](r.v, entry)
	reply := records.Document[schemas.Reply](r.v, replied.ReplyRef)
	r.reach(engine.SessionID, replied.Checkpoint, len(reply.Calls))
	r.next.Usage = r.next.Usage.Plus(replied.Usage)
	if len(reply.Calls) == 0 && strings.TrimSpace(reply.Text) == "" {
		return
	}
	step := r.next
	r.next = Step{}
	r.now.Summary = nil
	r.open = nil
	if ofAnotherRun := r.now.RunID != "" && engine.RunID != "" && engine.RunID != r.now.RunID; ofAnotherRun {
		return
	}
	step.Answer = entry
	step.Reply = reply
	step.Results = map[string]schemas.ArtifactRef{}
	r.extend(&step, entry)
	r.open = &step
	r.steps = append(r.steps, r.open)
}

func (r *reader) takeFiles(entry schemas.Entry, by *Step) {
	effects := records.EffectsOf(r.v, entry)
	if effects == nil {
		return
	}
	if entry.Type == schemas.EntryWorkspaceSeeded {
		r.takeStorage(records.BodyOf[schemas.WorkspaceSeeded](r.v, entry))
	}
	r.now.Snapshot = effects.After
	if effects.Changed > 0 || effects.Before == "" {
		r.versions = append(r.versions, Version{Snapshot: effects.After, By: by, seq: entry.Seq})
	}
	if by == nil {
		return
	}
	if effects.Changed > 0 {
		by.Changes = append(by.Changes, *effects)
	}
	r.extend(by, entry)
}

func (r *reader) takeStorage(seeded schemas.WorkspaceSeeded) {
	r.now.StorageID = seeded.StorageID
	r.now.Seed = seeded.Seed()
	if seeded.From != nil && seeded.From.AgentID == r.now.AgentID {
		r.left = r.beforeAdoption
		r.ends = append(r.ends, r.left.Seq)
		r.now.Summary = nil
	}
}
