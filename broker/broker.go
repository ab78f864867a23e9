// Package broker is the one door: it authenticates, validates, authorizes and admits every request,
// whether from a person, an agent's tool call or a run. It is not API; package client is.
package broker

import (
	"context"
	"fmt"
	"io"
	"log/slog"
	"sync"
	"time"

	"github.com/mosaic-agents/mosaic/broker/access"
	"github.com/mosaic-agents/mosaic/broker/presence"
	"github.com/mosaic-agents/mosaic/broker/refuse"
	"github.com/mosaic-agents/mosaic/internal/config/home"
	"github.com/mosaic-agents/mosaic/internal/config/policyfiles"
	"github.com/mosaic-agents/mosaic/internal/config/settings"
	"github.com/mosaic-agents/mosaic/records"
	"github.com/mosaic-agents/mosaic/records/policy"
	"github.com/mosaic-agents/mosaic/sandbox/egress"
	"github.com/mosaic-agents/mosaic/schemas"
	"github.com/mosaic-agents/mosaic/schemas/strict"
	"github.com/mosaic-agents/mosaic/supervisor"
	"github.com/mosaic-agents/mosaic/supervisor/background"
	"github.com/mosaic-agents/mosaic/supervisor/commands"
	"github.com/mosaic-agents/mosaic/supervisor/courier"
	"github.com/mosaic-agents/mosaic/supervisor/forges"
)

// Config is what a broker works with.
type Config struct {
	Journal    *records.Journal
	Supervisor *supervisor.Supervisor
	Courier    *courier.Courier
	Home       home.Home
	// Private lists the host folders that no sandbox profile may expose.
	Private []string
	// History tells a person where to see a workflow's history.
	History  func(workflowID string) string
	Log      *slog.Logger
	Settings settings.Settings
}

// Broker is safe for concurrent use.
type Broker struct {
	Config
	Presence *presence.Host
	Forges   *forges.Forges
	// SignIn mints a link to the console. It is set once that is served.
	SignIn func(who schemas.Actor, page string) (schemas.ConsoleLink, error)

	// upkeep keeps a prune from deleting what a backup has yet to copy.
	upkeep sync.Mutex
	// setupLocks has tasks that start together wait for one set-up.
	setupLocks background.Locks
	holdRoom   sync.Once
}

// New makes the broker of a daemon that is starting now.
func New(config Config) *Broker {
	b := &Broker{Config: config, Forges: &forges.Forges{Home: config.Home}}
	b.Presence = &presence.Host{
		Journal:   config.Journal,
		Settings:  &b.Settings,
		Home:      config.Home,
		Disk:      config.Supervisor.Disk,
		Harness:   config.Supervisor.Agents.Harness,
		StartedAt: time.Now(),
	}
	return b
}

// Caller is who is asking, as the channel proved it. See [access.Identity] for the fields that say who.
type Caller struct {
	Actor       schemas.Actor
	ExecutionID schemas.ID
	ToolCallID  string
	RunID       schemas.ID
	OnBehalfOf  *schemas.Actor
	// These are set when the caller takes a streamed answer.
	Stdin io.Reader
	Emit  func(schemas.Frame) error
	// HangUp makes an Emit that is blocked fail soon.
	HangUp func()
	// relay is set when something on a forge has led to the request, and labelled when that fires a watch.
	relay    *Relay
	labelled *Labelled
	// replacing is set when the broker stops an execution for a launch of this caller's.
	replacing bool
	// step is set when the broker asks for a stage of a set-up on this caller's behalf.
	step *schemas.SetupStep
	// services is set when the broker asks for the command that holds this agent's services.
	services bool
	// server is set when the broker starts an MCP server for a call of this agent's.
	server *commands.Server
}

func (c Caller) identity() access.Identity {
	return access.Identity{
		Actor: c.Actor, ExecutionID: c.ExecutionID, ToolCallID: c.ToolCallID, RunID: c.RunID, OnBehalfOf: c.OnBehalfOf,
	}
}

// Serve answers one request frame.
func (b *Broker) Serve(ctx context.Context, caller Caller, frame []byte) schemas.Response {
	request, err := strict.Decode[schemas.Request](frame)
	if err != nil {
		return refused(refuse.Invalid("the request is not valid: %s", err))
	}
	if caller.Actor == policy.Owner {
		b.makeRoom()
	}
	c := b.newCall(caller, request)
	c.frame = frame
	if caller.Emit != nil {
		c.Caller.Emit = func(frame schemas.Frame) error {
			if frame.Event != nil || frame.Progress != nil {
				if err := b.Journal.Flush(ctx); err != nil {
					return err
				}
			}
			return caller.Emit(frame)
		}
	}
	data, err := c.serve(ctx)
	if answer, ok := data.(answeredElsewhere); ok {
		return answer.Response
	}
	// Nobody but an engine hears of an entry that a power cut could still take.
	if c.Actor.Kind != schemas.Agent && c.receipt != nil {
		if unflushed := b.Journal.Flush(ctx); unflushed != nil {
			c.receipt = nil
			err = fmt.Errorf("%w: %w", records.ErrUnconfirmed, unflushed)
		}
	}
	return c.respond(ctx, data, err)
}

// makeRoom lets the owner's requests be recorded on a disk that something else has filled.
func (b *Broker) makeRoom() {
	b.Home.MakeRoom(b.Settings.DiskReserve)
	b.holdRoom.Do(func() {
		if b.Home.FreeBytes() > b.Settings.DiskReserve {
			b.Journal.HoldRoom()
		}
	})
}

func (b *Broker) policyLoader() policyfiles.Loader {
	return policyfiles.Loader{Dir: b.Home.Policy(), Expand: egress.Expand, Private: b.Private}
}
