package records

import (
	"time"

	"github.com/mosaic-agents/mosaic/schemas"
)

const days table[schemas.Usage] = "day"

// Spending reads what models have cost.
type Spending struct{ v *View }

// Day names the UTC day of an instant.
func Day(at time.Time) string { return at.UTC().Format(time.DateOnly) }

// NextDay is when the UTC day after an instant's begins.
func NextDay(at time.Time) time.Time { return at.UTC().Truncate(24 * time.Hour).Add(24 * time.Hour) }

// OnDay sums all model usage of a day.
func (r Spending) OnDay(day string) schemas.Usage {
	return days.orZero(r.v, day)
}

// Usage sums the model usage of a session, or of a run with its candidates.
func (r Spending) Usage(id schemas.ID) schemas.Usage {
	return usage.orZero(r.v, string(id))
}

// DayBudget is what all hosts together may spend in a day: in each measure, the least that any at work allows.
func (r Spending) DayBudget(own schemas.Budget) schemas.Budget {
	for _, peer := range r.v.Hosts.Peers() {
		own.USD = min(own.USD, peer.DayBudget.USD)
		own.Tokens = min(own.Tokens, peer.DayBudget.Tokens)
		own.Turns = min(own.Turns, peer.DayBudget.Turns)
	}
	return own
}

func spend(v *View, entry schemas.Entry, e *schemas.Execution, more schemas.Usage) {
	for _, id := range []schemas.ID{e.RunID, e.LeadID, e.SessionID} {
		if id != "" {
			usage.put(v, entry.Seq, row{name: string(id)}, v.Spending.Usage(id).Plus(more))
		}
	}
	day := Day(entry.Time.Time())
	days.put(v, entry.Seq, row{name: day}, v.Spending.OnDay(day).Plus(more))
}

func modelCharged(v *View, entry schemas.Entry, e *schemas.Execution, charged schemas.ModelCharged) error {
	spend(v, entry, e, charged.Usage)
	return nil
}
