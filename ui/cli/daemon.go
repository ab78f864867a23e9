package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"github.com/mosaic-agents/mosaic/broker/client"
	"github.com/mosaic-agents/mosaic/internal/config/home"
	"github.com/mosaic-agents/mosaic/schemas"
)

func (a *app) daemonCommands() *cobra.Command {
	return group("daemon", "Start, stop or look at the daemon",
		a.command("start", "Start the daemon, unless it is running", "daemon start", func([]string) error {
			status, err := a.status()
			if err != nil {
				return err
			}
			return a.printStatus(status)
		}),
		a.command("stop", "Stop the daemon and, after a moment to finish, what it runs; runs resume at its next start", "daemon stop", func([]string) error {
			if err := a.stopDaemon(); err != nil {
				return err
			}
			return a.result(schemas.Status{Socket: a.home.Socket()}, func() { a.out.line("The daemon is stopped.") })
		}),
		a.command("status", "Say whether the daemon is running, without starting it", "daemon status --json", func([]string) error {
			status, err := a.connection().Status(a.ctx)
			if errors.Is(err, client.ErrNoDaemon) || errors.Is(err, client.ErrLost) {
				status = schemas.Status{PID: a.home.Holder(), Socket: a.home.Socket()}
			} else if err != nil {
				return err
			}
			return a.printStatus(status)
		}))
}

func (a *app) status() (schemas.Status, error) {
	return persevere(a, func() (schemas.Status, error) {
		return reach(a, func(c *client.Client) (schemas.Status, error) { return c.Status(a.ctx) })
	})
}

func (a *app) printStatus(status schemas.Status) error {
	return a.result(status, func() {
		switch {
		case status.Ready:
			a.out.line("The daemon is running as pid %d on %s, with Temporal %s.", status.PID, status.Socket, status.Temporal)
		case status.PID != 0:
			a.out.line("The daemon (pid %d) is starting or stopping.", status.PID)
		default:
			a.out.line("The daemon is not running.")
		}
	})
}

// unresponsive says what to do about a daemon that gives no sign of life.
func (a *app) unresponsive() string {
	pid := a.home.Holder()
	if a.socket != "" || pid == 0 {
		return client.ErrUnresponsive.Error() + "; it is suspended or stuck, which its owner can mend"
	}
	const advice = "%s. If it is suspended, `kill -CONT %d` lets it go on. " +
		"If it is stuck, `kill -KILL %[2]d` ends it, and its work resumes at the next start"
	return fmt.Sprintf(advice, client.ErrUnresponsive, pid)
}

// patience is how long a daemon may take to start or stop.
const patience = 2 * time.Minute

// poll checks a condition that nothing announces.
func (a *app) poll(what string, done func() (bool, error)) error {
	defer a.busy("Waiting for the daemon to " + what)()
	ctx, cancel := context.WithTimeout(a.ctx, patience)
	defer cancel()
	for {
		if ok, err := done(); ok || err != nil {
			return err
		}
		select {
		case <-time.After(20 * time.Millisecond):
		case <-ctx.Done():
			return fmt.Errorf("the daemon did not %s; see %s", what, a.home.Log())
		}
	}
}

func (a *app) stopDaemon() error {
	pid := a.home.Holder()
	if a.socket != "" {
		return usage("only its owner stops a daemon; leave out --socket")
	} else if pid == 0 {
		return nil
	}
	// A suspended daemon would keep the signal, and stop at some later time that nobody expects.
	_, err := a.connection().Status(a.ctx)
	a.connection().Close()
	if errors.Is(err, client.ErrUnresponsive) || a.ctx.Err() != nil {
		return err
	}
	if err := syscall.Kill(pid, syscall.SIGTERM); err != nil && !errors.Is(err, syscall.ESRCH) {
		return err
	}
	return a.poll("stop", func() (bool, error) { return a.home.Holder() != pid, nil })
}

// startDaemon returns once some daemon answers. Of several that are started at once, the lock keeps one.
func (a *app) startDaemon() error {
	if a.socket != "" {
		return fmt.Errorf("no daemon answers on %s; its owner can start it", a.socket)
	}
	silentEnds := 0
	return a.poll("start", func() (bool, error) {
		if _, err := a.connection().Status(a.ctx); err == nil || errors.Is(err, client.ErrUnresponsive) {
			return true, err
		} else if a.home.Holder() != 0 {
			return false, nil // one is starting, or still stopping
		}
		// The embedded Temporal server exits without a word if a port that it picked is taken before it binds.
		if err := a.spawn(); errors.Is(err, errSilentEnd) && silentEnds < 2 {
			silentEnds++
		} else if err != nil && a.home.Holder() == 0 {
			return false, err
		}
		return false, nil
	})
}

var errSilentEnd = errors.New("the daemon ended as it started")

// maxLogBytes is the size past which the log is set aside at a start.
const maxLogBytes = 16 << 20

// spawn starts a daemon in a session of its own, so that it outlives the terminal.
func (a *app) spawn() error {
	program, err := home.Sibling("mosaicd")
	if err != nil {
		return err
	}
	if err := os.MkdirAll(a.home.Data, 0o700); err != nil {
		return err
	}
	if info, err := os.Stat(a.home.Log()); err == nil && info.Size() > maxLogBytes {
		_ = os.Rename(a.home.Log(), a.home.Log()+".1") // a long log does not stop a start
	}
	log, err := os.OpenFile(a.home.Log(), os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	defer log.Close()
	news, notify, err := os.Pipe()
	if err != nil {
		return err
	}
	defer news.Close()
	cmd := exec.Command(program, "--notify-fd", "3")
	cmd.Dir, cmd.Env, cmd.Stdout, cmd.Stderr, cmd.ExtraFiles = "/", a.daemonEnvironment(), log, log, []*os.File{notify}
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	if err := errors.Join(cmd.Start(), notify.Close()); err != nil {
		return err
	}
	go cmd.Wait() //nolint:errcheck // only reaps it; how it ended is on the pipe and in its log
	defer context.AfterFunc(a.ctx, func() { news.Close() })()
	if err := news.SetReadDeadline(time.Now().Add(patience)); err != nil {
		return err
	}
	said, err := io.ReadAll(news)
	if errors.Is(err, os.ErrDeadlineExceeded) {
		return fmt.Errorf("the daemon did not start; see %s", a.home.Log())
	}
	switch string(said) {
	case "ready":
		return nil
	case "":
		return fmt.Errorf("%w; see %s", errSilentEnd, a.home.Log())
	default:
		return fmt.Errorf("the daemon cannot start: %s", said)
	}
}

// daemonEnvironment passes on what the daemon needs, and so no key that the user has exported.
func (a *app) daemonEnvironment() []string {
	needed := []string{"HOME", "USER", "LOGNAME", "PATH", "TZ", "TMPDIR", "DBUS_SESSION_BUS_ADDRESS", "HTTP_PROXY", "HTTPS_PROXY", "NO_PROXY", "SSL_CERT_FILE", "SSL_CERT_DIR"}
	env := slices.DeleteFunc(os.Environ(), func(pair string) bool {
		name, _, _ := strings.Cut(pair, "=")
		section, _, isSetting := strings.Cut(strings.TrimPrefix(name, "MOSAIC_"), "_")
		setting := strings.HasPrefix(name, "XDG_") || isSetting && strings.HasPrefix(name, "MOSAIC_"+section)
		return !setting && !slices.Contains(needed, strings.ToUpper(name))
	})
	if os.Getenv("MOSAIC_HOME") != "" {
		env = append(env, "MOSAIC_HOME="+a.home.Config) // made absolute
	}
	return env
}
