package policy

import (
	"fmt"
	"reflect"
	"slices"

	"github.com/mosaic-agents/mosaic/internal/basics/values"
	"github.com/mosaic-agents/mosaic/schemas"
)

type statuses = []schemas.RunStatus

const (
	queued          = schemas.RunQueued
	claimed         = schemas.RunClaimed
	running         = schemas.RunRunning
	retrying        = schemas.RunRetrying
	waitingQuota    = schemas.RunWaitingQuota
	waitingDisk     = schemas.RunWaitingDisk
	waitingApproval = schemas.RunWaitingApproval
	waitingAnswer   = schemas.RunWaitingAnswer
	completed       = schemas.RunCompleted
	failed          = schemas.RunFailed
	deadLetter      = schemas.RunDeadLetter
	cancelled       = schemas.RunCancelled
)

var (
	atWork = statuses{running}
	// idle runs have no step under way, and unended ones may.
	idle    = statuses{queued, claimed, retrying, waitingQuota, waitingDisk, waitingApproval, waitingAnswer}
	unended = slices.Concat(idle, atWork)
	// notWaitingForDisk leaves out the run that would only record the same wait again.
	notWaitingForDisk = statuses{queued, claimed, running, retrying, waitingQuota, waitingApproval, waitingAnswer}
	ended             = statuses{completed, failed, deadLetter, cancelled}
)

// runRule says in which states an event can happen, and in which it can leave the run.
type runRule struct {
	event    RunEvent
	from, to statuses
}

// runTable is the whole life of a run. What each event does to the run's other fields is in run_events.go.
var runTable = []runRule{
	{Submitted{}, statuses{""}, statuses{queued}},
	{Retried{}, ended, statuses{queued}},
	{WentBack{}, statuses{queued}, statuses{queued}},
	{Claimed{}, idle, statuses{claimed}},
	{Started{}, statuses{claimed}, atWork},

	{Chose{}, atWork, atWork},
	{Launched{}, atWork, atWork},
	{LaunchFailed{}, atWork, atWork},
	{BaselineTaken{}, atWork, atWork},
	{SetUp{}, atWork, atWork},
	{Told{}, atWork, atWork},
	{CutShort{}, atWork, atWork},
	{TurnCompleted{}, atWork, atWork},
	{TurnBroken{}, atWork, statuses{running, queued, waitingQuota, failed}},
	{Asked{}, atWork, statuses{waitingApproval, waitingAnswer}},
	{GaveUp{}, atWork, statuses{failed}},
	{WorkFinished{}, atWork, atWork},
	{ResultSubmitted{}, atWork, atWork},
	{ProofDue{}, atWork, atWork},
	{TrialEnded{}, atWork, atWork},
	{ChecksPassed{}, atWork, statuses{running, completed}},
	{SentBack{}, atWork, statuses{retrying, deadLetter, failed}},
	{Reviewed{}, atWork, statuses{completed}},

	{QuotaReached{}, unended, statuses{waitingQuota}},
	{AccountResumed{}, statuses{waitingQuota}, statuses{queued}},
	{DiskFull{}, notWaitingForDisk, statuses{waitingDisk}},
	{Failed{}, unended, statuses{failed}},
	{Cancelled{}, unended, statuses{cancelled}},
}

// RunEvent is something that happens to a run. Nothing else changes a run's status, step or counters.
type RunEvent interface{ apply(*schemas.Run) }

// Advance returns the run as it is after some events. It refuses an event that cannot happen in the run's state.
func Advance(run schemas.Run, events ...RunEvent) (schemas.Run, error) {
	for _, event := range events {
		kind := reflect.TypeOf(event)
		i := slices.IndexFunc(runTable, func(rule runRule) bool { return reflect.TypeOf(rule.event) == kind })
		if i < 0 || !slices.Contains(runTable[i].from, run.Status) {
			return run, fmt.Errorf("the event %s cannot happen to a run that is %q", kind.Name(), run.Status)
		}
		event.apply(&run)
		if !slices.Contains(runTable[i].to, run.Status) {
			return run, fmt.Errorf("the event %s cannot make a run %q", kind.Name(), run.Status)
		}
	}
	return run, nil
}

// RunLife is the table as the recorder sees it, which knows the states and not the events.
var RunLife = func() Life[schemas.RunStatus] {
	next := map[schemas.RunStatus]statuses{}
	for _, rule := range runTable {
		for _, from := range rule.from {
			next[from] = values.Union(next[from], rule.to...)
		}
	}
	return Life[schemas.RunStatus]{"run", next}
}()

// WaitsForPerson reports whether a run in this state has asked for an approval or an answer.
func WaitsForPerson(status schemas.RunStatus) bool {
	return status == waitingApproval || status == waitingAnswer
}
