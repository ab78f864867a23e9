package harness

import (
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/mosaic-agents/mosaic/dev/postgres"
)

// Cluster is a PostgreSQL server, a Temporal server and hosts on a bridge, each in a network namespace of its
// own. It needs root, and a process that is in a network namespace of its own too: `unshare --net` gives one.
type Cluster struct {
	// IP is where the hosts reach this process and the servers.
	IP       string
	Postgres *postgres.Server
	Temporal *DevServer
	Hosts    []*Rig

	bridge string
	// A namespace lasts while a process in it waits for one of these to close.
	holds []io.Closer
}

var clusters atomic.Int32

// NewCluster starts the servers, with their files in dir.
func NewCluster(dir string) (c *Cluster, err error) {
	links, err := net.Interfaces()
	if err != nil {
		return nil, err
	}
	foreign := func(link net.Interface) bool { return link.Name != "lo" && !strings.HasPrefix(link.Name, "mosaic") }
	if slices.ContainsFunc(links, foreign) {
		return nil, errors.New(
			"a cluster changes the network that it is in; run this under `unshare --net`, as `make test-cluster` does")
	}
	n := clusters.Add(1)
	c = &Cluster{IP: fmt.Sprintf("10.77.%d.1", n), bridge: fmt.Sprint("mosaic", n)}
	err = ip("",
		"link set lo up\nlink add %[1]s type bridge\nlink set %[1]s address 02:00:00:00:00:01 up\naddr add %s/24 dev %[1]s",
		c.bridge, c.IP)
	if err == nil {
		c.Postgres, err = postgres.New(dir, c.IP)
	}
	if err == nil {
		c.Temporal, err = NewDevServer(dir, c.IP)
	}
	if err != nil {
		return nil, err
	}
	if err := errors.Join(c.Postgres.Start(), c.Temporal.Start()); err != nil {
		c.Close()
		return nil, err
	}
	return c, nil
}

// ip runs commands of iproute2 in a network namespace, or with "" in this one.
func ip(network, format string, args ...any) error {
	cmd := (&Rig{Network: network}).Command("ip", "-batch", "-")
	cmd.Stdin = strings.NewReader(fmt.Sprintf(format, args...) + "\n")
	return Start(cmd)().Err()
}

// Plug gives a rig a network namespace on the bridge.
func (c *Cluster) Plug(r *Rig) error {
	holder := exec.Command("unshare", "--net", "sh", "-c", "echo; exec cat")
	hold, noStdin := holder.StdinPipe()
	entered, noStdout := holder.StdoutPipe()
	if err := errors.Join(noStdin, noStdout); err != nil {
		return err
	}
	if err := holder.Start(); err != nil {
		return err
	}
	_, err := entered.Read(make([]byte, 1))
	go holder.Wait() //nolint:errcheck // only reaps it
	r.Network = fmt.Sprintf("/proc/%d/ns/net", holder.Process.Pid)
	c.Hosts = append(c.Hosts, r)
	c.holds = append(c.holds, hold)
	return errors.Join(err,
		ip("",
			"link add %[1]s type veth peer name eth0 netns %d\nlink set %[1]s master %[3]s up",
			c.port(r), holder.Process.Pid, c.bridge),
		ip(r.Network, "link set lo up\nlink set eth0 up\naddr add %s%d/24 dev eth0", c.IP, len(c.Hosts)))
}

func (c *Cluster) port(r *Rig) string { return fmt.Sprint(c.bridge, "-", slices.Index(c.Hosts, r)) }

// Settings is what a host's config.yaml needs. Its patience is short, so that tests need not be.
func (c *Cluster) Settings() string {
	return fmt.Sprintf(
		"temporal:\n  address: %s\njournal:\n  url: %s\n  patience: 4s\n", c.Temporal.Address, c.Postgres.URL())
}

// Add makes another host like the first, on the bridge.
func (c *Cluster) Add() (*Rig, error) {
	r, err := c.Hosts[0].Another(fmt.Sprint("host", len(c.Hosts)))
	return r, errors.Join(err, c.Plug(r))
}

// Another makes a further host as the manual says: with a copy of this one's settings, policy and keys, and a clone
// of its repository. It does not start its daemon.
func (r *Rig) Another(name string) (*Rig, error) {
	dir := filepath.Join(r.Dir, name)
	other := &Rig{
		Bin:      r.Bin,
		Dir:      dir,
		Home:     filepath.Join(dir, "home"),
		Checkout: filepath.Join(dir, "repo"),
		Env:      slices.Clone(r.Env),
	}
	copied := r.Shell(fmt.Sprintf(
		`mkdir -p %[1]s/crash %[1]s/home; git clone -q . %[1]s/repo; cp -a "$MOSAIC_HOME"/{config.yaml,policy,keys} %[1]s/home`,
		dir))
	return other, copied.Err()
}

// Cut drops all that a host sends or is sent, without a word to either side.
func (c *Cluster) Cut(r *Rig) error { return ip("", "link set %s nomaster", c.port(r)) }

// Heal undoes a cut.
func (c *Cluster) Heal(r *Rig) error { return ip("", "link set %s master %s", c.port(r), c.bridge) }

// Close stops the daemons and the servers, and leaves their files.
func (c *Cluster) Close() {
	for _, r := range c.Hosts {
		r.Mosaic("daemon", "stop")
		r.Kill()
		r.Network = ""
	}
	for _, hold := range c.holds {
		_ = hold.Close()
	}
	c.Temporal.Kill()
	c.Postgres.Crash()
}

// Configure writes a rig's config.yaml.
func (r *Rig) Configure(settings string) error {
	return errors.Join(os.MkdirAll(r.Home, 0o700), os.WriteFile(r.Paths().Settings(), []byte(settings), 0o600))
}
