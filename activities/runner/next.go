package runner

import (
	"context"
	"slices"
	"time"

	"github.com/mosaic-agents/mosaic/records"
	"github.com/mosaic-agents/mosaic/records/policy"
	"github.com/mosaic-agents/mosaic/schemas"
)

// Step is one activity of a run's workflow, and has its name.
type Step string

// The steps, in their order. Those from Assign to Turn make up what the journal calls work.
const (
	Place    Step = "Place"
	Assign   Step = "Assign"
	Choose   Step = "Choose"
	Baseline Step = "Baseline"
	SetUp    Step = "SetUp"
	Launch   Step = "Launch"
	Turn     Step = "Turn"
	Submit   Step = "Submit"
	Check    Step = "Check"
	Prove    Step = "Prove"
	Review   Step = "Review"
)

// Hindrance is what keeps a run from its next step.
type Hindrance string

// The hindrances.
const (
	ForRecovery     Hindrance = "recovery"
	ForApproval     Hindrance = "approval"
	ForAnswer       Hindrance = "answer"
	ForPrerequisite Hindrance = "prerequisite"
	ForCandidates   Hindrance = "candidates"
	ForAccount      Hindrance = "account"
	ForBudget       Hindrance = "daily-budget"
	ForNetwork      Hindrance = "network"
	ForDisk         Hindrance = "disk"
)

// Next is how a run stands, and what its workflow should do.
type Next struct {
	Status      schemas.RunStatus    `json:"status"`
	Attempt     int                  `json:"attempt,omitzero"`
	MaxAttempts int                  `json:"maxAttempts,omitzero"`
	Reason      schemas.Reason       `json:"reason,omitzero"`
	Class       schemas.FailureClass `json:"failureClass,omitzero"`
	GaveUp      bool                 `json:"gaveUp,omitzero"`

	WaitsFor Hindrance `json:"waitsFor,omitzero"`
	// Wait is set if time alone may end the wait.
	Wait schemas.Duration `json:"wait,omitzero"`

	Step Step `json:"step,omitzero"`
	// UnderWay means that the run has not given up its turn, so its step goes before those that wait for one.
	UnderWay bool `json:"underWay,omitzero"`
	// HasSlot means that it has kept the slot of its last step, and need not queue.
	HasSlot bool `json:"hasSlot,omitzero"`
	// Host takes its steps. With none, it must first be placed on one that has room.
	Host schemas.ID `json:"host,omitzero"`
}

// Due reports whether the run has a step to take.
func (n Next) Due() bool { return !n.Status.Ended() && n.WaitsFor == "" }

// Next reads the journal. A run that was never admitted counts as cancelled.
func (r *Runner) Next(ctx context.Context, id schemas.ID) (Next, error) {
	return records.Get(ctx, r.Broker.Journal, func(v *records.View) (Next, error) { return r.next(v, id), nil })
}

func (r *Runner) next(v *records.View, id schemas.ID) Next {
	run, admitted := v.Runs.Get(id)
	if !admitted {
		return Next{Status: schemas.RunCancelled}
	}
	if run.Status.Ended() {
		r.preparations.Delete(id)
	}
	next := r.Standing(v, run)
	next.Host = hostOf(v, id)
	if next.Due() {
		next.Step = stepFor(r.factsOf(v, run, next.Host))
	}
	return next
}

// facts are all that decides a run's next step.
type facts struct {
	stage                schemas.RunStep
	unplaced, unassigned bool
	noBaseline, notSetUp bool
	// undecided means that it has yet to take up one of its candidates.
	undecided bool
	// answered means that a turn has ended, and that the run was interrupted before it took that in.
	answered bool
	// done is the step that was last taken towards the agent's next turn.
	done Step
}

// stepFor picks the next step of a run that is due. A baseline or a set-up that comes to nothing is not tried
// again before the same turn.
func stepFor(f facts) Step {
	switch {
	case f.unplaced:
		return Place
	case f.stage == schemas.StepSubmit:
		return Submit
	case f.stage == schemas.StepCheck:
		return Check
	case f.stage == schemas.StepProve:
		return Prove
	case f.stage == schemas.StepReview:
		return Review
	case f.answered, f.done == Launch:
		return Turn
	case f.unassigned:
		return Assign
	case f.undecided:
		return Choose
	case f.noBaseline && f.done != Baseline && f.done != SetUp:
		return Baseline
	case f.notSetUp && f.done != SetUp:
		return SetUp
	}
	return Launch
}

