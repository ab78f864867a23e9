package schemas

import (
	"cmp"
	"fmt"
)

// Budget bounds what a task, or a day, may spend. A zero field takes the daemon's default.
type Budget struct {
	USD    float64 `json:"usd,omitzero" schema:"exclusiveMinimum=0,maximum=1000000"`
	Tokens int64   `json:"tokens,omitzero" schema:"minimum=1,maximum=9007199254740991"`
	Turns  int64   `json:"turns,omitzero" schema:"minimum=1,maximum=1000000000"`
}

// Or fills in the fields that are zero.
func (b Budget) Or(other Budget) Budget {
	return Budget{
		USD:    cmp.Or(b.USD, other.USD),
		Tokens: cmp.Or(b.Tokens, other.Tokens),
		Turns:  cmp.Or(b.Turns, other.Turns),
	}
}

// Spent names the first bound that a usage has reached, by its field, and says how it stands. Both are empty if none
// has.
func (b Budget) Spent(u Usage) (field, standing string) {
	switch {
	case b.USD > 0 && u.CostUSD >= b.USD:
		return "usd", fmt.Sprintf("$%.4g of $%g", u.CostUSD, b.USD)
	case b.Tokens > 0 && u.Tokens() >= b.Tokens:
		return "tokens", fmt.Sprintf("%d of %d tokens", u.Tokens(), b.Tokens)
	case b.Turns > 0 && u.Turns >= b.Turns:
		return "turns", fmt.Sprintf("%d of %d turns", u.Turns, b.Turns)
	}
	return "", ""
}

// Terms say how a task is to be run.
type Terms struct {
	Priority    int        `json:"priority" schema:"minimum=0,maximum=4"`
	MaxAttempts int        `json:"maxAttempts" schema:"minimum=1,maximum=100"`
	Endpoints   []Endpoint `json:"endpoints,omitzero" schema:"uniqueItems=true"`
	ReviewerID  ID         `json:"reviewerId,omitzero"`
	Budget      Budget     `json:"budget,omitzero"`
	// Stretch is how long it works before it is checkpointed and queued again.
	Stretch Duration `json:"stretch,omitzero"`
	// Model replaces the model of the agent that does the work, on the same account.
	Model Label `json:"model,omitzero"`
	// NoBaseline leaves out the run of the checks before any work.
	NoBaseline bool `json:"noBaseline,omitzero"`
	// Cold has it neither use a warm layer nor make one.
	Cold bool `json:"cold,omitzero"`
	// Folder is where the agent that does the work starts, if not at the workspace's root. It limits nothing.
	Folder Path `json:"folder,omitzero"`
	// TimeZone is that of whoever asked, such as Europe/Berlin. Agents are told it in place of the daemon's.
	TimeZone Label `json:"timeZone,omitzero"`
	// PullRequest has each result that passes its checks published on the project's forge.
	PullRequest bool `json:"pullRequest,omitzero"`
	// Issue is the one that it is for. Its pull request closes that.
	Issue *Issue `json:"issue,omitzero"`
}
