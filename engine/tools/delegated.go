package tools

import (
	"fmt"
	"slices"
	"strings"

	"github.com/mosaic-agents/mosaic/internal/basics/values"
	"github.com/mosaic-agents/mosaic/schemas"
)

// lentTerms tells a model the bounds of the delegations under which it holds an operation, if there are any.
func lentTerms(a Agent, operation schemas.Operation) (terms string) {
	for _, basis := range a.Delegations {
		if !slices.Contains(basis.Operations, operation) {
			continue
		}
		const text = " This was delegated to you until %s, for at most %d uses."
		terms += fmt.Sprintf(text, basis.ExpiresAt, basis.MaxUses)
		if len(basis.TargetIDs) > 0 {
			ids := strings.Join(values.Strings(basis.TargetIDs), ", ")
			terms += " A new record must have one of these IDs: " + ids + "."
		}
		if len(basis.Roles) > 0 {
			terms += " It covers these roles: " + strings.Join(values.Strings(basis.Roles), ", ") + "."
		}
	}
	return terms
}
