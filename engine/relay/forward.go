package relay

import (
	"context"
	"net/http"
	"time"

	"github.com/mosaic-agents/mosaic/engine/relay/answer"
)

// LongestPause is the longest Retry-After that is waited out here. A longer one is reported, for the caller to wait
// durably.
const LongestPause = 20 * time.Second

// The least output that a request is worth making for. Anthropic wants at least 1,024 tokens to think in.
const (
	leastOutput         = 256
	leastThinkingOutput = 2048
)

// forward retries here, and not in the engine, because the engine's only way
// to try again is to add the user's message to the conversation a second time.
func (r *Relay) forward(ctx context.Context, w http.ResponseWriter, header http.Header, req request) *fault {
	key, err := r.config.Account.key()
	if err != nil {
		return &fault{Failure: Failure{Class: ClassNoKey, Detail: err.Error()}}
	}
	proof := credential{account: r.config.Account, secret: key}
	pauses := r.config.Backoff
	for {
		demand := r.demandOf(req)
		permit, refusal := r.config.Account.Guard.Admit(ctx, demand)
		if refusal != nil {
			return &fault{Failure: *refusal, status: http.StatusForbidden}
		}
		body := r.mended(req.limitedTo(permit.MaxOutput()))
		f := proof.renew(ctx)
		try := attempt{
			relay:     r,
			permit:    permit,
			input:     demand.Input,
			isSummary: req.isSummary,
			answer:    newAnswer[r.config.Account.API](),
			engine:    eventWriter{w: w, key: proof.secret},
		}
		if f == nil {
			f = try.make(ctx, r.config.Account.headers(header, proof.secret), body)
		}
		if f == nil {
			r.answered(req, try.calls, try.answer.Tokens(demand.Input))
			permit.Done(nil, true)
			try.engine.write(try.rest)
			return nil
		}
		f.midStream = try.engine.started
		if r.learn(body, f) || proof.worthRenewing(f) {
			permit.Done(&Failure{Class: ClassRequest, Status: f.Status}, false)
			continue
		}
		last := !f.transient || f.midStream || len(pauses) == 0 || time.Until(f.RetryAt) > LongestPause
		permit.Done(&f.Failure, last)
		if last {
			return f
		}
		select {
		case <-ctx.Done():
			return f
		case <-time.After(max(pauses[0], time.Until(f.RetryAt))):
			pauses = pauses[1:]
		}
	}
}

// measured is the size of a request whose input the provider has counted.
type measured struct{ bytes, tokens int64 }

// demandOf estimates the input from the last request that was counted, since a conversation only grows at its end.
func (r *Relay) demandOf(req request) Demand {
	r.mu.Lock()
	defer r.mu.Unlock()
	size := req.weight
	demand := Demand{Input: size / answer.BytesPerToken, MinOutput: leastOutput, MaxOutput: req.maxOutput}
	demand.IsSummary = req.isSummary
	if last := r.measured; !req.isSummary && size >= last.bytes {
		demand.Input = last.tokens + (size-last.bytes)/answer.BytesPerToken
	}
	if req.maxOutput == 0 {
		demand.MaxOutput = r.config.MaxOutput
	}
	if req.thinkingBudget > 0 {
		demand.MinOutput = leastThinkingOutput
	}
	demand.MinOutput = min(demand.MinOutput, demand.MaxOutput)
	return demand
}

// answered keeps what later requests and the engine's host need to know of a whole answer.
func (r *Relay) answered(req request, calls []answer.Call, tokens answer.Tokens) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if req.isSummary {
		r.measured = measured{}
		return
	}
	r.calls = calls
	if !tokens.Estimated {
		r.measured = measured{req.weight, tokens.Input + tokens.CacheRead + tokens.CacheWrite}
	}
}

func (r *Relay) mended(body []byte) []byte {
	if r.config.Account.Plan != nil {
		body = forPlan(body)
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.mends.apply(body)
}

func (r *Relay) learn(body []byte, f *fault) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.mends.learn(r.config.Account.API, body, f)
}
