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

// Notice finds a notice.
func (v *View) Notice(id schemas.ID) (schemas.Notice, bool) { return notices.get(v, string(id)) }

// PendingNotices lists those that are still to be delivered.
func (v *View) PendingNotices() []schemas.Notice { return notices.list(v, Filter{Unsettled: true}) }

// Troubles lists the last failure of each channel that has delivered nothing since.
func (v *View) Troubles() []schemas.Notice { return troubles.list(v, Filter{}) }

// SaveNotice records a notice's new state.
func (tx *Tx) SaveNotice(n schemas.Notice) {
	tx.Append(Event{Type: schemas.EntryNoticeChanged, Scope: n.Scope, Body: n})
}

// Notify queues news for each channel that wants it, in the transaction of the event itself. News with an
// ID of its own is told once, however often it comes.
func (tx *Tx) Notify(news schemas.Notice) {
	if news.Event == "" || tx.journal.Audience == nil {
		return
	}
	key := cmp.Or(news.ID, schemas.NewID())
	for _, channel := range tx.journal.Audience(news.Event) {
		n := news
		n.ID = schemas.ID(fmt.Sprintf("%.32s", schemas.DigestOf([]byte(join(tx.journal.epoch, key, channel))).Hex()))
		if _, told := tx.Notice(n.ID); !told {
			n.Channel, n.Time, n.Status = channel, schemas.At(time.Now()), schemas.NoticePending
			tx.SaveNotice(n)
		}
	}
}

func noticeChanged(v *View, entry schemas.Entry, n schemas.Notice) error {
	if before, exists := v.Notice(n.ID); exists && before.Status != schemas.NoticePending {
		return errors.New("the notice is settled")
	}
	if n.Status == schemas.NoticeDelivered {
		troubles.remove(v, n.Channel)
	} else if n.Problem != "" {
		troubles.put(v, entry.Seq, row{name: n.Channel, id: n.ID}, n)
	}
	notices.put(v, entry.Seq, row{name: string(n.ID), unsettled: n.Status == schemas.NoticePending}, n)
	return nil
}
