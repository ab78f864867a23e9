package relay

import (
	"context"
	"errors"
	"net/http"
	"slices"

	"github.com/mosaic-agents/mosaic/internal/basics/lazy"
	"github.com/mosaic-agents/mosaic/internal/outside/signin"
)

// Plan gives the tokens of a sign-in with ChatGPT.
type Plan interface {
	// Token gives one for an API, other than the one that was refused there.
	Token(ctx context.Context, baseURL, refused string) (string, error)
}

// planLimit is the code of a plan that is used up. No money lifts that, and nothing says when it ends.
var planLimit = lazy.Regexp(`subscription_sharing_\w*limit_exceeded`)

// notOnPlan are the fields that the Responses API refuses from a plan.
var notOnPlan = []string{
	"background", "conversation", "max_output_tokens", "max_tool_calls", "metadata", "moderation", "multi_agent",
	"previous_response_id", "prompt", "prompt_cache_options", "prompt_cache_retention", "safety_identifier",
	"temperature", "top_logprobs", "top_p", "truncation", "user",
}

// forPlan rewrites a request as a plan takes it: stateless, with no item in the system's role, and with its tools
// declared in the conversation.
func forPlan(body []byte) []byte {
	whole := decode[fields](body)
	for _, name := range notOnPlan {
		delete(whole, name)
	}
	input := decode[[]fields](whole["input"])
	for _, item := range input {
		if item.text("role") == "system" {
			item["role"] = encode("developer")
		}
	}
	if len(decode[[]fields](whole["tools"])) > 0 {
		declared := fields{"type": encode("additional_tools"), "role": encode("developer"), "tools": whole["tools"]}
		input = slices.Insert(input, 0, declared)
	}
	delete(whole, "tools")
	whole["input"] = encode(input)
	whole["store"] = encode(false)
	whole["stream"] = encode(true)
	return encode(whole)
}

// credential is the key or the token of one request and its retries.
type credential struct {
	account Account
	secret  string
	// refused is a token that the provider has turned down.
	refused string
}

// renew gets a plan's token just before it is sent, since a request may have waited for longer than one lasts.
func (c *credential) renew(ctx context.Context) *fault {
	if c.account.Plan == nil {
		return nil
	}
	token, err := c.account.Plan.Token(ctx, c.account.BaseURL, c.refused)
	switch {
	case errors.Is(err, signin.ErrUnavailable):
		return &fault{Failure: Failure{Class: ClassOutage, Detail: safeText(err.Error(), "")}, transient: true}
	case err != nil:
		return &fault{Failure: Failure{Class: ClassNoKey, Detail: safeText(err.Error(), "")}}
	}
	c.secret = token
	return nil
}

// worthRenewing reports whether a failure may only mean that a plan's token was withdrawn early. It is true once.
func (c *credential) worthRenewing(f *fault) bool {
	if c.account.Plan == nil || c.refused != "" || f.status != http.StatusUnauthorized || f.midStream {
		return false
	}
	c.refused = c.secret
	return true
}
