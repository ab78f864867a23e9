package broker

import (
	"context"
	"fmt"
	"slices"
	"strconv"

	"github.com/mosaic-agents/mosaic/broker/client"
	"github.com/mosaic-agents/mosaic/broker/refuse"
	"github.com/mosaic-agents/mosaic/broker/views"
	"github.com/mosaic-agents/mosaic/internal/outside/checkout"
	"github.com/mosaic-agents/mosaic/records"
	"github.com/mosaic-agents/mosaic/schemas"
)

// Labelled is an issue that a trusted person has given a watch's label.
type Labelled struct {
	Task schemas.IssueTask
	By   schemas.Label
	// Key names that occasion, so that labelling it again retries a firing that failed.
	Key schemas.Label
	// Commit is the head of the watch's branch on the forge, and From has it.
	Commit string
	From   checkout.Checkout
	// Doubt, if set, is why it must not be queued. The firing is recorded as failed.
	Doubt error
}

// FireLabelled asks as a watch, under its delegation.
func (b *Broker) FireLabelled(ctx context.Context, t schemas.Trigger, issue Labelled) (schemas.Firing, error) {
	caller := Caller{Actor: views.ServiceOf(t), labelled: &issue}
	p := schemas.FireTrigger{Name: t.Name, Key: issue.Key}
	return b.As(caller).FireTrigger(ctx, client.In(t.Scope, t.DelegationRef), p)
}

// sourceOfIssue is the same for every label, so that no issue is queued twice. Another repository's is another.
func sourceOfIssue(address schemas.ForgeAddress, number int64) schemas.RunSource {
	return schemas.RunSource{
		Kind: schemas.FromForge,
		Name: schemas.Label(fmt.Sprintf("%.256s", address.Page())),
		Key:  schemas.Label(strconv.FormatInt(number, 10)),
	}
}

// IssueTaken reports whether a watch has ever queued an issue, or a person's task for it is on its way to the forge.
func IssueTaken(v *records.View, f schemas.Forge, number int64) bool {
	if _, queued := v.Tasks.Ordered(f.Scope.ProjectID, sourceOfIssue(f.ForgeAddress, number)); queued {
		return true
	}
	open := v.Publications.List(records.Filter{Scope: f.Scope, Unsettled: true})
	return slices.ContainsFunc(open, func(p schemas.Publication) bool {
		issue := v.Runs.Known(p.ID).Issue
		return p.Address == f.ForgeAddress && issue != nil && issue.Number == number
	})
}

// order makes a watch's template the task of this issue. The template's own purpose comes after the issue.
func (l *Labelled) order(v *records.View, project schemas.Scope, order *schemas.OrderRun) schemas.RunSource {
	order.Purpose = l.Task.Purpose + "\n\n" + order.Purpose
	order.Issue = &l.Task.Issue
	return sourceOfIssue(v.Forges.Of(project).ForgeAddress, l.Task.Issue.Number)
}

func (l *Labelled) seed(ctx context.Context, c *call, branch schemas.Label) (*schemas.Seed, error) {
	if l.Doubt != nil {
		return nil, l.Doubt
	}
	seed, err := c.SeedFrom(ctx, c.Actor, c.Scope, l.From, l.Commit)
	if err == nil {
		seed.Branch = branch
	}
	return seed, err
}

// workableOnForge finds now what would keep a standing order from its issues or its pull requests.
func workableOnForge(v *records.View, project schemas.Scope, order schemas.StandingOrder) error {
	if order.Label == "" {
		if order.Template.PullRequest && !v.Forges.Of(project).Connected() {
			return schemas.NoForge(project)
		}
		return nil
	}
	if order.Timetable != nil || order.Overlap != schemas.OverlapAllow || !order.Template.PullRequest {
		return refuse.Invalid("the watch of a label has no timetable, allows overlap, and opens pull requests")
	}
	_, err := localForge(v, project)
	return err
}
