package records

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/mosaic-agents/mosaic/records/internal/postgres"
	"github.com/mosaic-agents/mosaic/schemas"
)

// Server locates a shared journal.
type Server struct {
	// URL is a PostgreSQL connection string.
	URL string
	// Patience is how long the server may be out of reach before this host counts as cut off.
	Patience time.Duration
}

// Probe checks a server without changing it, and returns its version.
func (s Server) Probe(ctx context.Context) (version string, err error) {
	server, err := postgres.Connect(ctx, s.URL, s.Patience)
	if err != nil {
		return "", unreachable(err)
	}
	var mayCreate bool
	const query = `SELECT current_setting('server_version'),
		coalesce(has_schema_privilege(current_schema(), 'CREATE'), false)`
	err = server.Reader.QueryRowContext(ctx, query).Scan(&version, &mayCreate)
	if err == nil && !mayCreate {
		err = errors.New("the user of journal.url may not create tables; make it the owner of the database")
	}
	return version, errors.Join(err, server.Reader.Close(), server.Writer.Close())
}

func unreachable(err error) error {
	return fmt.Errorf("cannot use the PostgreSQL server of journal.url: %w", err)
}

// OpenShared opens the journal on a server, creating or migrating it. Under dir it keeps uploads, and the
// bundles that it has fetched. One process at a time can have it open as any one host.
func OpenShared(ctx context.Context, at Server, dir string, host schemas.ID) (*Journal, error) {
	j, err := connect(ctx, at, dir, host)
	if err != nil {
		return nil, err
	}
	j.hangUp, err = j.server.Listen(ctx, channelOf(j.epoch), string(host), j.hear)
	if errors.Is(err, postgres.ErrTaken) {
		const text = "another daemon has this journal open as host %s, so %s is a copy of its data root; " +
			"give this machine an empty one"
		err = fmt.Errorf(text, host.Short(), dir)
	}
	if err != nil {
		return nil, errors.Join(err, j.Close())
	}
	return j, nil
}

func connect(ctx context.Context, at Server, dir string, host schemas.ID) (j *Journal, err error) {
	j = newJournal(dir, host)
	if j.server, err = postgres.Connect(ctx, at.URL, at.Patience); err != nil {
		return nil, unreachable(err)
	}
	j.writer = j.server.Writer
	j.reader = j.server.Reader
	if err := j.prepare(ctx); err != nil {
		return nil, errors.Join(fmt.Errorf("open the journal at journal.url: %w", err), j.Close())
	}
	return j, nil
}

// commit does not take a lost answer for a failure. Once the write lock is free again the transaction
// has ended, and its last entry says how.
func (j *Journal) commit(ctx context.Context, tx *Tx) error {
	if tx.last != nil && !j.Shared() {
		j.file.Growing()
	}
	failure := tx.sql.Commit()
	if failure == nil || !j.Shared() || tx.last == nil {
		return failure
	}
	v, err := j.begin(context.WithoutCancel(ctx), j.writer)
	if err == nil {
		defer v.sql.Rollback() //nolint:errcheck // nothing was written
		if _, committed := v.Entries.Get(tx.last.ID); committed {
			return nil
		} else if v.err == nil {
			return failure
		}
	}
	return fmt.Errorf("%w: %w", ErrUnconfirmed, failure)
}

// writeAside changes tables that are outside the chain, so it takes no part in the write lock. It then wakes the
// watchers of some scopes on every host.
func (j *Journal) writeAside(ctx context.Context, changed []schemas.Scope, write func(*View)) error {
	defer j.announce(wakeups{Scopes: changed})
	tx, err := j.reader.BeginTx(ctx, nil)
	v := newView(j, tx)
	if !v.check(err) {
		return v.err
	}
	defer tx.Rollback() //nolint:errcheck // a no-op after the commit
	write(v)
	j.broadcast(v, wakeups{Scopes: changed})
	if v.err == nil {
		v.check(tx.Commit())
	}
	return v.err
}

func channelOf(epoch schemas.ID) string { return "mosaic-" + string(epoch) }

// maxPayload is less than PostgreSQL takes in a notification.
const maxPayload = 7000

// broadcast has the other hosts told whom to wake when v commits.
func (j *Journal) broadcast(v *View, s wakeups) {
	if !j.Shared() || len(s.Scopes) == 0 {
		return
	}
	s.From = j.host
	payload, _ := json.Marshal(s) // it holds only IDs
	if len(payload) > maxPayload {
		payload = nil
	}
	v.exec(`SELECT pg_notify($1, $2)`, channelOf(j.epoch), string(payload))
}

// hear takes in another host's wakeups. With none, anything may have changed.
func (j *Journal) hear(payload string) {
	var s wakeups
	if json.Unmarshal([]byte(payload), &s) != nil {
		j.NudgeAll()
	} else if s.From != j.host {
		j.announce(s)
	}
}
