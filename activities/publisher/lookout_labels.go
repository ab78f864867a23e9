package publisher

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/mosaic-agents/mosaic/broker"
	"github.com/mosaic-agents/mosaic/broker/views"
	"github.com/mosaic-agents/mosaic/internal/outside/forge"
	"github.com/mosaic-agents/mosaic/records"
	"github.com/mosaic-agents/mosaic/schemas"
)

type watchedIssue struct {
	watch  schemas.ID
	number int64
}

func activeWatches(v *records.View, project schemas.Scope) []schemas.TriggerView {
	return slices.DeleteFunc(v.Forges.Watches(project), func(t schemas.TriggerView) bool {
		return t.Status != schemas.TriggerActive || views.Lapsed(v, t) != nil
	})
}

func (l *Lookout) lookAtLabel(ctx context.Context, watch schemas.TriggerView, failures *trials) {
	var issues []forge.Issue
	failures.try(func() (err error) {
		issues, err = l.forge.API.Labelled(ctx, string(watch.Label))
		return err
	})
	for _, issue := range issues {
		key := watchedIssue{watch.ID, issue.Number}
		if l.passedOver[key].Equal(issue.UpdatedAt) {
			continue
		}
		// An issue may change again within the second, so it is looked at until that is well past.
		settled := l.now().Sub(issue.UpdatedAt) > rereadFor
		if failures.try(func() error { return l.queue(ctx, watch, issue) }) && settled {
			l.passedOver[key] = issue.UpdatedAt
		}
	}
}

// queue fires a watch for an issue, if a trusted person put the label there and the issue has no task yet.
func (l *Lookout) queue(ctx context.Context, watch schemas.TriggerView, issue forge.Issue) error {
	needless, err := records.Get(ctx, l.broker.Journal, func(v *records.View) (bool, error) {
		lapsed := views.Lapsed(v, v.Triggers.Known(watch.ID)) != nil
		return lapsed || broker.IssueTaken(v, l.forge.Forge, issue.Number), nil
	})
	if err != nil || needless {
		return err
	}
	labellings, err := l.forge.API.Labellings(ctx, issue.Number)
	if err != nil {
		return err
	}
	var last forge.Labelling
	for _, labelling := range labellings {
		if strings.EqualFold(labelling.Label, string(watch.Label)) && labelling.ID > last.ID {
			last = labelling
		}
	}
	key := schemas.Label(fmt.Sprintf("issue %d, label %d", issue.Number, last.ID))
	fired, err := records.Get(ctx, l.broker.Journal, func(v *records.View) (bool, error) {
		_, fired := v.Triggers.Firing(watch.ID, key)
		return fired, nil
	})
	if err != nil || fired {
		return err
	}
	if trusted, err := l.forge.Trusts(ctx, last.By); err != nil || !trusted {
		return err
	}
	labelled := broker.Labelled{By: schemas.Label(last.By.Login), Key: key}
	var comments []forge.Post
	if labelled.Task, comments, err = l.forge.TaskOf(ctx, issue); err != nil {
		return err
	}
	if vouched, err := l.vouchedFor(ctx, issue, last, labellings, comments); err != nil {
		return err
	} else if !vouched {
		const text = "issue %d was written by someone without write access, and has changed since it was labelled; " +
			"read it again, and then take the label off and put it back"
		labelled.Doubt = fmt.Errorf(text, issue.Number)
	} else if err := l.startOf(ctx, watch, &labelled); err != nil {
		return err
	}
	_, err = l.broker.FireLabelled(ctx, watch.Trigger, labelled)
	return err
}

// stampSlack is how much later than an event a forge may date the change that it makes to its issue.
const stampSlack = time.Second

// vouchedFor keeps an outsider from rewriting their issue after someone has read and labelled it. The REST APIs do not
// say when a body was edited, so the issue's last change must be a trusted person's.
func (l *Lookout) vouchedFor(
	ctx context.Context, issue forge.Issue, last forge.Labelling, all []forge.Labelling, trusted []forge.Post,
) (bool, error) {
	covers := func(at time.Time) bool { return !issue.UpdatedAt.After(at.Add(stampSlack)) }
	if slices.ContainsFunc(all, func(other forge.Labelling) bool { return other.By == last.By && covers(other.At) }) ||
		slices.ContainsFunc(trusted, func(post forge.Post) bool { return covers(post.At) }) {
		return true, nil
	}
	return l.forge.Trusts(ctx, issue.Author)
}

// startOf has the work start from the forge's own head, since nobody is there to keep the checkout up to date.
func (l *Lookout) startOf(ctx context.Context, watch schemas.TriggerView, labelled *broker.Labelled) error {
	branches, err := l.forge.Fetch(ctx)
	if err != nil {
		return err
	}
	labelled.Commit = branches[string(watch.Ref)]
	if labelled.Commit == "" {
		const text = "the forge has no branch %s for labelled issues to start from; push it, or watch again with --from"
		return forge.Refusal(text, watch.Ref)
	}
	labelled.From, err = l.forge.Mirror.WithCheckout(ctx)
	return err
}
