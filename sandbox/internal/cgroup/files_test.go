package cgroup

import "testing"

func TestLocateFindsOnlyOurOwnCgroup(t *testing.T) {
	const (
		unified   = "30 24 0:26 / /sys/fs/cgroup rw shared:4 - cgroup2 cgroup2 rw,nsdelegate\n"
		legacy    = "31 24 0:27 / /sys/fs/cgroup/pids rw - cgroup cgroup rw,pids\n32 24 0:28 / /sys/fs/cgroup/cm rw - cgroup cgroup rw,cpu,memory\n"
		container = "32 24 0:28 /docker/abc /sys/fs/cgroup/memory rw - cgroup cgroup rw,memory\n"
	)
	for _, c := range []struct{ membership, mounts, controller, want string }{
		{"0::/user.slice/a:b.scope\n", unified, "", "/sys/fs/cgroup/user.slice/a:b.scope"},
		{"0::/user.slice\n", unified, "memory", ""},
		{"0::/../outside\n", unified, "", ""},
		{"8:pids:/\n4:cpu,memory:/job\n0::/\n", legacy, "memory", "/sys/fs/cgroup/cm/job"},
		{"8:pids:/\n4:cpu,memory:/job\n0::/\n", legacy, "pids", "/sys/fs/cgroup/pids"},
		{"8:pids:/\n0::/\n", legacy, "", ""},
		{"4:memory:/docker/abc\n", container, "memory", "/sys/fs/cgroup/memory"},
		{"4:memory:/docker/other\n", container, "memory", ""},
	} {
		if got := locate(c.membership, c.mounts, c.controller); got != c.want {
			t.Errorf("%q in %q: got %q, want %q", c.controller, c.membership, got, c.want)
		}
	}
}
