package sandbox_test

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"net"
	"os"
	"os/exec"
	"runtime"
	"strconv"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/mosaic-agents/mosaic/sandbox"
)

var roles = map[string]func(args []string) error{
	"dial": func(args []string) error {
		conn, err := net.Dial(args[0], args[1])
		if err != nil {
			return err
		}
		_, err = io.Copy(os.Stdout, conn)
		return err
	},
	"loopback": func([]string) error {
		listener, err := net.Listen("tcp", "localhost:0")
		if err == nil {
			_, err = net.Dial("tcp", listener.Addr().String())
		}
		return err
	},
	"userns": func([]string) error {
		cmd := exec.Command("true")
		cmd.SysProcAttr = &syscall.SysProcAttr{Cloneflags: unix.CLONE_NEWUSER}
		return cmd.Run()
	},
	"trace-child": func([]string) error {
		runtime.LockOSThread()
		cmd := exec.Command("sleep", "1000")
		if err := cmd.Start(); err != nil {
			return err
		}
		return errors.Join(unix.PtraceSeize(cmd.Process.Pid), cmd.Process.Kill())
	},
	"trace": func(args []string) error {
		pid, _ := strconv.Atoi(args[0])
		return unix.PtraceSeize(pid)
	},
	"allocate": func(args []string) error {
		mebibytes, _ := strconv.Atoi(args[0])
		_, err := unix.Mmap(-1, 0, mebibytes<<20, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_PRIVATE|unix.MAP_ANON|unix.MAP_POPULATE)
		return err
	},
	"daemon":   playDaemon,
	"delegate": playDelegate,
}

// playDaemon prepares a cohort, opens it if told to, prints its identity and waits to be killed.
func playDaemon(args []string) error {
	init, name, dir, gate := args[0], args[1], args[2], args[3]
	host, err := sandbox.Open(sandbox.Config{Init: init, Name: name})
	if err != nil {
		return err
	}
	spec := sandbox.Spec{
		Argv: []string{"sh", "-c", "touch started; setsid sleep 1000 & exec sleep 1000"}, Dir: sandbox.WorkspacePath,
		System: true, Mounts: []sandbox.Mount{{Source: dir, Target: sandbox.WorkspacePath, Writable: true}},
	}
	if host.Ceilings().Processes {
		spec.Limits.Processes = 20
	}
	cohort, err := host.Prepare(context.Background(), spec)
	if err == nil && gate == "open" {
		err = cohort.Open()
	}
	if err == nil {
		err = json.NewEncoder(os.Stdout).Encode(cohort.Identity())
	}
	if err == nil {
		_, _, err = cohort.Wait()
	}
	return err
}

// delegation is what a process saw of its own call to Delegate.
type delegation struct {
	PID           int
	Before, After string // its cgroups
	Error         string
}

// playDelegate calls Delegate with a name and prints the delegation. Given more, it waits to be killed.
func playDelegate(args []string) error {
	seen := delegation{PID: os.Getpid(), Before: ownCgroups()}
	if err := sandbox.Delegate(args[0]); err != nil {
		seen.Error = err.Error()
	}
	seen.After = ownCgroups()
	err := json.NewEncoder(os.Stdout).Encode(seen)
	if len(args) > 1 {
		time.Sleep(time.Hour)
	}
	return err
}

func ownCgroups() string {
	membership, _ := os.ReadFile("/proc/self/cgroup")
	return string(membership)
}
