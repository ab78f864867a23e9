package console

import (
	"slices"
	"strings"

	"github.com/mosaic-agents/mosaic/internal/basics/lazy"
	"github.com/mosaic-agents/mosaic/schemas"
)

// fieldNames has the page's words for the parts of a request.
var fieldNames = map[string]string{
	"purpose":     "the task's text",
	"check":       "a check",
	"criteria":    "the checks",
	"text":        "the text",
	"reason":      "the reason",
	"note":        "what you found",
	"search":      "the search",
	"agentId":     "“Agent”",
	"reviewerId":  "“Reviewer”",
	"priority":    "“Priority”",
	"maxAttempts": "“Attempts”",
	"usd":         "“Budget in dollars”",
	"tokens":      "the budget “in tokens”",
	"turns":       "the budget “in turns”",
	"endpoints":   "“Network”",
	"endpoint":    "“Endpoint”",
	"path":        "“Path”",
	"operation":   "“Operation”",
	"workspaceId": "“Workspace”",
	"projectId":   "the project",
	"sourceOf":    "“Start from”",
	"source":      "“Start from”",
	"taskRefs":    "the plan's tasks",
	"type":        "the kind of entry",
}

var flagNames = strings.NewReplacer(
	"with --budget-usd", "under "+fieldNames["usd"],
	"with --budget-tokens", "under “in tokens”",
	"with --budget-turns", "under “in turns”",
	"use --keep", "choose “Keep them”",
	"its --max-firings of", "its limit of firings,",
)

// placed matches the start of a fault that is placed by a JSON Pointer.
var placed = lazy.Regexp(`^(?:[\w ]+: )?at (/\S*): `)

// inPageWords rewords a refusal that was written for a terminal or a program.
func inPageWords(err error) string {
	message := err.Error()
	switch reason := schemas.ReasonOf(err); {
	case reason == schemas.ReasonRequestIDConflict:
		return "this form was sent before and took effect then, so nothing more was done"
	case reason == schemas.ReasonStaleRevision && strings.Contains(message, " is not the latest"):
		return changedSinceShown("it has changed").Error()
	}
	if match := placed().FindStringSubmatch(message); match != nil {
		return "there is a fault in " + fieldAt(match[1]) + ": " + message[len(match[0]):]
	}
	return flagNames.Replace(message)
}

func fieldAt(pointer string) string {
	for _, token := range slices.Backward(strings.Split(pointer, "/")) {
		if name, known := fieldNames[token]; known {
			return name
		}
	}
	return "what the page sent"
}

func changedSinceShown(change string) error {
	const text = "%s since this page first showed it, so nothing was done. Read it as it is now, and decide again"
	return schemas.Refuse(schemas.ReasonStaleRevision, text, change)
}
