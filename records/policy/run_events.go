package policy

import (
	"cmp"
	"slices"

	"github.com/mosaic-agents/mosaic/internal/basics/values"
	"github.com/mosaic-agents/mosaic/schemas"
)

// Submitted puts a new run in the queue.
type Submitted struct {
	Requester        schemas.Actor
	AuthorizationRef schemas.ID
}

func (e Submitted) apply(run *schemas.Run) {
	run.Status = queued
	run.Step = schemas.StepWork
	run.Requester = e.Requester
	run.AuthorizationRef = e.AuthorizationRef
}

// Retried puts an ended run back in the queue, with all its attempts ahead of it.
type Retried struct {
	Submitted
	// NewPlan is the task's revision, if its plan has changed. The agent is then told the plan again.
	NewPlan *schemas.RecordRef
	// Prompt, if set, replaces what the agent is told next.
	Prompt *schemas.ArtifactRef
	// Recheck submits the files as they are, and asks no model first.
	Recheck bool
	// CheckOnly asks none afterwards either.
	CheckOnly bool
	// Assignment, if set, replaces the one that an acceptance ended.
	Assignment schemas.ID
	// Fresh starts a new conversation, and FilesLost means that the files are made anew too.
	Fresh, FilesLost bool
	// Endpoints are granted besides those that it has.
	Endpoints []schemas.Endpoint
	// Compactions is how many it has had so far.
	Compactions int64
}

func (e Retried) apply(run *schemas.Run) {
	if run.Status == completed {
		run.Failure = nil // its lesson was drawn
	}
	e.Submitted.apply(run)
	if e.NewPlan != nil {
		run.TaskRef = *e.NewPlan
	}
	if e.NewPlan != nil || e.Prompt != nil {
		run.PromptedAt = 0
		run.PromptRef = e.Prompt
	}
	if e.FilesLost {
		run.BriefedOn = ""
	} else if e.Recheck {
		run.Step = schemas.StepSubmit
	}
	run.CheckOnly = e.CheckOnly
	run.AssignmentID = cmp.Or(e.Assignment, run.AssignmentID)
	run.Attempts = 0
	run.Resumes = 0
	run.FalseStarts = 0
	run.CutShort = 0
	run.GaveUp = false
	run.CompactedBefore = e.Compactions
	run.Fresh = e.Fresh
	run.Endpoints = values.Union(run.Endpoints, e.Endpoints...)
	run.ExecutionID = ""
	run.NoteRef = nil
	run.Reason = ""
}

// WentBack has a run go on from some moment in the past, whose files and conversation its workspace now has.
type WentBack struct {
	Storage schemas.ID
	// Prompt is for the agent's next turn, and Summary is the last reply of one that had finished by then.
	Prompt  schemas.ArtifactRef
	Summary *schemas.ArtifactRef
	// Finished submits the files as they are, and CheckOnly then asks no model whatever comes of that.
	Finished, CheckOnly bool
	Baseline            *schemas.Baseline
	// Winner is the candidate that the moment came of, if any.
	Winner *schemas.Run
}

func (e WentBack) apply(run *schemas.Run) {
	moveOn(run, schemas.StepWork)
	if e.Finished {
		run.Step = schemas.StepSubmit
	}
	run.CheckOnly = e.CheckOnly
	run.BriefedOn = e.Storage
	run.PromptRef = &e.Prompt
	run.SummaryRef = e.Summary
	run.Baseline = e.Baseline
	run.Failure = nil
	if e.Winner != nil {
		run.Contest = &schemas.Contest{Candidates: run.Contest.Candidates, Winner: e.Winner.ID}
		run.Model = e.Winner.Model
		run.Endpoints = values.Union(run.Endpoints, e.Winner.Endpoints...)
	}
}

// Chose is [WentBack] for a run that is at work, and has itself taken up one of its candidates.
type Chose struct{ WentBack }

// Claimed gives a run a slot. It then waits for the proof that its earlier executions are gone.
type Claimed struct{}

func (Claimed) apply(run *schemas.Run) {
	become(run, claimed, "", nil)
	run.Attempts = max(1, run.Attempts)
}

// Started follows that proof.
type Started struct{}

func (Started) apply(run *schemas.Run) { run.Status = running }

// Launched gives the step an execution. Any after the step's first counts as a resume.
type Launched struct {
	Execution schemas.Execution
	// Seq is where the journal stands.
	Seq int64
}

func (e Launched) apply(run *schemas.Run) {
	run.FalseStarts = 0
	if run.ExecutionID != "" {
		run.Resumes++
	}
	run.ExecutionID = e.Execution.ID
	if e.Execution.Engine {
		run.Fresh = false
		run.PromptedAt = cmp.Or(run.PromptedAt, e.Seq)
	}
}

