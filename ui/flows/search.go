package flows

import (
	"fmt"
	"slices"
	"strings"

	"github.com/mosaic-agents/mosaic/internal/basics/values"
	"github.com/mosaic-agents/mosaic/schemas"
)

// The two groups of states that tasks can be filtered by.
const (
	NeedsYou = "needs-you"
	Moving   = "moving"
)

// FilterByState narrows a listing of tasks to one state, or to a group of them.
func FilterByState(p *schemas.ReadWork, typed string) error {
	switch state := schemas.WorkState(typed); {
	case typed == NeedsYou:
		p.Awaits = schemas.PartyPerson
	case typed == Moving:
		p.Awaits = schemas.PartyMosaic
	case typed == "" || slices.Contains(schemas.WorkStates(), state):
		p.State = state
	default:
		states := strings.Join(values.Strings(schemas.WorkStates()), ", ")
		return fmt.Errorf("%q is no state; choose %s, %s or one of %s", typed, NeedsYou, Moving, states)
	}
	return nil
}
