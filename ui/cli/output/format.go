package output

import (
	"fmt"
	"strings"
	"time"

	"github.com/mosaic-agents/mosaic/internal/basics/inert"
	"github.com/mosaic-agents/mosaic/schemas"
)

// Count gives a number with its noun, in the plural if need be.
func Count(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}

// Clock gives a time in the local zone.
func Clock(at schemas.Time) string { return at.Time().Local().Format(time.DateTime + " MST") }

// Spending gives tokens and, where it is known, their cost.
func Spending(usage schemas.Usage) string {
	tokens := fmt.Sprintf("%d tokens", usage.Tokens())
	if usage.Tokens() >= 10000 {
		tokens = fmt.Sprintf("%dk tokens", usage.Tokens()/1000)
	}
	if usage.OnPlan() {
		tokens += " on your plan"
	} else if usage.PlanTokens > 0 {
		tokens += fmt.Sprintf(" (%d on your plan)", usage.PlanTokens)
	}
	if usage.CostUSD == 0 {
		return tokens + Estimate(usage)
	} else if usage.CostUSD < 0.1 {
		return fmt.Sprintf("%s, $%.4f", tokens, usage.CostUSD) + Estimate(usage)
	}
	return fmt.Sprintf("%s, $%.2f", tokens, usage.CostUSD) + Estimate(usage)
}

// Estimate gives the words that follow a usage if it is only an estimate.
func Estimate(usage schemas.Usage) string {
	if usage.Estimated {
		return " (estimated)"
	}
	return ""
}

// ShortIDs lists the starts of some IDs.
func ShortIDs(ids []schemas.ID) string {
	var short []string
	for _, id := range ids {
		short = append(short, id.Short())
	}
	return strings.Join(short, ", ")
}

// ShownFiles is how many changed files are listed.
const ShownFiles = 30

// SomeOf joins as many of the first names of a list as a task's view shows.
func SomeOf(names []string, total int) string {
	list := inert.Line(strings.Join(names[:min(len(names), ShownFiles)], ", "), 0)
	if total > ShownFiles {
		list += fmt.Sprintf(" and %d more", total-ShownFiles)
	}
	return list
}

// Join lists values of a string type.
func Join[T ~string](values []T, separator string) string {
	var words []string
	for _, value := range values {
		words = append(words, string(value))
	}
	return strings.Join(words, separator)
}

// Choose returns one of two values for a column or a message.
func Choose[T any](condition bool, yes, no T) T {
	if condition {
		return yes
	}
	return no
}
