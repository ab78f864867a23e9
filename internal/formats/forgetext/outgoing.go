package forgetext

import (
	"fmt"
	"slices"
	"strings"

	"github.com/mosaic-agents/mosaic/internal/formats/testlines"
	"github.com/mosaic-agents/mosaic/schemas"
)

// Description is all that a pull request's body is made of. It has no place for a prompt or a log.
type Description struct {
	TaskID schemas.ID
	// Issue may be nil, and so may Baseline.
	Issue *schemas.Issue
	// Accounts has the agent's last message of each round, oldest first.
	Accounts []string
	Result   schemas.Result
	Baseline *schemas.Baseline
	Usage    schemas.Usage
	// StackedOn has the pull requests that it builds on.
	StackedOn []int64
	Kind      schemas.ForgeKind
	// Scrub takes what is private out of the agent's words and the checks.
	Scrub func(string) string
}

// maxRows bounds the checks and the flags that are listed.
const maxRows = 30

// Body words it in Markdown.
func (d Description) Body() string {
	var parts []string
	if d.Issue != nil {
		parts = append(parts, fmt.Sprintf("Closes #%d.", d.Issue.Number))
	}
	for _, number := range d.StackedOn {
		sign := "#"
		if d.Kind == schemas.GitLab {
			sign = "!"
		}
		parts = append(parts, fmt.Sprintf("This builds on %s%d, which should be merged first.", sign, number))
	}
	parts = append(parts, d.summary()...)
	parts = append(parts, "### Checks", d.checks(), "### What the tests prove", d.tests())
	if flags := d.flags(); flags != "" {
		parts = append(parts, "### Flags", "These changes can affect what the checks show.", flags)
	}
	const footer = "Made by Mosaic as task `%s`. %s To have it changed, request changes or comment to `@mosaic`."
	return strings.Join(append(parts, "---", fmt.Sprintf(footer, d.TaskID.Short(), d.cost())), "\n\n")
}

// summary has the first account, which tells of the whole change, and the last, which may tell only of its round.
func (d Description) summary() []string {
	accounts := slices.DeleteFunc(slices.Clone(d.Accounts), func(text string) bool { return strings.TrimSpace(text) == "" })
	if len(accounts) == 0 {
		return nil
	}
	parts := []string{"### The agent's summary", blockquote(d.Scrub(accounts[0]))}
	if last := len(accounts) - 1; last > 0 {
		parts = append(parts, "After its latest round:", blockquote(d.Scrub(accounts[last])))
	}
	return parts
}

func (d Description) checks() string {
	if len(d.Result.Checks) == 0 {
		return "The task has no checks, so this is unchecked."
	}
	verdicts := map[bool]string{true: "passed", false: "failed"}
	rows := []string{"| Check | Baseline, before any work | Now |", "|---|---|---|"}
	for _, check := range d.Result.Checks {
		before := "not run"
		same := func(other schemas.CheckResult) bool { return other.Script == check.Script }
		if d.Baseline != nil && slices.ContainsFunc(d.Baseline.Checks, same) {
			before = verdicts[d.Baseline.Passed(check.Script)]
		}
		script := code(d.Scrub(string(check.Script)))
		rows = append(rows, fmt.Sprintf("| %s | %s | %s |", script, before, verdicts[check.Passed]))
	}
	table := someOf(rows)
	if caveat := testlines.Caveat(&d.Result); caveat != "" {
		table += "\n\n**The checks passed, but " + caveat + ".**"
	}
	return table
}

func (d Description) tests() string {
	var rows []string
	for _, line := range testlines.Of(&d.Result) {
		rows = append(rows, "- "+line.Text)
	}
	switch {
	case rows != nil:
		return someOf(rows)
	case d.Result.TestChanges == nil:
		return "It changes no test."
	}
	return "It changes tests, and they were not tried."
}

func (d Description) flags() string {
	var rows []string
	for _, flag := range d.Result.Flags {
		rows = append(rows, fmt.Sprintf("- %s: %s, %s", code(flag.Path), flag.Concern, flag.Kind))
	}
	return someOf(rows)
}

func someOf(rows []string) string {
	if len(rows) > maxRows {
		return fmt.Sprintf("%s\n\nAnd %d more.", strings.Join(rows[:maxRows], "\n"), len(rows)-maxRows)
	}
	return strings.Join(rows, "\n")
}

func (d Description) cost() string {
	digits := 2
	if d.Usage.CostUSD < 0.1 {
		digits = 4
	}
	cost := fmt.Sprintf("Cost: $%.*f, for %d tokens", digits, d.Usage.CostUSD, d.Usage.Tokens())
	if d.Usage.OnPlan() {
		cost = fmt.Sprintf("Cost: %d tokens of a plan", d.Usage.Tokens())
	}
	if d.Usage.Estimated {
		cost += " (estimated)"
	}
	return cost + "."
}

// Question asks an agent's question. Endpoints are among a task's terms, so nobody on the forge can grant them.
func Question(text string, endpoints []schemas.Endpoint, task schemas.ID) string {
	asked := "The agent has a question:\n\n" + blockquote(text)
	if len(endpoints) == 0 {
		return asked + "\n\nThe next comment by someone with write access is taken as the answer."
	}
	const form = "%s\n\nIt asks for network access, which only its owner can grant; " +
		"`mosaic task show %s` has the command. To have it go on without, answer to `@mosaic`."
	return fmt.Sprintf(form, asked, task.Short())
}

// Outcome says how a round that the forge caused has ended.
type Outcome struct {
	TaskID schemas.ID
	Cause  schemas.CauseKind
	Status schemas.RunStatus
	// Commit is the branch's head, if the round moved it.
	Commit  schemas.GitObject
	Summary string
}

// Comment words it. Why a run failed may quote output, so that is left for its owner to read.
func (o Outcome) Comment() string {
	switch {
	case o.Status != schemas.RunCompleted:
		const form = "The run ended as `%s`, so nothing was pushed. Its owner can see why with `mosaic task show %s`."
		return fmt.Sprintf(form, o.Status, o.TaskID.Short())
	case o.Commit == "":
		return strings.TrimSpace("The agent changed nothing.\n\n" + o.account())
	case o.Cause == schemas.CausedByBase:
		return fmt.Sprintf("Merged the base in, and checked the result again: %s", o.Commit)
	case o.Cause == schemas.CausedByPrerequisite:
		return fmt.Sprintf("Took in the change to what this builds on, and checked the result again: %s", o.Commit)
	}
	return strings.TrimSpace(fmt.Sprintf("Pushed %s.\n\n%s", o.Commit, o.account()))
}

func (o Outcome) account() string {
	if strings.TrimSpace(o.Summary) == "" {
		return ""
	}
	return blockquote(o.Summary)
}

// Held says that a result waits for its owner.
func Held(task schemas.ID) string {
	const form = "The agent has a result that its owner must look at before it is pushed: `mosaic task show %s`."
	return fmt.Sprintf(form, task.Short())
}

// NotStarted says that a round was asked for, and refused.
func NotStarted(task schemas.ID) string {
	const form = "The agent cannot be started at present, and will be given this once it can. " +
		"Its owner can see why with `mosaic task show %s`."
	return fmt.Sprintf(form, task.Short())
}

// RepairsSpent says that a failure of CI starts no round.
func RepairsSpent(repairs int) string {
	const form = "CI has failed again after %d tries to mend it, so the agent stops here. " +
		"To have it go on, comment to `@mosaic`."
	return fmt.Sprintf(form, repairs)
}
