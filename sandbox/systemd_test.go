//go:build systemd

package sandbox_test

import (
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/mosaic-agents/mosaic/sandbox"
)

// These tests need a login under systemd and cgroup v2, and make transient units: dev/vm/run
// provides both. With them, the whole suite enters its cgroup as the daemon does.

var suiteError error

func init() {
	if !slices.Contains(os.Args, roleFlag) {
		suiteError = sandbox.Delegate("suite")
	}
}

var scopeName = regexp.MustCompile(`mosaic-[^/]*\.scope`)

// managed returns the command line of a systemd tool that speaks to our own manager.
func managed(tool string, args ...string) []string {
	if os.Geteuid() == 0 {
		return append([]string{tool, "--system"}, args...)
	}
	return append([]string{tool, "--user"}, args...)
}

func property(t *testing.T, unit, name string) string {
	t.Helper()
	argv := managed("systemctl", "show", "--value", "--property", name, unit)
	value, err := exec.Command(argv[0], argv[1:]...).Output()
	check(t, err)
	return strings.TrimSpace(string(value))
}

func TestTheSuiteRunsUnderCgroupV2InADelegatedScope(t *testing.T) {
	check(t, suiteError)
	same(t, setUp(t).Ceilings(), sandbox.Ceilings{Memory: true, Processes: true, Mechanism: "cgroup-v2"})
	before := ownCgroups()
	same(t, property(t, scopeName.FindString(before), "Delegate"), "yes")
	check(t, sandbox.Delegate("suite"))
	same(t, ownCgroups(), before)
}

func TestTheScopeOutlivesAnOOMKillAndAReload(t *testing.T) {
	f := setUp(t)
	for range 2 {
		exit, _, _ := f.limited(true, sandbox.Limits{MemoryBytes: 48 << 20}, `exec $ROLE allocate 96`)
		same(t, exit.Limit, sandbox.LimitMemory)
		argv := managed("systemctl", "daemon-reload")
		check(t, exec.Command(argv[0], argv[1:]...).Run())
		same(t, property(t, scopeName.FindString(ownCgroups()), "ActiveState"), "active")
	}
}

func TestAnyNameGetsAScopeOfItsOwnThatEndsWithIt(t *testing.T) {
	// The first is taken, as after a crash that left a process behind.
	for _, name := range []string{"suite", "", "--é /@%" + strings.Repeat("x", 300)} {
		seen := delegate(t, name)
		same(t, seen.Error, "")
		unit := scopeName.FindString(seen.After)
		same(t, unit != "" && unit != scopeName.FindString(seen.Before), true)
		eventually(t, "the scope is gone", func() bool { return property(t, unit, "LoadState") == "not-found" })
	}
}

func TestDelegationNeedsNoEnvironment(t *testing.T) {
	same(t, delegate(t, "test", "env", "-i", "PATH=/usr/bin", "DBUS_SESSION_BUS_ADDRESS=unix:path="+t.TempDir()+"/bus").Error, "")
}

func TestASystemdWithoutOOMPolicyIsAskedAgain(t *testing.T) {
	older := fakeBusctl(t, `case "$*" in *OOMPolicy*) echo Cannot set property OOMPolicy, or unknown property. >&2; exit 1; esac
		exec /usr/bin/busctl "$@"`)
	same(t, delegate(t, "test", older...).Error, "")
}

func TestAServiceStaysWithItsSupervisor(t *testing.T) {
	for _, setting := range []string{"Delegate=yes", "Delegate=no"} {
		seen := delegate(t, "test", managed("systemd-run", "--quiet", "--pipe", "--collect", "--property", setting)...)
		same(t, strings.HasPrefix(seen.After, strings.TrimSpace(seen.Before)), true)
		// A user owns the cgroups of their own services, delegated or not.
		same(t, seen.Error == "", setting == "Delegate=yes" || os.Geteuid() != 0)
	}
}
