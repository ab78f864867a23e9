package sandbox_test

import (
	"errors"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/mosaic-agents/mosaic/sandbox"
)

// limited runs script under limits. It reports false if the host refused them, as it must when it
// says that it cannot enforce them.
func (f *fixture) limited(enforceable bool, limits sandbox.Limits, script string) (sandbox.Exit, string, bool) {
	f.t.Helper()
	spec := f.shell(script)
	spec.Limits = limits
	if enforceable {
		exit, output := f.run(spec)
		return exit, output, true
	}
	_, err := f.Run(f.t.Context(), spec)
	if refusal, ok := errors.AsType[*sandbox.UnsupportedError](err); !ok || refusal.Fix == "" {
		f.t.Fatalf("got %v, want a refusal with a fix", err)
	}
	return sandbox.Exit{}, "", false
}

func TestTheWallLimitEndsTheCohort(t *testing.T) {
	f := setUp(t)
	exit, _, _ := f.limited(true, sandbox.Limits{Wall: 50 * time.Millisecond}, `trap '' TERM; sleep 1000`)
	same(t, exit, sandbox.Exit{Code: 137, Signal: 9, Limit: sandbox.LimitWall})
	exit, _, _ = f.limited(true, sandbox.Limits{Wall: time.Hour}, `true`)
	same(t, exit, sandbox.Exit{})
}

func TestScratchSpaceIsBounded(t *testing.T) {
	f := setUp(t)
	for _, dir := range []string{"/tmp", "/dev/shm"} {
		script := `head -c 2000000 /dev/zero >` + dir + `/fill`
		exit, _, _ := f.limited(true, sandbox.Limits{ScratchBytes: 1 << 20}, script)
		same(t, exit, sandbox.Exit{Code: 1, Limit: sandbox.LimitScratch})
		f.output(f.shell(script))
	}
}

func TestTheProcessCeilingIsExactOrRefused(t *testing.T) {
	f := setUp(t)
	const script = `for n in 1 2 3 4 5 6 7 8 9; do sleep 1000 & echo $n; done 2>/dev/null`
	same(t, strings.HasSuffix(f.output(f.shell(script)), "9"), true)
	if exit, output, ran := f.limited(f.Ceilings().Processes, sandbox.Limits{Processes: 5}, script); ran {
		same(t, exit.Limit, sandbox.LimitProcesses)
		same(t, output, "1\n2\n3\n4")
		exit, _, _ = f.limited(true, sandbox.Limits{Processes: 5}, `sleep 1000 & exit 1`)
		same(t, exit, sandbox.Exit{Code: 1})
	}
}

func TestTheMemoryCeilingIsReportedOrRefused(t *testing.T) {
	f := setUp(t)
	f.output(f.shell(`$ROLE allocate 96`))
	if exit, _, ran := f.limited(f.Ceilings().Memory, sandbox.Limits{MemoryBytes: 48 << 20}, `exec $ROLE allocate 96`); ran {
		same(t, exit, sandbox.Exit{Code: 137, Signal: 9, Limit: sandbox.LimitMemory})
	}
}

func TestAGibibyteOfOutputCostsLittle(t *testing.T) {
	f := setUp(t)
	capture := sandbox.NewCapture(8)
	spec := f.shell(`printf head; dd if=/dev/zero bs=1M count=1024 status=none; printf tail`)
	spec.Stdout = capture
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	_, err := f.Run(t.Context(), spec)
	runtime.ReadMemStats(&after)
	check(t, err)
	same(t, string(capture.Head())+string(capture.Tail()), "headtail")
	same(t, capture.Omitted(), 1<<30)
	if allocated := after.TotalAlloc - before.TotalAlloc; allocated > 5<<20 {
		t.Errorf("%d bytes were allocated", allocated)
	}
}

func TestCaptureKeepsBothEndsHoweverTheStreamIsSplit(t *testing.T) {
	const stream = "abcdefghijklmnopq"
	for limit := range len(stream) + 3 {
		for chunk := 1; chunk <= len(stream); chunk++ {
			capture := sandbox.NewCapture(limit)
			for i := 0; i < len(stream); i += chunk {
				_, _ = capture.Write([]byte(stream[i:min(i+chunk, len(stream))]))
			}
			head, omitted := limit-limit/2, max(len(stream)-limit, 0)
			same(t, string(capture.Head())+"|"+string(capture.Tail()), stream[:head]+"|"+stream[head+omitted:])
			same(t, [2]int64{capture.Total(), capture.Omitted()}, [2]int64{int64(len(stream)), int64(omitted)})
		}
	}
}
