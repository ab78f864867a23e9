package publisher

import (
	"context"
	"slices"
	"time"

	"github.com/mosaic-agents/mosaic/internal/outside/checkout"
	"github.com/mosaic-agents/mosaic/internal/outside/forge"
	"github.com/mosaic-agents/mosaic/schemas"
)

// memory is what a lookout knows of one pull request.
type memory struct {
	// listed is how the forge last showed it, and changeSeen when that was first seen, by our clock.
	listed     forge.Pull
	changeSeen time.Time
	// compared has the two commits that were last tried for conflicts.
	compared [2]string
	ciRead   time.Time
}

// rereadFor is how long after a change a pull request's comments are read at each look. Its time of change is in whole
// seconds, and GitLab moves it at most once a minute, so a later comment may not show in it.
const rereadFor = 90 * time.Second

// lookAtPulls costs one request for all of them, and more only for those that have changed. Git tells what has become
// of the branches, and no rate limit counts that.
func (l *Lookout) lookAtPulls(ctx context.Context, all []followed, failures *trials) {
	var open []followed
	known := map[schemas.ID]*memory{}
	for _, f := range all {
		if f.asking != nil && f.asking.OnIssue {
			failures.try(func() error { return l.hear(ctx, f, threadOf(f.Publication, f.run, *f.asking)) })
		}
		if f.Number != 0 {
			open = append(open, f)
			if known[f.ID] = l.pulls[f.ID]; known[f.ID] == nil {
				known[f.ID] = &memory{}
			}
		}
	}
	l.pulls = known
	if len(open) == 0 {
		l.listedUpTo = time.Time{}
		return
	}
	if !failures.try(func() error { return l.list(ctx, open) }) {
		return
	}
	for _, f := range open {
		failures.try(func() error { return l.readChanges(ctx, f) })
	}
	open = slices.DeleteFunc(open, func(f followed) bool { return l.pulls[f.ID].listed.Closed })
	var branches checkout.Branches
	if !failures.try(func() (err error) {
		branches, err = l.forge.Fetch(ctx)
		return err
	}) {
		return
	}
	for _, f := range open {
		failures.try(func() error { return l.findConflict(ctx, f, branches) })
	}
	l.readCI(ctx, open, branches, failures)
}

// list notes which pull requests have changed. The first listing reaches back to the one that was read longest ago.
func (l *Lookout) list(ctx context.Context, open []followed) error {
	since := l.listedUpTo
	if since.IsZero() {
		since = readLongestAgo(open)
	}
	recent, err := l.forge.API.Recent(ctx, since)
	if forge.Answered(err, 0) { // too much has changed to list it all, so each is asked for
		recent, err = l.forge.API.Recent(ctx, time.Time{})
		for _, known := range l.pulls {
			known.listed.Number = lost
		}
	}
	if err != nil {
		return err
	}
	for _, pull := range slices.Backward(recent) { // of one that moved between two pages, the later state counts
		if i := slices.IndexFunc(open, func(f followed) bool { return f.Number == pull.Number }); i >= 0 {
			l.pulls[open[i].ID].see(pull, l.now())
		}
		if pull.UpdatedAt.After(l.listedUpTo) {
			l.listedUpTo = pull.UpdatedAt
		}
	}
	return nil
}

func readLongestAgo(open []followed) (earliest time.Time) {
	for _, f := range open {
		if read := f.ReadUpTo.Time(); f.ReadUpTo != "" && (earliest.IsZero() || read.Before(earliest)) {
			earliest = read
		}
	}
	return earliest
}

// lost stands for the number of a pull request whose changes a listing may have missed.
const lost = -1

func (m *memory) see(pull forge.Pull, now time.Time) {
	if !pull.UpdatedAt.Equal(m.listed.UpdatedAt) {
		m.changeSeen = now
	}
	pull.Body = "" // it is large, and not needed
	m.listed = pull
}

func (l *Lookout) readChanges(ctx context.Context, f followed) error {
	known := l.pulls[f.ID]
	unseen := known.listed.Number == 0 && f.ReadUpTo == ""
	if unseen || known.listed.Number == lost || known.listed.Closed {
		pull, err := l.forge.API.Pull(ctx, f.Number)
		if err != nil {
			return err
		}
		known.see(pull, l.now())
	}
	pull := known.listed
	if pull.Closed {
		return l.change(ctx, f.ID, func(p *schemas.Publication) { p.Ending = endingOf(pull, p) })
	}
	changed := schemas.At(pull.UpdatedAt)
	if pull.Number == 0 || changed == f.ReadUpTo {
		return nil
	}
	settled := l.now().Sub(known.changeSeen) >= rereadFor
	if err := l.hear(ctx, f, forge.Thread{Number: f.Number, IsPull: true}); err != nil || !settled {
		return err
	}
	return l.change(ctx, f.ID, func(p *schemas.Publication) {
		p.ReadUpTo = changed
		if p.Base == f.Base && p.Base == p.Target { // a person may have chosen another
			p.Base = schemas.Label(pull.Base)
			p.Target = p.Base
		}
	})
}

// findConflict tries each pair of heads once.
func (l *Lookout) findConflict(ctx context.Context, f followed, branches checkout.Branches) error {
	pair := [2]string{branches[string(f.Branch)], branches[string(f.Target)]}
	known := l.pulls[f.ID]
	if pair == known.compared || pair[0] == "" || pair[1] == "" || f.Base != f.Target {
		return nil
	}
	conflicts, err := l.forge.Mirror.Conflicts(ctx, pair[0], pair[1])
	if err != nil {
		return forge.Refusal("pull request %d cannot be compared with its base: %s", f.Number, err)
	}
	if len(conflicts) > 0 {
		if err := l.change(ctx, f.ID, func(p *schemas.Publication) { p.BaseMoved = true }); err != nil {
			return err
		}
	}
	known.compared = pair
	return nil
}
