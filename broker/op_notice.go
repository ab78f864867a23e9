package broker

import (
	"cmp"
	"context"
	"time"

	"github.com/mosaic-agents/mosaic/broker/access"
	"github.com/mosaic-agents/mosaic/records"
	"github.com/mosaic-agents/mosaic/schemas"
)

func testNotice(ctx context.Context, c *call, p schemas.TestNotice) (any, error) {
	if _, err := c.admit(ctx, func(*records.Tx) (any, error) { return struct{}{}, nil }); err != nil {
		return nil, err
	}
	// A test is tried once, and the notice itself says how that went.
	n, _ := c.Courier.Send(ctx, schemas.Notice{
		ID:      c.receipt.ID,
		Channel: string(p.Channel),
		Event:   schemas.TestEvent,
		Scope:   c.Scope,
		Time:    schemas.At(time.Now()),
		Title:   "This channel works",
		Next:    "mosaic status",
	})
	n.Status = cmp.Or(n.Status, schemas.NoticeFailed)
	return n, c.Journal.Write(ctx, records.Supervisor, func(tx *records.Tx) error {
		if _, tried := tx.Notices.Get(n.ID); !tried {
			tx.Notices.Save(n)
		}
		return nil
	})
}

// resendNotices keeps each notice's ID, so a receiver that did get it can drop the repeat.
func resendNotices(_ *access.Request, tx *records.Tx, p schemas.ResendNotices) (any, error) {
	undelivered := tx.Notices.Undelivered(string(p.Channel))
	for _, n := range undelivered {
		n.Status = schemas.NoticePending
		if p.Discard {
			n.Status = schemas.NoticeDiscarded
		}
		n.Problem = ""
		n.NotBefore = ""
		tx.Notices.Save(n)
	}
	return schemas.Resent{Count: len(undelivered)}, nil
}
