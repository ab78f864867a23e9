// Package pid1 is the first process of every sandbox. It is not API.
//
// It holds the gate, starts the program, reaps orphans and reports the program's true wait status.
// When it exits, for whatever reason, the kernel kills everything else in the sandbox. It runs once
// for each command, so it imports as little as it can.
package pid1

import (
	"errors"
	"io"
	"os"
	"runtime"

	"golang.org/x/sys/unix"

	"github.com/mosaic-agents/mosaic/internal/basics/buildinfo"
	"github.com/mosaic-agents/mosaic/sandbox/gate"
)

// Capabilities belong to a thread: the one that drops them must be the one that forks.
func init() { runtime.LockOSThread() }

// Main runs the program mosaic-init.
func Main() {
	if err := run(); err != nil {
		_, _ = os.Stderr.WriteString("mosaic-init: " + err.Error() + "\n")
		os.Exit(1)
	}
}

func run() error {
	if a := os.Args; len(a) == 6 && a[0] == gate.InitPath && a[1] == gate.Porter {
		return porter{a[2], a[3], a[4], a[5]}.serve()
	}
	if os.Getpid() != 1 {
		if len(os.Args) == 2 && os.Args[1] == "--version" {
			_, err := os.Stdout.WriteString("mosaic-init version " + buildinfo.Version() + "\n")
			return err
		}
		return errors.New("this program runs only inside a sandbox that mosaicd made; try `mosaic exec`")
	}
	plan, err := readPlan()
	if err != nil {
		return err
	}
	if err := harden(plan); err != nil {
		return err
	}
	if err := announce(plan); err != nil {
		return err
	}
	if hear() != gate.Go {
		return nil
	}
	go func() {
		hear() // The daemon says nothing more, so this returns when it is gone.
		os.Exit(1)
	}()
	pid, outcome := start(plan)
	if err := report(outcome); err != nil || outcome.Kind != gate.Started {
		return err
	}
	status, err := reap(pid)
	if err != nil {
		return err
	}
	return report(gate.Report{Kind: gate.Exited, Flags: exhausted(plan, status), Value: int64(status)})
}

func readPlan() (gate.Plan, error) {
	file := os.NewFile(gate.PlanFD, "plan")
	defer file.Close()
	data, err := io.ReadAll(file)
	if err != nil {
		return gate.Plan{}, err
	}
	return gate.DecodePlan(data)
}

// announce reports Ready. A pidfd that the init opened itself cannot name any other process.
func announce(plan gate.Plan) error {
	started, err := gate.StartTime(1)
	if err != nil {
		return err
	}
	self, err := unix.PidfdOpen(1, 0)
	if err != nil {
		return os.NewSyscallError("pidfd_open", err)
	}
	defer unix.Close(self)
	fds := []int{self}
	for _, port := range append([]int{plan.Listen}, plan.Forwards...) {
		if port == 0 {
			continue
		}
		listener, err := listen(port)
		if err != nil {
			return os.NewSyscallError("listen", err)
		}
		defer unix.Close(listener)
		fds = append(fds, listener)
	}
	return report(gate.Report{Kind: gate.Ready, Value: started}, fds...)
}

func listen(port int) (int, error) {
	fd, err := unix.Socket(unix.AF_INET, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return 0, err
	}
	if err := unix.Bind(fd, &unix.SockaddrInet4{Addr: [4]byte{127, 0, 0, 1}, Port: port}); err != nil {
		return 0, err
	}
	return fd, unix.Listen(fd, unix.SOMAXCONN)
}

func report(r gate.Report, fds ...int) error {
	var rights []byte
	if len(fds) > 0 {
		rights = unix.UnixRights(fds...)
	}
	return os.NewSyscallError("sendmsg", unix.Sendmsg(gate.ControlFD, r.Encode(), rights, nil, unix.MSG_NOSIGNAL))
}

// hear returns the daemon's next message, or "" once there can be none.
func hear() string {
	var packet [16]byte
	for {
		n, err := unix.Read(gate.ControlFD, packet[:])
		if !errors.Is(err, unix.EINTR) {
			return string(packet[:max(n, 0)])
		}
	}
}
