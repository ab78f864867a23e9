// Package courier takes the journal's notices to the owner's channels. It is not API.
package courier

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/mosaic-agents/mosaic/internal/outside/notify"
	"github.com/mosaic-agents/mosaic/records"
	"github.com/mosaic-agents/mosaic/schemas"
)

// Courier is safe for concurrent use.
type Courier struct {
	Journal *records.Journal
	// Dir holds the channels. It is read anew each time, so a change needs no restart.
	Dir string

	lanes sync.Map
}

// lane keeps one channel's notices in single file, at the pace that its service allows.
type lane struct {
	sync.Mutex
	notBefore time.Time
}

// Audience names the channels that want an event.
func (c *Courier) Audience(event string) (names []string) {
	channels, _ := notify.Load(c.Dir) // a file that is unsound shows in the status
	for _, channel := range channels {
		if channel.Wants(event, notify.Events[event]) {
			names = append(names, channel.Name)
		}
	}
	return names
}

// A notice is tried for a week, each time after half of its age so far, within these bounds.
const (
	longestLife = 7 * 24 * time.Hour
	leastPause  = time.Second
	mostPause   = 10 * time.Minute
)

// spacing is the least time between messages that a service asks for.
var spacing = map[notify.Kind]time.Duration{notify.Telegram: time.Second}

// Attempt sends a pending notice, unless its channel has asked for a pause. It returns how long to wait
// before the next attempt, or 0 if none is needed.
func (c *Courier) Attempt(ctx context.Context, id schemas.ID) (wait time.Duration, err error) {
	pending := func() (n schemas.Notice, err error) {
		return records.Get(ctx, c.Journal, func(v *records.View) (schemas.Notice, error) {
			n := v.Notices.OrZero(id)
			for _, trouble := range v.Notices.Troubles() {
				if trouble.Channel == n.Channel {
					n.NotBefore = max(n.NotBefore, trouble.NotBefore)
				}
			}
			return n, nil
		})
	}
	n, err := pending()
	if err != nil {
		return 0, err
	}
	stored, _ := c.lanes.LoadOrStore(n.Channel, &lane{})
	l := stored.(*lane)
	l.Lock()
	defer l.Unlock()
	n, err = pending()
	if err != nil || n.Status != schemas.NoticePending {
		return 0, err
	} else if wait := max(time.Until(n.NotBefore.Time()), time.Until(l.notBefore)); wait > 0 {
		return wait, nil
	}
	after, pause := c.Send(ctx, n)
	l.notBefore = time.Now().Add(pause)
	if ctx.Err() != nil {
		return 0, ctx.Err()
	}
	age := time.Since(n.Time.Time())
	if after.Status == schemas.NoticePending && age > longestLife {
		after.Status = schemas.NoticeFailed
	} else if after.Status == schemas.NoticePending {
		wait = max(min(age/2, mostPause), leastPause, time.Until(after.NotBefore.Time()))
	}
	if after.Status == n.Status && after.Problem == n.Problem && after.NotBefore == n.NotBefore {
		return wait, nil
	}
	return wait, c.Journal.Write(context.WithoutCancel(ctx), records.Supervisor, func(tx *records.Tx) error {
		tx.Notices.Save(after)
		return nil
	})
}

// Send makes one attempt, and returns the notice as it then stands, with the pause that its channel needs.
func (c *Courier) Send(ctx context.Context, n schemas.Notice) (schemas.Notice, time.Duration) {
	channels, unsound := notify.Load(c.Dir)
	i := slices.IndexFunc(channels, func(channel notify.Channel) bool { return channel.Name == n.Channel })
	n.Problem = "there is no such channel, or its file is unsound"
	if i < 0 {
		if unsound == nil {
			n.Status = schemas.NoticeFailed
		}
		return n, 0
	}
	message := notify.Notice{
		ID: string(n.ID), Event: n.Event, Time: n.Time.Time(), Title: n.Title, Next: n.Next,
		Urgent: n.Event == "task.waiting_approval" || n.Event == "effect.unknown",
	}
	for _, fact := range n.Facts {
		message.Fields = append(message.Fields, notify.Field(fact))
	}
	switch failure, failed := errors.AsType[*notify.Failure](notify.Send(ctx, channels[i], message)); {
	case !failed:
		n.Status = schemas.NoticeDelivered
		n.Problem = ""
		n.NotBefore = ""
	case failure.Permanent:
		n.Status = schemas.NoticeFailed
		n.Problem = failure.Cause
	case failure.RetryAfter > 0:
		n.Problem = failure.Cause
		n.NotBefore = schemas.At(time.Now().Add(failure.RetryAfter))
	default:
		n.Problem = failure.Cause
	}
	return n, spacing[channels[i].Kind]
}
