package broker

import (
	"cmp"
	"context"

	"github.com/mosaic-agents/mosaic/broker/diagnosis"
	"github.com/mosaic-agents/mosaic/records"
	"github.com/mosaic-agents/mosaic/records/policy"
	"github.com/mosaic-agents/mosaic/schemas"
)

// CheckRound is the project's set-up and some checks, on a clean copy of a tree. Each is a request of the caller's.
type CheckRound struct {
	Copies Copier
	Caller Caller
	Terms
	// StopAtFailure leaves out the checks after one that fails.
	StopAtFailure bool
	// After, if set, is given the copy on which the checks have had their last word, before it is thrown away.
	After func(schemas.Execution, Checked)
}

// Terms say what files are prepared for, and so which warm layer may serve them.
type Terms struct {
	Checks []schemas.Criterion
	// Cold means that none may.
	Cold bool
}

// Copier has the executions that a round runs in: a run's step, or a landing.
type Copier interface {
	// LaunchCopy starts an execution on a clean copy.
	LaunchCopy(ctx context.Context) (schemas.Execution, error)
	// Assigned starts a request under the assignment that the execution works for.
	Assigned(ctx context.Context) (*schemas.Request, error)
	// CloseCopy ends an execution. It is given what cut the round short, if anything did, and returns that as its
	// owner would put it.
	CloseCopy(ctx context.Context, e schemas.Execution, failure error) error
}

// Checked is what came of a round. If the set-up failed, that is the one failure, and no check ran.
type Checked struct {
	Checks   []schemas.CheckResult
	Failures []schemas.CommandReport
}

// ErrCutOff means that a command was ended from outside, which is no verdict.
var ErrCutOff = schemas.Refuse(schemas.ReasonControlConflict, "a command was interrupted")

// Check holds a round. It holds it once more if it failed on outputs of a warm layer that it has never passed on.
func (b *Broker) Check(ctx context.Context, round CheckRound) (Checked, error) {
	outcome, settle, err := b.checkCopy(ctx, round, true)
	if settle == nil {
		return outcome, err
	}
	if err == nil {
		outcome, _, err = b.checkCopy(ctx, round, false)
	}
	return outcome, cmp.Or(err, settle(err == nil && outcome.Failures == nil))
}

// checkCopy also returns the function that settles a warm layer's blame, if the failures may be its doing.
func (b *Broker) checkCopy(
	ctx context.Context, round CheckRound, mayRepeat bool,
) (outcome Checked, settle func(passedWithout bool) error, err error) {
	execution, err := round.Copies.LaunchCopy(ctx)
	if err != nil {
		return outcome, nil, err
	}
	outcome, err = b.setUpAndCheck(ctx, round, execution)
	switch loan := b.Supervisor.Warm.LoanOf(execution.ID); {
	case err == nil && outcome.Failures == nil:
		err = loan.Passed()
	case err == nil && mayRepeat:
		err = b.Journal.Read(ctx, func(v *records.View) error {
			if len(Reached(v, execution.ID)) == 0 {
				settle = loan.Suspect()
			}
			return nil
		})
	}
	if err == nil && settle == nil && round.After != nil {
		round.After(execution, outcome)
	}
	return outcome, settle, round.Copies.CloseCopy(ctx, execution, err)
}

// setUpAndCheck has the checks share what git ignores. What one does to any other file is put back before the next.
func (b *Broker) setUpAndCheck(ctx context.Context, round CheckRound, e schemas.Execution) (outcome Checked, err error) {
	request, err := round.Copies.Assigned(ctx)
	if err != nil {
		return outcome, err
	}
	failedSetup, err := b.SetUp(ctx, round.Caller, *request, e, round.Terms)
	if err != nil {
		return outcome, err
	}
	if failedSetup != nil {
		return Checked{Failures: []schemas.CommandReport{*failedSetup}}, CutOff(failedSetup)
	}
	if err := b.Supervisor.Copies.Mark(ctx, e); err != nil {
		return outcome, err
	}
	for i, criterion := range round.Checks {
		report, err := b.runCheck(ctx, round, e, criterion)
		if err != nil {
			return outcome, err
		}
		result := schemas.CheckResult{
			CriterionID: criterion.ID,
			Script:      criterion.Check,
			CommandID:   report.ID,
			Passed:      report.Finished.Outcome == schemas.CommandSucceeded,
		}
		if !result.Passed {
			result.Class = diagnosis.Class(report)
			outcome.Failures = append(outcome.Failures, report)
		}
		isLast := i == len(round.Checks)-1 || round.StopAtFailure && !result.Passed
		result.Changed, err = b.Supervisor.Copies.Changed(ctx, e, !isLast)
		outcome.Checks = append(outcome.Checks, result)
		if err != nil || isLast {
			return outcome, err
		}
	}
	return outcome, nil
}

func (b *Broker) runCheck(
	ctx context.Context, round CheckRound, e schemas.Execution, criterion schemas.Criterion,
) (report schemas.CommandReport, err error) {
	request, err := round.Copies.Assigned(ctx)
	if err != nil {
		return report, err
	}
	command := schemas.Shell(e, policy.Stopping(criterion.Check))
	command.Cwd = criterion.Folder
	report, err = b.As(round.Caller).ExecuteCommand(ctx, request, command)
	if err != nil {
		return report, err
	}
	return report, CutOff(&report)
}

// CutOff returns an error for a command whose end says nothing of the files that it ran on. The report may be nil.
func CutOff(report *schemas.CommandReport) error {
	switch {
	case report == nil:
	case report.Finished.Cutoff == schemas.CutoffCancelled:
		return ErrCutOff
	case report.Finished.Cutoff == schemas.CutoffFullDisk:
		return schemas.Refuse(schemas.ReasonControlConflict, "a command %s; free some room", report.Describe())
	}
	return nil
}

// Reached lists the unrepeatable endpoints that an execution with no engine contacted, but for those of
// commands that a person has settled.
func Reached(v *records.View, execution schemas.ID) (reached []schemas.Endpoint) {
	if e, launched := v.Executions.Get(execution); !launched || e.Engine {
		return nil
	}
	for _, c := range v.Commands.List(records.Filter{Parent: execution}) {
		if c.Recovered == nil || c.Recovered.NoteRef == nil {
			reached = append(reached, v.Commands.Unrepeatable(c)...)
		}
	}
	return reached
}
