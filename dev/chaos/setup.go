package main

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/mosaic-agents/mosaic/dev/chaos/witness"
	"github.com/mosaic-agents/mosaic/dev/harness"
	"github.com/mosaic-agents/mosaic/schemas"
)

// setUp makes a home with a project, and starts its daemons and the servers outside them.
func (r *round) setUp(bin string) error {
	dir, err := os.MkdirTemp(r.dir, "round")
	if err != nil {
		return err
	}
	files := witness.Repository()
	r.rig, err = harness.New(bin, dir, files.FS())
	if err != nil {
		return err
	}
	r.keeper = &keeper{round: r, armed: map[string]bool{}}
	r.disk, err = r.rig.OnDisk("2G")
	if err != nil {
		return err
	}
	r.undo = append(r.undo, r.disk.Unmount)
	for _, step := range []func() error{r.chooseUser, r.startServers, r.configure, r.joinHosts} {
		if err := step(); err != nil {
			return err
		}
	}
	r.checkout, err = newCheckout(r.rig, files)
	return err
}

// ordinaryUser is a UID that no account has.
const ordinaryUser = 64020

// chooseUser gives an ordinary user copies of the programs, since root's may be out of its reach. Its home lasts for
// the campaign, so the engine is installed once.
func (r *round) chooseUser() error {
	if !r.plan.ordinaryUser {
		return nil
	}
	home := filepath.Join(r.dir, "user")
	const script = `mkdir -p %[1]s/bin; cp %[2]s/mosaic* "$(command -v micromamba)" %[1]s/bin
		chmod 755 %[1]s/..; chown -R %[3]d:%[3]d %[1]s ..`
	if err := r.rig.Shell(fmt.Sprintf(script, home, r.rig.Bin, ordinaryUser)).Err(); err != nil {
		return err
	}
	r.rig.User = ordinaryUser
	r.rig.Bin = filepath.Join(home, "bin")
	r.rig.Env = append(r.rig.Env, "USER=", "HOME="+home, "XDG_CACHE_HOME="+home+"/cache",
		"MAMBA_ROOT_PREFIX="+home+"/mamba", "PATH="+r.rig.Bin+":/usr/local/bin:/usr/bin:/bin")
	return nil
}

func (r *round) atEnd(do func()) {
	r.undo = append(r.undo, func() error {
		do()
		return nil
	})
}

func (r *round) startServers() (err error) {
	ip := "127.0.0.1"
	switch r.plan.layout {
	case outside:
		r.temporal, err = harness.NewDevServer(r.rig.Dir, ip)
		if err != nil {
			return err
		}
		r.atEnd(r.temporal.Kill)
		r.rig.Env = append(r.rig.Env, "MOSAIC_TEMPORAL_ADDRESS="+r.temporal.Address)
		err = r.temporal.Start()
	case clustered:
		r.cluster, err = harness.NewCluster(r.rig.Dir)
		if err != nil {
			return err
		}
		r.atEnd(r.cluster.Close)
		ip = r.cluster.IP
		r.temporal = r.cluster.Temporal
		err = errors.Join(r.cluster.Plug(r.rig), r.rig.Configure(r.cluster.Settings()+"runs:\n  concurrency: 1\n"))
	}
	r.witness = witness.Start(ip, r.fail)
	r.atEnd(r.witness.Close)
	if r.cluster == nil {
		r.forge = newForge(r)
	}
	return err
}

func (r *round) configure() error {
	w := r.witness
	if err := r.rig.Init(w.Model.URL, "--no-suggested").Err(); err != nil {
		return err
	}
	const script = `cd "$MOSAIC_HOME/policy"
		echo 'endpoints: ["%[1]s", "%[2]s"]' >> projects/repo.yaml
		echo 'setup: {install: %[3]q, script: %[4]q}' >> projects/repo.yaml
		sed -i 's/^repeatable:.*/repeatable: ["%[1]s"]/' sandboxes/repo.yaml
		cd -; mosaic config apply; mosaic mcp add witness --url %[5]s; mosaic exec -- true`
	filled := fmt.Sprintf(script,
		w.Repeatable.Listener.Addr(), w.Guarded.Listener.Addr(), witness.Install, witness.Prepare, w.Tools.URL)
	if err := r.rig.Shell(filled).Err(); err != nil {
		return err
	}
	executions, err := list[schemas.Execution](r.ask("execution", "list"))
	if err != nil {
		return err
	}
	r.client.standing = executions[0]
	if r.forge == nil {
		return nil
	}
	return r.forge.connect()
}
