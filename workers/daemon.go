// Package workers assembles the daemon: journal, supervisor, broker, Temporal workers, outbox and sweep.
// It is not API.
package workers

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"slices"
	"sync"
	"time"

	"github.com/coreos/go-systemd/v22/daemon"

	"github.com/mosaic-agents/mosaic/activities"
	"github.com/mosaic-agents/mosaic/activities/publisher"
	"github.com/mosaic-agents/mosaic/activities/runner"
	"github.com/mosaic-agents/mosaic/broker"
	"github.com/mosaic-agents/mosaic/engine/harness"
	"github.com/mosaic-agents/mosaic/internal/basics/buildinfo"
	"github.com/mosaic-agents/mosaic/internal/config/home"
	"github.com/mosaic-agents/mosaic/internal/config/settings"
	"github.com/mosaic-agents/mosaic/internal/outside/corporate"
	"github.com/mosaic-agents/mosaic/internal/outside/privilege"
	"github.com/mosaic-agents/mosaic/internal/outside/signin"
	"github.com/mosaic-agents/mosaic/internal/outside/toolserver"
	"github.com/mosaic-agents/mosaic/records"
	"github.com/mosaic-agents/mosaic/sandbox"
	"github.com/mosaic-agents/mosaic/schemas"
	"github.com/mosaic-agents/mosaic/supervisor"
	"github.com/mosaic-agents/mosaic/supervisor/courier"
)

// Config is what a daemon runs with.
type Config struct {
	Home     home.Home
	Settings settings.Settings
	// Init is the path of mosaic-init.
	Init string
	// Embed starts a Temporal server with its files in dir. It is used unless the settings name another.
	Embed func(dir string) (Temporal, error)
	Log   *slog.Logger
	// Ready is called once requests are served.
	Ready func()
}

