// Package budgets decides whether a model request may be made: by budgets, time limits, the state of its
// account, and whether the agent is stuck. It is not API.
package budgets

import (
	"log/slog"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/mosaic-agents/mosaic/internal/config/settings"
	"github.com/mosaic-agents/mosaic/records"
	"github.com/mosaic-agents/mosaic/schemas"
	"github.com/mosaic-agents/mosaic/supervisor/background"
)

// Budgets is what the guards of all engines on this host share.
type Budgets struct {
	Journal *records.Journal
	// Settings bound what a task, and all engines together in a UTC day, may spend.
	Settings *settings.Live
	Log      *slog.Logger

	// draining holds back model requests while the daemon stops.
	draining atomic.Bool
	// trials has a lock for each wait, held by the request that tries again after it.
	trials background.Locks
	ledger ledger
	// lastAnswers has the time of the last whole answer for each account and model.
	lastAnswers sync.Map
}

// Drain lets no further model request through.
func (b *Budgets) Drain() { b.draining.Store(true) }

// Draining reports whether the daemon is stopping.
func (b *Budgets) Draining() bool { return b.draining.Load() }

// Account is the one that an engine's requests go to.
type Account struct {
	ID      schemas.ID
	BaseURL string
	Model   schemas.Label
	Prices  schemas.Prices
	// Assumed means that the model's real prices are not known.
	Assumed bool
	// Plan means that it is the owner's plan, which has no prices.
	Plan bool
}

// Guard holds one engine's model requests to the budgets, the time limit and its account's wait. It
// implements [relay.Guard].
type Guard struct {
	Loops
	// spending is guarded by the ledger's lock.
	spending
	shared    *Budgets
	execution schemas.Execution
	account   Account
	began     time.Time
}

// Guard begins to watch an execution's engine. Close ends that.
func (b *Budgets) Guard(e schemas.Execution, account Account) *Guard {
	g := &Guard{shared: b, execution: e, account: account, began: time.Now()}
	b.ledger.change(func() { b.ledger.guards = append(b.ledger.guards, g) })
	return g
}

// Close forgets an engine that is gone. Book what it has spent first.
func (g *Guard) Close() {
	l := &g.shared.ledger
	l.change(func() { l.guards = slices.DeleteFunc(l.guards, func(other *Guard) bool { return other == g }) })
}
