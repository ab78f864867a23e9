package policy

import (
	"fmt"
	"iter"
	"slices"
	"strings"
	"testing"

	"github.com/mosaic-agents/mosaic/schemas"
)

var (
	taskStatuses = []schemas.WorkStatus{
		schemas.WorkProposed, schemas.WorkReady, schemas.WorkActive, schemas.WorkBlocked,
		schemas.WorkReadyForReview, schemas.WorkAccepted, schemas.WorkCanceled,
	}
	// runStatuses starts with that of no run.
	runStatuses = []schemas.RunStatus{
		"", queued, claimed, running, retrying, waitingQuota, waitingDisk, waitingApproval, schemas.RunWaitingAnswer,
		completed, failed, deadLetter, cancelled,
	}
)

func TestEachTaskStatusWithEachRunStatusHasOneState(t *testing.T) {
	// The columns are in the order of taskStatuses.
	moving := func(state string) string { return strings.Repeat(state+" ", 6) + "given-up" }
	ended := func(state string) string { return strings.Repeat(state+" ", 4) + "ready-for-review accepted given-up" }
	table := map[schemas.RunStatus]string{
		"":                       "proposed ready active blocked ready-for-review accepted given-up",
		queued:                   moving("queued"),
		claimed:                  moving("running"),
		running:                  moving("running"),
		retrying:                 moving("retrying"),
		waitingQuota:             moving("waiting_quota"),
		waitingDisk:              moving("waiting_disk"),
		waitingApproval:          moving("running"), // with no hold, its call has been decided
		schemas.RunWaitingAnswer: moving("queued"),  // likewise, it has had its answer
		completed:                "blocked blocked rejected blocked ready-for-review accepted given-up",
		failed:                   ended("failed"),
		deadLetter:               ended("dead_letter"),
		cancelled:                ended("stopped"),
	}
	for _, run := range runStatuses {
		var states []string
		for _, status := range taskStatuses {
			states = append(states, string(TaskStanding(TaskFacts{Outline: Outline{Status: status, Run: run}}).State))
		}
		if got := strings.Join(states, " "); got != table[run] {
			t.Errorf("with a run that is %q:\n got %s\nwant %s", run, got, table[run])
		}
	}
}

// everyOutline combines each status with each of a run, each landing and each set of the other marks.
func everyOutline() iter.Seq[Outline] {
	return func(yield func(Outline) bool) {
		for _, status := range taskStatuses {
			for _, run := range runStatuses {
				for _, landing := range []schemas.LandingStatus{"", schemas.LandingAwaited, schemas.LandingDone} {
					for marks := range 32 {
						outline := Outline{Status: status, Run: run, Landing: landing}
						outline.Plans = marks&1 != 0
						outline.Unchanged = marks&2 != 0
						outline.Retired = marks&4 != 0
						outline.AdHoc = marks&8 != 0
						outline.Candidate = marks&16 != 0
						if !yield(outline) {
							return
						}
					}
				}
			}
		}
	}
}

func TestATaskThatIsNotLandedOrPutAsideMovesOrNeedsAPerson(t *testing.T) {
	for outline := range everyOutline() {
		got := TaskStanding(TaskFacts{Outline: outline, ID: "t"})
		underWay := outline.Run != "" && !outline.Run.Ended()
		untracked := outline.Status == schemas.WorkAccepted && outline.Landing == ""
		atRest := outline.Landing == schemas.LandingDone || outline.Candidate || untracked ||
			outline.Retired && outline.Status != schemas.WorkAccepted
		want := schemas.PartyPerson
		switch {
		case outline.AdHoc, outline.Status == schemas.WorkCanceled, atRest && !underWay:
			want = schemas.PartyNobody
		case underWay:
			want = schemas.PartyMosaic
		}
		switch {
		case got.Awaits != want:
			t.Fatalf("%+v awaits %s, want %s", outline, got.Awaits, want)
		case got.Why == "" || !slices.Contains(schemas.WorkStates(), got.State):
			t.Fatalf("%+v has no reason or no known state: %+v", outline, got)
		case want != schemas.PartyNobody && !strings.HasPrefix(got.Next, "mosaic "):
			t.Fatalf("%+v has no next step: %+v", outline, got)
		case (want == schemas.PartyPerson) != (got.Need != ""):
			t.Fatalf("%+v is listed under the need %q", outline, got.Need)
		case want == schemas.PartyNobody && IsOpen(got.State):
			t.Fatalf("%+v is closed, and a filter for %s would miss it", outline, got.State)
		}
	}
}

