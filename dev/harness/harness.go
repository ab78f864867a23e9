// Package harness drives the real programs in a home and a repository of their own, for the end-to-end
// tests, the demo, the chaos runs and the benchmarks. It is not API.
package harness

import (
	"bytes"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/mosaic-agents/mosaic/internal/config/home"
	"github.com/mosaic-agents/mosaic/internal/formats/instructions"
)

// Key is the provider key that a rig is set up with. It opens nothing.
const Key = "sk-scripted-4f1c9b27d0e84a63b5aa"

// Rig is one Mosaic home with one checkout.
type Rig struct {
	// Bin holds the programs, and Dir all that the rig makes.
	Bin, Dir       string
	Home, Checkout string
	// Env is added to the environment of every program that it runs.
	Env []string
	// User is the UID and GID that they run as, if not 0. It takes root.
	User uint32
	// Network is the network namespace that they run in, if not this process's.
	Network string
}

// New lays out a rig under dir, and commits files in its checkout.
func New(bin, dir string, files fs.FS) (*Rig, error) {
	bin, err := filepath.Abs(bin)
	r := &Rig{Bin: bin, Dir: dir, Home: filepath.Join(dir, "home"), Checkout: filepath.Join(dir, "repo")}
	if err := errors.Join(err, os.MkdirAll(r.crashDir(), 0o755), os.CopyFS(r.Checkout, files)); err != nil {
		return nil, err
	}
	return r, r.Shell("git init -q -b main && git add -A && git commit -q --allow-empty -m Start").Err()
}

// Paths returns where the rig's daemon keeps things.
func (r *Rig) Paths() home.Home {
	return home.Home{Config: r.Home, Data: filepath.Join(r.Home, "data")}
}

func (r *Rig) crashDir() string { return filepath.Join(r.Dir, "crash") }

// Command prepares a program to run in the checkout, apart from the user's own git and Mosaic settings.
func (r *Rig) Command(name string, args ...string) *exec.Cmd {
	cmd := exec.Command(name, args...)
	if r.Network != "" {
		cmd = exec.Command("nsenter", append([]string{"--net=" + r.Network, name}, args...)...)
	}
	inherited := slices.DeleteFunc(os.Environ(), func(pair string) bool {
		return strings.HasPrefix(pair, "MOSAIC_") || strings.HasPrefix(pair, "GIT_")
	})
	for _, variable := range instructions.OtherAgents { // or a developer's own would reach the model
		inherited = append(inherited, variable+"="+filepath.Join(r.Dir, variable))
	}
	cmd.Dir = r.Checkout
	cmd.Env = slices.Concat(inherited, []string{
		"MOSAIC_HOME=" + r.Home, "MOSAIC_CRASH_DIR=" + r.crashDir(), "MOSAIC_RUNS_DRAIN=0s", "MOSAIC_DISK_RESERVE=1M",
		"SCRIPTED_KEY=" + Key, "PATH=" + r.Bin + ":" + os.Getenv("PATH"),
		"GIT_CONFIG_GLOBAL=/dev/null", "GIT_CONFIG_NOSYSTEM=1", "GIT_AUTHOR_NAME=Developer",
		"GIT_AUTHOR_EMAIL=developer@example.com",
		"GIT_COMMITTER_NAME=Developer", "GIT_COMMITTER_EMAIL=developer@example.com",
	}, r.Env)
	if r.User != 0 {
		cmd.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: r.User, Gid: r.User}}
	}
	return cmd
}

// CLI prepares a run of mosaic.
func (r *Rig) CLI(args ...string) *exec.Cmd {
	return r.Command(filepath.Join(r.Bin, "mosaic"), args...)
}

// Result is how a program ended. Code is -1 if it did not exit by itself.
type Result struct {
	Args           []string
	Stdout, Stderr string
	Code           int
}

// limit ends a program that hangs, so that a test fails with its output.
const limit = 4 * time.Minute

// Start starts cmd, and returns the function that waits for it.
func Start(cmd *exec.Cmd) (wait func() Result) {
	var stdout, stderr bytes.Buffer
	tee := func(also io.Writer, buffer *bytes.Buffer) io.Writer {
		if also == nil {
			return buffer
		}
		return io.MultiWriter(buffer, also)
	}
	cmd.Stdout = tee(cmd.Stdout, &stdout)
	cmd.Stderr = tee(cmd.Stderr, &stderr)
	if err := cmd.Start(); err != nil {
		return func() Result { return Result{Args: cmd.Args, Stderr: err.Error(), Code: -1} }
	}
	hung := time.AfterFunc(limit, func() { _ = cmd.Process.Kill() })
	return func() Result {
		_ = cmd.Wait() // the code says how it went
		hung.Stop()
		return Result{
			Args:   cmd.Args,
			Stdout: stdout.String(),
			Stderr: stderr.String(),
			Code:   cmd.ProcessState.ExitCode(),
		}
	}
}

