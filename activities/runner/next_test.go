package runner

import (
	"testing"

	"github.com/mosaic-agents/mosaic/schemas"
)

func TestTheNextStepFollowsFromTheFacts(t *testing.T) {
	const work = schemas.StepWork
	for name, test := range map[string]struct {
		facts facts
		want  Step
	}{
		"no host":                     {facts{stage: schemas.StepCheck, unplaced: true}, Place},
		"a dependant":                 {facts{stage: work, unassigned: true, noBaseline: true, notSetUp: true}, Assign},
		"candidates that have ended":  {facts{stage: work, undecided: true}, Choose},
		"a new run":                   {facts{stage: work, noBaseline: true, notSetUp: true}, Baseline},
		"a baseline that failed":      {facts{stage: work, noBaseline: true, notSetUp: true, done: Baseline}, SetUp},
		"a reboot":                    {facts{stage: work, notSetUp: true}, SetUp},
		"a set-up that failed":        {facts{stage: work, noBaseline: true, notSetUp: true, done: SetUp}, Launch},
		"nothing to prepare":          {facts{stage: work}, Launch},
		"an engine that waits":        {facts{stage: work, notSetUp: true, done: Launch}, Turn},
		"a turn that was not judged":  {facts{stage: work, notSetUp: true, answered: true}, Turn},
		"finished work":               {facts{stage: schemas.StepSubmit}, Submit},
		"a result":                    {facts{stage: schemas.StepCheck}, Check},
		"a result that touches tests": {facts{stage: schemas.StepProve}, Prove},
		"a checked result":            {facts{stage: schemas.StepReview}, Review},
	} {
		if got := stepFor(test.facts); got != test.want {
			t.Errorf("%s: got %s, want %s", name, got, test.want)
		}
	}
}

func TestAPreparationEndsWithAFailureARetryOrTheTurn(t *testing.T) {
	var r Runner
	s := &runStep{Run: schemas.Run{ID: "run", AuthorizationRef: "order"}}
	for name, spoil := range map[string]func(){
		"a failure": func() { r.remember(s, Launch, errInterrupted) },
		"a retry":   func() { s.AuthorizationRef += " again" },
		"the turn":  func() { r.remember(s, Turn, nil) },
	} {
		r.remember(s, SetUp, nil)
		if done := r.preparationOf(s.Run).done; done != SetUp {
			t.Fatalf("after the set-up, %q is done", done)
		}
		spoil()
		if done := r.preparationOf(s.Run).done; done != "" {
			t.Errorf("after %s, %s still counts", name, done)
		}
	}
}
