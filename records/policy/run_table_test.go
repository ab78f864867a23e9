package policy

import (
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/mosaic-agents/mosaic/internal/basics/values"
	"github.com/mosaic-agents/mosaic/schemas"
)

// A stored journal is replayed against the table, so it must go on allowing each step that a release allowed.
func TestARunTakesExactlyTheStepsThatStoredJournalsHold(t *testing.T) {
	stored := map[schemas.RunStatus]string{
		"":                 "queued",
		"queued":           "queued claimed waiting_quota waiting_disk failed cancelled",
		"claimed":          "claimed running waiting_quota waiting_disk failed cancelled",
		"running":          "running queued retrying waiting_quota waiting_disk waiting_approval waiting_answer completed failed dead_letter cancelled",
		"retrying":         "claimed waiting_quota waiting_disk failed cancelled",
		"waiting_quota":    "queued claimed waiting_quota waiting_disk failed cancelled",
		"waiting_disk":     "claimed waiting_quota failed cancelled",
		"waiting_approval": "claimed waiting_quota waiting_disk failed cancelled",
		"waiting_answer":   "claimed waiting_quota waiting_disk failed cancelled",
		"completed":        "queued",
		"failed":           "queued",
		"dead_letter":      "queued",
		"cancelled":        "queued",
	}
	if len(RunLife.Next) != len(stored) {
		t.Errorf("the table has %d states, want %d", len(RunLife.Next), len(stored))
	}
	for from, next := range stored {
		got := slices.Sorted(slices.Values(values.Strings(RunLife.Next[from])))
		if want := slices.Sorted(slices.Values(strings.Fields(next))); !slices.Equal(got, want) {
			t.Errorf("%q leads to %v, want %v", from, got, want)
		}
	}
}

func advance(t *testing.T, run schemas.Run, events ...RunEvent) schemas.Run {
	t.Helper()
	run, err := Advance(run, events...)
	if err != nil {
		t.Fatal(err)
	}
	return run
}

func runAtWork(t *testing.T) schemas.Run {
	return advance(t, schemas.Run{Terms: schemas.Terms{MaxAttempts: 2}}, Submitted{}, Claimed{}, Started{})
}

func TestAnEventIsRefusedInEveryStateThatItsRowLacks(t *testing.T) {
	for _, rule := range runTable {
		for _, status := range slices.Concat(statuses{""}, unended, ended) {
			event := rule.event
			if _, asks := event.(Asked); asks {
				event = Asked{Status: waitingAnswer}
			}
			before := schemas.Run{Status: status}
			after, err := Advance(before, event)
			if allowed := slices.Contains(rule.from, status); allowed != (err == nil) {
				t.Errorf("%T when %q: %v", event, status, err)
			} else if !allowed && !reflect.DeepEqual(after, before) {
				t.Errorf("%T was refused when %q, and changed the run", event, status)
			}
		}
	}
	if _, err := Advance(runAtWork(t), Asked{Status: completed}); err == nil {
		t.Error("an event left the run in a state that its row lacks")
	}
}

func TestOnlyARunThatHasEndedIsRetried(t *testing.T) {
	for _, status := range slices.Concat(unended, ended) {
		if _, err := Advance(schemas.Run{Status: status}, Retried{}); (err == nil) != status.Ended() {
			t.Errorf("a retry when %q: %v", status, err)
		}
	}
}

func TestARunGoesThroughItsStepsToCompletion(t *testing.T) {
	for reviewer, want := range map[schemas.ID]string{"": "completed check", "second": "running review"} {
		run := runAtWork(t)
		run.ReviewerID = reviewer
		engine := schemas.Execution{ID: "first", Launch: schemas.Launch{Engine: true}}
		run = advance(t, run, Launched{Execution: engine, Seq: 7}, TurnCompleted{}, WorkFinished{})
		if run.Step != schemas.StepSubmit || run.ExecutionID != "" || run.PromptedAt != 0 {
			t.Errorf("the next step inherits from the work: %+v", run)
		}
		run = advance(t, run, ResultSubmitted{}, ChecksPassed{})
		if got := fmt.Sprint(run.Status, " ", run.Step); got != want {
			t.Errorf("with reviewer %q: %s, want %s", reviewer, got, want)
		}
	}
}