func TestATasksStandingSaysWhyAndWhatNext(t *testing.T) {
	change := &schemas.Result{Submission: schemas.Submission{FileCount: 2}}
	atWork := Outline{Status: schemas.WorkActive, Run: running}
	delivered := Outline{Status: schemas.WorkReadyForReview, Run: completed}
	unchanged := delivered
	unchanged.Unchanged = true
	accepted := Outline{Status: schemas.WorkAccepted, Run: completed, Landing: schemas.LandingAwaited}
	for want, facts := range map[string]TaskFacts{
		"interrupted; mosaic; cut short; task log -f t": {Outline: atWork, Interrupted: true},
		"running; mosaic; checks are running; task log": {Outline: atWork, Step: schemas.StepCheck},
		"queued; mosaic; result of task p; task log": {
			Outline:  Outline{Status: schemas.WorkReady, Run: queued},
			WaitsFor: []schemas.ID{"p"},
		},
		"waiting_answer; person; Which one?; task answer t": {
			Outline: atWork,
			Hold:    &schemas.Need{Kind: schemas.NeedAnswer, Text: "Which one?", Next: "mosaic task answer t"},
		},
		"ready-for-review; person; 2 files changed; task show t": {Outline: delivered, Result: change},
		"ready-for-review; person; it is stale; task show t":     {Outline: delivered, Stale: []schemas.ID{"p"}},
		"no-change; person; changed no file; task show t":        {Outline: unchanged, Verification: schemas.ChecksPassed},
		"rejected; person; reviewer rejected its result: too big; task show t": {
			Outline:   Outline{Status: schemas.WorkActive, Run: completed},
			Rejection: &schemas.Review{By: schemas.Actor{ID: "reviewer"}, Reason: "too big"},
		},
		"accepted; person; an agent accepted; task show t": {Outline: accepted},
		"accepted; person; has not landed; task land t": {
			Outline: accepted,
			Landed:  &schemas.Landing{AcceptedBy: []schemas.Actor{Owner}},
		},
	} {
		facts.ID = "t"
		got := TaskStanding(facts)
		parts := strings.Split(want, "; ")
		named := string(got.State) == parts[0] && string(got.Awaits) == parts[1]
		if !named || !strings.Contains(got.Why, parts[2]) || !strings.Contains(got.Next, parts[3]) {
			t.Errorf("got %+v, want %s", got, want)
		}
	}
}

func TestAMissionMovesOrNeedsAPersonUntilItIsClosed(t *testing.T) {
	const active = schemas.WorkActive
	for _, c := range []struct {
		facts MissionFacts
		want  string
	}{
		{MissionFacts{Status: schemas.WorkProposed, Planner: "p", Open: 2}, "proposed person mosaic plan show p"},
		{MissionFacts{Status: schemas.WorkProposed}, "proposed person mosaic decision approve m"},
		{MissionFacts{Status: active, Open: 1, Accepted: 1}, "active mosaic mosaic task list"},
		{MissionFacts{Status: active, Open: 2, Stuck: "t"}, "blocked person mosaic task show t"},
		{MissionFacts{Status: active, Accepted: 2}, "ready-for-review person mosaic mission accept m"},
		{MissionFacts{Status: active}, "blocked person mosaic task create PURPOSE --mission m"},
		{MissionFacts{Status: schemas.WorkBlocked, Open: 1}, "blocked person mosaic mission change --status active m"},
		{MissionFacts{Status: active, Open: 1, Retired: true}, "retired nobody "},
		{MissionFacts{Status: schemas.WorkAccepted, Accepted: 1}, "accepted nobody "},
		{MissionFacts{Status: schemas.WorkCanceled, Stuck: "t"}, "given-up nobody "},
	} {
		c.facts.ID = "m"
		standing := MissionStanding(c.facts)
		if got := fmt.Sprintf("%s %s %s", standing.State, standing.Awaits, standing.Next); got != c.want {
			t.Errorf("%+v: got %q, want %q", c.facts, got, c.want)
		}
	}
}
