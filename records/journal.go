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
	"os"
	"sync"
	"sync/atomic"
	"time"

	"github.com/mosaic-agents/mosaic/records/internal/postgres"
	"github.com/mosaic-agents/mosaic/records/internal/sqlite"
	"github.com/mosaic-agents/mosaic/schemas"
)

// ErrUnavailable wraps every failure of the storage itself.
var ErrUnavailable = errors.New("the journal is unavailable")

// ErrUnconfirmed is wrapped too when a server was lost during a commit, which may therefore have happened.
var ErrUnconfirmed = errors.New("its last commit was not confirmed")

// ErrRejected wraps the recorder's refusal of an entry that contradicts the journal.
var ErrRejected = errors.New("the recorder rejected an entry")

// Journal is safe for concurrent use. Writes are serialized.
type Journal struct {
	dir            string
	writer, reader *sql.DB
	epoch, host    schemas.ID
	// A journal has a file or, if it is shared, a server, which hangUp stops listening to.
	file                     *sqlite.File
	server                   *postgres.Server
	hangUp                   func()
	writes, statements, held atomic.Int64
	// Audience names the channels that want an event. Set it before the first write, or no notice is made.
	Audience func(event string) []string

	Uploads Uploads
	Errands ErrandWriter
	files   *fileStore

	mu       sync.Mutex
	watchers map[schemas.Scope]map[chan struct{}]struct{}
	mail     chan struct{}
}

func newJournal(dir string, host schemas.ID) *Journal {
	j := &Journal{
		files:    &fileStore{dir: dir},
		dir:      dir,
		host:     host,
		watchers: map[schemas.Scope]map[chan struct{}]struct{}{},
		mail:     make(chan struct{}, 1),
	}
	j.Uploads = Uploads{j}
	j.Errands = ErrandWriter{j}
	return j
}

// prepare brings a database that has just been connected to the current format.
func (j *Journal) prepare(ctx context.Context) (err error) {
	j.writer.SetMaxOpenConns(1)
	j.reader.SetMaxOpenConns(8)
	j.reader.SetMaxIdleConns(8)
	if err := os.MkdirAll(j.dir, 0o700); err != nil {
		return err
	}
	if j.epoch, err = j.migrate(ctx, migrations); err != nil {
		return err
	}
	return j.files.prepare()
}

// Close releases the database.
func (j *Journal) Close() (err error) {
	if j.hangUp != nil {
		j.hangUp()
	}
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

// Shared reports whether other hosts may write to the journal.
func (j *Journal) Shared() bool { return j.server != nil }

// Load is what this process's write transactions have come to.
type Load struct {
	Writes, Statements int64
	// Held is for how long they kept all other writers out.
	Held time.Duration
}

// Load gives the totals so far.
func (j *Journal) Load() Load {
	return Load{Writes: j.writes.Load(), Statements: j.statements.Load(), Held: time.Duration(j.held.Load())}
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

// Write runs fn in the one write transaction. When it returns nil, all that fn appended is durable, unless ctx
// comes from [Lazily].
func (j *Journal) Write(ctx context.Context, origin Origin, fn func(*Tx) error) error {
	v, err := j.begin(ctx, j.writer)
	if err != nil {
		return err
	}
	defer v.sql.Rollback() //nolint:errcheck // a no-op after the commit
	defer func(began time.Time) {
		j.writes.Add(1)
		j.statements.Add(v.statements)
		j.held.Add(int64(time.Since(began)))
	}(time.Now())
	tx := newTx(v, origin)
	if err := v.result(fn(tx)); err != nil {
		return err
	}
	j.broadcast(v, tx.wakeups)
	if v.err == nil && v.check(j.commit(ctx, tx)) {
		j.announce(tx.wakeups)
	}
	return v.err
}

// begin detaches the transaction from ctx: it is short, and a cancellation must not blur whether it committed.
func (j *Journal) begin(ctx context.Context, db *sql.DB) (*View, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	v := newView(j, nil)
	var err error
	if j.Shared() {
		v.sql, err = j.server.Begin(ctx, db)
	} else {
		v.sql, err = db.BeginTx(context.WithoutCancel(ctx), nil)
	}
	v.check(err)
	return v, v.err
}
