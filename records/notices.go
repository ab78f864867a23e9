package records

import (
	"cmp"
	"errors"
	"fmt"
	"time"

	"github.com/mosaic-agents/mosaic/schemas"
)

const (
	notices table[schemas.Notice] = "notice"
	// troubles holds, for each channel, the notice whose attempt failed last, until a later one is delivered.
	troubles table[schemas.Notice] = "channel-trouble"
)

// Notices reads notices to the owner.
type Notices struct{ index[schemas.Notice] }

// NoticeWriter is [Notices] in a transaction that writes.
type NoticeWriter struct {
	Notices
	tx *Tx
}

// Pending lists those that are still to be delivered.
func (r Notices) Pending() []schemas.Notice { return notices.list(r.v, Filter{Unsettled: true}) }

// Troubles lists the last failure of each channel that has delivered nothing since.
func (r Notices) Troubles() []schemas.Notice { return troubles.list(r.v, Filter{}) }

// Save records a notice's new state.
func (w NoticeWriter) Save(n schemas.Notice) {
	w.tx.Append(Event{Type: schemas.EntryNoticeChanged, Scope: n.Scope, Body: n})
}

// Queue queues news for each channel that wants it, in the transaction of the event itself. News with an
// ID of its own is told once, however often it comes.
func (w NoticeWriter) Queue(news schemas.Notice) {
	if news.Event == "" || w.tx.journal.Audience == nil {
		return
	}
	key := cmp.Or(news.ID, schemas.NewID())
	for _, channel := range w.tx.journal.Audience(news.Event) {
		n := news
		n.ID = schemas.ID(fmt.Sprintf("%.32s", schemas.DigestOf([]byte(join(w.tx.journal.epoch, key, channel))).Hex()))
		if _, told := w.Get(n.ID); !told {
			n.Channel = channel
			n.Time = schemas.At(time.Now())
			n.Status = schemas.NoticePending
			w.Save(n)
		}
	}
}

func noticeChanged(v *View, entry schemas.Entry, n schemas.Notice) error {
	before, exists := v.Notices.Get(n.ID)
	byPerson := before.Status == schemas.NoticeFailed && entry.Producer == broker
	if exists && before.Status != schemas.NoticePending && !byPerson {
		return errors.New("the notice is settled")
	}
	if n.Status == schemas.NoticeDelivered || byPerson && troubles.orZero(v, n.Channel).ID == n.ID {
		troubles.remove(v, n.Channel)
	} else if n.Problem != "" {
		troubles.put(v, entry.Seq, row{name: n.Channel, id: n.ID}, n)
	}
	notices.put(v, entry.Seq, row{name: string(n.ID), unsettled: n.Status == schemas.NoticePending}, n)
	mirrorNotice(v, n)
	return nil
}
