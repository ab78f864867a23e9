//go:build cluster || upgrade

package e2e

import (
	"os"
	"testing"

	"github.com/mosaic-agents/mosaic/dev/harness"
	"github.com/mosaic-agents/mosaic/schemas"
)

// another makes a second host in this process's network, where it reaches the stand-ins on loopback.
func (r *rig) another() *rig {
	other, err := r.Another("second")
	check(r.t, err)
	r.t.Cleanup(func() {
		logIfFailed(r.t, other)
		check(r.t, other.Close())
	})
	return &rig{other, r.t, r.model}
}

func logIfFailed(t *testing.T, host *harness.Rig) {
	if text, _ := os.ReadFile(host.Paths().Log()); t.Failed() {
		t.Logf("the log of %s ends:\n%s", host.Dir, text[max(0, len(text)-4000):])
	}
}

func (r *rig) hostID() schemas.ID { return lines[schemas.Status](r, "daemon start")[0].Host }