// Serve runs a daemon until ctx ends. Stopping gives running commands a moment to finish, then kills what
// is left and records that it did; runs resume at the next start.
func Serve(ctx context.Context, config Config) (err error) {
	var undo []func()
	defer func() {
		for _, step := range slices.Backward(undo) {
			step()
		}
	}()
	h := config.Home

	journal, release, err := OpenJournal(ctx, h, config.Settings)
	if err != nil {
		return err
	}
	undo = append(undo, release)

	notices := &courier.Courier{Journal: journal, Dir: h.Channels()}
	journal.Audience = notices.Audience

	host, err := sandbox.Open(sandbox.Config{Init: config.Init, Name: Name(h)})
	if err != nil {
		return err
	}
	undo = append(undo, func() { _ = host.Close() })
	if err := host.Probe(ctx); err != nil {
		return err
	}

	link, err := connect(ctx, config)
	if err != nil {
		return err
	}
	undo = append(undo, link.close)

	live, err := supervisor.New(supervisor.Config{
		Journal: journal, Sandbox: host, DataDir: h.Data, Key: h.Key, Log: config.Log, Settings: config.Settings.Live,
		SignIn:        signin.Of(h),
		ServerSecrets: toolserver.Store{Dir: h.ServerSecrets()},
		Harness:       harness.Choice{CacheDir: h.Cache, Version: config.Settings.EngineVersion},
		Helper:        privilege.Client{Socket: config.Settings.PrivilegeSocket},

		DiskReserve: config.Settings.DiskReserve,
		WarmBytes:   config.Settings.WarmBytes,
		ConfigDir:   h.Config,
	})
	if err != nil {
		return err
	}
	undo = append(undo, live.Close)
	b := broker.New(broker.Config{
		Journal:    journal,
		Supervisor: live,
		Home:       h,
		Private:    []string{h.Config, h.Data},
		History:    link.history,
		Log:        config.Log,
		Settings:   config.Settings,
		Courier:    notices,
	})
	auth := config.Settings.TemporalAuth
	private := []string{
		config.Settings.PrivilegeSocket,
		config.Settings.SocketPath,
		cmp.Or(auth.Key, auth.Certificate),
		auth.APIKeyFile,
	}
	for _, path := range private {
		if path != "" {
			b.Private = append(b.Private, path)
		}
	}
	live.Agents.Broker = b
	if err := join(ctx, b); err != nil {
		return err
	}
	undo = append(undo, b.Presence.Leave)
	if err := live.Disown(ctx); err != nil {
		return err
	}

	stopped, err := announceStart(ctx, journal, h)
	if err != nil {
		return err
	}
	undo = append(undo, stopped)

	dispatch := &dispatcher{
		journal:    journal,
		supervisor: live,
		runner:     &runner.Runner{Broker: b},
		link:       link,
		log:        config.Log,
		began:      time.Now(),
		forgotten:  make(chan struct{}, 1),
	}
	left, err := records.Get(ctx, journal, func(v *records.View) ([]records.Letter, error) {
		return dispatch.unsettled(v, atStart), nil
	})
	if err != nil {
		return err
	}
	workers := &crew{
		link:       link,
		activities: activities.Activities{Journal: journal, Supervisor: live, Runner: dispatch.runner, Log: config.Log},
		slots:      config.Settings.Concurrency,
	}
	if err := workers.start(); err != nil {
		return err
	}
	undo = append(undo, workers.stop)
	watch := &watcher{link: link, crew: workers, dispatch: dispatch, log: config.Log}
	b.Presence.Temporal = watch.health

	listeners, err := listen(h, config.Settings)
	if err != nil {
		return err
	}
	if address := config.Settings.WebhookListen; address != "" {
		stop, err := serveLoopback(address, broker.Ingress(b))
		if err != nil {
			return fmt.Errorf("take webhooks: %w; choose another address in webhook.listen", err)
		}
		undo = append(undo, stop)
	}
	closeConsole, err := serveConsole(config, b, link)
	if err != nil {
		return err
	}
	undo = append(undo, closeConsole)
	requests, endRequests := context.WithCancel(context.WithoutCancel(ctx))
	defer endRequests()
	server := broker.Server(requests, b, statusOf(config, journal, host, link))
	failed := make(chan error, len(listeners)+1)
	var background sync.WaitGroup
	for _, listener := range listeners {
		background.Go(func() { failed <- server.Serve(listener) })
	}
	background.Go(func() { dispatch.deliver(requests) })
	background.Go(func() { dispatch.retry(requests) })
	background.Go(func() { endLapses(requests, b, config.Settings.SweepInterval) })
	background.Go(func() { dispatch.sweep(requests, left, config.Settings.SweepInterval) })
	background.Go(func() { watch.run(requests) })
	if journal.Shared() {
		background.Go(func() { failed <- dispatch.watchHosts(requests, b) })
		background.Go(func() { b.ServeErrands(requests) })
	}
	background.Go(func() { dispatch.followBudget(requests, config.Settings.Live) })
	background.Go(func() { publisher.Follow(requests, b, config.Settings.ForgeInterval) })
	background.Go(func() { tidy(requests, b) })
	background.Go(func() { shelve(requests, b) })
	background.Go(func() { watchdog(requests, journal) })
	config.Log.Info("ready", "pid", os.Getpid(), "epoch", journal.Epoch(), "temporal", link.Address)
	config.Ready()
	_, _ = daemon.SdNotify(false, daemon.SdNotifyReady) // only systemd listens

	select {
	case <-ctx.Done():
	case err = <-failed:
	}
	// The unit's own timeout may date from before runs.drain was raised.
	extension := fmt.Sprint("EXTEND_TIMEOUT_USEC=", config.Settings.StopTime().Microseconds())
	_, _ = daemon.SdNotify(false, daemon.SdNotifyStopping+"\n"+extension)
	draining, drained := context.WithTimeout(requests, config.Settings.Drain)
	live.Drain(draining)
	drained()
	// The supervisor goes first, so that whoever waits for a command still hears how it ended.
	closed := time.AfterFunc(5*time.Second, endRequests)
	live.Close()
	closed.Stop()
	grace, cancel := context.WithTimeout(context.WithoutCancel(ctx), 3*time.Second)
	defer cancel()
	time.AfterFunc(100*time.Millisecond, endRequests)
	if server.Shutdown(grace) != nil {
		err = errors.Join(err, server.Close())
	}
	endRequests()
	background.Wait()
	config.Log.Info("stopped")
	return err
}

// Name is unique to a data root, and names what the daemon owns outside it: its cgroups and its unit.
func Name(h home.Home) string {
	return fmt.Sprintf("mosaic-%.12s", schemas.DigestOf([]byte(h.Data)).Hex())
}

func statusOf(config Config, journal *records.Journal, host *sandbox.Host, link *link) schemas.Status {
	status := schemas.Status{
		PID:      os.Getpid(),
		Ready:    true,
		Socket:   config.Home.Socket(),
		Version:  buildinfo.Version(),
		Epoch:    journal.Epoch(),
		Host:     journal.Host(),
		Temporal: config.Settings.TemporalAddress,
		Webhooks: config.Settings.WebhookListen,
		TemporalAccess: &schemas.TemporalAccess{
			Address:      link.Address,
			Namespace:    link.Namespace,
			TemporalAuth: link.Auth,
		},
		Journal: "sqlite",
	}
	if journal.Shared() {
		status.Journal = "postgresql"
	}
	if status.Temporal == "" {
		status.Temporal = "embedded"
	}
	status.Network, _ = corporate.Describe() // doctor names what is wrong with them
	ceilings := host.Ceilings()
	if !ceilings.Memory {
		status.Unenforced = append(status.Unenforced, schemas.MemoryCeiling)
		status.Fix = ceilings.Fix
	}
	if !ceilings.Processes {
		status.Unenforced = append(status.Unenforced, schemas.ProcessCeiling)
		status.Fix = ceilings.Fix
	}
	return status
}
