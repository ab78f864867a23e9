package cli

import (
	"cmp"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/mosaic-agents/mosaic/schemas"
)

// budgetFlags bound what a task spends.
type budgetFlags struct {
	cmd *cobra.Command
	schemas.Budget
}

func (f *budgetFlags) declare(cmd *cobra.Command) {
	f.cmd = cmd
	cmd.Flags().Float64Var(&f.USD, "budget-usd", 0, "the most that the task may spend, in place of the setting budget.task.usd")
	cmd.Flags().Int64Var(&f.Tokens, "budget-tokens", 0, "the most tokens that the task may use, in place of the setting budget.task.tokens")
	cmd.Flags().Int64Var(&f.Turns, "budget-turns", 0, "the most answers that the model may give it, in place of the setting budget.task.turns")
}

func (f *budgetFlags) budget() (schemas.Budget, error) {
	for name, positive := range map[string]bool{"budget-usd": f.USD > 0 && f.USD <= 1e6, "budget-tokens": f.Tokens > 0, "budget-turns": f.Turns > 0} {
		if f.cmd.Flags().Changed(name) && !positive {
			return f.Budget, usage("--%s takes a number above 0; a task always has a budget", name)
		}
	}
	return f.Budget, nil
}

// termsFlags say how a task is run.
type termsFlags struct {
	allowNet              []string
	reviewer              string
	priority, maxAttempts int
	stretch               time.Duration
	noBaseline            bool
	budgetFlags
}

func (f *termsFlags) declare(cmd *cobra.Command) {
	flags := cmd.Flags()
	f.budgetFlags.declare(cmd)
	flags.StringSliceVar(&f.allowNet, "allow-net", nil, allowNetUsage)
	flags.StringVar(&f.reviewer, "review", "", "have this agent review the result, and accept it or send it back")
	flags.BoolVar(&f.noBaseline, "no-baseline", false, "do not run the checks once before any work")
	flags.IntVar(&f.priority, "priority", 2, "0 goes first, 4 last")
	flags.IntVar(&f.maxAttempts, "max-attempts", 3, "how often the agent may submit")
	flags.DurationVar(&f.stretch, "stretch", 0, "how long it works before it is checkpointed and queued again, in place of the setting runs.stretch")
}

func (f *termsFlags) terms() (terms schemas.Terms, err error) {
	if f.priority < 0 || f.priority > 4 || f.maxAttempts < 1 || f.maxAttempts > 100 || f.stretch != 0 && f.stretch < time.Second {
		return terms, usage("--priority goes from 0 to 4, --max-attempts from 1 to 100, and --stretch from 1s")
	}
	terms = schemas.Terms{Priority: f.priority, MaxAttempts: f.maxAttempts, ReviewerID: schemas.ID(f.reviewer), Stretch: schemas.DurationOf(f.stretch)}
	terms.NoBaseline = f.noBaseline
	var badBudget error
	terms.Budget, badBudget = f.budget()
	terms.Endpoints, err = endpointsOf[schemas.Endpoint](f.allowNet)
	return terms, cmp.Or(err, badBudget)
}

// templateFlags describe a task that is to be run, all but its purpose.
type templateFlags struct {
	checks, criteria, capabilities []string
	agent                          string
	limits                         restrictionFlags
	termsFlags
}

func (f *templateFlags) declare(cmd *cobra.Command) {
	f.termsFlags.declare(cmd)
	f.limits.declare(cmd)
	cmd.Flags().StringArrayVar(&f.checks, "check", nil, "a command that must pass on the result (repeatable)")
	cmd.Flags().StringArrayVar(&f.criteria, "criterion", nil, "a condition for the reviewer to judge (repeatable)")
	cmd.Flags().StringSliceVar(&f.capabilities, "capability", nil, "let the agent ask for this privileged call, if its role names it too (repeatable)")
	cmd.Flags().StringVar(&f.agent, "agent", string(defaultAgent), "the agent that does the work")
}

func (f *templateFlags) template(objective string) (t schemas.Template, err error) {
	if strings.TrimSpace(objective) == "" {
		return t, usage("the objective is empty; say what you want done")
	}
	t = schemas.Template{Purpose: schemas.Text(objective), AgentID: schemas.ID(f.agent)}
	if f.capabilities != nil {
		t.Capabilities = as[schemas.ID](f.capabilities)
	}
	var badCriteria, badLimits error
	t.Criteria, badCriteria = criteriaOf(f.checks, f.criteria)
	t.Restrictions, badLimits = f.limits.restrictions()
	t.Terms, err = f.terms()
	return t, cmp.Or(err, badCriteria, badLimits)
}
