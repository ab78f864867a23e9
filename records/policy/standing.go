package policy

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/mosaic-agents/mosaic/internal/basics/inert"
	"github.com/mosaic-agents/mosaic/internal/formats/testlines"
	"github.com/mosaic-agents/mosaic/schemas"
)

// Outline is the little that the journal keeps at hand for every task, so that any number can be sorted by state.
type Outline struct {
	Status schemas.WorkStatus `json:"status"`
	// Run is empty for a task that has none.
	Run   schemas.RunStatus `json:"run,omitzero"`
	AdHoc bool              `json:"adHoc,omitzero"`
	// Plans means that its run proposes a mission.
	Plans bool `json:"plans,omitzero"`
	// Candidate means that its run competes for another task.
	Candidate bool `json:"candidate,omitzero"`
	// Unchanged means that it has a result, which changes no file.
	Unchanged bool                  `json:"unchanged,omitzero"`
	Landing   schemas.LandingStatus `json:"landing,omitzero"`
	// Retired means that its workspace or its project is.
	Retired bool `json:"retired,omitzero"`
}

// Idle reports whether a task has had a run, and that has ended. The outline alone then decides its state.
func (o Outline) Idle() bool { return o.Run.Ended() }

// IsOpen reports whether a task in this state is never closed. The empty state stands for any.
func IsOpen(state schemas.WorkState) bool {
	return !slices.Contains([]schemas.WorkState{
		"", schemas.StateAdHoc, schemas.StateNoChange, schemas.StateAccepted, schemas.StateLanded,
		schemas.StateGivenUp, schemas.StateRetired, schemas.StateCandidate,
	}, state)
}

// TaskFacts is all that bears on where a task stands. Any but the outline may be left out, at the cost of detail.
type TaskFacts struct {
	Outline
	ID schemas.ID

	Step schemas.RunStep
	// Note explains its run's status.
	Note string
	// Hold is what a person must do before its run can go on.
	Hold *schemas.Need
	// Interrupted means that its run was cut short at work, and has not been taken up again yet.
	Interrupted bool
	// WaitsFor lists the prerequisites that have no result yet, and Stale those whose results no longer stand.
	WaitsFor, Stale []schemas.ID
	// AwaitsCandidates means that some of those which compete for it are still at work.
	AwaitsCandidates bool
	// CheckOnly means that its latest round asked no model.
	CheckOnly bool

	Result       *schemas.Result
	Verification schemas.Verification
	// Landed is the landing of its result, and Rejection the verdict that sent that back.
	Landed    *schemas.Landing
	Rejection *schemas.Review

	// Mission is the one that it serves or proposes, in the status MissionStatus.
	Mission       schemas.ID
	MissionStatus schemas.WorkStatus
	// Assigned means that an agent has it without a run, and Conversing that this agent is live.
	Assigned, Conversing bool
}

// TaskStanding says where a task stands. Until the task has landed or is put aside, it awaits Mosaic or a person.
func TaskStanding(f TaskFacts) schemas.WorkStanding {
	switch {
	case f.AdHoc:
		return closed(schemas.StateAdHoc, "it stands behind your own commands")
	case f.Status == schemas.WorkCanceled:
		return closed(schemas.StateGivenUp, "it was given up for good")
	case f.Run != "" && !f.Run.Ended():
		return f.underWay()
	case f.Landing == schemas.LandingDone:
		return f.finished()
	case f.Candidate:
		return closed(schemas.StateCandidate, "it was one of several attempts at another task, which stands for it")
	case f.Status == schemas.WorkAccepted:
		return f.accepted()
	case f.Retired:
		return closed(schemas.StateRetired, "its workspace or its project was retired")
	case f.Status == schemas.WorkReadyForReview:
		return f.delivered()
	case f.Run == "":
		return f.withoutRun()
	}
	return f.ended()
}

func closed(state schemas.WorkState, why string) schemas.WorkStanding {
	return schemas.WorkStanding{State: state, Why: why, Awaits: schemas.PartyNobody}
}

// commands gives each verb as a command about one thing.
func commands(id schemas.ID, verbs ...string) (all []string) {
	for _, verb := range verbs {
		all = append(all, "mosaic "+verb+" "+id.Short())
	}
	return all
}

func (f TaskFacts) moving(state schemas.WorkState, why string) schemas.WorkStanding {
	choices := commands(f.ID, "task log -f", "task cancel")
	return schemas.WorkStanding{State: state, Why: why, Awaits: schemas.PartyMosaic, Next: choices[0], Choices: choices}
}

// toRead is for a task that a person should look at before choosing one of the verbs.
func (f TaskFacts) toRead(
	state schemas.WorkState, need schemas.NeedKind, why string, verbs ...string,
) schemas.WorkStanding {
	standing := toDo(state, need, why, commands(f.ID, verbs...)...)
	standing.Next = commands(f.ID, "task show")[0]
	return standing
}