func (r *Runner) factsOf(v *records.View, run schemas.Run, host schemas.ID) facts {
	f := facts{stage: run.Step, unplaced: host == "", done: r.preparationOf(run).done}
	if run.Step != schemas.StepWork || f.done == Launch {
		return f
	}
	f.answered = v.Executions.OrZero(run.ExecutionID).Turn != nil
	f.unassigned = v.Runs.Unstarted(run)
	f.undecided = run.Contest.Undecided()
	if run.Planning != nil || f.undecided {
		return f
	}
	task := v.Tasks.Known(run.TaskRef).Payload
	f.noBaseline = lacksBaseline(run, task) && !historyOf(v, run, task).worked
	if run.SetUpIn != setUpKey(r.Broker, v.Workspaces.Known(run.Scope).Payload.StorageID) {
		// A set-up that cannot be read is for its step to report.
		exists, unreadable := needsSetUp(r.Broker, v, run)
		f.notSetUp = exists || unreadable != nil
	}
	return f
}

// Standing is the part of [Next] that is cheap to find: all but the step and the host.
func (r *Runner) Standing(v *records.View, run schemas.Run) Next {
	next := Next{
		Status:      run.Status,
		Attempt:     max(run.Attempts, 1),
		MaxAttempts: run.MaxAttempts,
		Reason:      run.Reason,
		GaveUp:      run.GaveUp,
	}
	if run.Failure != nil && run.Status != schemas.RunCompleted {
		next.Class = run.Failure.Class
	}
	if run.Status.Ended() {
		return next
	}
	hindrance, wait := r.hindranceOf(v, run)
	next.WaitsFor = hindrance
	next.Wait = schemas.DurationOf(wait)
	keepTheirSlot := []schemas.RunStatus{schemas.RunRunning, schemas.RunClaimed, schemas.RunRetrying}
	next.UnderWay = hindrance == "" && slices.Contains(keepTheirSlot, run.Status)
	return next
}

// diskPatience is how often a run that waits for room looks again.
const diskPatience = 15 * time.Second

func (r *Runner) hindranceOf(v *records.View, run schemas.Run) (Hindrance, time.Duration) {
	switch wait := time.Until(run.NotBefore.Time()); {
	case r.preparationOf(run).engine.ID != "": // no engine is left standing idle
		return "", 0
	case wait > 0 && !r.dayReopened(v, run):
		return pauseOf(run), wait + time.Millisecond - 1 // so that it is rounded up
	case v.Commands.Undecided(run.Scope) != "":
		return ForRecovery, 0
	case run.Status == schemas.RunWaitingDisk && r.Broker.Supervisor.Disk.FreeBytes() < r.Broker.Settings.DiskReserve:
		return ForDisk, diskPatience
	}
	if policy.WaitsForPerson(run.Status) {
		switch v.Runs.WaitsFor(run.ID) {
		case schemas.RunWaitingApproval:
			return ForApproval, 0
		case schemas.RunWaitingAnswer:
			return ForAnswer, 0
		}
	}
	if run.IntentRef != nil && v.Runs.Unstarted(run) {
		task := v.Tasks.Known(run.TaskRef).Payload
		waiting, _ := v.Tasks.Prerequisites(task)
		if waiting != nil && task.Status != schemas.WorkCanceled {
			return ForPrerequisite, 0
		}
	}
	if v.Runs.AwaitsCandidates(run) {
		return ForCandidates, 0
	}
	return "", 0
}

// pauseOf says why a run is not to go on before a time.
func pauseOf(run schemas.Run) Hindrance {
	switch {
	case run.Status != schemas.RunWaitingQuota:
		return ForNetwork
	case run.Reason == schemas.ReasonExpired:
		return ForBudget
	}
	return ForAccount
}

// dayReopened reports whether a run waits for a daily budget that has since been raised.
func (r *Runner) dayReopened(v *records.View, run schemas.Run) bool {
	if run.Reason != schemas.ReasonExpired {
		return false
	}
	budget := v.Spending.DayBudget(r.Broker.Settings.Live.Now().DayBudget)
	spent, _ := budget.Spent(v.Spending.OnDay(records.Day(time.Now())))
	return spent == ""
}