func TestOnlyALaunchAfterTheStepsFirstIsAResume(t *testing.T) {
	launched := func(id schemas.ID, seq int64) Launched {
		return Launched{Execution: schemas.Execution{ID: id, Launch: schemas.Launch{Engine: true}}, Seq: seq}
	}
	run := advance(t, runAtWork(t), LaunchFailed{}, launched("first", 7))
	if run.Resumes != 0 || run.FalseStarts != 0 {
		t.Errorf("after the first launch: %+v", run)
	}
	run = advance(t, run, launched("second", 9))
	if run.Resumes != 1 || run.PromptedAt != 7 || run.Attempts != 1 {
		t.Errorf("after the second: %+v", run)
	}
}

func TestWorkIsSentBackUntilItsAttemptsAreSpent(t *testing.T) {
	back := SentBack{Feedback: schemas.ArtifactRef{Digest: "feedback"}, NotBefore: "2200-01-01T00:00:00.000Z"}
	run := advance(t, runAtWork(t), WorkFinished{}, ResultSubmitted{}, back)
	if run.Status != retrying || run.Attempts != 2 || run.Step != schemas.StepWork || run.NotBefore == "" {
		t.Errorf("after the first attempt: %+v", run)
	}
	run = advance(t, run, Claimed{}, Started{}, back)
	if run.Status != deadLetter || run.Attempts != 2 || run.NotBefore != "" {
		t.Errorf("after the last attempt: %+v", run)
	}
	run = advance(t, run, Retried{}, Claimed{})
	if run.Attempts != 1 || run.PromptRef.Digest != "feedback" {
		t.Errorf("a retry must start at attempt 1, with the last feedback: %+v", run)
	}
}

func TestARetryRechecksOnlyFilesThatStillExist(t *testing.T) {
	done := advance(t, runAtWork(t), TurnCompleted{Storage: "old"}, WorkFinished{}, ResultSubmitted{}, ChecksPassed{})
	if run := advance(t, done, Retried{Recheck: true}); run.Step != schemas.StepSubmit || run.BriefedOn != "old" {
		t.Errorf("a recheck: %+v", run)
	}
	if run := advance(t, done, Retried{
		Recheck: true, FilesLost: true,
	}); run.Step != schemas.StepWork || run.BriefedOn != "" {
		t.Errorf("a recheck of lost files: %+v", run)
	}
}

func TestABrokenTurnUsesNoAttempt(t *testing.T) {
	const later = "2200-01-01T00:00:00.000Z"
	for _, test := range []struct {
		end                  schemas.TurnEnd
		retryAt, closedUntil schemas.Time
		want                 string
	}{
		{schemas.TurnOverTime, "", "", "queued"},
		{schemas.TurnOverDay, later, "", "waiting_quota expired " + later},
		{schemas.TurnOverBudget, "", "", "failed expired"},
		{schemas.TurnCutShort, "", "", "failed"},
		{schemas.TurnLooping, "", "", "failed " + string(schemas.FailedRuntime)},
		{schemas.TurnQuota, later, later, "waiting_quota " + later},
		{schemas.TurnQuota, later, "", "running"},
		{schemas.TurnOutage, "", "", "running resumed"},
		{schemas.TurnUnreachable, "", later, "waiting_quota " + later},
		{schemas.TurnUnreachable, "", "", "failed " + string(schemas.FailedProvider)},
		{schemas.TurnBadModel, "", "", "failed " + string(schemas.FailedProvider)},
		{schemas.TurnBadKey, "", "", "failed " + string(schemas.FailedProvider) + " main"},
	} {
		turn := schemas.TurnSettled{End: test.end, RetryAt: test.retryAt}
		run := advance(t, runAtWork(t), TurnBroken{Turn: turn, Account: "main", ClosedUntil: test.closedUntil})
		failure := values.OrZero(run.Failure)
		got := fmt.Sprintln(run.Status, run.Reason, run.NotBefore, failure.Class, failure.Account)
		got += strings.Repeat("resumed", run.Resumes)
		if got = strings.Join(strings.Fields(got), " "); got != test.want || run.Attempts != 1 {
			t.Errorf("%+v: got %q, on attempt %d", test, got, run.Attempts)
		}
	}
}
