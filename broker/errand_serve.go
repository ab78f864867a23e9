package broker

import (
	"bytes"
	"context"
	"sync"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/mosaic-agents/mosaic/records"
	"github.com/mosaic-agents/mosaic/schemas"
	"github.com/mosaic-agents/mosaic/supervisor/background"
)

// errandDesk serves the errands that other hosts leave for this one.
type errandDesk struct {
	broker *Broker
	// serving has the function that cancels each errand which this process has taken, until its row is gone.
	serving map[schemas.ID]context.CancelFunc
	work    sync.WaitGroup
}

// ServeErrands runs until ctx ends.
func (b *Broker) ServeErrands(ctx context.Context) {
	desk := errandDesk{broker: b, serving: map[schemas.ID]context.CancelFunc{}}
	defer desk.work.Wait()
	changed, stop := b.Journal.Watch(records.ErrandChanges)
	defer stop()
	for {
		_ = background.Persist(ctx, func() error { return desk.look(ctx) }) // it fails only once ctx has ended
		select {
		case <-changed:
		case <-ctx.Done():
			return
		}
	}
}

func (d *errandDesk) look(ctx context.Context) error {
	journal := d.broker.Journal
	awaited := map[schemas.ID]bool{}
	errands, err := records.Get(ctx, journal, func(v *records.View) ([]records.Errand, error) {
		errands := v.Errands.ForThisHost()
		for _, e := range errands {
			awaited[e.ID] = v.Hosts.AtWork(e.Sender)
		}
		return errands, nil
	})
	if err != nil {
		return err
	}
	for id, cancel := range d.serving {
		if !awaited[id] {
			cancel()
			delete(d.serving, id)
		}
	}
	for _, e := range errands {
		switch {
		case !awaited[e.ID]:
			_, err = journal.Errands.Remove(ctx, e.ID)
		case !e.Taken:
			err = d.take(ctx, e.ID)
		case !e.Answered && d.serving[e.ID] == nil: // a crash has cut it short, and it is never served twice
			err = journal.Errands.GiveUp(ctx, e.ID)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (d *errandDesk) take(ctx context.Context, id schemas.ID) error {
	content, err := d.broker.Journal.Errands.Take(ctx, id)
	if err != nil || content == nil {
		return err
	}
	ctx, cancel := context.WithCancel(ctx)
	d.serving[id] = cancel
	d.work.Go(func() {
		defer cancel()
		d.answer(ctx, id, d.serve(ctx, content))
	})
	return nil
}

func (d *errandDesk) serve(ctx context.Context, content []byte) schemas.Response {
	var e errand
	if err := json.Unmarshal(content, &e); err != nil {
		return refused(err)
	}
	for _, parcel := range e.Uploads {
		if err := d.broker.Journal.Uploads.Unpack(ctx, e.Actor, parcel); err != nil {
			return refused(err)
		}
	}
	return d.broker.Serve(ctx, Caller{Actor: e.Actor}, e.Frame)
}

// answer keeps trying while the sender waits, and tries once even as this daemon stops.
func (d *errandDesk) answer(ctx context.Context, id schemas.ID, response schemas.Response) {
	var answer bytes.Buffer
	_ = writeLine(&answer, response) // its data is JSON already
	writing, cancel := context.WithCancel(context.WithoutCancel(ctx))
	defer cancel()
	defer context.AfterFunc(ctx, func() { time.AfterFunc(errandPatience, cancel) })()
	// Without an answer, the sender reports that it does not know.
	_ = background.Persist(ctx, func() error { return d.broker.Journal.Errands.Answer(writing, id, answer.Bytes()) })
}
