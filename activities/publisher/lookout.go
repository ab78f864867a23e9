package publisher

import (
	"cmp"
	"context"
	"time"

	"github.com/mosaic-agents/mosaic/broker"
	"github.com/mosaic-agents/mosaic/internal/outside/forge"
	"github.com/mosaic-agents/mosaic/records"
	"github.com/mosaic-agents/mosaic/schemas"
	"github.com/mosaic-agents/mosaic/supervisor/forges"
)

// observer is the origin of what a lookout records.
var observer = records.Origin{Actor: broker.ForgeActor("", ""), Producer: schemas.BySupervisor}

// Follow looks at each of this host's forges at every interval, until ctx ends. A slow one holds up no other.
func Follow(ctx context.Context, b *broker.Broker, interval time.Duration) {
	lookouts := map[schemas.ID]*Lookout{}
	for {
		// A journal that cannot be read now is read at the next interval.
		_ = b.Journal.Read(ctx, func(v *records.View) error {
			current := map[schemas.ID]*Lookout{}
			for _, f := range v.Forges.Connected(schemas.System()) {
				if v.Forges.IsHere(f) {
					current[f.ID] = cmp.Or(lookouts[f.ID], NewLookout(b, f.Scope))
				}
			}
			lookouts = current
			return nil
		})
		for _, lookout := range lookouts {
			b.Supervisor.Jobs.Start("look at the forge of "+string(lookout.project.ProjectID), lookout.Look)
		}
		select {
		case <-time.After(interval):
		case <-ctx.Done():
			return
		}
	}
}

// Lookout polls one project's forge. What it remembers only saves requests: all that counts is in the journal.
type Lookout struct {
	broker  *broker.Broker
	project schemas.Scope
	forge   *forges.Connection
	now     func() time.Time

	// listedUpTo is the forge's time of the latest change to any pull request that a listing has shown.
	listedUpTo time.Time
	pulls      map[schemas.ID]*memory
	// passedOver has the labelled issues that were not queued, each with the time of its last change.
	passedOver map[watchedIssue]time.Time
	failures   int
}

// NewLookout makes a lookout that remembers nothing.
func NewLookout(b *broker.Broker, project schemas.Scope) *Lookout {
	return &Lookout{
		broker:     b,
		project:    project,
		now:        time.Now,
		pulls:      map[schemas.ID]*memory{},
		passedOver: map[watchedIssue]time.Time{},
	}
}

// followed is a publication as it stood when a look began.
type followed struct {
	schemas.Publication
	run schemas.Run
	// question is the one that the agent waits on, and asking the comment that has asked it, if one has.
	question schemas.Question
	asking   *schemas.ForgeComment
}

// toleratedOutages is how many looks in a row may find the forge away before its owner is told.
const toleratedOutages = 3

// Look looks once, and records whether that worked. With nothing to follow, it sends no request.
func (l *Lookout) Look(ctx context.Context) error {
	var record schemas.Forge
	var open []followed
	var watches []schemas.TriggerView
	err := l.broker.Journal.Read(ctx, func(v *records.View) error {
		record = v.Forges.Of(l.project)
		open = followedIn(v, record)
		watches = activeWatches(v, l.project)
		return nil
	})
	if err != nil || !record.Connected() {
		return err
	}
	failure := l.look(ctx, record, open, watches)
	if ctx.Err() != nil {
		return nil
	}
	problem := ""
	if failure == nil {
		l.failures = 0
	} else if l.failures++; forge.Cause(failure).Trouble != forge.Outage || l.failures >= toleratedOutages {
		problem = forge.Cause(failure).Message
	} else {
		return nil
	}
	return l.write(ctx, problem != record.Problem, func(tx *records.Tx) {
		if now := tx.Forges.Of(l.project); now.ID == record.ID {
			now.Problem = problem
			tx.Forges.Save(now)
		}
	})
}

func followedIn(v *records.View, record schemas.Forge) (open []followed) {
	for _, p := range v.Publications.List(records.Filter{Scope: record.Scope, Unsettled: true}) {
		f := followed{Publication: p, run: v.Runs.Known(p.ID)}
		if q, asked := v.Questions.Get(p.ID); asked && q.AnsweredBy == nil {
			if comment, _ := v.Publications.Comment(p.ID, records.QuestionKey(q.ID)); comment.Settled {
				f.question = q
				f.asking = &comment
			}
		}
		if p.Address == record.ForgeAddress && p.Ending == nil && (p.Number != 0 || f.asking != nil) {
			open = append(open, f)
		}
	}
	return open
}

// look goes on after a refusal about one pull request or one issue, and returns the first.
func (l *Lookout) look(
	ctx context.Context, record schemas.Forge, open []followed, watches []schemas.TriggerView,
) (err error) {
	if len(open)+len(watches) == 0 {
		return nil
	}
	if l.forge, err = l.broker.Forges.Of(record); err != nil {
		return err
	}
	var failures trials
	l.lookAtPulls(ctx, open, &failures)
	for _, watch := range watches {
		l.lookAtLabel(ctx, watch, &failures)
	}
	return failures.first
}

// trials runs the parts of a look until one fails in a way that the rest would too.
type trials struct {
	first   error
	stopped bool
}

func (t *trials) try(part func() error) (succeeded bool) {
	if t.stopped {
		return false
	}
	err := part()
	if err != nil && troubleOf(err).Trouble != forge.Refused {
		t.first = err
		t.stopped = true
	}
	t.first = cmp.Or(t.first, err)
	return err == nil
}

func (l *Lookout) write(ctx context.Context, needed bool, write func(*records.Tx)) error {
	if !needed {
		return nil
	}
	return l.broker.Journal.Write(ctx, observer, func(tx *records.Tx) error {
		write(tx)
		return nil
	})
}

// change edits a publication as it is now, unless it has ended meanwhile.
func (l *Lookout) change(ctx context.Context, id schemas.ID, edit func(*schemas.Publication)) error {
	return l.write(ctx, true, func(tx *records.Tx) {
		if !tx.Publications.Known(id).Status.Ended() {
			tx.Publications.Change(id, edit)
		}
	})
}
