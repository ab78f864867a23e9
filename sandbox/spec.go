package sandbox

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/netip"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/mosaic-agents/mosaic/sandbox/gate"
)

// Where a command finds its workspace and its home.
const (
	WorkspacePath = "/workspace"
	HomePath      = "/home/mosaic"
)

// ScriptPath is where a program finds Spec.Script. It is a link to the program's descriptor 3.
const ScriptPath = "/.mosaic-0"

// DefaultScratchBytes bounds each scratch directory when Limits does not.
const DefaultScratchBytes = 1 << 30

// Spec describes a sandbox and the program to run in it. Everything in it is read-only, except
// writable mounts and scratch directories.
type Spec struct {
	Argv []string // Argv[0] is looked up inside, in the PATH of Env
	Env  []string // the whole environment; the last setting of a name wins
	Dir  string   // the working directory inside; "/" if empty

	// System adds the host's programs and libraries, the parts of /etc that builds need, and
	// generated passwd, group and hosts files. Otherwise there are only /proc, /dev and /tmp.
	System bool
	// Scratch lists empty writable directories in memory, beyond /tmp and /dev/shm. A directory
	// that exists only as the parent of a mount or a file need not be writable, even within one.
	Scratch []string
	// Tmp, if set, is a host directory to be /tmp, so that what is left there lasts. Sandboxes may use it at the
	// same time only if none of them mounts anything in it.
	Tmp    string
	Mounts []Mount // applied in order, after Scratch
	Files  []File  // applied last
	Script []byte  // if set, the program's descriptor 3, in place of Channel
	Limits Limits

	// A nil stream is /dev/null; the program reaches any other through a pipe. If Stdout and Stderr
	// are the same writer they share one, which keeps their order. Wait waits for the writers, but
	// not for Stdin: a Read that blocks keeps one goroutine until it returns.
	Stdin          io.Reader
	Stdout, Stderr io.Writer
	// Channel, if set, is the program's descriptor 3. The caller closes its own copy after Prepare.
	Channel *os.File
	// Listen, if set, is a port on the sandbox's 127.0.0.1 that Cohort.Listener accepts on.
	Listen int
	// Hosts are names for the hosts file, beside those of the sandbox itself.
	Hosts    map[string]netip.Addr
	Services []gate.Service
}

// Mount shows a host path inside the sandbox.
type Mount struct {
	Source, Target string
	Writable       bool
	Optional       bool // skipped if Source is missing
}

// File is a read-only file that exists only in memory.
type File struct {
	Target     string
	Content    []byte
	Executable bool `json:",omitzero"` // left out, since files are part of an engine's identity
}

// Limits are the ceilings of a whole cohort. Zero means none, except for ScratchBytes.
type Limits struct {
	Wall         time.Duration
	MemoryBytes  int64 // includes what is kept in scratch directories
	Processes    int64 // threads count too
	ScratchBytes int64 // for each scratch directory, and for what the program writes to Spec.Tmp
	// DiskBytes bounds what the program writes to its writable mounts, which must be on one disk. With that
	// ceiling, it is also stopped before it leaves less than ReserveBytes free there.
	DiskBytes, ReserveBytes int64
}

func (s Spec) scratch() []string {
	dirs := append([]string{"/dev/shm"}, s.Scratch...)
	if s.Tmp == "" {
		dirs = append(dirs, TmpPath)
	}
	slices.Sort(dirs) // parents first
	return slices.Compact(dirs)
}

func (s Spec) validate() error {
	if len(s.Argv) == 0 || s.Argv[0] == "" {
		return errors.New("no program was named")
	}
	if strings.Contains(strings.Join(slices.Concat(s.Argv, s.Env, s.Scratch, []string{s.Dir}), ""), "\x00") {
		return errors.New("an argument, a variable or a directory holds a NUL byte; remove it")
	}
	if l := s.Limits; min(int64(l.Wall), l.MemoryBytes, l.Processes, l.ScratchBytes, l.DiskBytes, l.ReserveBytes) < 0 {
		return errors.New("a limit is negative")
	}
	if s.Listen != 0 && (s.Listen < 1024 || s.Listen > 65535) {
		return fmt.Errorf("cannot listen on port %d: choose one from 1024 to 65535", s.Listen)
	}
	for _, service := range s.Services {
		if strings.Contains(service.Name+service.Start+service.Ready, "\x00") {
			return fmt.Errorf("the service %q holds a NUL byte; remove it", service.Name)
		}
	}
	for _, dir := range s.Scratch {
		if err := checkTarget(dir, nil); err != nil {
			return err
		}
	}
	for i, mount := range s.Mounts {
		if err := checkTarget(mount.Target, s.Mounts[:i]); err != nil {
			return err
		}
	}
	for _, file := range s.Files {
		if err := checkTarget(file.Target, s.Mounts); err != nil {
			return err
		}
	}
	return nil
}

// checkTarget refuses to mount through a symlink that a sandboxed program could have left in an
// earlier mount: bubblewrap would follow it, with the daemon's rights.
func checkTarget(target string, earlier []Mount) error {
	if !filepath.IsAbs(target) || filepath.Clean(target) == "/" {
		return fmt.Errorf("cannot mount at %q: name an absolute path below /", target)
	}
	for _, outer := range earlier {
		below, err := filepath.Rel(outer.Target, target)
		exposed := outer.Writable || outer.Target == WorkspacePath || outer.Target == HomePath
		if err != nil || !filepath.IsLocal(below) || !exposed {
			continue
		}
		for ; below != "."; below = filepath.Dir(below) {
			info, err := os.Lstat(filepath.Join(outer.Source, below))
			if err == nil && info.Mode()&fs.ModeSymlink != 0 {
				return fmt.Errorf(
					"cannot mount at %s: %s is a symlink; replace it or name its target",
					target, filepath.Join(outer.Target, below))
			}
		}
	}
	return nil
}

// environment keeps the last setting of each name, where the C library would use the first.
func (s Spec) environment() []string {
	var env []string
	indexOf := map[string]int{}
	for _, variable := range s.Env {
		name, _, _ := strings.Cut(variable, "=")
		if i, seen := indexOf[name]; seen {
			env[i] = variable
			continue
		}
		indexOf[name] = len(env)
		env = append(env, variable)
	}
	return env
}
