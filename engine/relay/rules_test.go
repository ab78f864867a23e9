package relay

import (
	"net/http"
	"strings"
	"testing"
	"time"
)

func TestBaseURLsWorkAsPeopleTypeThem(t *testing.T) {
	for _, test := range []struct{ api, base, want string }{
		{Anthropic, "https://a.example", "https://a.example/v1/messages"},
		{Anthropic, " a.example/v1/ ", "https://a.example/v1/messages"},
		{Anthropic, "https://a.example/anthropic/v1/messages", "https://a.example/anthropic/v1/messages"},
		{Completions, "localhost:11434", "http://localhost:11434/v1/chat/completions"},
		{Completions, "[::1]:8080/v1/", "http://[::1]:8080/v1/chat/completions"},
		{Completions, "https://a.example/api/paas/v4", "https://a.example/api/paas/v4/chat/completions"},
		{Completions, "https://a.example/chat/completions", "https://a.example/chat/completions"},
		{
			Completions,
			"https://a.example/d/chat/completions?api-version=1",
			"https://a.example/d/chat/completions?api-version=1",
		},
		{Responses, "https://a.example/v1/chat/completions", "https://a.example/v1/responses"},
	} {
		if got, err := Endpoint(test.api, test.base); err != nil || got.String() != test.want {
			t.Errorf("%s: got %v, %v; want %s", test.base, got, err, test.want)
		}
	}
	for _, base := range []string{
		"", "ftp://a.example", "http://a.example:/v1", "https://me:hunter2@a.example",
		"https://me:hunter2@a.example:x", "https://a.example/{ACCOUNT}/v1",
	} {
		if got, err := Endpoint(Completions, base); err == nil || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%s: got %v, %v", base, got, err)
		}
	}
}

func TestProvidersErrorsAreClassified(t *testing.T) {
	for _, test := range []struct {
		status              int
		body, class, detail string
	}{
		{403, `{"error":{"message":"not for you"}}`, ClassAuth, "not for you"},
		{400, `{"code":"x","error":"Incorrect API key provided"}`, ClassAuth, "Incorrect API key provided"},
		{404, `{"error":"model 'x' not found"}`, ClassModel, "model 'x' not found"},
		{400, `{"error":{"message":"x is not a valid model ID","code":400}}`, ClassModel, "x is not a valid model ID"},
		{404, `{"detail":"Not Found"}`, ClassModel, "Not Found"},
		{
			400,
			`{"type":"error","error":{"message":"Your credit balance is too low"}}`,
			ClassQuota,
			"Your credit balance is too low",
		},
		{
			429,
			`{"error":{"message":"Top up","type":"insufficient_quota","code":"credit_balance_exhausted"}}`,
			ClassQuota,
			"Top up",
		},
		{429, `{"error":{"message":"Capped","code":"project_spend_limit_exceeded"}}`, ClassQuota, "Capped"},
		{429, `{"error":{"message":"Capped","code":"organization_usage_limit_exceeded"}}`, ClassQuota, "Capped"},
		{
			429,
			`{"error":{"message":"Request too large for m","type":"tokens","code":"rate_limit_exceeded"}}`,
			ClassRequest,
			"Request too large for m",
		},
		{403, `{"error":{"message":"Budget limit exceeded","code":403}}`, ClassQuota, "Budget limit exceeded"},
		{422, `{"error":{"message":"Spent","type":"budget_exceeded","code":"422"}}`, ClassQuota, "Spent"},
		{
			402,
			`{"error":{"message":"slow","code":402,"metadata":{"limit_source":"openrouter_in_flight_budget"}}}`,
			ClassQuota,
			"slow",
		},
		{402, ``, ClassQuota, "Payment Required"},
		{400, `{"object":"error","message":"too long","code":400}`, ClassRequest, "too long"},
		{502, "<h1>Bad\n\x1bGateway</h1>", ClassOutage, "<h1>Bad Gateway</h1>"},
		{
			200,
			`{"type":"response.failed","response":{"error":{"code":"rate_limit_exceeded","message":"slow"}}}`,
			ClassQuota,
			"slow",
		},
		{
			200,
			`{"type":"error","error":{"type":"insufficient_quota","code":"credit_balance_exhausted","message":"Top up"}}`,
			ClassQuota,
			"Top up",
		},
		{200, `{"type":"error","code":"project_spend_limit_exceeded","message":"Capped"}`, ClassQuota, "Capped"},
		{
			200,
			`{"type":"error","error":{"type":"invalid_request","code":"flagged","message":"no"}}`,
			ClassRequest,
			"no",
		},
		{
			200,
			`{"type":"response.failed","response":{"error":{"code":"bio_policy","message":"no"}}}`,
			ClassRequest,
			"no",
		},
		{
			200,
			`{"type":"response.failed","response":{"error":{"code":"server_error","message":"oops"}}}`,
			ClassOutage,
			"oops",
		},
	} {
		if f := classify(test.status, nil, []byte(test.body), key); f.Class != test.class || f.Detail != test.detail || f.Status != test.status ||
			f.NoCredit != (test.class == ClassQuota && test.detail != "slow") {
			t.Errorf("%d %s: %+v", test.status, test.body, f.Failure)
		}
	}
	for _, event := range []string{
		`{"type":"response.created","response":{"error":null}}`,
		`{"choices":[{"delta":{"content":"error"}}],"error":null}`,
	} {
		if reportsError([]byte(event)) {
			t.Errorf("%s is taken for an error", event)
		}
	}
}

