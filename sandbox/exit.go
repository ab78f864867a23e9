package sandbox

import (
	"fmt"

	"golang.org/x/sys/unix"

	"github.com/mosaic-agents/mosaic/sandbox/gate"
)

// Limit names a ceiling that a cohort ran into.
type Limit string

// The ceilings.
const (
	LimitWall      Limit = "wall-time"
	LimitMemory    Limit = "memory"
	LimitProcesses Limit = "processes"
	LimitScratch   Limit = "scratch"
	LimitDisk      Limit = "disk"
	LimitReserve   Limit = "disk-reserve"
	LimitFullDisk  Limit = "disk-full"
)

// Exit is how a cohort's program ended.
type Exit struct {
	// Code is as a shell would give it: 128+Signal after a signal, 127 if the program was not
	// found, and 126 if it could not be started for another reason.
	Code   int
	Signal int  // 0 if the program exited
	Killed bool // Kill ended it
	// Limit can be set even when Code is 0, since a program may outlive a child that hit one.
	Limit Limit
}

// StartError proves that a program never ran.
type StartError struct {
	Program  string
	NotFound bool   // the sandbox has no such program
	Dir      string // set if the working directory was at fault
	Err      error
}

func (e *StartError) Error() string {
	switch {
	case e.NotFound:
		return fmt.Sprintf(
			"%q, or its interpreter, was not found in the sandbox; check the name, the PATH and the mounts", e.Program)
	case e.Dir != "":
		return fmt.Sprintf("cannot start %q in %q: %v", e.Program, e.Dir, e.Err)
	}
	return fmt.Sprintf("cannot start %q: %v", e.Program, e.Err)
}

func (e *StartError) Unwrap() error { return e.Err }

// exit prefers the init's report: a program that ended by itself was not ended by a late Kill.
func (c *Cohort) exit() Exit {
	c.mu.Lock()
	diskWatch := c.diskWatch
	c.mu.Unlock()
	onDisk := limitOf(diskWatch.Finish(c.end.Kind != gate.Exited || c.end.Value != 0))

	c.mu.Lock()
	defer c.mu.Unlock()
	var exit Exit
	switch status := unix.WaitStatus(c.end.Value); {
	case c.start.Kind == gate.BadProgram && unix.Errno(c.start.Value) == unix.ENOENT:
		return Exit{Code: 127}
	case c.start.Kind == gate.BadProgram || c.start.Kind == gate.BadDir:
		return Exit{Code: 126}
	case c.end.Kind != gate.Exited:
		exit = Exit{Code: 128 + int(unix.SIGKILL), Signal: int(unix.SIGKILL), Killed: c.killed}
	case status.Signaled():
		exit = Exit{Code: 128 + int(status.Signal()), Signal: int(status.Signal())}
	default:
		exit = Exit{Code: status.ExitStatus()}
	}
	switch {
	case c.timedOut && c.end.Kind != gate.Exited:
		exit.Limit = LimitWall
	case onDisk != "" && !exit.Killed:
		exit.Limit = onDisk
	case c.group.OutOfMemory():
		exit.Limit = LimitMemory
	case c.group.OutOfProcesses() || c.end.Flags&gate.ProcessesFull != 0:
		exit.Limit = LimitProcesses
	case c.end.Flags&gate.ScratchFull != 0:
		exit.Limit = LimitScratch
	}
	return exit
}
