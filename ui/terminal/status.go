package terminal

import (
	"fmt"
	"slices"
	"strings"

	"github.com/charmbracelet/x/ansi"

	"github.com/mosaic-agents/mosaic/schemas"
)

// fact is one part of the status, in forms from the fullest to the tersest. An empty form leaves it out.
type fact struct {
	style style
	forms []string
}

// fit shortens the facts a step at a time, from the right.
func fit(facts []fact, width int) string {
	const mostForms = 5
	row := ""
	for steps := range mostForms * len(facts) {
		row = join(facts, steps)
		if ansi.StringWidth(row) <= width {
			break
		}
	}
	return clip(row, width)
}

func join(facts []fact, steps int) string {
	var parts []string
	for i, f := range facts {
		parts = append(parts, f.style.on(f.forms[min((steps+i)/len(facts), len(f.forms)-1)]))
	}
	return strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), faint.on(" · "))
}

func scopeFact(s schemas.Scope) fact {
	project := s.ProjectID.Short()
	whole := strings.Trim(project+"/"+s.WorkspaceID.Short(), "/")
	return fact{faint, []string{whole, whole, project, project, ""}}
}

// usageFact shows no cost of zero, which is also what a model without prices has.
func usageFact(u schemas.Usage) fact {
	tokens := fmt.Sprint(u.Tokens())
	switch n := float64(u.Tokens()); {
	case n >= 999_950:
		tokens = fmt.Sprintf("%.1fM", n/1e6)
	case n >= 1000:
		tokens = fmt.Sprintf("%.1fk", n/1e3)
	}
	cost := fmt.Sprintf("$%.2f", u.CostUSD)
	switch {
	case u.OnPlan():
		return fact{faint, []string{tokens + " tokens on your plan", tokens + " tok, plan"}}
	case u.CostUSD <= 0:
		return fact{faint, []string{tokens + " tokens", tokens + " tok"}}
	case u.CostUSD < 0.005:
		cost = "<$0.01"
	case u.Estimated:
		cost = "~" + cost
	}
	return fact{faint, []string{cost + " · " + tokens + " tokens", cost + " · " + tokens, cost}}
}

// configFact takes anything that it does not know for unknown.
func configFact(c schemas.ConfigStatus) fact {
	switch c {
	case schemas.ConfigMatching:
		return fact{faint, []string{"config matching", "config matching", "config ✓"}}
	case schemas.ConfigChanged:
		return fact{bold + caution, []string{
			"config changed: start Fresh to apply it",
			"config changed: start Fresh",
			"changed: Fresh",
		}}
	}
	return fact{caution, []string{"config unknown", "config unknown", "config ?"}}
}
