package budgets

import (
	"context"
	"time"

	"github.com/mosaic-agents/mosaic/engine/relay"
	"github.com/mosaic-agents/mosaic/engine/relay/answer"
	"github.com/mosaic-agents/mosaic/schemas"
)

// permit is one request under way. It implements [relay.Permit].
type permit struct {
	guard *Guard
	ctx   context.Context
	// seen is what the journal said as the request was let through.
	seen standing
	// endTrial lets the next request try, after a wait.
	endTrial func()
	// most is what it may spend, and spent what it has so far.
	most, spent schemas.Usage
	// followsEstimate means that an earlier request left an estimate that is not recorded yet.
	followsEstimate bool
}

// reserve sets aside the most that a request may spend.
func (p *permit) reserve() {
	p.guard.shared.ledger.change(func() {
		p.guard.reserved = p.guard.reserved.Plus(p.most)
		p.followsEstimate = p.guard.unbooked.Estimated
	})
}

func (p *permit) MaxOutput() int64 { return p.most.OutputTokens }

func (p *permit) Count(t answer.Tokens) {
	g := p.guard
	total := schemas.Usage{
		InputTokens:      t.Input,
		OutputTokens:     t.Output,
		CacheReadTokens:  t.CacheRead,
		CacheWriteTokens: t.CacheWrite,
		Turns:            1,
		Estimated:        t.Estimated || g.account.Assumed,
	}
	total.CostUSD = g.account.Prices.Of(total)
	if g.account.Plan {
		total.PlanTokens = total.Tokens()
	}
	more := minus(total, p.spent)
	p.spent = total

	g.shared.ledger.mu.Lock()
	defer g.shared.ledger.mu.Unlock()
	g.answered = true
	g.reserved = minus(g.reserved, more)
	g.unbooked = g.unbooked.Plus(more)
	g.unbooked.Estimated = total.Estimated || p.followsEstimate
}

func (p *permit) Done(failure *relay.Failure, last bool) {
	g := p.guard
	defer p.endTrial()
	g.shared.ledger.change(func() {
		g.reserved = minus(g.reserved, minus(p.most, p.spent))
		if g.reserved.Turns == 0 && g.reserved.Tokens() == 0 {
			g.reserved = schemas.Usage{} // no rounding error stays behind
		}
	})
	g.conclude(p.ctx, p.seen, failure, last)
	if failure == nil {
		g.shared.lastAnswers.Store(g.modelKey(), time.Now())
	}
}
