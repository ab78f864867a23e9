package budgets

import (
	"fmt"
	"time"

	"github.com/mosaic-agents/mosaic/engine/relay"
	"github.com/mosaic-agents/mosaic/records"
	"github.com/mosaic-agents/mosaic/schemas"
)

// maxCompactions bounds how often one run's conversation is summarized, until a person retries it.
const maxCompactions = 20

func limit(end schemas.TurnEnd, format string, args ...any) *relay.Failure {
	return &relay.Failure{Class: string(end), Detail: fmt.Sprintf(format, args...)}
}

// allow checks all of Mosaic's own limits, and gives what the tighter of the two budgets leaves for a request.
func (g *Guard) allow(v *records.View, q quote, ledger extract, now time.Time) (allowance, *relay.Failure) {
	if !q.IsSummary { // the verdict is given once, and refusing a summary would not end the turn
		if looping := g.takeVerdict(); looping != "" {
			return allowance{}, limit(schemas.TurnLooping, "%s", looping)
		}
	}
	if failure := g.notOwn(v); failure != nil {
		return allowance{}, failure
	}
	settings := g.shared.Settings.Now()
	run := v.Runs.OrZero(g.execution.RunID)
	payer := run
	if run.LeadID != "" {
		payer = v.Runs.Known(run.LeadID)
	}
	own := q.allowance(payer.BudgetUnder(settings.TaskBudget), v.Spending.Usage(payer.ID), ledger.run)
	if short := own.short; short.field != "" {
		const text = "its budget is spent (%s); `mosaic task retry %s --budget-%s N` goes on with a larger one"
		task := payer.TaskRef.ID.Short()
		return own, limit(schemas.TurnOverBudget, text+g.aboutPrices(short), short.standing, task, short.field)
	}
	day := q.allowance(v.Spending.DayBudget(settings.DayBudget), v.Spending.OnDay(records.Day(now)), ledger.day)
	if short := day.short; short.field != "" {
		const text = "today's budget is spent (%s); it starts anew at midnight UTC, " +
			"and the setting budget.day.%s raises it"
		failure := limit(schemas.TurnOverDay, text+g.aboutPrices(short), short.standing, short.field)
		failure.RetryAt = records.NextDay(now)
		return day, failure
	}
	if failure := tooManyCompactions(run, v.Spending.Usage(run.ID)); failure != nil {
		return own, failure
	}
	if run.Stretch != "" && ledger.answered && now.Sub(g.began) > run.Stretch.Duration() {
		const text = "it worked for %s at a stretch, so it was checkpointed and goes on in its turn"
		return own, limit(schemas.TurnOverTime, text, run.Stretch)
	}
	return allowance{output: min(own.output, day.output), crowded: own.crowded || day.crowded}, nil
}

// notOwn refuses the plan a request that another person has caused.
func (g *Guard) notOwn(v *records.View) *relay.Failure {
	if !g.account.Plan {
		return nil
	}
	cause := v.Causes.OfExecution(v.Executions.Known(g.execution.ID))
	if cause == "" {
		return nil
	}
	const text = "this work was caused by %s, and a ChatGPT plan may serve only its owner's own; " +
		"`forOthers` in the model's settings names other settings, with an API key, for such work"
	return limit(schemas.TurnNotOwn, text, cause)
}

// aboutPrices says so if a budget in money was spent at prices that are only assumed.
func (g *Guard) aboutPrices(short shortfall) string {
	if short.field != "usd" || !g.account.Assumed {
		return ""
	}
	const text = ". The model's price is not known, so $%g and $%g for a million tokens in and out are assumed; " +
		"`prices` in its settings gives the real ones"
	return fmt.Sprintf(text, g.account.Prices.Input, g.account.Prices.Output)
}

func tooManyCompactions(run schemas.Run, usage schemas.Usage) *relay.Failure {
	compactions := usage.Compactions - run.CompactedBefore
	if run.ID == "" || compactions <= maxCompactions {
		return nil
	}
	const text = "its conversation was summarized %d times without an end; split the task"
	return limit(schemas.TurnLooping, text, compactions)
}
