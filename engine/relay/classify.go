package relay

import (
	"cmp"
	"net/http"
	"time"

	"github.com/mosaic-agents/mosaic/internal/basics/lazy"
)

var (
	noCredit = lazy.Regexp(`(?i)insufficient[_ ](quota|balance|credits?|funds)|credit[_ ]balance` +
		`|billing_(error|hard_limit|not_active)|(usage|spend(ing)?|monthly|key)[_ ]limit` +
		`|budget_exceeded|budget limit exceeded`)
	// neverFits is one request that is larger than a whole minute's limit, which OpenAI reports as a 429.
	neverFits   = lazy.Regexp(`(?i)request too large`)
	noSuchModel = lazy.Regexp(`(?i)model_not_found|(unknown|invalid|not a valid|no such) model` +
		`|model\b.{0,100}\b(not found|not exist)`)
	badKey = lazy.Regexp(`(?i)(invalid|incorrect)[_ ]api[_ ]key|api key not valid`)
	// aboutTheRequest finds the errors that sending the same request again cannot mend.
	aboutTheRequest = lazy.Regexp(`invalid|context|not_found|policy|residency|image`)
	// fullWindow is among them, though local servers report it as a 500.
	fullWindow = lazy.Regexp(`(?i)context (size|length|window).{0,80}(exceed|overflow)` +
		`|(exceed|overflow|greater than).{0,80}context (size|length|window)`)
	filtered = lazy.Regexp(`(?i)content[_ ](filter|policy|management)|cyber_policy|moderation|was flagged`)
	// garbledCall is how Groq, Ollama and llama.cpp say that the model's call was malformed.
	garbledCall = lazy.Regexp(`(?i)tool_use_failed|tool call validation failed|error parsing tool call` +
		`|failed to parse (tool call|input at pos)`)
)

// maxJudgedBytes is how much of a message decides its class. Further on, a server may quote the request.
const maxJudgedBytes = 300

// statusOverloaded is Anthropic's own status for a model that has no room.
const statusOverloaded = 529

// inFlightBudget marks OpenRouter's 402 for too many requests at once. The account still has credit.
const inFlightBudget = "openrouter_in_flight_budget"

func classify(status int, header http.Header, body []byte, key string) *fault {
	report := parseReport(body)
	f := &fault{
		Failure: Failure{Status: status, Detail: safeText(cmp.Or(report.message, http.StatusText(status)), key)},
		empty:   len(body) == 0,
	}
	if status == http.StatusOK {
		status = report.status()
	}
	if status < http.StatusBadRequest {
		const fix = ", and keys follow no redirect: correct the account's base URL"
		detail := safeText("the provider redirects to "+header.Get("Location")+fix, key)
		return &fault{Failure: Failure{Class: ClassRequest, Status: status, Detail: detail}}
	}
	f.status = status
	words := report.names + " " + report.message[:min(len(report.message), maxJudgedBytes)]
	isFull := (status == http.StatusBadRequest || status == http.StatusInternalServerError) &&
		fullWindow().MatchString(words)
	if isFull {
		report.message += " (context length exceeded)" // the words on which Pi compacts
	}
	f.body = report.forEngine(key)
	switch {
	case status == http.StatusUnauthorized:
		f.Class = ClassAuth
	case planLimit().MatchString(words):
		f.Class = ClassQuota
		f.RetryAt = retryAfter(header, time.Now())
	case garbledCall().MatchString(words):
		f.Class = ClassGarbled
	case isFull:
		f.Class = ClassRequest
	case status >= http.StatusInternalServerError || status == http.StatusRequestTimeout:
		f.Class = ClassOutage
		f.Owner = OwnerRequest
		if status == http.StatusServiceUnavailable || status == statusOverloaded {
			f.Owner = OwnerModel
		}
		f.transient = true
		f.RetryAt = retryAfter(header, time.Now())
	case status == http.StatusTooManyRequests && neverFits().MatchString(words):
		f.Class = ClassRequest
	case textOf(report.fields["metadata"], "limit_source") == inFlightBudget:
		f.Class = ClassQuota
		f.RetryAt = retryAfter(header, time.Now())
		f.transient = true
	case status == http.StatusPaymentRequired || noCredit().MatchString(words):
		f.Class = ClassQuota
		f.RetryAt = quotaReset(header, time.Now())
		f.NoCredit = true
	case status == http.StatusTooManyRequests:
		f.Class = ClassQuota
		f.Owner = OwnerModel
		f.RetryAt = cmp.Or(quotaReset(header, time.Now()), retryInfo(report, time.Now()))
		f.transient = true
	case filtered().MatchString(words):
		f.Class = ClassRefused
	case status == http.StatusNotFound || noSuchModel().MatchString(words):
		f.Class = ClassModel
	case status == http.StatusForbidden || badKey().MatchString(words):
		f.Class = ClassAuth
	default:
		f.Class = ClassRequest
	}
	return f
}
