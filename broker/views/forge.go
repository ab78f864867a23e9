package views

import (
	"fmt"
	"slices"

	"github.com/mosaic-agents/mosaic/internal/formats/pulllines"
	"github.com/mosaic-agents/mosaic/records"
	"github.com/mosaic-agents/mosaic/records/policy"
	"github.com/mosaic-agents/mosaic/schemas"
)

// linkToForge gives a task's view its issue and its pull request.
func (w Viewer) linkToForge(v *records.View, run schemas.Run, view *schemas.TaskView) {
	f := v.Forges.Of(run.Scope)
	if f.ID == "" {
		return
	}
	address := f.ForgeAddress
	if p, published := v.Publications.Get(run.ID); published {
		address = p.Address
		view.PullRequest = pullRequestView(v, run, p)
	} else if f.Connected() && view.Base != "" && w.May(v, schemas.OpTaskPublish, run.Scope) {
		facts := v.Publications.Facts(schemas.Publication{ID: run.ID, Scope: run.Scope})
		view.Publishable = facts.Publishable() && !facts.Landed && run.LeadID == ""
	}
	if run.Issue != nil {
		view.Issue = &schemas.IssueView{Issue: *run.Issue, URL: address.IssuePage(run.Issue.Number)}
	}
}

func pullRequestView(v *records.View, run schemas.Run, p schemas.Publication) *schemas.PullRequestView {
	facts := v.Publications.Facts(p)
	step, wait := facts.Next()
	view := &schemas.PullRequestView{
		ID:      p.ID,
		Status:  p.Status,
		Number:  p.Number,
		Branch:  p.Branch,
		Base:    p.Base,
		Current: facts.Current(),
		Busy:    step != "",
		Cause:   v.Publications.CauseOf(run),
	}
	if p.Number != 0 {
		view.URL = p.Address.PullPage(p.Number)
	}
	if p.Pushed != nil {
		view.Commit = p.Pushed.Commit
	}
	if p.CI != nil {
		view.CI = p.CI.State
	}
	if p.Ending != nil {
		view.EndedBy = p.Ending.By
	}
	switch {
	case p.Status.Ended():
	case !facts.Connected:
		view.Problem = "its forge was removed or replaced; `mosaic forge add` connects it again"
	case step != "":
		view.Problem = p.Problem
	case facts.Held():
		view.Hold = p.Hold
	case wait == policy.ForPrerequisite && facts.Publishable():
		view.Busy = beingPublished(v, facts.Result.BuildsOn)
		if !view.Busy {
			view.Problem = "it waits for the pull request of a task that it builds on; `mosaic status` says why"
		}
	default:
		view.Problem = v.Forges.Of(p.Scope).Problem
	}
	return view
}

// beingPublished reports whether any of some results is on its way to the forge, with nothing in that way.
func beingPublished(v *records.View, layers []schemas.Layer) bool {
	return slices.ContainsFunc(layers, func(layer schemas.Layer) bool {
		p, published := v.Publications.OfTask(*layer.TaskRef)
		if !published || p.Problem != "" {
			return false
		}
		step, _ := v.Publications.Facts(p).Next()
		return step != ""
	})
}

// surveyForges finds the forges that cannot be followed, and the results that do not get there.
func (w Viewer) surveyForges(v *records.View, overview *schemas.Overview) {
	for _, f := range v.Forges.Connected(w.Scope) {
		if f.Problem != "" {
			overview.Needs = append(overview.Needs, schemas.Need{
				Kind:    schemas.NeedForge,
				Scope:   f.Scope,
				Subject: f.Scope.ProjectID,
				Text:    fmt.Sprintf("%s is not being followed: %s", f.Repository, f.Problem),
				Next:    "mosaic forge list",
			})
		}
	}
	for _, p := range v.Publications.List(records.Filter{Scope: w.Scope, Unsettled: true}) {
		if p.Problem == "" && p.Hold == nil {
			continue
		}
		run := v.Runs.Known(p.ID)
		if obstacle := pulllines.Obstacle(pullRequestView(v, run, p)); obstacle != "" {
			overview.Needs = append(overview.Needs, titled(schemas.Need{
				Kind:    schemas.NeedForge,
				Scope:   p.Scope,
				Subject: run.TaskRef.ID,
				TaskID:  run.TaskRef.ID,
				Text:    obstacle,
				Next:    "mosaic task show " + run.TaskRef.ID.Short(),
			}, v.Tasks.Known(run.TaskRef).Payload.Purpose))
		}
	}
}
