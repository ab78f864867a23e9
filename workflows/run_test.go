package workflows

import (
	"fmt"
	"testing"
	"time"

	"github.com/mosaic-agents/mosaic/activities/runner"
	"github.com/mosaic-agents/mosaic/records"
	"github.com/mosaic-agents/mosaic/schemas"
)

var (
	runInput  = RunInput{Subject: subject, Priority: 2, Queues: "q"}
	completed = runner.Next{Status: schemas.RunCompleted, Attempt: 1}
	cancelled = runner.Next{Status: schemas.RunCancelled}
)

const (
	runCompleted = `completed {"status":"completed","attempt":1}`
	runContinued = `{"id":"subject","indexed":true,"priority":2,"queues":"q"}`
)

func queued(step runner.Step) runner.Next {
	return runner.Next{Status: schemas.RunQueued, Attempt: 1, Step: step, Host: "home"}
}

func inSlot(step runner.Step) runner.Next {
	return runner.Next{Status: schemas.RunRunning, Attempt: 1, Step: step, Host: "home", UnderWay: true, HasSlot: true}
}

func due(next runner.Next) answer { return gives("NextStep", next) }

func took(step runner.Step, outcome runner.Outcome, next runner.Next) answer {
	return gives(string(step), runner.Report{Outcome: outcome, Next: next})
}

func TestARunTakesEachStepByItsNameAndQueuesOnlyForTheFirst(t *testing.T) {
	again := inSlot(runner.Launch)
	again.Status = schemas.RunRetrying
	givenUp := runner.Next{Status: schemas.RunDeadLetter, Attempt: 3, MaxAttempts: 3, Class: schemas.FailedTest}
	unplaced := queued(runner.Place)
	unplaced.Host = ""
	elsewhere := queued(runner.Launch)
	elsewhere.Host = "other"
	play(t, Run, runInput, map[string]scenario{
		"every step": {
			answers: []answer{
				due(queued(runner.Assign)),
				took(runner.Assign, runner.Done, inSlot(runner.Baseline)),
				took(runner.Baseline, runner.ChecksFailed, inSlot(runner.SetUp)),
				took(runner.SetUp, runner.Done, inSlot(runner.Launch)),
				took(runner.Launch, runner.Done, inSlot(runner.Turn)),
				took(runner.Turn, runner.Done, inSlot(runner.Submit)),
				took(runner.Submit, runner.Done, inSlot(runner.Check)),
				took(runner.Check, runner.ChecksPassed, inSlot(runner.Prove)),
				took(runner.Prove, runner.Proven, inSlot(runner.Review)),
				took(runner.Review, runner.Accepted, completed),
			},
			trace: `NextStep
				Assign once on q-home-runs at priority 3
				Baseline once
				SetUp once
				Launch once
				Turn once
				Submit once
				Check once
				Prove once
				Review once
				` + runCompleted,
		},
		"sent back, and given up": {
			answers: []answer{
				due(inSlot(runner.Review)),
				took(runner.Review, runner.SentBack, again),
				took(runner.Launch, runner.Done, inSlot(runner.Check)),
				took(runner.Check, runner.ChecksFailed, givenUp),
			},
			trace: `NextStep
				Review once
				Launch once, after sent-back: start the agent
				Check once
				listed as dead_letter
				ended as dead_letter: checks-failed, test, attempt 3 of 3`,
		},
		"its agent gives up": {
			answers: []answer{
				due(inSlot(runner.Turn)),
				hangs("Turn"),
				due(runner.Next{Status: schemas.RunFailed, Attempt: 1, MaxAttempts: 3, GaveUp: true}),
			},
			events: []event{signal(time.Minute, records.SignalFailure)},
			trace: `NextStep
				Turn once
				1m0s: NextStep
				listed as failed
				ended as failed: gave-up, attempt 1 of 3`,
		},
		"it has no host yet": {
			answers: []answer{due(unplaced)},
			trace:   "NextStep\ncontinued on q-any with " + runContinued,
		},
		"it moves to its host": {
			answers: []answer{
				due(queued(runner.Place)),
				took(runner.Place, runner.Done, elsewhere),
			},
			trace: "NextStep\nPlace once on q-home-runs at priority 3\ncontinued on q-other with " + runContinued,
		},
		"a long history": {
			answers: []answer{
				due(inSlot(runner.Turn)),
				took(runner.Turn, runner.Done, inSlot(runner.Submit)).after(time.Minute),
			},
			events: []event{grow(time.Second)},
			trace:  "NextStep\nTurn once\n1m0s: continued on q-home with " + runContinued,
		},
	})
}

