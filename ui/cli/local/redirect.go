package local

import (
	"context"
	"errors"
	"net"
	"net/url"
	"os"
	"os/exec"
	"sync"
	"syscall"
	"time"

	"github.com/mosaic-agents/mosaic/internal/outside/loopback"
	"github.com/mosaic-agents/mosaic/ui/cli/exit"
	"github.com/mosaic-agents/mosaic/ui/cli/output"
)

// signInTime is how long a sign-in waits for the browser.
const signInTime = 15 * time.Minute

// AwaitRedirect sends the user to a sign-in page, and gives the query with which their browser came back. A browser on
// another machine cannot reach this one, so the address at which it ends may be pasted.
func AwaitRedirect(
	ctx context.Context, streams *output.Streams, callback *loopback.Callback, page, state string,
) (url.Values, error) {
	arrived := callback.Await(state)
	streams.Err.Line("\n  %s\n", page)
	_, port, _ := net.SplitHostPort(callback.Address) // it came from a listener
	streams.Err.Line("If the browser is on another machine, it ends on a page that cannot be loaded. "+
		"Paste that page's address here,\nor first run this there: ssh -N -L %s:%s THIS-HOST", port, callback.Address)
	if streams.Typed() && os.Getenv("SSH_CONNECTION") == "" && os.Getenv("DISPLAY")+os.Getenv("WAYLAND_DISPLAY") != "" {
		opener := exec.Command("xdg-open", page)
		opener.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
		_ = opener.Start() // the address is printed
	}

	waiting, stop := context.WithTimeout(ctx, signInTime)
	var reading sync.WaitGroup
	defer reading.Wait()
	defer stop()
	reading.Go(func() {
		for line := range streams.Lines(waiting) {
			err := callback.Paste(line)
			if err == nil {
				return
			}
			streams.Err.Warn("%s", err)
		}
	})
	select {
	case query := <-arrived:
		return query, nil
	case <-waiting.Done():
	}
	if errors.Is(waiting.Err(), context.DeadlineExceeded) {
		return nil, exit.With(exit.NeedsPerson, "no browser came back within %s; run this again", signInTime)
	}
	return nil, ctx.Err()
}