// toDo is for work whose next step is the first of some commands.
func toDo(state schemas.WorkState, need schemas.NeedKind, why string, choices ...string) schemas.WorkStanding {
	return schemas.WorkStanding{
		State:   state,
		Why:     why,
		Awaits:  schemas.PartyPerson,
		Need:    need,
		Next:    choices[0],
		Choices: choices,
	}
}

var heldStates = map[schemas.NeedKind]schemas.WorkState{
	schemas.NeedAnswer:   schemas.StateWaitingAnswer,
	schemas.NeedApproval: schemas.StateWaitingApproval,
	schemas.NeedRecovery: schemas.StateUnknownEffect,
	schemas.NeedHost:     schemas.StateHostAway,
}

var stepsUnderWay = map[schemas.RunStep]string{
	schemas.StepSubmit: "its result is being submitted",
	schemas.StepCheck:  "its checks are running",
	schemas.StepProve:  "its tests are being put to the test",
	schemas.StepReview: "its reviewer is judging it",
}

func (f TaskFacts) underWay() schemas.WorkStanding {
	switch {
	case f.Hold != nil:
		return toDo(cmp.Or(heldStates[f.Hold.Kind], schemas.StateBlocked), f.Hold.Kind, f.Hold.Text, f.Hold.Next)
	case f.Run == waitingQuota:
		return f.moving(schemas.StateWaitingQuota, cmp.Or(f.Note, "it waits for its provider, or for the day's budget"))
	case f.Run == waitingDisk:
		return f.moving(schemas.StateWaitingDisk, cmp.Or(f.Note, "it waits for room on the disk"))
	case f.Run == waitingApproval:
		return f.moving(schemas.StateRunning, "its call is being made")
	case f.Run == retrying:
		return f.moving(schemas.StateRetrying, because("it is about to make another attempt", f.Note))
	case f.Interrupted:
		return f.moving(schemas.StateInterrupted, "it was cut short, and goes on once it has a slot")
	case f.Run == running || f.Run == claimed:
		return f.moving(schemas.StateRunning, cmp.Or(stepsUnderWay[f.Step], "its agent is working"))
	case f.AwaitsCandidates:
		return f.moving(schemas.StateQueued, "it waits for its candidates, to go on from the best")
	case len(f.WaitsFor) > 0:
		return f.moving(schemas.StateQueued, "it waits for the result of task "+shortIDs(f.WaitsFor))
	}
	return f.moving(schemas.StateQueued, "it waits for a slot")
}

func (f TaskFacts) finished() schemas.WorkStanding {
	switch {
	case f.Plans:
		return closed(schemas.StateAccepted, "its plan was approved")
	case f.Unchanged:
		return closed(schemas.StateNoChange, "its result changes no file, and was accepted as that")
	case f.Landed == nil || f.Landed.Branch == "":
		return closed(schemas.StateLanded, "a branch has its result")
	}
	return closed(schemas.StateLanded, fmt.Sprintf("%s has its result", f.Landed.Branch))
}

func (f TaskFacts) accepted() schemas.WorkStanding {
	state := schemas.StateAccepted
	if f.Unchanged && !f.Plans {
		state = schemas.StateNoChange
	}
	if f.Landing == "" {
		standing := closed(state, "it was accepted before Mosaic kept track of landings")
		standing.Choices = commands(f.ID, "task diff", "task land")
		return standing
	}
	if !f.acceptedByPerson() {
		return f.toJudge(state, schemas.NeedLanding, "an agent accepted its result, which waits for you")
	}
	standing := f.toJudge(state, schemas.NeedLanding, "its result is accepted, and has not landed")
	if len(f.Stale) == 0 {
		standing.Next = commands(f.ID, "task land")[0]
	}
	return standing
}

func (f TaskFacts) acceptedByPerson() bool {
	for _, actor := range cmp.Or(f.Landed, &schemas.Landing{}).AcceptedBy {
		if actor.Kind == schemas.Human {
			return true
		}
	}
	return false
}

func (f TaskFacts) delivered() schemas.WorkStanding {
	switch {
	case f.Plans && (f.MissionStatus == "" || f.MissionStatus == schemas.WorkProposed):
		choices := commands(f.ID, "plan show", "plan approve")
		return toDo(schemas.StatePlanned, schemas.NeedPlan, "its plan waits for approval", choices...)
	case f.Plans:
		const why = "its plan was decided on, and the task that made it waits to be accepted"
		return toDo(schemas.StatePlanned, schemas.NeedPlan, why, commands(f.ID, "task accept")...)
	}
	state := schemas.StateReadyForReview
	why := "its result waits for review"
	if f.Unchanged {
		state = schemas.StateNoChange
		why = "it has ended, and waits for your verdict"
	}
	switch f.Run {
	case failed:
		why += ", since its reviewer failed (" + inert.Line(f.Note, 200) + ")"
	case cancelled:
		why += ", since its run was stopped before its reviewer had judged it"
	}
	return f.toJudge(state, schemas.NeedReview, why)
}

