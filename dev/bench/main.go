// Bench measures the programs in the given folder, with default settings. Only the model is scripted.
package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing/fstest"
	"time"

	"github.com/mosaic-agents/mosaic/dev/harness"
	"github.com/mosaic-agents/mosaic/dev/scripted"
	"github.com/mosaic-agents/mosaic/schemas"
)

const samples = 200

type bench struct {
	*harness.Rig
	// resumed receives the time at which an interrupted run asks the model again.
	resumed chan time.Time
}

// groups each get a daemon of their own.
var groups = map[string]func(bin string) error{
	"commands": func(bin string) error {
		return run(bin, nil, bench.agentTrue, bench.execTrue, bench.flood, bench.recovery, bench.homePage)
	},
	"attach": func(bin string) error { return run(bin, tenThousand, bench.attach) },
	"empty":  func(bin string) error { return run(bin, nil, bench.empty) },
	"idle":   func(bin string) error { return run(bin, overQuota, bench.idle) },
	"setup":  secondTask,
}

func main() {
	log.SetFlags(0)
	all := slices.Sorted(maps.Keys(groups))
	if len(os.Args) < 2 || slices.ContainsFunc(os.Args[2:], func(name string) bool { return groups[name] == nil }) {
		log.Fatalf("usage: bench BIN-DIR %v", all)
	} else if len(os.Args) > 2 {
		all = os.Args[2:]
	}
	for _, name := range all {
		if err := groups[name](os.Args[1]); err != nil {
			log.Fatal(err)
		}
	}
}

func run(bin string, script scripted.Script, measures ...func(bench) error) (err error) {
	dir, err := os.MkdirTemp("", "mosaic-bench")
	if err != nil {
		return err
	}
	b := bench{resumed: make(chan time.Time, 1)}
	files := fstest.MapFS{}
	for i := range 100 {
		files[fmt.Sprintf("src/%d.txt", i)] = &fstest.MapFile{Data: []byte("text\n")}
	}
	if b.Rig, err = harness.New(bin, dir, files); err != nil {
		return err
	}
	defer func() { err = errors.Join(err, b.Close()) }()
	if script == nil {
		script = b.answer
	}
	model := scripted.Start(script)
	defer model.Close()
	if err := b.Init(model.URL).Err(); err != nil {
		return err
	}
	for _, measure := range measures {
		if err := measure(b); err != nil {
			return err
		}
	}
	return nil
}

func (b bench) answer(_ context.Context, request scripted.Request) scripted.Reply {
	switch back := strings.HasPrefix(request.Messages[0].Text, "back to back"); {
	case request.Turn() == 0 && back:
		return scripted.Reply{Calls: slices.Repeat(scripted.Bash("true").Calls, samples+1)}
	case request.Turn() == 0:
		return scripted.Bash("touch begun; sleep 600")
	case !back:
		b.resumed <- time.Now()
	}
	return scripted.Say("Done.")
}

func report(what string, times []time.Duration) {
	slices.Sort(times)
	at := func(share float64) time.Duration {
		return times[int(share*float64(len(times)))].Round(time.Millisecond)
	}
	fmt.Printf("%-60s p50 %-7s p95 %-7s n=%d\n", what, at(0.5), at(0.95), len(times))
}

// agentTrue times from one tool result to the next, which covers the whole path and Pi's own share.
func (b bench) agentTrue() error {
	if err := b.Mosaic("run", "back to back").Err(); err != nil {
		return err
	}
	answers, err := harness.Lines[schemas.Entry](b.Mosaic("audit", "log", "--json", "--type", "tool.answered"))
	if succeeded := strings.Count(b.Mosaic("audit", "log", "--type", "command.finished").Stdout, "succeeded"); err != nil || succeeded != samples+1 {
		return fmt.Errorf("%d of %d commands succeeded: %w", succeeded, samples+1, err)
	}
	var times []time.Duration
	for i := range answers[1:] {
		times = append(times, answers[i+1].Time.Time().Sub(answers[i].Time.Time()))
	}
	report("an agent's bash true, result to result", times)
	return nil
}

func (b bench) execTrue() error {
	var times []time.Duration
	for range samples + 1 {
		start := time.Now()
		if err := b.Mosaic("exec", "--", "true").Err(); err != nil {
			return err
		}
		times = append(times, time.Since(start))
	}
	report("mosaic exec -- true, whole process", times[1:])
	return nil
}

// memory reads a field of the daemon's status, in MB.
func (b bench) memory(field string) (megabytes int, err error) {
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", b.Paths().Holder()))
	_, rest, _ := strings.Cut(string(status), field+":")
	_, unreadable := fmt.Sscan(rest, &megabytes)
	return megabytes / 1000, errors.Join(err, unreadable)
}

// flood starts a new daemon, so that the peak is this command's and no earlier one's.
func (b bench) flood() error {
	if err := b.Shell("mosaic daemon stop; mosaic exec -- true").Err(); err != nil {
		return err
	}
	before, err := b.memory("VmRSS")
	printed := b.Shell("mosaic exec -- head -c 1G /dev/zero | wc -c")
	peak, noPeak := b.memory("VmHWM")
	if err := errors.Join(err, printed.Err(), noPeak); err != nil || strings.TrimSpace(printed.Stdout) != fmt.Sprint(1<<30) {
		return fmt.Errorf("the output did not all arrive: %s: %w", printed, err)
	}
	fmt.Printf("%-60s %d MB, on top of %d MB\n", "the daemon's peak memory while a command prints 1 GiB", peak-before, before)
	return nil
}

func (b bench) recovery() error {
	var times []time.Duration
	for n := range 10 {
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
		times = append(times, (<-b.resumed).Sub(start))
	}
	report("daemon start after kill -9, to the run's next model request", times)
	return nil
}