func TestGooglesDelayCountsUnlessTheDaysQuotaRanOut(t *testing.T) {
	for quota, counts := range map[string]bool{"RequestsPerMinutePerModel": true, "RequestsPerDayPerModel": false} {
		body := `[{"error":{"code":429,"message":"Over","details":[{"retryDelay":"3600s"},` +
			`{"violations":[{"quotaId":"` + quota + `"}]}]}}]`
		f := classify(http.StatusTooManyRequests, nil, []byte(body), key)
		if f.Class != ClassQuota || (time.Until(f.RetryAt) > 30*time.Minute) != counts || f.RetryAt.IsZero() == counts {
			t.Errorf("%s: %+v", quota, f.Failure)
		}
	}
}

func TestTheResetIsThatOfTheLimitThatRanOut(t *testing.T) {
	now := time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)
	for _, pairs := range [][]string{
		{"Retry-After", "3600", "X-Ratelimit-Reset", "5"},
		{"Retry-After", "Tue, 01 Jan 2030 01:00:00 GMT"},
		{"Retry-After-Ms", "3600000"},
		{"X-Ratelimit-Reset", "1893459600"},
		{"X-Ratelimit-Reset", "1893459600000"},
		{
			"X-Ratelimit-Reset-Tokens", "1h0m0s", "X-Ratelimit-Remaining-Tokens", "0", "X-Ratelimit-Reset-Requests",
			"20h", "X-Ratelimit-Remaining-Requests", "7",
		},
		{
			"Anthropic-Ratelimit-Tokens-Reset", "2030-01-01T01:00:00Z", "Anthropic-Ratelimit-Requests-Reset",
			"2030-01-01T00:01:00Z",
		},
	} {
		h := http.Header{}
		for i := 0; i < len(pairs); i += 2 {
			h.Set(pairs[i], pairs[i+1])
		}
		if got := quotaReset(h, now); !got.Equal(now.Add(time.Hour)) {
			t.Errorf("%v: %v", h, got)
		}
	}
	for _, value := range []string{"", "soon", "-5", "NaN", "1e99"} {
		if got := quotaReset(http.Header{"Retry-After": {value}}, now); !got.IsZero() {
			t.Errorf("%q: %v", value, got)
		}
	}
}

func TestAPlaceholderKeyIsLeftInTheModelsText(t *testing.T) {
	if got := hideInAnswer([]byte("import ollama"), "ollama"); string(got) != "import ollama" {
		t.Errorf("got %s", got)
	}
}