// toJudge adds to a reason all that a person should know of the result before they open it.
func (f TaskFacts) toJudge(state schemas.WorkState, need schemas.NeedKind, why string) schemas.WorkStanding {
	switch {
	case len(f.Stale) > 0:
		why += "; it is stale, since it holds a result of task " + shortIDs(f.Stale) + " that no longer stands"
		return f.toRead(state, need, why, "task update", "task land")
	case f.Unchanged:
		return f.toRead(state, need, why+"; its agent changed no file", "task log", "task reject", "task accept")
	case f.Result != nil:
		why += "; " + f.evidence()
	}
	return f.toRead(state, need, why, "task diff", "task land")
}

var verifications = map[schemas.Verification]string{
	schemas.Unchecked:     "it has no checks",
	schemas.ChecksPending: "its checks have not run",
	schemas.ChecksPassed:  "checks passed",
	schemas.ChecksFailed:  "checks failed",
}

func (f TaskFacts) evidence() string {
	checks := verifications[f.Verification]
	if caveat := testlines.Caveat(f.Result); caveat != "" && f.Verification == schemas.ChecksPassed {
		checks += ", but " + caveat
	}
	size := fmt.Sprint(f.Result.FileCount, " files changed")
	if f.Result.FileCount == 1 {
		size = "1 file changed"
	}
	if len(f.Result.Flags) > 0 {
		size += ", with changes to tests, build files or ignored ones"
	}
	return strings.TrimPrefix(checks+"; "+size, "; ")
}

func (f TaskFacts) withoutRun() schemas.WorkStanding {
	state := schemas.WorkState(f.Status)
	unstarted := func(why string, verbs ...string) schemas.WorkStanding {
		return toDo(state, schemas.NeedStart, why, commands(f.ID, append(verbs, "task cancel")...)...)
	}
	switch {
	case f.MissionStatus == schemas.WorkCanceled:
		return unstarted("its mission was given up, so it cannot run")
	case f.MissionStatus == schemas.WorkProposed:
		choices := commands(f.Mission, "decision approve")
		return toDo(state, schemas.NeedPlan, "the plan of its mission waits for approval", choices...)
	case f.Status == schemas.WorkProposed:
		return unstarted("it is proposed, and waits for approval", "decision approve")
	case f.Conversing:
		const why = "its agent has it in a live conversation"
		return schemas.WorkStanding{State: state, Why: why, Awaits: schemas.PartyMosaic, Next: "mosaic execution list"}
	case f.Rejection != nil:
		state = schemas.StateRejected
		return unstarted(f.rejection(), "task start", "task submit")
	case f.Assigned:
		return unstarted("it is assigned, and nothing is working on it", "task start", "task submit")
	}
	return unstarted("it is approved, and no agent is assigned to it", "assignment create")
}

func (f TaskFacts) rejection() string {
	if f.Rejection == nil {
		return "its result was sent back"
	}
	return because(fmt.Sprint(f.Rejection.By.ID, " rejected its result"), string(f.Rejection.Reason))
}

func (f TaskFacts) ended() schemas.WorkStanding {
	verbs := []string{"task log", "task retry", "task cancel --give-up"}
	switch {
	case f.Status == schemas.WorkProposed && f.Run == completed:
		verbs = []string{"decision approve", "task retry"}
	case f.CheckOnly && f.Run == failed:
		verbs = []string{"task log", "task drop --undo", "task retry"}
	case f.Result != nil:
		verbs = []string{"task log", "task diff", "task retry", "task cancel --give-up"}
	}
	state := schemas.StateFailed
	why := cmp.Or(f.Note, "its run failed")
	switch {
	case f.Run == cancelled:
		state = schemas.StateStopped
		why = because("its run was cancelled", f.Note)
	case f.Run == deadLetter:
		state = schemas.StateDeadLetter
		why = because("it has used all its attempts", f.Note)
	case f.Run == completed && f.Status == schemas.WorkActive:
		state = schemas.StateRejected
		why = f.rejection()
	case f.Run == completed:
		state = schemas.StateBlocked
		why = fmt.Sprintf("it was made %s after its result, which no longer counts", f.Status)
	}
	return f.toRead(state, schemas.NeedRetry, why, verbs...)
}

func because(what, detail string) string { return strings.TrimSuffix(what+": "+detail, ": ") }

func shortIDs(ids []schemas.ID) string {
	var short []string
	for _, id := range ids {
		short = append(short, id.Short())
	}
	return strings.Join(short, ", ")
}

// FromEarlierRound reports whether a run has gone on to work on files that its task's result does not have.
// Verification is that of the result.
func FromEarlierRound(run schemas.Run, verification schemas.Verification) bool {
	working := run.Step == schemas.StepWork || run.Step == schemas.StepSubmit
	endedOnIt := run.Status == deadLetter || run.Status.Ended() && verification == schemas.ChecksFailed
	return working && !endedOnIt
}
