// Package agents supervises engines: the launch with its one permit, each turn of the conversation, and the
// proof of the end. It is not API.
package agents

import (
	"context"

	"github.com/mosaic-agents/mosaic/engine/harness"
	"github.com/mosaic-agents/mosaic/engine/relay"
	"github.com/mosaic-agents/mosaic/engine/tools"
	"github.com/mosaic-agents/mosaic/records"
	"github.com/mosaic-agents/mosaic/sandbox"
	"github.com/mosaic-agents/mosaic/schemas"
	"github.com/mosaic-agents/mosaic/supervisor/background"
	"github.com/mosaic-agents/mosaic/supervisor/budgets"
	"github.com/mosaic-agents/mosaic/supervisor/files"
)

// Broker is an engine's only way to act.
type Broker interface {
	// Tools returns what an execution's agent is offered. Each call of one is a request to the broker.
	Tools(v *records.View, e schemas.Execution) (*tools.Set, error)
}

// Agents keeps the engines of this host alive. It is safe for concurrent use.
type Agents struct {
	Journal    *records.Journal
	Jobs       *background.Group
	Sandbox    *sandbox.Host
	Workspaces *files.Workspaces
	Copies     *files.Copies
	Disk       *files.Disk
	Budgets    *budgets.Budgets
	Drafts     *Drafts
	Harness    harness.Choice
	// ConfigDir is where the owner's own instructions are looked for first. Without it, there are none.
	ConfigDir string
	// Key returns an account's key. Only the relay calls it.
	Key func(account schemas.ID) (string, error)
	// SignIn has the tokens of the owner's plan. Only the relay reads them.
	SignIn relay.Plan
	// Broker must be set before the first launch.
	Broker Broker
}

func key(id schemas.ID) string { return "engine " + string(id) }

// find reads an execution of this host. One that was never admitted here counts as stopped.
func (a *Agents) find(ctx context.Context, id schemas.ID) (schemas.Execution, error) {
	return records.Get(ctx, a.Journal, func(v *records.View) (schemas.Execution, error) {
		if e, ok := v.Executions.Get(id); ok && e.Host == a.Journal.Host() {
			return e, nil
		}
		return schemas.Execution{Phase: schemas.ExecutionIsStopped}, nil
	})
}

// Alive reports whether this process keeps an execution's engine.
func (a *Agents) Alive(id schemas.ID) bool { return a.Jobs.Running(key(id)) != nil }

// StopOrphans stops the executions that only an earlier daemon could have gone on with.
func StopOrphans(tx *records.Tx, host schemas.ID) {
	for _, e := range tx.Executions.List(records.Filter{Unsettled: true}) {
		if e.Host == host && (e.Engine || e.RunID != "" || e.CopyOf != "") {
			tx.Executions.Stop(e, schemas.ExecutionStopping{Reason: schemas.StopInterrupted})
		}
	}
}
