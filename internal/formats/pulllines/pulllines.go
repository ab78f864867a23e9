// Package pulllines puts into words where a task's pull request stands, for every place that shows one. It is not API.
package pulllines

import (
	"strings"

	"github.com/mosaic-agents/mosaic/internal/basics/inert"
	"github.com/mosaic-agents/mosaic/schemas"
)

// State says how far a pull request has come.
func State(pull *schemas.PullRequestView) string {
	switch {
	case pull.Status.Ended() && pull.EndedBy != "":
		return string(pull.Status) + " by " + inert.Line(string(pull.EndedBy), 64)
	case pull.Status.Ended() && pull.Number == 0:
		return "never opened"
	case pull.Status == schemas.PublicationOpen && !pull.Current:
		return "open, without the latest result"
	case pull.Status != schemas.PublicationAwaited:
		return string(pull.Status)
	case pull.Hold != nil || pull.Problem != "":
		return "not opened yet"
	case pull.Busy:
		return "being opened"
	}
	return "to be opened for a result that passes its checks"
}

// CI says what the forge's own checks make of it, or "" before they have been looked at.
func CI(pull *schemas.PullRequestView) string {
	if pull.CI == schemas.CINone {
		return "none reported"
	}
	return string(pull.CI)
}

var holds = map[schemas.HoldReason]string{
	schemas.HeldForCI:          "changes CI's files, which the forge would run with the repository's secrets",
	schemas.HeldForUncommitted: "holds uncommitted work of yours",
	schemas.HeldForFilter:      "writes a path that has a filter",
	schemas.HeldForUnpushed:    "stands on commits that you have not pushed",
}

// Obstacle says what keeps a pull request, which may be nil, from going on, or "" if nothing does.
func Obstacle(pull *schemas.PullRequestView) string {
	switch {
	case pull == nil:
		return ""
	case pull.Hold == nil:
		return pull.Problem
	}
	return "its result is not published without your word, since it " + Reasons(*pull.Hold)
}

// Reasons says what a result that is held does.
func Reasons(hold schemas.Hold) string {
	var reasons []string
	for _, reason := range hold.Reasons {
		reasons = append(reasons, holds[reason])
	}
	text := strings.Join(reasons, ", and ")
	if len(hold.Paths) > 0 {
		text += " (" + inert.Names(hold.Paths) + ")"
	}
	return text
}
