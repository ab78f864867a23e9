package postgres

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
)

// setting returns a copy of config whose connections set parameters once they are open, since a pooler refuses
// most of them at start-up. The values are constants and numbers.
func setting(config *pgx.ConnConfig, parameters map[string]string) *pgx.ConnConfig {
	var statements strings.Builder
	for name, value := range parameters {
		fmt.Fprintf(&statements, "SET %s = '%s';", name, value)
	}
	config = config.Copy()
	config.AfterConnect = func(ctx context.Context, conn *pgconn.PgConn) error {
		return conn.Exec(ctx, statements.String()).Close()
	}
	return config
}

var errNoSession = errors.New("a notification sent on one connection did not reach another, as behind a pooler in " +
	"transaction mode, which also loses a host's lock; set pool_mode = session for this database, or connect directly")

// keepsSessions checks that a connection stays the same session between its transactions. One that does not
// never hears a notification while it is idle.
func keepsSessions(ctx context.Context, config *pgx.ConnConfig, patience time.Duration) error {
	listener, err := pgx.ConnectConfig(ctx, config)
	if err != nil {
		return err
	}
	defer hangUp(listener)
	sender, err := pgx.ConnectConfig(ctx, config)
	if err != nil {
		return err
	}
	defer hangUp(sender)

	// A pooler with no connection to spare makes a statement wait.
	probing, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	channel := pgx.Identifier{"mosaic-probe-" + rand.Text()}.Sanitize()
	if _, err := listener.Exec(probing, "LISTEN "+channel); err != nil {
		return err
	}
	if _, err := sender.Exec(probing, "NOTIFY "+channel); err != nil {
		return err
	}
	_, err = listener.WaitForNotification(probing)
	if pgconn.Timeout(err) && ctx.Err() == nil {
		return errNoSession
	}
	return err
}
