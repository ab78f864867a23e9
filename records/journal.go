// Package records keeps the journal: an append-only hash chain in SQL, the artifacts that its entries
// name, and the projections derived from it. It is not API.
//
// Reads and appends inside a transaction return no error. The first failure sticks, turns the rest
// into no-ops and fails the transaction, whatever its function returns. So that function must have
// no effect outside the journal.
package records

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"sync"

	_ "modernc.org/sqlite" // the "sqlite" driver

	"github.com/mosaic-agents/mosaic/schemas"
)

// ErrUnavailable wraps every failure of the storage itself.
var ErrUnavailable = errors.New("the journal is unavailable")

// ErrRejected wraps the recorder's refusal of an entry that contradicts the journal.
var ErrRejected = errors.New("the recorder rejected an entry")

// Journal is safe for concurrent use. Writes are serialized.
type Journal struct {
	dir            string
	writer, reader *sql.DB
	epoch, host    schemas.ID
	// Audience names the channels that want an event. Set it before the first write, or no notice is made.
	Audience func(event string) []string

	mu       sync.Mutex
	watchers map[schemas.Scope]map[chan struct{}]struct{}
	mail     chan struct{}
}

// Open opens the journal under dir, creating or migrating it. Entries are attributed to host.
func Open(ctx context.Context, dir string, host schemas.ID) (*Journal, error) {
	j := &Journal{
		dir: dir, host: host,
		watchers: map[schemas.Scope]map[chan struct{}]struct{}{}, mail: make(chan struct{}, 1),
	}
	path := filepath.Join(dir, "journal.db")
	if err := j.open(ctx, path); err != nil {
		return nil, errors.Join(fmt.Errorf("open the journal %s: %w", path, err), j.Close())
	}
	return j, nil
}

func (j *Journal) open(ctx context.Context, path string) (err error) {
	source := (&url.URL{Scheme: "file", Path: path}).String() + "?_pragma=busy_timeout(10000)"
	if j.writer, err = sql.Open("sqlite", source+"&_pragma=journal_mode(wal)&_pragma=synchronous(full)&_txlock=immediate"); err != nil {
		return err
	}
	j.writer.SetMaxOpenConns(1)
	if j.reader, err = sql.Open("sqlite", source+"&_pragma=query_only(1)"); err != nil {
		return err
	}
	j.reader.SetMaxOpenConns(8)
	j.reader.SetMaxIdleConns(8)
	if err := os.MkdirAll(j.dir, 0o700); err != nil {
		return err
	}
	if j.epoch, err = migrate(ctx, j.writer, migrations); err != nil {
		return err
	}
	return j.prepareFolders()
}

// Close releases the database.
func (j *Journal) Close() (err error) {
	for _, db := range []*sql.DB{j.reader, j.writer} {
		if db != nil {
			err = errors.Join(err, db.Close())
		}
	}
	return err
}

// Epoch identifies this journal. A lost one is never recreated under the same epoch.
func (j *Journal) Epoch() schemas.ID { return j.epoch }

// Host is the identity that this daemon writes under.
func (j *Journal) Host() schemas.ID { return j.host }

// View reads one consistent state of the journal.
type View struct {
	journal *Journal
	sql     *sql.Tx
	err     error
}

// Read runs fn on a consistent state.
func (j *Journal) Read(ctx context.Context, fn func(*View) error) error {
	v, err := j.begin(ctx, j.reader)
	if err != nil {
		return err
	}
	defer v.sql.Rollback() //nolint:errcheck // nothing was written
	return v.result(fn(v))
}

// Get returns what fn reads.
func Get[T any](ctx context.Context, j *Journal, fn func(*View) (T, error)) (value T, err error) {
	err = j.Read(ctx, func(v *View) (err error) {
		value, err = fn(v)
		return err
	})
	return value, err
}

// Origin is who vouches for the entries of a transaction.
type Origin struct {
	Actor            schemas.Actor
	Producer         schemas.Producer
	AuthorizationRef schemas.ID
}

// Supervisor is the origin of what the daemon observes, as opposed to what it admits.
var Supervisor = Origin{Actor: schemas.Actor{Kind: schemas.Service, ID: "supervisor"}, Producer: schemas.BySupervisor}

// Write runs fn in the one write transaction. When it returns nil, all that fn appended is durable.
func (j *Journal) Write(ctx context.Context, origin Origin, fn func(*Tx) error) error {
	v, err := j.begin(ctx, j.writer)
	if err != nil {
		return err
	}
	defer v.sql.Rollback() //nolint:errcheck // a no-op after the commit
	tx := &Tx{View: v, Origin: origin, touched: map[schemas.Scope]bool{}}
	if err := v.result(fn(tx)); err != nil {
		return err
	}
	if v.check(v.sql.Commit()) {
		j.announce(tx)
	}
	return v.err
}

// begin detaches the transaction from ctx: it is short, and a cancellation must not blur whether it committed.
func (j *Journal) begin(ctx context.Context, db *sql.DB) (*View, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	tx, err := db.BeginTx(context.WithoutCancel(ctx), nil)
	v := &View{journal: j, sql: tx}
	v.check(err)
	return v, v.err
}

func (v *View) result(err error) error {
	if v.err != nil {
		return v.err
	}
	return err
}

// check keeps the first failure, and reports whether there has been none.
func (v *View) check(err error) bool {
	if v.err == nil && err != nil {
		v.err = fmt.Errorf("%w: %w", ErrUnavailable, err)
	}
	return v.err == nil
}

func (v *View) exec(query string, args ...any) {
	if v.err == nil {
		_, err := v.sql.Exec(query, args...)
		v.check(err)
	}
}

// each scans every row into dest and calls next, which must not query.
func (v *View) each(query string, args []any, dest []any, next func()) {
	if v.err != nil {
		return
	}
	rows, err := v.sql.Query(query, args...)
	if !v.check(err) {
		return
	}
	defer rows.Close()
	for rows.Next() && v.check(rows.Scan(dest...)) {
		next()
	}
	v.check(rows.Err())
}
