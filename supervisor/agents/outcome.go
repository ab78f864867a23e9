package agents

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/mosaic-agents/mosaic/engine"
	"github.com/mosaic-agents/mosaic/internal/outside/signin"
	"github.com/mosaic-agents/mosaic/schemas"
	"github.com/mosaic-agents/mosaic/supervisor/budgets"
)

// judge classifies the end of a turn, and returns the reply or, for a failure, its cause and its fix.
func judge(turn engine.Turn, account budgets.Account) (settled schemas.TurnSettled, text string) {
	if flaw, isFlawed := flaws[turn.Flaw]; isFlawed {
		text = fmt.Sprintf("%s, also after %d reminders; %s", flaw.cause, maxNudges, flaw.fix)
		return schemas.TurnSettled{End: schemas.TurnUnusable}, text
	}
	switch turn.Stop {
	case engine.StopAborted:
		return schemas.TurnSettled{End: schemas.TurnAborted}, "the turn was interrupted"
	case engine.StopDone:
		return schemas.TurnSettled{End: schemas.TurnCompleted}, turn.Text
	case engine.StopLength:
		return schemas.TurnSettled{End: schemas.TurnCutShort}, turn.Text
	}
	// With no word from the relay, the engine itself could not use the answer. That would only happen again.
	settled.End = schemas.TurnBadRequest
	text = turn.Error
	if f := turn.Failure; f != nil {
		settled.End = schemas.TurnEnd(f.Class)
		text = f.Detail
		if f.Status != 0 {
			text = strings.TrimSuffix(fmt.Sprintf("HTTP %d: %s", f.Status, f.Detail), ": ")
		}
		if !f.RetryAt.IsZero() {
			settled.RetryAt = schemas.At(f.RetryAt)
		}
	}
	if failureTexts[settled.End] == "" { // a limit of our own, which explains itself
		return settled, text
	}
	format := failureTexts[settled.End]
	if account.Plan {
		format = cmp.Or(planTexts[settled.End], format)
	}
	return settled, fmt.Sprintf(format, account.ID, text, account.Model, account.BaseURL)
}

// planTexts take the place of those failureTexts that speak of a key or of credit.
var planTexts = map[schemas.TurnEnd]string{
	schemas.TurnBadKey: "OpenAI refused the sign-in of account %[1]s (%[2]s); " +
		"run `mosaic account logout openai` and `" + signin.Login + "`, or use an API key",
	schemas.TurnNoKey: "account %[1]s cannot be used, since %[2]s; run `" + signin.Login + "`",
	schemas.TurnQuota: "the plan of account %[1]s has reached a limit (%[2]s); " + signin.UsagePage + " shows its use",
}

// failureTexts take the account, the provider's words, the model and the base URL.
var failureTexts = map[schemas.TurnEnd]string{
	schemas.TurnBadKey: "the provider refused the key of account %[1]s (%[2]s); " +
		"store a good one with `mosaic account set-key %[1]s`",
	schemas.TurnNoKey: "account %[1]s has no usable key (%[2]s); store one with `mosaic account set-key %[1]s`",
	schemas.TurnBadModel: "account %[1]s at %[4]s does not serve the model %[3]q (%[2]s); " +
		"choose another with `mosaic init --model ID`, or for one task with `mosaic run --model ID`",
	schemas.TurnQuota:  "account %[1]s is over its quota (%[2]s)",
	schemas.TurnOutage: "the provider of account %[1]s is failing (%[2]s)",
	schemas.TurnUnreachable: "account %[1]s cannot be reached at %[4]s (%[2]s); " +
		"check that the server is up, or correct it with `mosaic init --base-url URL`",
	schemas.TurnRefused: "the model %[3]q, or its provider's filter, refused to answer (%[2]s); " +
		"reword the task, or use another model",
	schemas.TurnUnusable: "the conversation no longer fits, and %[2]s; " +
		"start a new one on the same files with `mosaic task retry --fresh`, or use another model",
	schemas.TurnBadRequest: "the provider of account %[1]s rejected the request for model %[3]q (%[2]s); " +
		"check the model's settings in the policy folder",
}
