package main

import (
	"errors"
	"math/rand/v2"
	"net/http"
	"slices"
	"syscall"
	"time"

	"github.com/mosaic-agents/mosaic/dev/scripted"
	"github.com/mosaic-agents/mosaic/schemas"
)

type fault string

const (
	killDaemon   fault = "daemon kill"
	killEngine   fault = "engine kill"
	killTemporal fault = "Temporal kill"
	springTrap   fault = "crash point"
	cutPower     fault = "power cut"
	stopDaemon   fault = "clean stop"
	freezeDaemon fault = "SIGSTOP"
	fillDisk     fault = "full disk"
	failProvider fault = "provider fault"
	failForge    fault = "forge fault"
	killHost     fault = "host kill"
	partition    fault = "partition"
	killPostgres fault = "PostgreSQL crash"
)

// commonPoints are the crash points that every job passes. The owner sets traps at the others.
var commonPoints = []string{
	"command.intent", "command.built", "command.permitted", "command.started", "command.exited", "command.finished",
	"command.surveyed", "command.accounted", "file.intent", "file.published", "mcp.intent", "mcp.permitted",
	"mcp.returned", "tool.answered", "launch.admitted", "launch.permitted", "launch.started", "launch.stopping",
	"launch.proven", "turn.started", "turn.ended", "run.baselined", "run.baseline-kept", "run.submitted", "run.checked",
	"workspace.seeded-unrecorded",
}

func (r *round) inflict(f fault) error {
	var err error
	switch f {
	case springTrap:
		r.keeper.arm(oneOf(r.random, commonPoints))
		return nil // it is counted when it springs
	case killDaemon:
		err = r.keeper.restart(func() error {
			r.rig.Kill() // a trap may have been quicker
			return nil
		})
	case stopDaemon:
		err = r.keeper.restart(r.stopDaemon)
	case cutPower:
		err = r.keeper.restart(r.disk.Cut)
	case killEngine:
		err = r.killEngine()
	case killTemporal:
		r.temporal.Kill()
		err = r.temporal.Start()
	case freezeDaemon:
		err = r.freezeDaemon()
	case fillDisk:
		err = r.disk.Fill(time.Second/2 + r.upTo(3*time.Second))
	case failProvider:
		if !r.eventually(r.witness.FailModel(oneOf(r.random, providerFaults))) {
			err = r.stuck("no model was asked for minutes")
		}
	default:
		err = r.inflictOnCluster(f)
	}
	r.faults.add(string(f), 1)
	return err
}

func oneOf[T any](random *rand.Rand, choices []T) T { return choices[random.IntN(len(choices))] }

func (r *round) stopDaemon() error {
	before := r.keeper.countSprung()
	if err := r.rig.Mosaic("daemon", "stop").Err(); r.keeper.countSprung() == before {
		return err
	}
	return nil // it died at a trap on its way out
}

func (r *round) killEngine() error {
	killed := r.eventually(func() bool {
		executions, _ := list[schemas.Execution](r.ask("execution", "list")) // no answer means that it asks again
		i := slices.IndexFunc(executions, func(e schemas.Execution) bool {
			return e.Open() && e.Cohort != nil && alive(*e.Cohort)
		})
		return i >= 0 && syscall.Kill(executions[i].Cohort.PID, syscall.SIGKILL) == nil
	})
	if !killed {
		return r.stuck("no engine ran for minutes")
	}
	return nil
}

// freezeDaemon sometimes outlasts the ten seconds after which clients give up.
func (r *round) freezeDaemon() error {
	lasting := r.upTo(2 * time.Second)
	if r.random.IntN(10) == 0 {
		lasting = 12 * time.Second
	}
	var pid int
	frozen := r.eventually(func() bool {
		pid = r.rig.Paths().Holder()
		return pid != 0 && syscall.Kill(pid, syscall.SIGSTOP) == nil
	})
	if !frozen || pid == 0 {
		return errors.New("no daemon ran for minutes")
	}
	time.Sleep(lasting)
	_ = syscall.Kill(pid, syscall.SIGCONT) // it may have been dying at a trap
	return nil
}

var inASecond = http.Header{"Retry-After": {"1"}}

// providerFaults are those that pass: a limit, an overload, an error, a proxy's page and a stream that breaks off.
var providerFaults = []scripted.Reply{
	{Status: http.StatusTooManyRequests, Text: "Slow down.", Header: inASecond},
	{Status: 529, Text: "Overloaded.", Header: inASecond},
	{Status: http.StatusInternalServerError, Text: "Internal error."},
	scripted.Send(http.StatusBadGateway, "<html><h1>502 Bad Gateway</h1></html>"),
	{
		Status: http.StatusOK,
		Header: http.Header{"Content-Type": {"text/event-stream"}},
		Raw:    new("event: message_start\ndata: {\"type\":\"message_start\",\"mess"),
	},
}
