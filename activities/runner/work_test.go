package runner

import (
	"errors"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/mosaic-agents/mosaic/broker"
	"github.com/mosaic-agents/mosaic/records"
	"github.com/mosaic-agents/mosaic/records/policy"
	"github.com/mosaic-agents/mosaic/records/recordstest"
	"github.com/mosaic-agents/mosaic/schemas"
)

func endTurn(t *testing.T, l recordstest.Ledger, s *runStep, end schemas.TurnEnd) {
	t.Helper()
	l.Check(s.decide(t.Context(), func(tx *records.Tx) (events, error) {
		return afterTurn(tx, s.Run, schemas.TurnSettled{End: end, TextRef: prompt(tx, "Done.")}), nil
	}))
}

func TestAFinishedTurnIsASubmission(t *testing.T) {
	l, s := atWork(t)
	endTurn(t, l, s, schemas.TurnCompleted)
	run := stored(l, s)
	if run.Step != schemas.StepSubmit || run.BriefedOn == "" || textOf(l, run.SummaryRef) != "Done." {
		t.Errorf("got %+v", run)
	}
}

func TestATurnThatAskedIsNoSubmissionAndItsAnswerIsToldOnce(t *testing.T) {
	l, s := atWork(t)
	question := schemas.Question{RunID: s.ID, Endpoints: []schemas.Endpoint{"registry.test:443"}}
	l.Admit(func(tx *records.Tx) { tx.Questions.Save(s.Scope, question) })
	endTurn(t, l, s, schemas.TurnCompleted)
	if s.Status != schemas.RunWaitingAnswer || s.Step != schemas.StepWork {
		t.Fatalf("it is %s at %s", s.Status, s.Step)
	}

	question.AnsweredBy = &policy.Owner
	question.Granted = question.Endpoints
	l.Admit(func(tx *records.Tx) { tx.Questions.Save(s.Scope, question) })
	l.Check(s.begin(t.Context()))
	for range 2 {
		l.Check(s.decide(t.Context(), func(tx *records.Tx) (events, error) { return awaitOrTell(tx, s.Run), nil }))
	}
	told := textOf(l, s.PromptRef)
	if strings.Count(told, "may now reach") != 1 || !slices.Equal(s.Endpoints, question.Granted) || s.Attempts != 1 {
		t.Errorf("it is told %q, with %v on attempt %d", told, s.Endpoints, s.Attempts)
	}
}

func TestAPlannerThatProposedNothingIsSentBack(t *testing.T) {
	l, s := atWork(t)
	s.Planning = &schemas.Planning{MissionID: "mission"}
	endTurn(t, l, s, schemas.TurnCompleted)
	if s.Status != schemas.RunRetrying || !strings.Contains(textOf(l, s.PromptRef), "plan_propose") {
		t.Errorf("it is %s, and told %q", s.Status, textOf(l, s.PromptRef))
	}
}

func TestTooManyAnswersInARowThatAreCutShortFailTheRun(t *testing.T) {
	l, s := atWork(t)
	for range maxCutShort {
		endTurn(t, l, s, schemas.TurnCutShort)
	}
	if s.Status != schemas.RunRunning || s.NoteRef != nil {
		t.Fatalf("it is %s after %d", s.Status, maxCutShort)
	}
	endTurn(t, l, s, schemas.TurnCutShort)
	if s.Status != schemas.RunFailed || !strings.HasPrefix(textOf(l, s.NoteRef), "6 answers in a row") {
		t.Errorf("it is %s: %s", s.Status, textOf(l, s.NoteRef))
	}
}

func TestOnlyANetworkThatIsDownDelaysTheNextAttempt(t *testing.T) {
	const down = "mosaic: the endpoint is allowed, but the server could not be reached"
	for name, test := range map[string]struct {
		output  string
		refused []string
		pause   time.Duration
	}{
		"a failing test":             {"--- FAIL: TestTill", nil, 0},
		"a network failure":          {down, nil, time.Minute},
		"a refused endpoint":         {down, []string{"registry.test:443"}, 0},
		"a name that is not granted": {"curl: (6) Could not resolve host: registry.test", nil, 0},
	} {
		synctest.Test(t, func(t *testing.T) {
			l, s := atWork(t)
			failure := schemas.CommandReport{
				Output: []byte(test.output), Result: &schemas.CommandResult{Refused: test.refused},
			}
			failure.Limits.Endpoints = []schemas.Endpoint{"mirror.test:443"}
			failure.Finished = &schemas.CommandFinished{Outcome: schemas.CommandFailed, ExitCode: new(1)}
			l.Check(s.decide(t.Context(), func(tx *records.Tx) (events, error) {
				return events{checksFailed(tx, s.Run, broker.Checked{Failures: []schemas.CommandReport{failure}}, time.Minute)}, nil
			}))
			pause := max(time.Until(s.NotBefore.Time()), 0)
			if s.Status != schemas.RunRetrying || pause != test.pause || !strings.Contains(textOf(l, s.PromptRef), test.output) {
				t.Errorf("%s: it is %s for %s, and told %q", name, s.Status, pause, textOf(l, s.PromptRef))
			}
		})
	}
}

func TestTheVerdictIsTheTasksStatusAndNeverTheReviewersWords(t *testing.T) {
	for status, want := range map[schemas.WorkStatus]string{
		schemas.WorkAccepted:       "completed ",
		schemas.WorkActive:         "retrying the review sent it back",
		schemas.WorkReadyForReview: "completed second gave no verdict, so the review is yours",
	} {
		l, s := atWork(t)
		s.ReviewerID = "second"
		l.Admit(func(tx *records.Tx) {
			l.Check(errors.Join(tx.Tasks.Move(s.TaskRef, schemas.WorkReadyForReview), tx.Tasks.Move(s.TaskRef, status)))
		})
		l.Check(s.decide(t.Context(), func(tx *records.Tx) (events, error) {
			return afterReview(tx, s.Run, &schemas.TurnSettled{
				End: schemas.TurnCompleted, TextRef: prompt(tx, "I accept."),
			}), nil
		}))
		if got := string(s.Status) + " " + textOf(l, s.NoteRef); got != want {
			t.Errorf("%s: got %q, want %q", status, got, want)
		}
	}
}

func TestOnlyAStepThatAsksAModelWaitsForItsAccount(t *testing.T) {
	l, s := atWork(t)
	until := schemas.At(time.Now().Add(time.Hour))
	l.Observe(func(tx *records.Tx) {
		// With no policy, the agent's account is the one with no name.
		tx.Accounts.SaveWait(schemas.AccountWait{Until: until, Cause: schemas.TurnQuota})
		for step, want := range map[schemas.RunStep]schemas.Time{schemas.StepWork: until, schemas.StepCheck: ""} {
			s.Step = step
			if got := modelObstruction(tx.View, s.Run, schemas.Budget{}, time.Now()); got.until != want {
				t.Errorf("%s: %+v", step, got)
			}
		}
	})
}
