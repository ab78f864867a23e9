package records

import (
	"context"
	"database/sql"
	"embed"
	"fmt"
	"io/fs"
	"strconv"

	"github.com/mosaic-agents/mosaic/schemas"
)

// The stored format's version is the number of files here. A released file never changes.
//
//go:embed migrations/*.sql
var migrations embed.FS

// migrate brings the database to the current format in one transaction, and returns its epoch.
// A newer format is refused untouched.
func migrate(ctx context.Context, db *sql.DB, files fs.FS) (epoch schemas.ID, err error) {
	steps, err := fs.Glob(files, "migrations/*.sql")
	if err != nil {
		return "", err
	}
	tx, err := db.BeginTx(ctx, nil)
	if err != nil {
		return "", err
	}
	defer tx.Rollback() //nolint:errcheck // a no-op after the commit
	var tables, format int
	if err := tx.QueryRow(`SELECT count(*) FROM sqlite_schema`).Scan(&tables); err != nil {
		return "", err
	}
	if epoch = schemas.NewID(); tables > 0 {
		const query = `SELECT f.value, e.value FROM meta f, meta e WHERE f.name = 'format' AND e.name = 'epoch'`
		if err := tx.QueryRow(query).Scan(&format, &epoch); err != nil {
			return "", fmt.Errorf("it has no format version, so it is damaged or not Mosaic's; restore it from a backup: %w", err)
		}
	}
	if format > len(steps) {
		return "", fmt.Errorf("it has format %d and this Mosaic reads up to %d; upgrade Mosaic (nothing was changed)", format, len(steps))
	} else if format == len(steps) {
		return epoch, nil
	}
	for _, step := range steps[format:] {
		script, err := fs.ReadFile(files, step)
		if err == nil {
			_, err = tx.Exec(string(script))
		}
		if err != nil {
			return "", fmt.Errorf("%s: %w", step, err)
		}
	}
	const stamp = `INSERT INTO meta VALUES ('format', $1), ('epoch', $2) ON CONFLICT (name) DO UPDATE SET value = excluded.value`
	if _, err := tx.Exec(stamp, strconv.Itoa(len(steps)), epoch); err != nil {
		return "", err
	}
	return epoch, tx.Commit()
}
