//go:build cluster

package e2e

import (
	"testing"

	"github.com/mosaic-agents/mosaic/dev/harness"
	"github.com/mosaic-agents/mosaic/dev/scripted"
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
	t.Cleanup(func() { logIfFailed(t, added) })
	return &rig{added, t, c.first.model}
}

// onServers is bare, for a host that stays in this process's network. So it reaches the stand-ins on loopback.
func onServers(t *testing.T, content files, script scripted.Script) *rig {
	c, err := harness.NewCluster(t.TempDir())
	check(t, err)
	t.Cleanup(c.Close)
	r := bare(t, content, script)
	check(t, r.Configure(c.Settings()))
	return r
}

// withWorker drains a host that is set up, and adds another that takes all the runs.
func (r *rig) withWorker() *rig {
	worker := r.another()
	worker.ok("init --project repo")
	r.ok("host drain")
	return worker
}

// deskAndWorker makes one host to give the commands on, and one that has the tasks' files.
func deskAndWorker(t *testing.T, content files, script scripted.Script) (desk, worker *rig) {
	desk = onServers(t, content, script)
	check(t, desk.Init(desk.model.URL).Err())
	return desk, desk.withWorker()
}
