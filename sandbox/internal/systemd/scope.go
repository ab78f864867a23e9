// Package systemd moves this process into a transient scope with a delegated cgroup. It is not API.
//
// It speaks through busctl, which comes with systemd. systemd-run would have to replace the
// process, and would end it on a refusal.
package systemd

import (
	"context"
	"crypto/rand"
	"fmt"
	"os"
	"strconv"
	"strings"
	"time"
)

// EnterScope moves this process into a new scope named after name, and returns once current, which
// names the process's unit, says so.
func EnterScope(ctx context.Context, name string, current func() string) error {
	manager := ownManager()
	// The suffix keeps clear of a unit that a crashed daemon left, which may still hold processes.
	unit := scopePrefix(name) + strings.ToLower(rand.Text()[:8]) + ".scope"
	letGo := holdLogin(current())
	job, err := startScope(ctx, manager, unit)
	for err == nil && manager.pending(ctx, job) {
		time.Sleep(5 * time.Millisecond)
	}
	if current() == unit {
		return nil
	}
	letGo()
	if err != nil {
		return fmt.Errorf("ask systemd for %s: %w", unit, err)
	}
	return fmt.Errorf("systemd did not move this process into %s; see `journalctl %s -u %[1]s`", unit, manager.flag)
}

// IsScope reports whether EnterScope could have made unit for name.
func IsScope(unit, name string) bool {
	return strings.HasPrefix(unit, scopePrefix(name)) && strings.HasSuffix(unit, ".scope")
}

// scopePrefix makes any name fit for a unit.
func scopePrefix(name string) string {
	const longest = 128
	name = strings.Map(func(r rune) rune {
		if r == '-' || '0' <= r && r <= '9' || 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z' {
			return r
		}
		return '_'
	}, strings.TrimPrefix(name, "mosaic-"))
	return "mosaic-" + name[:min(len(name), longest)] + "-"
}

// startScope returns the job that moves the process.
func startScope(ctx context.Context, m manager, unit string) (string, error) {
	properties := [][]string{
		{"Description", "s", "Mosaic daemon and its sandboxes"},
		{"PIDs", "au", "1", strconv.Itoa(os.Getpid())},
		{"Delegate", "b", "true"},
		{"CollectMode", "s", "inactive-or-failed"},
		// A command that is killed for its memory must not take the unit with it.
		{"OOMPolicy", "s", "continue"},
	}
	job, err := m.startTransient(ctx, unit, properties)
	if err != nil && strings.Contains(err.Error(), "OOMPolicy") {
		// A systemd whose scopes lack the setting never stops one for an OOM kill.
		return m.startTransient(ctx, unit, properties[:len(properties)-1])
	}
	return job, err
}
