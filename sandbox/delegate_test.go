package sandbox_test

import (
	"encoding/json"
	"os"
	"os/exec"
	"testing"
)

// delegate runs a process that calls Delegate, with wrapper before it on the command line.
func delegate(t *testing.T, name string, wrapper ...string) delegation {
	t.Helper()
	self, err := os.Executable()
	check(t, err)
	argv := append(wrapper, self, roleFlag, "delegate", name)
	output, err := exec.Command(argv[0], argv[1:]...).Output()
	check(t, err)
	var seen delegation
	check(t, json.Unmarshal(output, &seen))
	return seen
}

// fakeBusctl returns a wrapper under which script is the only busctl.
func fakeBusctl(t *testing.T, script string) []string {
	t.Helper()
	dir := t.TempDir()
	check(t, os.WriteFile(dir+"/busctl", []byte("#!/bin/sh\n"+script+"\n"), 0o755))
	return []string{"env", "PATH=" + dir}
}

func TestAFailedDelegationChangesNothing(t *testing.T) {
	for name, wrapper := range map[string][]string{
		"no busctl":    {"env", "PATH=" + t.TempDir()},
		"a refusal":    fakeBusctl(t, `echo Access denied >&2; exit 1`),
		"a failed job": fakeBusctl(t, `test "$3" = call && echo 'o "/job/1"'`),
	} {
		if seen := delegate(t, "test", wrapper...); seen.Error == "" || seen.After != seen.Before {
			t.Errorf("%s: %+v", name, seen)
		}
	}
}
