package main

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"strconv"
	"strings"
	"time"

	"github.com/mosaic-agents/mosaic/dev/harness"
	"github.com/mosaic-agents/mosaic/dev/scripted"
)

func overQuota(context.Context, scripted.Request) scripted.Reply {
	return scripted.Reply{Status: http.StatusTooManyRequests, Header: http.Header{"Retry-After": {"7200"}}}
}

// idle measures the whole daemon, Temporal included, while all of its work waits.
func (b bench) idle() error {
	for n := range 100 {
		line := fmt.Sprintf("%d %d * * *", n%60, (time.Now().UTC().Hour()+6)%24)
		if err := b.Mosaic("schedule", "add", fmt.Sprint("daily-", n), "anything", "--timezone", "UTC", "--cron", line).Err(); err != nil {
			return err
		}
	}
	for range 1000 {
		if err := b.Mosaic("run", "anything", "--detach").Err(); err != nil {
			return err
		}
	}
	if !harness.Eventually(func() bool {
		time.Sleep(time.Second)
		return strings.Contains(b.Mosaic("status").Stdout, "Runs: 1000 waiting_quota\n")
	}) {
		return fmt.Errorf("not all runs wait: %s", b.Mosaic("status"))
	}
	return b.rest("idle, with 100 schedules and 1,000 waiting runs")
}

func (b bench) empty() error { return b.rest("idle, with no work stored") }

// rest reports what the daemon takes while nobody asks it anything.
func (b bench) rest(what string) error {
	const window = 2 * time.Minute
	time.Sleep(window / 2) // Temporal's queues drain
	before, err := b.processorTime()
	time.Sleep(window)
	after, again := b.processorTime()
	resident, unread := b.memory("VmRSS")
	fmt.Printf("%-60s %.2f%% of a core, %d MB\n", what, 100*(after-before).Seconds()/window.Seconds(), resident)
	return errors.Join(err, again, unread)
}

// processorTime adds the daemon's utime and stime, which /proc gives in hundredths of a second.
func (b bench) processorTime() (time.Duration, error) {
	stat, err := os.ReadFile(fmt.Sprintf("/proc/%d/stat", b.Paths().Holder()))
	if err != nil {
		return 0, err
	}
	fields := strings.Fields(string(stat))
	user, err := strconv.Atoi(fields[13])
	system, bad := strconv.Atoi(fields[14])
	return time.Duration(user+system) * 10 * time.Millisecond, errors.Join(err, bad)
}
