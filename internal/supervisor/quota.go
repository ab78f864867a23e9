package supervisor

import (
	"context"
	"math/rand/v2"
	"time"

	"github.com/mosaic-agents/mosaic/engine/relay"
	"github.com/mosaic-agents/mosaic/records"
	"github.com/mosaic-agents/mosaic/schemas"
)

// Admit lets a request through unless a limit is reached or its account waits. After a wait, one request
// at a time tries the account until one has succeeded.
func (g *guard) Admit(ctx context.Context) (done func(*relay.Failure, bool), refusal *relay.Failure) {
	place, _ := g.trials.LoadOrStore(g.account.id, make(chan struct{}, 1))
	trial, trying := place.(chan struct{}), false
	release := func() {
		if trying {
			trying = false
			<-trial
		}
	}
	for {
		// In this order, usage that is being recorded is counted twice rather than not at all.
		unbooked := g.unbooked()
		wait, err := records.Get(ctx, g.Journal, func(v *records.View) (schemas.AccountWait, error) {
			refusal = g.overLimit(v, unbooked, time.Now())
			return v.AccountWait(g.account.id), nil
		})
		var over <-chan time.Time
		var turn chan<- struct{}
		switch left := time.Until(wait.Until.Time()); {
		case err != nil:
			refusal = limit(schemas.TurnOutage, "the journal cannot be read: %s", err)
		case refusal != nil, g.draining.Load():
		case left > relay.LongestPause:
			refusal = &relay.Failure{Class: string(wait.Cause), RetryAt: wait.Until.Time(), Detail: "the account waits until " + string(wait.Until)}
		case left > 0:
			over = time.After(left)
		case wait.Until != "" && !trying:
			turn = trial
		default:
			if wait.Until == "" {
				release()
			}
			return func(failure *relay.Failure, last bool) {
				defer release()
				g.conclude(ctx, wait, failure, last)
			}, nil
		}
		if release(); refusal != nil {
			return nil, refusal
		}
		select {
		case <-over:
		case turn <- struct{}{}:
			trying = true
		case <-ctx.Done():
			return nil, limit(schemas.TurnAborted, "the request was cancelled")
		}
	}
}

// conclude opens an account that has answered, and closes one that is over its quota or failing.
func (g *guard) conclude(ctx context.Context, seen schemas.AccountWait, failure *relay.Failure, last bool) {
	var cause schemas.TurnEnd
	if failure != nil {
		cause = schemas.TurnEnd(failure.Class)
	}
	closing := cause == schemas.TurnQuota || cause == schemas.TurnOutage || cause == schemas.TurnUnreachable
	if closing && (ctx.Err() != nil || !last && failure.RetryAt.IsZero()) || !closing && seen.Until == "" {
		return
	}
	err := g.observe(ctx, func(tx *records.Tx) error {
		tx.AuthorizationRef = g.execution.AuthorizationRef
		wait, now := tx.AccountWait(g.account.id), time.Now()
		switch {
		case !closing && wait == seen:
			tx.SaveWait(schemas.AccountWait{Account: g.account.id})
		case !closing:
		case cause == schemas.TurnUnreachable && wait.Until == "" && tx.Usage(g.execution.SessionID).Turns == 0:
			// A provider that has never answered this conversation is more likely mistyped than down.
		default:
			until := failure.RetryAt
			if !until.After(now) { // it gave no time: 15 s, doubling to 15 min, with a fifth of jitter
				pause := min(15*time.Second<<min(wait.Strikes, 6), 15*time.Minute)
				until = now.Add(pause + rand.N(pause/5))
			}
			if wait == seen || schemas.At(until) > wait.Until && !failure.RetryAt.IsZero() {
				wait = schemas.AccountWait{Account: g.account.id, Until: schemas.At(until), Cause: cause, Strikes: seen.Strikes + 1}
				tx.SaveWait(wait)
			}
			failure.RetryAt = wait.Until.Time()
		}
		return nil
	})
	if err != nil {
		g.Log.Warn("an account's state could not be recorded", "account", g.account.id, "error", err)
	}
}
