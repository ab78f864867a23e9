package workers

import (
	"context"
	"net"
	"net/http"
	"time"

	"github.com/coreos/go-systemd/v22/daemon"

	"github.com/mosaic-agents/mosaic/records"
)

// watchdog tells systemd, if that is watching, that the journal's writer is not stuck.
func watchdog(ctx context.Context, journal *records.Journal) {
	interval, _ := daemon.SdWatchdogEnabled(false)
	for interval > 0 {
		_ = journal.Write(ctx, records.Supervisor, func(*records.Tx) error { return nil }) // a restart would not mend a full disk
		_, _ = daemon.SdNotify(false, daemon.SdNotifyWatchdog)
		select {
		case <-time.After(interval / 3):
		case <-ctx.Done():
			return
		}
	}
}

func serveLoopback(address string, handler http.Handler) (stop func(), err error) {
	listener, err := net.Listen("tcp", address)
	if err != nil {
		return nil, err
	}
	server := &http.Server{Handler: handler, ReadTimeout: 30 * time.Second, IdleTimeout: time.Minute}
	done := make(chan struct{})
	go func() {
		defer close(done)
		_ = server.Serve(listener) // it ends only when it is closed
	}()
	return func() { server.Close(); <-done }, nil
}