func TestARunReadsTheJournalAfterAnythingThatMayHaveOvertakenAStep(t *testing.T) {
	resumed := inSlot(runner.Launch)
	resumed.HasSlot = false
	const pause = "Wait for a pause after a step that broke off, up to "
	play(t, Run, runInput, map[string]scenario{
		"lost steps": {
			answers: []answer{
				due(inSlot(runner.Turn)), lost("Turn"),
				due(resumed), lost("Launch"),
				due(resumed), took(runner.Launch, runner.Done, inSlot(runner.Turn)), lost("Turn"),
				due(completed),
			},
			trace: "NextStep\nTurn once\n" + pause + `250ms
				250ms: NextStep
				Launch once on q-home-runs at priority 1
				` + pause + `500ms
				750ms: NextStep
				Launch once on q-home-runs at priority 1
				Turn once
				` + pause + `250ms
				1s: NextStep
				` + runCompleted,
		},
		"a restart": {
			answers: []answer{due(inSlot(runner.Turn)), hangs("Turn"), due(completed)},
			events:  []event{signal(time.Minute, records.SignalRestart)},
			trace:   "NextStep\nTurn once\n1m0s: NextStep\n" + runCompleted,
		},
		"a cancel while it waits for a slot": {
			answers: []answer{due(queued(runner.Launch)), hangs("Launch"), due(cancelled)},
			events:  []event{signal(time.Minute, records.SignalCancel)},
			trace:   "NextStep\nLaunch once on q-home-runs at priority 3\n1m0s: NextStep\ncancelled",
		},
		"an answer does not break a step off": {
			answers: []answer{
				due(inSlot(runner.Turn)),
				took(runner.Turn, runner.Asked, runner.Next{WaitsFor: runner.ForAnswer}).after(time.Minute),
				due(completed),
			},
			events: []event{signal(time.Second, records.SignalAnswer)},
			trace:  "NextStep\nTurn once\n1m0s: NextStep\n" + runCompleted,
		},
		"a retry just as it ends": {
			answers: []answer{due(cancelled).after(time.Minute), due(completed)},
			events:  []event{signal(time.Second, records.SignalRetry)},
			trace:   "NextStep\n1m0s: NextStep\n" + runCompleted,
		},
		"the workflow is cancelled by hand": {
			answers: []answer{due(inSlot(runner.Turn)), hangs("Turn")},
			events:  []event{cancel(time.Minute)},
			trace:   "NextStep\nTurn once\n1m0s: cancelled",
		},
		"started under another ID": {
			answers: []answer{refuses("NextStep")},
			trace:   "NextStep\nended as unadmitted",
		},
	})
}

func TestARunSaysWhatItWaitsForAndGoesOnAtItsSignalOrItsTime(t *testing.T) {
	scenarios := map[string]scenario{}
	for _, wait := range []struct {
		hindrance runner.Hindrance
		limit     schemas.Duration
		signal    records.Signal
		says      string
	}{
		{runner.ForRecovery, "", "recovery", "a person to settle an unknown outcome (signal recovery)"},
		{runner.ForApproval, "", "approval", "a privileged call to be decided and done (signal approval)"},
		{runner.ForAnswer, "", "answer", "a person to answer its question (signal answer)"},
		{runner.ForAnswer, "", "host-lost", "a person to answer its question (signal answer)"},
		{runner.ForPrerequisite, "", "prerequisite", "its prerequisites' results (signal prerequisite)"},
		{runner.ForCandidates, "", "candidate", "its candidates to end (signal candidate)"},
		{runner.ForAccount, "5h", "resume", "its account's quota or outage to end (signal resume)"},
		{runner.ForBudget, "20h", "budget", "the next day's budget (signal budget)"},
		{runner.ForNetwork, "30s", "cancel", "the network to come back"},
		{runner.ForDisk, "15s", "cancel", "room on the disk"},
	} {
		waiting := runner.Next{Status: schemas.RunQueued, Host: "home", WaitsFor: wait.hindrance, Wait: wait.limit}
		limit := 12 * time.Hour
		if wait.limit != "" {
			limit = wait.limit.Duration()
		}
		answers := []answer{due(waiting), due(completed)}
		waits := fmt.Sprintf("NextStep\nWait for %s, up to %s\n", wait.says, limit)
		scenarios[fmt.Sprint(wait.hindrance, " until ", wait.signal)] = scenario{
			answers: answers,
			events:  []event{signal(time.Second, wait.signal)},
			trace:   waits + "1s: NextStep\n" + runCompleted,
		}
		scenarios[fmt.Sprint(wait.hindrance, " until its time")] = scenario{
			answers: answers,
			trace:   fmt.Sprintf("%s%s: NextStep\n%s", waits, limit, runCompleted),
		}
	}
	play(t, Run, runInput, scenarios)
}
