package e2e

import (
	"net"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/mosaic-agents/mosaic/dev/harness"
)

func TestSystemdWaitsForTheDrain(t *testing.T) {
	t.Parallel()
	r := bare(t, greeter, nil)
	mentions(t, r.ok("service install --print"), "TimeoutStopSec=90\n")
	r.write("config.yaml", "runs: {drain: 10m}\n")
	r.Env = []string{"MOSAIC_RUNS_DRAIN="}
	mentions(t, r.ok("service install --print"), "TimeoutStopSec=660\n")

	// A unit that was written before the setting changed is asked for the time.
	address := &net.UnixAddr{Name: filepath.Join(r.Dir, "notify"), Net: "unixgram"}
	manager, err := net.ListenUnixgram(address.Net, address)
	check(t, err)
	defer manager.Close()
	check(t, manager.SetDeadline(time.Now().Add(2*time.Minute)))
	heard := func() string {
		message := make([]byte, 256)
		n, err := manager.Read(message)
		check(t, err)
		return string(message[:n])
	}
	r.Env = append(r.Env, "NOTIFY_SOCKET="+address.Name)
	ended := harness.Start(r.Command(filepath.Join(r.Bin, "mosaicd")))
	equal(t, "at the start", heard(), "READY=1")
	r.ok("daemon stop")
	equal(t, "at the stop", strings.Join(strings.Fields(heard()), " "), "STOPPING=1 EXTEND_TIMEOUT_USEC=660000000")
	check(t, ended().Err())
}
