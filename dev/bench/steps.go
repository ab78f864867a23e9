package main

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync/atomic"
	"time"

	"github.com/mosaic-agents/mosaic/dev/scripted"
)

// longRun times what people ask of a long run in a large repository, and a fork of it beside a new task.
func longRun(bin string) error {
	steps := scale(500, 6)
	var asked atomic.Pointer[time.Time]
	model := func(_ context.Context, request scripted.Request) scripted.Reply {
		if strings.Contains(request.Last().Text, "Just answer.") {
			asked.Store(new(time.Now()))
			return scripted.Say("Done.")
		} else if request.Turn() == steps-1 {
			return scripted.Say("Done.")
		}
		return scripted.Bash(fmt.Sprintf("echo line %d | tee -a src/0.txt src/%d.txt", request.Turn(), 1+request.Turn()%99))
	}
	return runIn(bin, textFiles(scale(10_000, 200)), model, func(b bench) error {
		queued := b.Mosaic("run", "Take many steps.", "--budget-turns", "10000", "--budget-usd", "1000", "--detach")
		task := strings.TrimSpace(queued.Stdout)
		if err := errors.Join(queued.Err(), b.Mosaic("task", "wait", task).Err()); err != nil {
			return err
		}
		untilAsked := func(args ...string) sampler {
			return repeat(1, func() (time.Duration, error) {
				start := time.Now()
				if err := b.Mosaic(args...).Err(); err != nil {
					return 0, err
				}
				return asked.Load().Sub(start), nil
			})
		}
		sides, err := interleave(scale(5, 1),
			repeat(1, b.timed("task", "steps", task)),
			repeat(1, b.timed("task", "blame", task, "src/0.txt")),
			untilAsked("task", "fork", task, "--at", fmt.Sprint(steps-1), "Just answer."),
			untilAsked("run", "Just answer."))
		if err != nil {
			return err
		}
		bound(fmt.Sprintf("task steps, of %d", steps), milliseconds(p50(sides[0].times)), 1000, "ms")
		bound("task blame, of a file that each changed", milliseconds(p50(sides[1].times)), 1000, "ms")
		compare("a fork against a new task, to the first model request", p50(sides[2].times), p50(sides[3].times), 1.5)
		return nil
	})
}
