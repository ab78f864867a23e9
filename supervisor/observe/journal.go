// Package observe puts what is seen on this host into the journal's terms: proofs, failures and ends.
// It is not API.
package observe

import (
	"context"

	"github.com/mosaic-agents/mosaic/records"
	"github.com/mosaic-agents/mosaic/schemas"
)

// Record appends what was seen. It ignores cancellation, since an end must be recorded even during shutdown.
func Record(ctx context.Context, journal *records.Journal, fn func(*records.Tx) error) error {
	return journal.Write(context.WithoutCancel(ctx), records.Supervisor, fn)
}

// WhileOpen returns a context that ends once an execution is stopping.
func WhileOpen(ctx context.Context, journal *records.Journal, e schemas.Execution) (context.Context, func()) {
	return Until(ctx, journal, e, func(now schemas.Execution) bool { return !now.Open() })
}

// Until returns a context that ends once an execution satisfies over, or the journal cannot be read.
func Until(
	ctx context.Context, journal *records.Journal, e schemas.Execution, over func(schemas.Execution) bool,
) (_ context.Context, release func()) {
	ctx, cancel := context.WithCancel(ctx)
	done := make(chan struct{})
	go func() {
		defer close(done)
		defer cancel()
		_ = journal.Await(ctx, records.ExecutionChanges(e.Scope), func(v *records.View) (bool, error) {
			return over(v.Executions.Known(e.ID)), nil
		})
	}()
	return ctx, func() {
		cancel()
		<-done
	}
}

// AskedToStop reports whether a person or an agent is interrupting an execution, or has stopped it after an entry.
func AskedToStop(v *records.View, e schemas.Execution, after int64) bool {
	if e.Interrupting {
		return true
	}
	stopping := records.EntryFilter{
		Scope: e.Scope, After: after, ExecutionID: e.ID, Types: []schemas.EntryType{schemas.EntryExecutionStopping},
	}
	for _, stop := range v.Entries.List(stopping) {
		// Whoever takes a right away has not chosen what this ends.
		return stop.Actor.Kind != schemas.Service && e.Stop.Reason != schemas.StopRevoked
	}
	return false
}