// LaunchFailed counts a launch that did not come up, and that will be tried again.
type LaunchFailed struct{}

func (LaunchFailed) apply(run *schemas.Run) { run.FalseStarts++ }

// BaselineTaken ends the checks that come before any work. Baseline is nil if they could not be run.
type BaselineTaken struct{ Baseline *schemas.Baseline }

func (e BaselineTaken) apply(run *schemas.Run) {
	run.Baseline = e.Baseline
	run.ExecutionID = ""
}

// SetUp ends the project's set-up. In names the storage and the boot that it is good for, or is empty if it failed.
type SetUp struct{ In string }

func (e SetUp) apply(run *schemas.Run) {
	run.SetUpIn = cmp.Or(e.In, run.SetUpIn)
	run.ExecutionID = ""
}

// Told gives the agent another turn, which uses no attempt, because there is news for it.
type Told struct {
	Prompt schemas.ArtifactRef
	// Granted are endpoints that a person has allowed.
	Granted []schemas.Endpoint
}

func (e Told) apply(run *schemas.Run) {
	moveOn(run, schemas.StepWork)
	run.PromptRef = &e.Prompt
	run.Endpoints = slices.Compact(slices.Sorted(slices.Values(slices.Concat(run.Endpoints, e.Granted))))
}

// CutShort counts an answer that ran out of output tokens. The agent goes on from there.
type CutShort struct{}

func (CutShort) apply(run *schemas.Run) {
	run.CutShort++
	run.ExecutionID = ""
}

// TurnCompleted notes that the agent has finished a turn on this storage.
type TurnCompleted struct{ Storage schemas.ID }

func (e TurnCompleted) apply(run *schemas.Run) {
	run.BriefedOn = e.Storage
	run.CutShort = 0
}

// TurnBroken is a turn that did not complete. The run goes on, waits or fails, and none of these uses an attempt.
type TurnBroken struct {
	Turn schemas.TurnSettled
	Note schemas.ArtifactRef
	// Account is the one that the turn used, and ClosedUntil is set if the agent has no other that is open.
	Account     schemas.ID
	ClosedUntil schemas.Time
	// Rerouted means that the next launch would have other settings.
	Rerouted bool
}

func (e TurnBroken) apply(run *schemas.Run) {
	run.ExecutionID = ""
	run.NoteRef = &e.Note
	end := e.Turn.End
	providerDown := end == schemas.TurnQuota || end == schemas.TurnOutage || end == schemas.TurnUnreachable
	switch {
	case end == schemas.TurnOverTime:
		run.Status = queued
		run.CutShort = 0
	case end == schemas.TurnOverDay:
		QuotaReached{Until: e.Turn.RetryAt, Reason: schemas.ReasonExpired, Note: e.Note}.apply(run)
	case providerDown && e.ClosedUntil != "":
		QuotaReached{Until: e.ClosedUntil, Note: e.Note}.apply(run)
	case providerDown && e.Turn.RetryAt != "":
		// An alternative is open, or the wait is over already.
	case providerDown && end != schemas.TurnUnreachable:
		run.Resumes++ // the answer broke off with no wait to pace the next try, so only this bounds them
	case end == schemas.TurnNotOwn && e.Rerouted:
		// It goes on with the settings for other people's work.
	case end == schemas.TurnCutShort:
		run.Status = failed
	case end == schemas.TurnOverBudget:
		run.Status = failed
		run.Reason = schemas.ReasonExpired
	case end == schemas.TurnLooping:
		run.Status = failed
		run.Failure = &schemas.Failure{Class: schemas.FailedRuntime}
	case end == schemas.TurnBadKey || end == schemas.TurnNoKey:
		run.Status = failed
		run.Failure = &schemas.Failure{Class: schemas.FailedProvider, Account: e.Account}
	default:
		run.Status = failed
		run.Failure = &schemas.Failure{Class: schemas.FailedProvider}
	}
}

// Asked makes a run wait for the approval or the answer that its agent has asked for.
type Asked struct{ Status schemas.RunStatus }

func (e Asked) apply(run *schemas.Run) {
	run.Status = e.Status
	run.ExecutionID = ""
}

// GaveUp fails a run on the word of its agent, whatever attempts are left. Prompt is kept for a retry.
type GaveUp struct{ Note, Prompt schemas.ArtifactRef }

func (e GaveUp) apply(run *schemas.Run) {
	moveOn(run, schemas.StepWork)
	become(run, failed, "", &e.Note)
	run.GaveUp = true
	run.Failure = nil // an earlier one is not why it ended
	run.PromptRef = &e.Prompt
}

