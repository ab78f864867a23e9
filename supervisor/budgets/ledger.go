package budgets

import (
	"cmp"
	"sync"

	"github.com/mosaic-agents/mosaic/schemas"
)

// ledger has what this host's engines have spent or may yet spend, and the journal does not know of.
type ledger struct {
	// admitting is held from reading the journal until a reservation is made, so that no two requests get the same
	// room. It is held for reading while usage moves to the journal, which would otherwise be counted twice.
	admitting sync.RWMutex

	mu     sync.Mutex
	guards []*Guard
	// changed is closed at the next change, if anyone waits for one.
	changed chan struct{}
}

// spending is one engine's part of the ledger.
type spending struct {
	// unbooked is what has been spent and is not in the journal.
	unbooked schemas.Usage
	// reserved is the most that its requests under way may still spend.
	reserved schemas.Usage
	// answered means that the provider has answered this engine.
	answered bool
}

func (l *ledger) change(apply func()) {
	l.mu.Lock()
	defer l.mu.Unlock()
	apply()
	if l.changed != nil {
		close(l.changed)
		l.changed = nil
	}
}

// claims is what counts against a budget besides the journal's figure.
type claims struct{ unbooked, reserved schemas.Usage }

func (c claims) plus(s spending) claims {
	return claims{c.unbooked.Plus(s.unbooked), c.reserved.Plus(s.reserved)}
}

// extract is the ledger at one moment, as it bears on one engine.
type extract struct {
	run, day claims
	answered bool
	changed  <-chan struct{}
}

// payer names the run whose budget the engine spends, if any.
func (g *Guard) payer() schemas.ID { return cmp.Or(g.execution.LeadID, g.execution.RunID) }

func (l *ledger) extractFor(g *Guard) extract {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.changed == nil {
		l.changed = make(chan struct{})
	}
	e := extract{answered: g.answered, changed: l.changed}
	for _, other := range l.guards {
		e.day = e.day.plus(other.spending)
		if other == g || g.payer() != "" && other.payer() == g.payer() {
			e.run = e.run.plus(other.spending)
		}
	}
	return e
}

// Book hands what the engine has spent to a function that records it in the journal.
func (g *Guard) Book(record func(due schemas.Usage) error) error {
	l := &g.shared.ledger
	l.admitting.RLock()
	defer l.admitting.RUnlock()
	l.mu.Lock()
	due := atLeastZero(g.unbooked)
	l.mu.Unlock()
	if err := record(due); err != nil {
		return err
	}
	l.change(func() {
		g.unbooked = minus(g.unbooked, due)
		g.unbooked.Estimated = false
	})
	return nil
}

func minus(u, less schemas.Usage) schemas.Usage {
	u.InputTokens -= less.InputTokens
	u.OutputTokens -= less.OutputTokens
	u.CacheReadTokens -= less.CacheReadTokens
	u.CacheWriteTokens -= less.CacheWriteTokens
	u.CostUSD -= less.CostUSD
	u.Turns -= less.Turns
	u.PlanTokens -= less.PlanTokens
	return u
}

// atLeastZero is needed because an estimate that was recorded may be followed by a lower report.
func atLeastZero(u schemas.Usage) schemas.Usage {
	u.InputTokens = max(u.InputTokens, 0)
	u.OutputTokens = max(u.OutputTokens, 0)
	u.CacheReadTokens = max(u.CacheReadTokens, 0)
	u.CacheWriteTokens = max(u.CacheWriteTokens, 0)
	u.CostUSD = max(u.CostUSD, 0)
	u.PlanTokens = max(u.PlanTokens, 0)
	return u
}
