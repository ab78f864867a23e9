package flags

import (
	"cmp"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/mosaic-agents/mosaic/internal/formats/calendar"
	"github.com/mosaic-agents/mosaic/schemas"
	"github.com/mosaic-agents/mosaic/ui/cli/exit"
	"github.com/mosaic-agents/mosaic/ui/cli/lookup"
)

// Budget bounds what a task spends.
type Budget struct {
	set    *pflag.FlagSet
	budget schemas.Budget
}

// Declare adds the flags to a command.
func (f *Budget) Declare(cmd *cobra.Command) {
	f.set = cmd.Flags()
	f.set.Float64Var(&f.budget.USD, "budget-usd", 0,
		"the most that the task may spend, in place of the setting budget.task.usd")
	f.set.Int64Var(&f.budget.Tokens, "budget-tokens", 0,
		"the most tokens that the task may use, in place of the setting budget.task.tokens")
	f.set.Int64Var(&f.budget.Turns, "budget-turns", 0,
		"the most answers that the model may give it, in place of the setting budget.task.turns")
}

// Value leaves a bound that was not given at zero, which keeps its default.
func (f *Budget) Value() (schemas.Budget, error) {
	valid := map[string]bool{
		"budget-usd":    f.budget.USD > 0 && f.budget.USD <= 1e6,
		"budget-tokens": f.budget.Tokens > 0,
		"budget-turns":  f.budget.Turns > 0,
	}
	for name, positive := range valid {
		if f.set.Changed(name) && !positive {
			return f.budget, exit.Usage("--%s takes a number above 0; a task always has a budget", name)
		}
	}
	return f.budget, nil
}

// Terms say how a task is run.
type Terms struct {
	allowNet, models      []string
	reviewer              string
	priority, maxAttempts int
	stretch               time.Duration
	noBaseline, cold, pr  bool
	budget                Budget
}

// Declare adds the flags to a command.
func (f *Terms) Declare(cmd *cobra.Command) {
	f.budget.Declare(cmd)
	set := cmd.Flags()
	set.StringSliceVar(&f.allowNet, "allow-net", nil, AllowNetUsage)
	set.StringVar(&f.reviewer, "review", "", "have this agent review the result, and accept it or send it back")
	set.StringArrayVar(&f.models, "model", nil, "do the work with this model of the same account, in place of the project's")
	set.BoolVar(&f.noBaseline, "no-baseline", false, "do not run the checks once before any work")
	set.BoolVar(&f.cold, "cold", false, "build from nothing each time: use no warm layer and no earlier baseline")
	set.BoolVar(&f.pr, "pr", false, "publish a result that passes its checks as a draft pull request, and follow that")
	set.IntVar(&f.priority, "priority", 2, "0 goes first, 4 last")
	set.IntVar(&f.maxAttempts, "max-attempts", 3, "how often the agent may submit")
	set.DurationVar(&f.stretch, "stretch", 0,
		"how long it works before it is checkpointed and queued again, in place of the setting runs.stretch")
}

// Value returns the terms that were given.
func (f *Terms) Value() (schemas.Terms, error) {
	badPriority := f.priority < 0 || f.priority > 4
	badAttempts := f.maxAttempts < 1 || f.maxAttempts > 100
	badStretch := f.stretch != 0 && f.stretch < time.Second
	if badPriority || badAttempts || badStretch {
		return schemas.Terms{}, exit.Usage(
			"--priority goes from 0 to 4, --max-attempts from 1 to 100, and --stretch from 1s")
	}
	if len(f.models) > 1 {
		return schemas.Terms{}, exit.Usage("a task has one model; `mosaic run --best-of N` takes several")
	}
	endpoints, err := Endpoints[schemas.Endpoint](f.allowNet)
	if err != nil {
		return schemas.Terms{}, err
	}
	budget, err := f.budget.Value()
	return schemas.Terms{
		Priority:    f.priority,
		MaxAttempts: f.maxAttempts,
		ReviewerID:  schemas.ID(f.reviewer),
		Model:       schemas.Label(strings.TrimSpace(strings.Join(f.models, ""))),
		Stretch:     schemas.DurationOf(f.stretch),
		NoBaseline:  f.noBaseline,
		Cold:        f.cold,
		PullRequest: f.pr,
		Budget:      budget,
		Endpoints:   endpoints,
		TimeZone:    schemas.Label(calendar.LocalZone()),
	}, err
}

// Template describes a task that is to be run, all but its purpose.
type Template struct {
	checks, criteria, capabilities []string
	agent                          string
	restrictions                   Restrictions
	terms                          Terms
}

// Declare adds the flags to a command.
func (f *Template) Declare(cmd *cobra.Command) {
	f.terms.Declare(cmd)
	f.restrictions.Declare(cmd)
	set := cmd.Flags()
	set.StringArrayVar(&f.checks, "check", nil, "a command that must pass on the result (repeatable)")
	set.StringArrayVar(&f.criteria, "criterion", nil, "a condition for the reviewer to judge (repeatable)")
	set.StringSliceVar(&f.capabilities, "capability", nil,
		"let the agent ask for this privileged call, if its role names it too (repeatable)")
	set.StringVar(&f.agent, "agent", string(lookup.DefaultAgent), "the agent that does the work")
}

// TakeModels returns the models that were given, for candidates. The task itself then names none.
func (f *Template) TakeModels() (models []schemas.Label) {
	for _, model := range f.terms.models {
		if name := strings.TrimSpace(model); name != "" {
			models = append(models, schemas.Label(name))
		}
	}
	f.terms.models = nil
	return models
}

// For returns the task that has an objective.
func (f *Template) For(objective string) (schemas.Template, error) {
	if strings.TrimSpace(objective) == "" {
		return schemas.Template{}, exit.Usage("the objective is empty; say what you want done")
	}
	terms, badTerms := f.terms.Value()
	criteria, badCriteria := Criteria(f.checks, f.criteria)
	restrictions, badRestrictions := f.restrictions.Value()
	template := schemas.Template{
		Purpose:      schemas.Text(objective),
		Criteria:     criteria,
		Restrictions: restrictions,
		AgentID:      schemas.ID(f.agent),
		Terms:        terms,
	}
	if f.capabilities != nil {
		template.Capabilities = As[schemas.ID](f.capabilities)
	}
	return template, cmp.Or(badTerms, badCriteria, badRestrictions)
}
