package schemas

import (
	"fmt"
	"path"
	"strings"
	"time"
)

// Line gives a command for people to read: a script as it is, and otherwise the arguments with spaces between.
func (s CommandSpec) Line() string {
	if s.ProfileRef.ID == ShellProfile && len(s.Argv) > 0 {
		return s.Argv[len(s.Argv)-1]
	}
	return strings.Join(s.Argv, " ")
}

// BashScript returns the script of a command that is the shell profile's `bash -c SCRIPT`.
func (s CommandSpec) BashScript() (script string, ok bool) {
	n := len(s.Argv)
	if s.ProfileRef.ID != ShellProfile || n < 3 || path.Base(s.Argv[0]) != "bash" || s.Argv[n-2] != "-c" {
		return "", false
	}
	return s.Argv[n-1], true
}

// Describe says in a few words how a command ended, naming any ceiling that it hit.
func (r CommandReport) Describe() string {
	if r.FilesLost() {
		return r.ending() + ", and its files were lost with its host"
	}
	if r.RolledBack {
		return r.ending() + ", and a restart lost its changes to files"
	}
	return r.ending()
}

// FilesLost reports whether a command's host was written off before anyone had seen what it changed.
func (c Command) FilesLost() bool {
	return c.Accounted != nil && c.Accounted.Proof.Method == ProofAttested
}

func (r CommandReport) ending() string {
	f := r.Finished
	switch {
	case f == nil && r.HostAway:
		return "outcome unknown while its host is away"
	case f == nil:
		return string(r.Phase)
	case f.Outcome == CommandUnknown && f.Cutoff == CutoffWallTime:
		return "stopped at its time limit, outcome unknown"
	case f.Outcome == CommandUnknown && r.Cut != nil:
		return fmt.Sprintf("interrupted, outcome unknown (%s)", r.Cut)
	case f.Outcome == CommandUnknown:
		return "interrupted, outcome unknown"
	case f.Outcome == CommandNotStarted && r.Result != nil:
		return "not started: " + r.Result.Problem
	case f.Cutoff == CutoffWallTime:
		return fmt.Sprintf("stopped at its time limit of %s", time.Duration(r.Limits.WallTimeMs)*time.Millisecond)
	case f.Cutoff == CutoffMemory && r.Limits.MemoryBytes != nil:
		return fmt.Sprintf("hit its memory limit of %d MiB", *r.Limits.MemoryBytes>>20)
	case f.Cutoff == CutoffProcesses && r.Limits.Processes != nil:
		return fmt.Sprintf("hit its limit of %d processes", *r.Limits.Processes)
	case f.Cutoff == CutoffScratch:
		return fmt.Sprintf("hit its scratch space limit of %d MiB", r.Limits.ScratchBytes>>20)
	case f.Cutoff == CutoffDisk:
		return fmt.Sprintf("hit its limit of %d MiB written to disk", r.Limits.DiskBytes>>20)
	case f.Cutoff == CutoffReserve:
		return "stopped because the disk is nearly full"
	case f.Cutoff == CutoffFullDisk:
		return "hit a disk that something else had filled"
	case f.Cutoff == CutoffCancelled:
		return r.Cut.Ending()
	case f.Cutoff != "":
		return string(f.Cutoff)
	case f.Signal != nil:
		return fmt.Sprintf("killed by signal %d", *f.Signal)
	case f.ExitCode != nil:
		return fmt.Sprintf("exit %d", *f.ExitCode)
	}
	return string(f.Outcome)
}

// Refusals names, for each connection that a command was refused, the grant that would allow it.
func (r CommandReport) Refusals() (notes []string) {
	if r.Result != nil {
		for _, endpoint := range r.Result.Refused {
			notes = append(notes, fmt.Sprintf(
				"a connection to %[1]s was refused; --allow-net %[1]s would allow it", endpoint))
		}
	}
	return notes
}
