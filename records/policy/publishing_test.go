package policy

import (
	"testing"

	"github.com/mosaic-agents/mosaic/schemas"
)

func TestWhatAPublicationDoesNext(t *testing.T) {
	byPerson := []schemas.Feedback{{Login: "writer"}}
	byCI := []schemas.Feedback{{Commit: "head"}}
	newer := func(f *Publishing) { f.Result.Tree = "newer" }
	for name, c := range map[string]struct {
		change func(*Publishing)
		want   string
	}{
		"nothing new":                {func(*Publishing) {}, "review"},
		"a new result":               {newer, "PushBranch"},
		"one that failed its checks": {func(f *Publishing) { newer(f); f.Passed = false }, "review"},
		"one that is held":           {func(f *Publishing) { newer(f); f.Hold = &schemas.Hold{Tree: "newer"} }, "owner"},
		"one after a hold":           {func(f *Publishing) { newer(f); f.Hold = &schemas.Hold{Tree: "older"} }, "PushBranch"},
		"one behind the branch":      {func(f *Publishing) { newer(f); f.Behind = true }, "StartRound"},
		"one on unpublished work":    {func(f *Publishing) { newer(f); f.PrerequisiteBusy = true }, "prerequisite"},
		"a push that may be there":   {func(f *Publishing) { f.Pushing = f.Pushed; f.Feedback = byPerson }, "PushBranch"},
		"a comment during a round":   {func(f *Publishing) { f.Run.Status = running; f.Feedback = byPerson }, "result"},
		"a comment after a failure":  {func(f *Publishing) { f.Passed = false; f.Feedback = byPerson }, "StartRound"},
		"CI after a failure":         {func(f *Publishing) { f.Passed = false; f.Feedback = byCI }, "review"},
		"a conflict once landed":     {func(f *Publishing) { f.Landed = true; f.BaseMoved = true }, "review"},
		"a prerequisite in a round":  {func(f *Publishing) { f.Stale = true; f.PrerequisiteBusy = true }, "prerequisite"},
		"a prerequisite that merged": {func(f *Publishing) { f.Base = "lower" }, "EditPullRequest"},
		"no forge":                   {func(f *Publishing) { newer(f); f.Connected = false }, "connection"},
		"a task that was given up":   {func(f *Publishing) { newer(f); f.GivenUp = true }, "ClosePullRequest"},
		"a merge during a round":     {func(f *Publishing) { f.Run.Status = running; f.Ending = &schemas.Ending{} }, "ConcludeTask"},
	} {
		f := Publishing{Connected: true, Passed: true, WantedBase: "main"}
		f.Publication = schemas.Publication{Number: 1, Base: "main", Described: "tree", Pushed: &schemas.Push{Tree: "tree"}}
		f.Run.Status = completed
		f.Result.Tree = "tree"
		c.change(&f)
		if step, wait := f.Next(); string(step)+string(wait) != c.want {
			t.Errorf("%s: got %q and %q, want %s", name, step, wait, c.want)
		}
	}
}
