package main

import (
	"context"
	"errors"
	"path/filepath"
	"time"

	"github.com/mosaic-agents/mosaic/dev/harness"
	"github.com/mosaic-agents/mosaic/dev/scripted"
)

// recovery times how soon a run asks the model again after its daemon was killed mid-command.
func recovery(bin string) error {
	resumed := make(chan time.Time, 1)
	return run(bin, func(_ context.Context, request scripted.Request) scripted.Reply {
		if request.Turn() == 0 {
			return scripted.Bash("touch begun; sleep 600")
		}
		resumed <- time.Now()
		return scripted.Say("Done.")
	}, func(b bench) error { return b.interrupt(resumed) })
}

func (b bench) interrupt(resumed <-chan time.Time) error {
	var times []time.Duration
	for n := range scale(10, 1) {
		if err := b.Mosaic("run", "be interrupted", "--detach").Err(); err != nil {
			return err
		}
		begun := harness.Eventually(func() bool {
			found, _ := filepath.Glob(filepath.Join(b.Paths().Data, "workspaces/*/files/begun"))
			return len(found) > n
		})
		if !begun || !b.Kill() {
			return errors.New("there was no command to interrupt")
		}
		start := time.Now()
		if err := b.Mosaic("task", "wait").Err(); err != nil {
			return err
		}
		times = append(times, (<-resumed).Sub(start))
	}
	report("daemon start after kill -9, to the run's next model request", times)
	return nil
}
