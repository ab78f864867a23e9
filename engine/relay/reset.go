package relay

import (
	"net/http"
	"strconv"
	"strings"
	"time"
)

// retryAfter reads the standard header and its finer-grained cousin.
func retryAfter(h http.Header, now time.Time) time.Time {
	if wait, err := time.ParseDuration(h.Get("Retry-After-Ms") + "ms"); err == nil && wait >= 0 {
		return now.Add(wait)
	}
	return instant(h.Get("Retry-After"), now)
}

// quotaReset is retryAfter or, failing that, the latest reset among the limits
// that are used up. Providers report every limit on every answer, and a daily
// one with room left says nothing about when to come back.
func quotaReset(h http.Header, now time.Time) time.Time {
	latest := retryAfter(h, now)
	if !latest.IsZero() {
		return latest
	}
	for name := range h {
		name = strings.ToLower(name)
		if !strings.Contains(name, "ratelimit") || !strings.Contains(name, "reset") {
			continue
		}
		remaining := h.Get(strings.Replace(name, "reset", "remaining", 1))
		if left, err := strconv.ParseFloat(remaining, 64); err == nil && left > 0 {
			continue
		}
		if at := instant(h.Get(name), now); at.After(latest) {
			latest = at
		}
	}
	return latest
}

// retryInfo reads the delay that Google puts into an error's details, in place of a header. It gives some seconds
// there even when a whole day's quota is used up, and those mean nothing.
func retryInfo(r report, now time.Time) (at time.Time) {
	details, _ := r.fields["details"].([]any) // other providers have none
	for _, detail := range details {
		violations, _ := member(detail, "violations").([]any) // only one kind of detail has any
		for _, violation := range violations {
			if strings.Contains(textOf(violation, "quotaId"), "PerDay") {
				return time.Time{}
			}
		}
		if delay := textOf(detail, "retryDelay"); delay != "" {
			at = instant(delay, now)
		}
	}
	return at
}

// instant reads a time in any form that providers use: a date, a duration such
// as "6m0s", seconds from now, or Unix seconds or milliseconds.
func instant(value string, now time.Time) time.Time {
	if n, err := strconv.ParseFloat(value, 64); err == nil {
		switch {
		case n >= 0 && n < 1e9:
			return now.Add(time.Duration(n * float64(time.Second)))
		case n >= 1e9 && n < 1e10:
			return time.Unix(int64(n), 0)
		case n >= 1e12 && n < 1e13:
			return time.UnixMilli(int64(n))
		}
		return time.Time{}
	}
	if wait, err := time.ParseDuration(value); err == nil && wait >= 0 {
		return now.Add(wait)
	}
	if at, err := time.Parse(time.RFC3339, value); err == nil {
		return at
	}
	at, _ := http.ParseTime(value) // the zero time means that none was given
	return at
}