// WorkFinished means that the agent takes its work to be done. Summary is its last reply.
type WorkFinished struct{ Summary schemas.ArtifactRef }

func (e WorkFinished) apply(run *schemas.Run) {
	moveOn(run, schemas.StepSubmit)
	run.SummaryRef = &e.Summary
}

// ResultSubmitted means that the files are frozen, and can be checked.
type ResultSubmitted struct{}

func (ResultSubmitted) apply(run *schemas.Run) { moveOn(run, schemas.StepCheck) }

// ProofDue means that the checks have passed on a result that touches tests, which are now put to the test.
type ProofDue struct{}

func (ProofDue) apply(run *schemas.Run) { moveOn(run, schemas.StepProve) }

// TrialEnded means that the checks have run on one part of the result, so the next launch is no resume.
type TrialEnded struct{}

func (TrialEnded) apply(run *schemas.Run) { run.ExecutionID = "" }

// ChecksPassed completes a run, unless it has a reviewer.
type ChecksPassed struct{}

func (ChecksPassed) apply(run *schemas.Run) {
	if run.ReviewerID != "" && !run.CheckOnly {
		moveOn(run, schemas.StepReview)
		return
	}
	moveOn(run, schemas.StepCheck)
	run.Status = completed
}

// SentBack gives the agent another attempt, if it has one left. The feedback is kept either way, for a retry.
type SentBack struct {
	Feedback, Note schemas.ArtifactRef
	// Failure is set if a check failed, and NotBefore if the next attempt should wait.
	Failure   *schemas.Failure
	NotBefore schemas.Time
}

func (e SentBack) apply(run *schemas.Run) {
	moveOn(run, schemas.StepWork)
	run.Resumes = 0
	run.CutShort = 0
	run.PromptRef = &e.Feedback
	run.NoteRef = &e.Note
	if run.CheckOnly { // the failure is not the agent's, so no lesson is drawn
		run.Status = failed
		return
	}
	run.Failure = cmp.Or(e.Failure, run.Failure)
	if OnLastAttempt(*run) {
		run.Status = deadLetter
		return
	}
	run.Status = retrying
	run.Attempts++
	run.NotBefore = e.NotBefore
}

// OnLastAttempt reports whether a run that is sent back now is given up.
func OnLastAttempt(run schemas.Run) bool { return run.Attempts >= run.MaxAttempts }

// Reviewed completes a run whose reviewer did not send the work back. Note is set if it gave no verdict.
type Reviewed struct{ Note *schemas.ArtifactRef }

func (e Reviewed) apply(run *schemas.Run) {
	run.Status = completed
	run.NoteRef = cmp.Or(e.Note, run.NoteRef)
}

// QuotaReached makes a run wait for its account or, with the reason "expired", for the next day's budget.
type QuotaReached struct {
	Until  schemas.Time
	Reason schemas.Reason
	Note   schemas.ArtifactRef
}

func (e QuotaReached) apply(run *schemas.Run) {
	become(run, waitingQuota, e.Reason, &e.Note)
	run.NotBefore = e.Until
}

// AccountResumed ends that wait early, on a person's word.
type AccountResumed struct{}

func (AccountResumed) apply(run *schemas.Run) { become(run, queued, run.Reason, nil) }

// DiskFull makes a run wait for room.
type DiskFull struct{ Note schemas.ArtifactRef }

func (e DiskFull) apply(run *schemas.Run) { become(run, waitingDisk, "", &e.Note) }

// Failed ends a run on something that trying again would not change.
type Failed struct {
	Reason schemas.Reason
	Note   schemas.ArtifactRef
}

func (e Failed) apply(run *schemas.Run) { become(run, failed, e.Reason, &e.Note) }

// Cancelled ends a run on a person's word. Reason and Note are set if that was said of more than the run.
type Cancelled struct {
	Reason schemas.Reason
	Note   *schemas.ArtifactRef
}

func (e Cancelled) apply(run *schemas.Run) { become(run, cancelled, e.Reason, e.Note) }

// become gives a run a status with its explanation, and ends any wait.
func become(run *schemas.Run, status schemas.RunStatus, reason schemas.Reason, note *schemas.ArtifactRef) {
	run.Status = status
	run.Reason = reason
	run.NoteRef = note
	run.NotBefore = ""
}

// moveOn leaves the current step behind.
func moveOn(run *schemas.Run, step schemas.RunStep) {
	run.Step = step
	run.ExecutionID = ""
	run.PromptedAt = 0
}
