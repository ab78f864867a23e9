package records

import (
	"context"
	"embed"
	"fmt"
	"io/fs"
	"strconv"
	"strings"

	"github.com/mosaic-agents/mosaic/internal/basics/crashpoint"
	"github.com/mosaic-agents/mosaic/records/internal/postgres"
	"github.com/mosaic-agents/mosaic/schemas"
)

// The stored format's version is the number of files here. A released file never changes.
//
//go:embed migrations/*.sql
var migrations embed.FS

// migrate brings the database to the current format in one transaction, and returns its epoch.
// A newer format is refused untouched.
func (j *Journal) migrate(ctx context.Context, files fs.FS) (epoch schemas.ID, err error) {
	steps, err := fs.Glob(files, "migrations/*.sql")
	if err != nil {
		return "", err
	}
	v, err := j.begin(ctx, j.writer)
	if err != nil {
		return "", err
	}
	tx := v.sql
	count := `SELECT count(*) FROM sqlite_schema`
	text := " TEXT"
	if j.Shared() { // text sorts by its bytes in both
		count = `SELECT count(*) FROM pg_tables WHERE schemaname = current_schema()`
		text = ` TEXT COLLATE "C"`
	}
	defer tx.Rollback() //nolint:errcheck // a no-op after the commit
	var tables, format int
	if err := tx.QueryRow(count).Scan(&tables); err != nil {
		return "", err
	}
	epoch = schemas.NewID()
	if tables > 0 {
		const query = `SELECT f.value, e.value FROM meta f, meta e WHERE f.name = 'format' AND e.name = 'epoch'`
		if err := tx.QueryRow(query).Scan(&format, &epoch); err != nil {
			const text = "it has no format version, so it is damaged or not Mosaic's; " +
				"restore it from a backup, or give Mosaic an empty database: %w"
			return "", fmt.Errorf(text, err)
		}
	}
	if format > len(steps) {
		const text = "it has format %d and this Mosaic reads up to %d; upgrade Mosaic (nothing was changed)"
		return "", fmt.Errorf(text, format, len(steps))
	} else if format == len(steps) {
		return epoch, nil
	}
	if format > 0 && j.Shared() {
		if err := othersStopped(v, epoch); err != nil {
			return "", err
		}
	}
	for _, step := range steps[format:] {
		script, err := fs.ReadFile(files, step)
		if err == nil {
			_, err = tx.Exec(strings.ReplaceAll(string(script), " TEXT", text))
		}
		if err != nil {
			return "", fmt.Errorf("%s: %w", step, err)
		}
	}
	if format == 1 {
		if makeMirrors(v); v.err != nil {
			return "", v.err
		}
	}
	const stamp = `INSERT INTO meta VALUES ('format', $1), ('epoch', $2)
			ON CONFLICT (name) DO UPDATE SET value = excluded.value`
	if _, err := tx.Exec(stamp, strconv.Itoa(len(steps)), epoch); err != nil {
		return "", err
	}
	crashpoint.At("migration.written")
	if err := tx.Commit(); err != nil {
		return "", err
	}
	crashpoint.At("migration.committed")
	return epoch, nil
}

// othersStopped refuses to migrate under another host's daemon. That one checked the format only when it started, and
// would go on writing in the old one.
func othersStopped(v *View, epoch schemas.ID) error {
	for _, host := range v.Hosts.List() {
		if host.ID == v.journal.host {
			continue
		}
		running, err := postgres.Listening(v.sql, channelOf(epoch), string(host.ID))
		if err != nil {
			return err
		}
		if running {
			const text = "it needs a new format, and host %s still runs the earlier version; " +
				"run `mosaic daemon stop` there first (nothing was changed)"
			return fmt.Errorf(text, host)
		}
	}
	return v.err
}
