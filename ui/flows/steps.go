package flows

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/mosaic-agents/mosaic/internal/basics/inert"
	"github.com/mosaic-agents/mosaic/schemas"
)

// Took gives a length of time for people.
func Took(milliseconds int64) string { return span(milliseconds) }

// Did says in one line what a step did: its calls or, with none, what the agent said.
func Did(step schemas.AgentStep) string {
	var calls []string
	for _, call := range step.Calls {
		calls = append(calls, call.Tool+" "+inert.Line(cmp.Or(call.Subject, string(call.Arguments)), 100))
	}
	if calls == nil {
		return "said: " + inert.Line(step.Text, 100)
	}
	return strings.Join(calls, "; ")
}

// Place says where a step stands among the others, if it does not simply follow the one before.
func Place(step schemas.AgentStep) string {
	var notes []string
	if step.Follows != step.Step-1 && step.Follows > 0 {
		notes = append(notes, fmt.Sprint("after ", step.Follows))
	}
	if step.TakenIn != "" {
		notes = append(notes, "in "+step.TakenIn.Short())
	}
	if step.SetAside {
		notes = append(notes, "set aside")
	}
	return strings.Join(notes, ", ")
}

// Standpoint says what a candidate's rank rests on, or why it has none.
type Standpoint struct{ Rank, Checks, Review, Tests, Size string }

// StandpointOf puts a candidate's figures in words.
func StandpointOf(c schemas.Candidate) Standpoint {
	words := Standpoint{
		Rank:   fmt.Sprint(c.Rank),
		Checks: string(c.Verification),
		Review: map[schemas.Judgement]string{"": "-", schemas.Accept: "accepted", schemas.Reject: "rejected"}[c.Verdict],
		Tests:  testsInBrief(c.Tests),
		Size:   fmt.Sprintf("%d files, +%d -%d", c.Files, c.Added, c.Deleted),
	}
	if c.Files == 1 {
		words.Size = fmt.Sprintf("1 file, +%d -%d", c.Added, c.Deleted)
	}
	if c.Rank == 0 {
		words.Rank = "-"
	}
	if c.Files == 0 && c.Status.Ended() {
		words.Size = "no change"
	}
	return words
}

func testsInBrief(tests *schemas.Tests) string {
	switch {
	case tests == nil:
		return "none touched"
	case tests.OriginalsPass != nil && !*tests.OriginalsPass:
		return "originals fail"
	case tests.FailWithoutFix == nil:
		return "undecided"
	case *tests.FailWithoutFix:
		return "fail without fix"
	}
	return "pass without fix"
}

// OriginOf says what a task has to do with others, as a fork or in a contest. It is empty if nothing.
func OriginOf(task schemas.TaskView) string {
	switch origin := task.Run.Origin; {
	case origin == nil:
		return ""
	case origin.ForkOf != "":
		return fmt.Sprintf("a fork of task %s, after its step %d", origin.ForkOf.Short(), origin.ForkStep)
	case origin.CandidateFor != "":
		return "a candidate for task " + origin.CandidateFor.Short()
	case origin.Chosen == 0:
		return fmt.Sprintf("the best of %d candidates, none of which is chosen yet", origin.Candidates)
	default:
		return fmt.Sprintf("candidate %d of %d", origin.Chosen, origin.Candidates)
	}
}