// Mosaic runs the CLI.
func (r *Rig) Mosaic(args ...string) Result { return Start(r.CLI(args...))() }

// Shell runs a script in the checkout, with the programs on its PATH.
func (r *Rig) Shell(script string) Result { return Start(r.Command("bash", "-ec", script))() }

func (r Result) String() string {
	return fmt.Sprintf("%q exited %d\n--- stdout\n%s--- stderr\n%s", r.Args, r.Code, r.Stdout, r.Stderr)
}

// Err describes a result whose code is not 0.
func (r Result) Err() error {
	if r.Code == 0 {
		return nil
	}
	return errors.New(r.String())
}

// Lines reads JSON Lines from a result's stdout.
func Lines[T any](r Result) (values []T, err error) {
	for line := range strings.Lines(r.Stdout) {
		var value T
		if err := json.Unmarshal([]byte(line), &value); err != nil {
			return nil, fmt.Errorf("%w in the output of %s", err, r)
		}
		values = append(values, value)
	}
	return values, nil
}

// Init sets the checkout up for a scripted model server that speaks Anthropic's API.
func (r *Rig) Init(modelURL string, flags ...string) Result {
	return r.Mosaic(append([]string{
		"init",
		"--provider", "anthropic",
		"--model", "claude-haiku-4-5",
		"--base-url", modelURL,
		"--api-key-env", "SCRIPTED_KEY",
	}, flags...)...)
}

// Arm makes a daemon that was built with crash points kill itself when it next passes one.
func (r *Rig) Arm(point string) error {
	return os.WriteFile(filepath.Join(r.crashDir(), point), nil, 0o644)
}

// Armed reports whether a point has yet to be passed.
func (r *Rig) Armed(point string) bool {
	_, err := os.Stat(filepath.Join(r.crashDir(), point))
	return err == nil
}

// Disarm reports whether the point had yet to be passed.
func (r *Rig) Disarm(point string) bool { return os.Remove(filepath.Join(r.crashDir(), point)) == nil }

// Reboot makes the next daemon that was built with crash points take the machine to have restarted.
func (r *Rig) Reboot() error {
	return os.WriteFile(filepath.Join(r.crashDir(), "boot"), []byte("+"+rand.Text()), 0o644)
}

// Kill sends SIGKILL to the rig's daemon and waits until it is gone. It reports whether there was one.
func (r *Rig) Kill() bool {
	pid := r.Paths().Holder()
	if pid == 0 || syscall.Kill(pid, syscall.SIGKILL) != nil {
		return false
	}
	return Eventually(func() bool { return r.Paths().Holder() != pid })
}

// Close stops the daemon, and removes all that the rig made.
func (r *Rig) Close() error {
	err := r.Mosaic("daemon", "stop").Err()
	r.Kill()
	// Go's module cache, in a workspace's home, is read-only.
	return errors.Join(err, exec.Command("chmod", "-R", "u+rwX", r.Dir).Run(), os.RemoveAll(r.Dir))
}

// Eventually polls a condition, and reports whether it came true before a generous limit.
// A costly condition, such as one that runs the CLI, is asked less often, or waiting would take a core from the work.
func Eventually(condition func() bool) bool {
	for deadline := time.Now().Add(limit / 2); ; {
		asked := time.Now()
		if condition() {
			return true
		}
		if asked.After(deadline) {
			return false
		}
		time.Sleep(min(10*time.Millisecond+3*time.Since(asked), 200*time.Millisecond))
	}
}

// Programs returns the folder of programs with crash points: $MOSAIC_TEST_BIN, or else a new build in scratch.
func Programs(scratch string) (string, error) {
	if bin := os.Getenv("MOSAIC_TEST_BIN"); bin != "" {
		return bin, nil
	}
	build := exec.Command("go", "build", "-tags", "crashpoints", "-o", scratch+"/",
		"github.com/mosaic-agents/mosaic/cmd/...")
	build.Env = append(os.Environ(), "CGO_ENABLED=0")
	if out, err := build.CombinedOutput(); err != nil {
		return "", fmt.Errorf("build the programs: %w\n%s", err, out)
	}
	return scratch, nil
}

// Fetch is a script that gets a URL through the sandbox's proxy and prints the answer, with bash alone.
func Fetch(url string) string {
	return `exec 9<>/dev/tcp/127.0.0.1/${HTTP_PROXY##*:}; printf 'GET ` + url + ` HTTP/1.0\r\n\r\n' >&9; cat <&9`
}
