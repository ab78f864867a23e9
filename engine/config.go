// Package engine runs a version of Pi in a sandbox that holds nothing: no key, no
// network, no workspace and no tool of its own. Model requests leave through a
// relay, and tool calls through a bridge to a Handler. Whatever Pi reports is an
// observation, never a permission. The package knows no journal, and is not API.
package engine

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/mosaic-agents/mosaic/engine/install"
	"github.com/mosaic-agents/mosaic/engine/relay"
	"github.com/mosaic-agents/mosaic/engine/session"
	"github.com/mosaic-agents/mosaic/internal/formats/picture"
	"github.com/mosaic-agents/mosaic/sandbox"
)

// SessionFile is the name of the conversation's file in Config.SessionDir.
const SessionFile = "session.jsonl"

// thinkingLevels are the values of Config.Thinking, besides "" for Pi's default.
var thinkingLevels = []string{"off", "minimal", "low", "medium", "high", "xhigh", "max"}

// Config is everything that one engine is launched with.
type Config struct {
	Installation              install.Installation
	Provider, Model, Thinking string
	// ContextWindow and MaxTokens are in tokens. Zero means the catalogue's
	// figure, or a default for a model that the catalogue lacks.
	ContextWindow, MaxTokens int
	// Vision means that the model takes images, whatever the catalogue says.
	Vision  bool
	Account relay.Account
	// Backoff replaces the relay's pauses between retries, unless it is nil.
	Backoff []time.Duration
	// SystemPrompt is followed by one line that names the working directory.
	SystemPrompt string
	// Folder is that directory, from the workspace's root.
	Folder string
	Tools  []Tool
	// SessionDir is made if it is missing. The engine sees only SessionFile.
	SessionDir string
	Resume     session.Checkpoint
	// Adopted, if set, is the file of a conversation that was held elsewhere. It replaces any in SessionDir.
	Adopted []byte
	Limits  sandbox.Limits
	Handler Handler
}

// Tool is something that the model may call.
type Tool struct {
	Name, Description string
	Parameters        []byte // a JSON Schema
}

// Call is the model's use of a tool.
type Call struct {
	// ID is never repeated by one Engine, even if the provider repeats its own.
	ID, Tool string
	// Arguments are exactly what the model sent, so they need not be JSON. Tool need not name a tool.
	Arguments []byte
	// Cut means that its answer ran out of output tokens, so it may not be all that the model meant.
	Cut bool
}

// Result is what the model is told about a Call.
type Result struct {
	Text    string
	IsError bool
	// Pictures follow the text.
	Pictures []picture.Picture
}

// Message is a finished assistant message, or the end of a compaction.
type Message struct {
	Text string
	// Calls are as the model sent them.
	Calls []Call
	Stop  string // why it ended
	// Compaction means that the conversation was to be summarized. It was if Stop is StopDone, and otherwise Text
	// says why not.
	Compaction bool
}

// Why a turn ended. A message may also end with Pi's "toolUse", after which the turn goes on.
const (
	StopDone    = "stop"
	StopLength  = "length"
	StopError   = "error"
	StopAborted = "aborted"
)

// Handler receives what the model says and does. Its methods may call
// Checkpoint and Kill, but not Prompt or Wait. If it also has the method
// Dialog(kind, title string), it is told of each dialog that the engine cancels.
type Handler interface {
	// Text receives assistant text as it is streamed.
	Text(delta string)
	// Message receives each message once it is in the session file. An error
	// kills the engine.
	Message(Message) error
	// Call serves one call at a time, and only after Message has returned for
	// the message that holds it. ctx ends on abort or when the engine dies.
	Call(ctx context.Context, c Call) Result
	// Reminder gives what a summary of the conversation must not lose, in about so many bytes. The model gets it
	// word for word after the summary. An error kills the engine.
	Reminder(ctx context.Context, size int) (string, error)
}

func (c Config) validate() error {
	switch {
	case c.Installation.Node == "":
		return install.ErrNotInstalled
	case c.Provider == "" || c.Model == "":
		return errors.New("the agent needs both a provider and a model")
	case c.Thinking != "" && !slices.Contains(thinkingLevels, c.Thinking):
		return fmt.Errorf("%q is not a thinking level: use one of %s", c.Thinking, strings.Join(thinkingLevels, ", "))
	case c.ContextWindow < 0 || c.MaxTokens < 0:
		return errors.New("the context window and the output limit cannot be negative")
	case strings.TrimSpace(c.SystemPrompt) == "":
		return errors.New("the agent needs a system prompt: Pi's own describes a machine that it does not have")
	case c.SessionDir == "" || c.Handler == nil:
		return errors.New("an engine needs a session folder and a handler")
	}
	for _, tool := range c.Tools {
		if !json.Valid(tool.Parameters) {
			return fmt.Errorf("the parameters of the tool %q are not JSON", tool.Name)
		}
	}
	return nil
}

// systemPrompt is the prompt as Pi will hold it after decoding its file.
func (c Config) systemPrompt() string {
	prompt := c.SystemPrompt + "\nCurrent working directory: " + path.Join(sandbox.WorkspacePath, c.Folder) + "\n"
	return strings.TrimLeft(strings.ToValidUTF8(prompt, "\uFFFD"), "\uFEFF")
}

func (c Config) toolNames() (names []string) {
	for _, tool := range c.Tools {
		names = append(names, tool.Name)
	}
	return names
}
