// Package presence tells the other hosts how this one stands, and reads what they say of themselves. It informs
// people and placement, and proves nothing. It is not API.
package presence

import (
	"context"
	"fmt"
	"sync"
	"time"

	"github.com/mosaic-agents/mosaic/engine/harness"
	"github.com/mosaic-agents/mosaic/internal/basics/buildinfo"
	"github.com/mosaic-agents/mosaic/internal/basics/values"
	"github.com/mosaic-agents/mosaic/internal/config/home"
	"github.com/mosaic-agents/mosaic/internal/config/settings"
	"github.com/mosaic-agents/mosaic/records"
	"github.com/mosaic-agents/mosaic/schemas"
	"github.com/mosaic-agents/mosaic/supervisor/files"
)

// Host is this host as others see it. It is safe for concurrent use.
type Host struct {
	Journal  *records.Journal
	Settings *settings.Settings
	Home     home.Home
	Disk     *files.Disk
	Harness  harness.Choice
	// StartedAt is when this daemon started, and Heartbeats has the last of each run that it is at work on.
	StartedAt   time.Time
	Heartbeats  sync.Map
	Connections Connections
	// Temporal says how this host's Temporal stands. It is nil where there is none.
	Temporal func() schemas.TemporalHealth

	// reporting keeps an older presence from overtaking a newer one.
	reporting sync.Mutex
}

// Now is what this host has to say of itself.
func (h *Host) Now(v *records.View) records.Presence {
	self := v.Hosts.Get(h.Journal.Host())
	p := records.Presence{
		DayBudget:   h.Settings.Live.Now().DayBudget,
		Heartbeats:  map[schemas.ID]schemas.Time{},
		Connections: h.Connections.all(),
		Worker: schemas.Worker{
			Host: self.ID, Name: self.Name, Status: self.Status, Here: true, Version: buildinfo.Version(),
			StartedAt: schemas.At(h.StartedAt), Slots: h.Settings.Concurrency, FreeBytes: h.Disk.FreeBytes(),
		},
	}
	for run, beat := range h.Heartbeats.Range {
		p.Heartbeats[run.(schemas.ID)] = schemas.At(beat.(time.Time))
	}
	p.Busy = len(p.Heartbeats)
	if h.Journal.Shared() {
		p.Keys = h.keys(v)
		p.Secrets = h.serverSecrets(v)
		p.SignIn = h.signIn()
		p.Unfit = h.Unfit(v)
	}
	return p
}

// silences is how many times the journal's patience a host is waited for before it counts as away. By then,
// one that was only cut off has stopped its cohorts.
const silences = 3

// Report tells the other hosts how this one stands, and wakes the watchers of some scopes on all.
func (h *Host) Report(ctx context.Context, changed ...schemas.Scope) error {
	return h.report(ctx, false, changed)
}

// Leave tells the other hosts that this one has stopped on purpose.
func (h *Host) Leave() {
	ctx, cancel := context.WithTimeout(context.Background(), time.Second)
	defer cancel()
	_ = h.report(ctx, true, []schemas.Scope{records.ErrandChanges}) // or else it has just gone silent
}

func (h *Host) report(ctx context.Context, stopped bool, changed []schemas.Scope) (err error) {
	var p records.Presence
	if h.Journal.Shared() {
		h.reporting.Lock()
		defer h.reporting.Unlock()
		p, err = records.Get(ctx, h.Journal, func(v *records.View) (records.Presence, error) { return h.Now(v), nil })
		if err != nil {
			return err
		}
	}
	p.Stopped = stopped
	return h.Journal.Report(ctx, p, silences*h.Settings.JournalPatience, changed...)
}

// ConnectionsOf lists the streams that are open to an execution, on any host.
func (h *Host) ConnectionsOf(v *records.View, execution schemas.ID) []schemas.Connection {
	live := h.Connections.all()[execution]
	for _, peer := range v.Hosts.Peers() {
		live = values.Union(live, peer.Connections[execution]...)
	}
	return live
}

// HeartbeatOf is the last from the worker that has a run, if any has.
func (h *Host) HeartbeatOf(v *records.View, run schemas.Run) schemas.Time {
	if beat, here := h.Heartbeats.Load(run.ID); here {
		return schemas.At(beat.(time.Time))
	}
	return v.Hosts.Presence(v.Hosts.OfWorkspace(run.Scope)).Heartbeats[run.ID]
}

// Absence says what a host's being away means for its work.
func Absence(v *records.View, host schemas.ID) string {
	switch p := v.Hosts.Presence(host); {
	case p.Stopped:
		const text = "host %s was stopped at %s, and its work waits until it is started or written off"
		return fmt.Sprintf(text, v.Hosts.Get(host), p.SeenAt)
	case p.SeenAt == "":
		const text = "host %s has not been heard from, so what its work did is unknown until it is back or written " +
			"off"
		return fmt.Sprintf(text, v.Hosts.Get(host))
	default:
		const text = "host %s has been silent since %s, so what its work did is unknown until it is back or written " +
			"off"
		return fmt.Sprintf(text, v.Hosts.Get(host), p.SeenAt)
	}
}

// TemporalHealth says what is wrong with this host's Temporal, if anything.
func (h *Host) TemporalHealth() schemas.TemporalHealth {
	if h.Temporal == nil {
		return schemas.TemporalHealth{}
	}
	return h.Temporal()
}
