package records

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"net/url"
	"path/filepath"

	_ "modernc.org/sqlite" // the "sqlite" driver

	"github.com/mosaic-agents/mosaic/schemas"
)

// File is the name of a journal that is not shared, in its folder.
const File = "journal.db"

// Open opens the SQLite journal under dir, creating or migrating it. Entries are attributed to host.
func Open(ctx context.Context, dir string, host schemas.ID) (j *Journal, err error) {
	j, path := newJournal(dir, host), filepath.Join(dir, File)
	source := (&url.URL{Scheme: "file", Path: path}).String() + "?_pragma=busy_timeout(10000)"
	if j.writer, err = sql.Open("sqlite", source+"&_pragma=journal_mode(wal)&_pragma=synchronous(full)&_txlock=immediate"); err == nil {
		j.reader, err = sql.Open("sqlite", source+"&_pragma=query_only(1)")
	}
	if err == nil {
		err = j.prepare(ctx)
	}
	if err != nil {
		return nil, errors.Join(fmt.Errorf("open the journal %s: %w", path, err), j.Close())
	}
	return j, nil
}

// vacuumInto copies the database to a new file, without holding up writers.
func (j *Journal) vacuumInto(ctx context.Context, path string) error {
	conn, err := j.reader.Conn(ctx)
	if err != nil {
		return err
	}
	defer conn.Close()
	_, err = conn.ExecContext(ctx, `PRAGMA query_only = 0`)
	if err == nil {
		_, err = conn.ExecContext(ctx, `VACUUM INTO $1`, path)
	}
	_, unlocked := conn.ExecContext(context.WithoutCancel(ctx), `PRAGMA query_only = 1`)
	return errors.Join(err, unlocked)
}
