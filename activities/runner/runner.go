// Package runner takes the steps of an unattended run. Each step asks the broker like anyone else, with
// no more authority than the run's requester, and ends by recording what comes next. So a step can be
// taken again after any interruption. It is not API.
package runner

import (
	"context"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/mosaic-agents/mosaic/broker"
	"github.com/mosaic-agents/mosaic/internal/basics/crashpoint"
	"github.com/mosaic-agents/mosaic/records"
	"github.com/mosaic-agents/mosaic/schemas"
	"github.com/mosaic-agents/mosaic/supervisor/background"
)

// Runner is safe for concurrent use.
type Runner struct {
	Broker *broker.Broker
	// preparations has a preparation for each run that is on its way to a turn.
	preparations sync.Map
	// baselines has runs that start together from one commit wait for one baseline.
	baselines background.Locks
}

var steps = map[Step]func(context.Context, *runStep) error{
	Assign:   assign,
	Choose:   choose,
	Baseline: baselineStep,
	SetUp:    setUpStep,
	Launch:   launchAgent,
	Turn:     takeTurn,
	Submit:   submit,
	Check:    check,
	Prove:    prove,
	Review:   review,
}

// Take takes a step if the journal says that it is due, or waits for the step under way. An error
// means that it should be tried again.
func (r *Runner) Take(ctx context.Context, id schemas.ID, step Step) (Report, error) {
	before, err := records.Get(ctx, r.Broker.Journal, func(v *records.View) (outset, error) {
		return outset{run: v.Runs.OrZero(id), seq: v.Entries.Head().Seq}, nil
	})
	if err != nil {
		return Report{}, err
	}
	var skipped atomic.Bool
	err = r.Broker.Supervisor.Jobs.Do(ctx, "run "+string(id), func(ctx context.Context) error {
		s, err := r.ifDue(ctx, id, step)
		if s == nil || err != nil {
			skipped.Store(true)
			return err
		}
		err = r.take(ctx, s, step)
		r.remember(s, step, err)
		return s.conclude(ctx, err, r.Broker.Supervisor.Disk.Full())
	})
	if err != nil {
		return Report{}, err
	}
	return records.Get(ctx, r.Broker.Journal, func(v *records.View) (Report, error) {
		if skipped.Load() {
			return Report{Outcome: Skipped, Next: r.next(v, id)}, nil
		}
		return r.report(v, step, before), nil
	})
}

// ifDue returns nil unless this host is to take that step of the run now.
func (r *Runner) ifDue(ctx context.Context, id schemas.ID, step Step) (*runStep, error) {
	return records.Get(ctx, r.Broker.Journal, func(v *records.View) (*runStep, error) {
		if next := r.next(v, id); next.Step != step || next.Host != r.Broker.Journal.Host() {
			return nil, nil
		}
		run := v.Runs.Known(id)
		s := newStep(r.Broker, run, v.Tasks.Known(run.TaskRef))
		s.prepared = r.preparationOf(run)
		s.baselines = &r.baselines
		return s, nil
	})
}

func (r *Runner) take(ctx context.Context, s *runStep, step Step) error {
	if s.prepared.engine.ID == "" { // otherwise its engine waits for the prompt
		if waits, err := r.postpone(ctx, s); err != nil {
			return err
		} else if waits {
			return errSuperseded
		}
		if err := s.begin(ctx); err != nil {
			return err
		}
	}
	crashpoint.At("run." + strings.ToLower(string(step)) + ".begun")
	return steps[step](ctx, s)
}
