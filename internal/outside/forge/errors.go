package forge

import (
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/mosaic-agents/mosaic/internal/basics/inert"
)

// Trouble is the kind of an [Error].
type Trouble string

// The troubles. An outage and a limit pass by themselves.
const (
	Outage   Trouble = "outage"
	Limited  Trouble = "rate-limit"
	BadToken Trouble = "bad-token"
	Refused  Trouble = "refused"
)

// Error is a failure of the forge, or of the way there. Its message is one line, and names any fix.
type Error struct {
	Trouble Trouble
	// Status is that of the HTTP response, if there was one.
	Status int
	// Until is when a limit ends.
	Until   time.Time
	Message string
}

func (e *Error) Error() string { return e.Message }

// Refusal makes an error that waiting does not mend.
func Refusal(format string, args ...any) error {
	return &Error{Trouble: Refused, Message: fmt.Sprintf(format, args...)}
}

// Cause finds the [Error] inside what a client library has wrapped it in. Any other error counts as an outage.
func Cause(err error) *Error {
	if found, ok := errors.AsType[*Error](err); ok {
		return found
	}
	return &Error{Trouble: Outage, Message: inert.Line(err.Error(), maxMessage)}
}

// Answered reports whether the forge refused a request with one of some statuses. A rate limit is no refusal.
func Answered(err error, statuses ...int) bool {
	return err != nil && Cause(err).Trouble == Refused && slices.Contains(statuses, Cause(err).Status)
}

// Lacking words a refusal as the lack of a right. It passes any other error on.
func Lacking(err error, right string) error {
	if !Answered(err, http.StatusForbidden, http.StatusNotFound) {
		return err
	}
	return Refusal("the token may not %s (%s)", right, Cause(err).Message)
}

// RenewToken is the fix for a token that is no longer taken.
const RenewToken = "make a new one, and give it to `mosaic forge add --token-env VAR`"

const (
	maxMessage = 400
	// A limit lasts defaultLimit if the forge does not say, and is tried again after longestLimit whatever it says.
	defaultLimit = time.Minute
	longestLimit = time.Hour
)

// errorOf classifies a response that is a failure.
func errorOf(response *http.Response, body []byte, now time.Time) *Error {
	status, says := response.StatusCode, messageIn(body)
	e := &Error{Trouble: Refused, Status: status}
	spent := response.Header.Get("X-RateLimit-Remaining") == "0"
	throttled := spent || response.Header.Get("Retry-After") != "" || strings.Contains(says, "rate limit")
	switch {
	case status == http.StatusTooManyRequests, status == http.StatusForbidden && throttled:
		e.Trouble = Limited
		e.Until = now.Add(limitOf(response.Header, now))
		e.Message = "the forge's rate limit is reached; Mosaic goes on when it ends"
	case status == http.StatusUnauthorized:
		e.Trouble = BadToken
		e.Message = "the forge does not take the token, which may have expired or been revoked; " + RenewToken
	case status >= http.StatusInternalServerError, status == http.StatusRequestTimeout:
		e.Trouble = Outage
		e.Message = fmt.Sprintf("the forge is failing with status %d", status)
	default:
		e.Message = strings.TrimSuffix(fmt.Sprintf("the forge answered %d: %s", status, says), ": ")
	}
	return e
}

// limitOf reads how long a limit lasts. A reset is a time by the forge's clock, so it is compared with that.
func limitOf(header http.Header, now time.Time) time.Duration {
	if date, err := http.ParseTime(header.Get("Date")); err == nil {
		now = date
	}
	lasts := defaultLimit
	for _, prefix := range []string{"X-RateLimit-", "RateLimit-"} {
		reset, err := strconv.ParseInt(header.Get(prefix+"Reset"), 10, 64)
		if err == nil && header.Get(prefix+"Remaining") == "0" {
			lasts = time.Unix(reset, 0).Sub(now)
		}
	}
	if seconds, err := strconv.ParseInt(header.Get("Retry-After"), 10, 32); err == nil {
		lasts = time.Duration(seconds) * time.Second
	} else if date, err := http.ParseTime(header.Get("Retry-After")); err == nil {
		lasts = date.Sub(now)
	}
	return min(max(lasts, time.Second), longestLimit)
}

// messageIn gives what a failure's body says, in any of the three forges' forms. A page of HTML says nothing.
func messageIn(body []byte) string {
	var failure struct {
		Message     any    `json:"message"`
		Error       string `json:"error"`
		Description string `json:"error_description"`
		Errors      []any  `json:"errors"`
	}
	if json.Unmarshal(body, &failure) != nil {
		return ""
	}
	parts := []string{failure.Error, failure.Description}
	for _, part := range append([]any{failure.Message}, failure.Errors...) {
		if detailed, ok := part.(map[string]any); ok && detailed["message"] != nil {
			part = detailed["message"]
		}
		if part != nil {
			parts = append(parts, fmt.Sprint(part))
		}
	}
	return inert.Line(strings.Join(parts, " "), maxMessage)
}
