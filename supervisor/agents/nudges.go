package agents

import (
	"context"

	"github.com/mosaic-agents/mosaic/engine"
	"github.com/mosaic-agents/mosaic/internal/basics/inert"
	"github.com/mosaic-agents/mosaic/records"
	"github.com/mosaic-agents/mosaic/supervisor/observe"
)

// maxNudges bounds how often in a row a model is told that its answer was none.
const maxNudges = 2

// flaws have, for each way of failing to answer, what it is called, what the model is told and the owner's fix.
var flaws = map[engine.Flaw]struct{ cause, nudge, fix string }{
	engine.FlawBlank: {
		cause: "the model's answer was blank",
		nudge: "Your answer was blank. Go on with the task, or if it is done, say what you did.",
		fix:   "try again, or use another model",
	},
	engine.FlawCallAsText: {
		cause: "the model wrote a tool call as text",
		nudge: "You wrote a tool call as text, so it was not run. Make it as a real tool call. " +
			"If the task is done, say what you did in plain words.",
		fix: "turn on the server's tool-call parsing (--jinja for llama.cpp, " +
			"--enable-auto-tool-choice and --tool-call-parser for vLLM), or use a model that is trained to call tools",
	},
	engine.FlawGarbledCall: {
		cause: "the provider could not make out the model's tool call",
		nudge: "Your tool call was malformed, so it was not run. Make it again, with valid JSON that fits the tool.",
		fix:   "use a model that is better at calling tools",
	},
}

// prompt gives the engine a prompt, and nudges a model that ends its turn without an answer.
func (c *conversation) prompt(ctx context.Context, text string) (engine.Turn, error) {
	pictures, about, err := c.attachedPictures(ctx)
	if err != nil {
		return engine.Turn{}, err
	}
	text += about
	for nudges := 0; ; nudges++ {
		calls := c.served.Load()
		turn, err := c.engine.Prompt(ctx, text, pictures...)
		pictures = nil
		if c.served.Load() > calls {
			nudges = 0 // the last nudge helped
		}
		if err != nil || turn.Flaw == "" || nudges == maxNudges {
			return turn, err
		}
		flaw := flaws[turn.Flaw]
		text = flaw.nudge
		if turn.Failure != nil {
			text += " The provider said: " + inert.Clip(turn.Failure.Detail, 400)
		}
		err = observe.Record(records.Lazily(ctx), c.journal, func(tx *records.Tx) error {
			tx.Executions.Announce(c.execution, "The agent was asked to go on, since "+flaw.cause+".")
			return nil
		})
		if err != nil {
			return turn, err
		}
	}
}
