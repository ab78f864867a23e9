//go:build cluster

package e2e

import (
	"os"
	"testing"

	"github.com/mosaic-agents/mosaic/dev/harness"
	"github.com/mosaic-agents/mosaic/dev/scripted"
	"github.com/mosaic-agents/mosaic/schemas"
)

type cluster struct {
	*harness.Cluster
	first *rig
}

// servers starts PostgreSQL, Temporal and a model, with one host that is not set up.
func servers(t *testing.T, script scripted.Script) cluster {
	r := bare(t, greeter, nil)
	c, err := harness.NewCluster(r.Dir)
	check(t, err)
	t.Cleanup(c.Close)
	check(t, c.Plug(r.Rig))
	r.model.Close()
	r.model = scripted.StartAt(c.IP, script)
	return cluster{c, r}
}

// pair makes two hosts that share a journal from the start.
func pair(t *testing.T, script scripted.Script) (c cluster, a, b *rig) {
	c = servers(t, script)
	check(t, c.first.Configure(c.Settings()))
	check(t, c.first.Init(c.first.model.URL).Err())
	b = c.add()
	b.ok("init --project repo")
	return c, c.first, b
}

func (c cluster) add() *rig {
	t := c.first.t
	added, err := c.Add()
	check(t, err)
	t.Cleanup(func() {
		if text, _ := os.ReadFile(added.Paths().Log()); t.Failed() {
			t.Logf("the log of %s ends:\n%s", added.Dir, text[max(0, len(text)-4000):])
		}
	})
	return &rig{added, t, c.first.model}
}

func (r *rig) hostID() schemas.ID { return lines[schemas.Status](r, "daemon start")[0].Host }
