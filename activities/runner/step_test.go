package runner

import (
	"errors"
	"reflect"
	"strings"
	"testing"

	"github.com/mosaic-agents/mosaic/records"
	"github.com/mosaic-agents/mosaic/records/policy"
	"github.com/mosaic-agents/mosaic/records/recordstest"
	"github.com/mosaic-agents/mosaic/schemas"
)

// atWork returns a step of a run that is under way. It has a journal and no broker.
func atWork(t *testing.T) (recordstest.Ledger, *runStep) {
	l := recordstest.Open(t)
	run := l.Run(schemas.Task{Purpose: "Fix the till"})
	task := recordstest.Read(l, func(v *records.View) schemas.Typed[schemas.Task] { return v.Tasks.Known(run.TaskRef) })
	return l, &runStep{Run: run, task: task, journal: l.Journal}
}

func stored(l recordstest.Ledger, s *runStep) schemas.Run {
	return recordstest.Read(l, func(v *records.View) schemas.Run { return v.Runs.Known(s.ID) })
}

func textOf(l recordstest.Ledger, ref *schemas.ArtifactRef) string {
	return recordstest.Read(l, func(v *records.View) string { return v.Artifacts.Text(ref) })
}

func TestAStepRecordsNothingOnceItsRunWasCancelledOrQueuedAnew(t *testing.T) {
	l, s := atWork(t)
	for _, event := range []policy.RunEvent{policy.Cancelled{}, policy.Retried{}} {
		l.Admit(func(tx *records.Tx) { l.Check(tx.Runs.Advance(tx.Runs.Known(s.ID), event)) })
		before := stored(l, s)
		if err := s.record(t.Context(), policy.WorkFinished{}); !errors.Is(err, errSuperseded) {
			t.Errorf("after %T: %v", event, err)
		}
		if !reflect.DeepEqual(stored(l, s), before) || s.Step != schemas.StepWork {
			t.Errorf("after %T, the old step changed the run", event)
		}
	}
}

func TestOnlyARefusalThatWouldComeAgainFailsTheRun(t *testing.T) {
	for _, test := range []struct {
		failure         error
		diskFull, fails bool
	}{
		{errInterrupted, false, false},
		{schemas.Refuse(schemas.ReasonAuditUnavailable, "the disk is full"), false, false},
		{schemas.Refuse(schemas.ReasonUnknownEffects, "a command was interrupted"), false, false},
		{schemas.Refuse(schemas.ReasonNotAuthorized, "the role was revoked"), false, true},
		{schemas.Refuse(schemas.ReasonMissingState, "unknown write failure on standard output"), true, false},
	} {
		l, s := atWork(t)
		again := s.conclude(t.Context(), test.failure, test.diskFull)
		run := stored(l, s)
		if test.fails != (run.Status == schemas.RunFailed) || test.fails != (again == nil) {
			t.Errorf("%v: the run is %s, and the step returns %v", test.failure, run.Status, again)
		}
		if test.fails && textOf(l, run.NoteRef) != test.failure.Error() {
			t.Errorf("the note is %q", textOf(l, run.NoteRef))
		}
	}
}

func TestChecksThatMayHaveActedElsewhereAreNotRunAgain(t *testing.T) {
	l, s := atWork(t)
	e := l.Execution(s.ID)
	l.Check(s.record(t.Context(), policy.Launched{Execution: e}))
	l.Check(s.mayRepeat(t.Context()))
	l.Start(l.Command(e), "deploy.test:443")
	err := s.mayRepeat(t.Context())
	run := stored(l, s)
	if err == nil || run.Reason != schemas.ReasonUnknownEffects || !strings.Contains(textOf(l, run.NoteRef), "deploy.test:443") {
		t.Errorf("got %v, and the run is %s (%s)", err, run.Status, run.Reason)
	}
}

func TestALaunchIsTriedAgainAFewTimes(t *testing.T) {
	_, s := atWork(t)
	died := schemas.Refuse(schemas.ReasonMissingState, "the engine stopped")
	denied := schemas.Refuse(schemas.ReasonNotAuthorized, "the role was revoked")
	if err := s.falseStart(t.Context(), denied); !errors.Is(err, denied) {
		t.Errorf("a refusal became %v", err)
	}
	for n := range maxFalseStarts + 1 {
		if err := s.falseStart(t.Context(), died); errors.Is(err, errInterrupted) != (n < maxFalseStarts) {
			t.Errorf("failure %d: %v", n+1, err)
		}
	}
}

func TestALaunchThatIsEndedFromOutsideIsTriedAsOftenAsAnyInterruption(t *testing.T) {
	_, s := atWork(t)
	killed := schemas.Refuse(schemas.ReasonControlConflict, "the engine stopped")
	for n := range maxResumes + 1 {
		if err := s.falseStart(t.Context(), killed); errors.Is(err, errInterrupted) != (n < maxResumes) {
			t.Errorf("kill %d: %v", n+1, err)
		}
	}
}
