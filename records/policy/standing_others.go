package policy

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/mosaic-agents/mosaic/internal/basics/inert"
	"github.com/mosaic-agents/mosaic/schemas"
)

// MissionFacts is all that bears on where a mission stands.
type MissionFacts struct {
	ID      schemas.ID
	Status  schemas.WorkStatus
	Retired bool
	// Planner is the task that proposed it, if one did.
	Planner schemas.ID
	// Accepted counts its tasks that are, and Open the tasks and missions under it that are not, nor given up.
	Accepted, Open int
	// Stuck is one of its tasks that will have no result until a person acts, and StuckAs is that one's state.
	Stuck   schemas.ID
	StuckAs schemas.WorkState
}

// IsStuck reports whether a task in this state will have no result until a person sets it going again.
func IsStuck(state schemas.WorkState) bool {
	return slices.Contains([]schemas.WorkState{
		schemas.StateFailed, schemas.StateDeadLetter, schemas.StateStopped, schemas.StateRejected, schemas.StateBlocked,
	}, state)
}

// MissionStanding says where a mission stands.
func MissionStanding(f MissionFacts) schemas.WorkStanding {
	giveUp := commands(f.ID, "mission change --status canceled")
	switch {
	case f.Status == schemas.WorkAccepted:
		return closed(schemas.StateAccepted, "it was accepted")
	case f.Status == schemas.WorkCanceled:
		return closed(schemas.StateGivenUp, "it was given up for good")
	case f.Retired:
		return closed(schemas.StateRetired, "its workspace or its project was retired")
	case f.Status == schemas.WorkProposed:
		choices := append(commands(f.ID, "decision approve"), giveUp...)
		if f.Planner != "" {
			choices = commands(f.Planner, "plan show", "plan approve", "plan reject")
		}
		return toDo(schemas.StateProposed, schemas.NeedPlan, "its plan waits for approval", choices...)
	case f.Stuck != "":
		why := fmt.Sprintf("it cannot finish while its task %s is stuck (%s)", f.Stuck.Short(), f.StuckAs)
		return toDo(schemas.StateBlocked, schemas.NeedMission, why, commands(f.Stuck, "task show")...)
	case f.Open == 0 && f.Accepted > 0:
		const why = "its tasks are done, and it waits for your review"
		return toDo(schemas.StateReadyForReview, schemas.NeedMission, why, commands(f.ID, "mission accept")...)
	case f.Open == 0:
		choices := append(commands(f.ID, "task create PURPOSE --mission"), giveUp...)
		return toDo(schemas.StateBlocked, schemas.NeedMission, "it has no task that is open or accepted", choices...)
	case f.Status == schemas.WorkBlocked:
		choices := commands(f.ID, "mission change --status active")
		return toDo(schemas.StateBlocked, schemas.NeedMission, "it was marked as blocked", choices...)
	}
	return schemas.WorkStanding{
		State:  schemas.StateActive,
		Why:    fmt.Sprintf("%d of its %d tasks are accepted", f.Accepted, f.Accepted+f.Open),
		Awaits: schemas.PartyMosaic,
		Next:   "mosaic task list",
	}
}

// TriggerNeed says what a schedule or a webhook waits for a person to do, or nil.
func TriggerNeed(t schemas.TriggerView) *schemas.Need {
	need := schemas.Need{
		Kind:    schemas.NeedTrigger,
		Scope:   t.Scope,
		Subject: t.Name,
		Title:   fmt.Sprint(t.Kind(), " ", t.Name),
	}
	switch {
	case t.Status == schemas.TriggerEnded:
		need.Why = fmt.Sprintf("no longer fires (%s); add it again, or remove it", t.EndedBecause)
		need.Next = fmt.Sprintf("mosaic %s remove %s", t.Kind(), t.Name)
		if t.Label != "" {
			need.Next = "mosaic forge remove --label " + inert.ShellWord(string(t.Label))
		}
	case t.Status == schemas.TriggerActive && t.Last != nil && t.Last.Outcome == schemas.FiringFailed:
		need.Why = "failed to fire: " + t.Last.Problem
		need.Next = fmt.Sprintf("mosaic %s list", t.Kind())
	default:
		return nil
	}
	need.Text = need.Title + " " + need.Why
	return &need
}

// CallNeed says what a privileged call waits for a person to do, or nil.
func CallNeed(call schemas.Call) *schemas.Need {
	need := schemas.Need{Scope: call.Scope, Subject: call.ID}
	if call.RunID != "" {
		need.TaskID = call.TaskID
	}
	switch call.Status {
	case schemas.CallWaiting:
		need.Kind = schemas.NeedApproval
		need.Text = fmt.Sprintf("%s asks for %s", call.Requester.ID, CallLine(call))
		need.Next = "mosaic approval show " + call.ID.Short()
	case schemas.CallUnknown:
		need.Kind = schemas.NeedRecovery
		need.Text = fmt.Sprintf("a call of %s was interrupted", CallLine(call))
		need.Next = "mosaic recover show " + call.ID.Short()
	default:
		return nil
	}
	return &need
}

// CallLine gives a call's capability with its arguments, which tell it from other calls.
func CallLine(call schemas.Call) string {
	if call.Tool != nil {
		return fmt.Sprintf("%s/%s", call.Capability, call.Tool.Name)
	}
	words := []string{string(call.Capability)}
	for _, name := range slices.Sorted(maps.Keys(call.Arguments)) {
		words = append(words, name+"="+call.Arguments[name])
	}
	return strings.Join(words, " ")
}
