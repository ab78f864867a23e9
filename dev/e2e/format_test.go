package e2e

import (
	"database/sql"
	"path/filepath"
	"testing"

	_ "modernc.org/sqlite"

	"github.com/mosaic-agents/mosaic/schemas"
)

func TestTheStoredSampleOfEachFormatOpensWhole(t *testing.T) {
	t.Parallel()
	samples, err := filepath.Glob("../../fixtures/formats/*.tar.gz")
	check(t, err)
	migrations, err := filepath.Glob("../../records/migrations/*.sql")
	check(t, err)
	equal(t, "samples, one for each format", len(samples), len(migrations))
	for _, sample := range samples {
		path, err := filepath.Abs(sample)
		check(t, err)
		r := bare(t, greeter, nil)
		r.sh("mkdir ../sample; tar -C ../sample --no-same-owner -xf '" + path + "'; mosaic restore ../sample; mosaic init --project repo")
		tasks := lines[schemas.TaskView](r, "task list")
		task := string(tasks[len(tasks)-1].ID)
		view := r.task(task)
		equal(t, "status", view.Status, schemas.WorkAccepted)
		equal(t, "attempts", view.Run.Attempts, 2)
		mentions(t, r.ok("task diff", task)+r.ok("task log", task), "+echo Hello", "Fixed.")
		mentions(t, r.ok("recover list"), "settled by a person", "cut-short")
		equal(t, "files", r.ok("exec -- bash -c", "cat file; git fsck"), "kept\n")
		r.ok("undo")
		r.sound()
	}
}

func TestANewerFormatIsRefusedUntouched(t *testing.T) {
	t.Parallel()
	r := ready(t, greeter, nil)
	r.ok("daemon stop")
	db, err := sql.Open("sqlite", filepath.Join(r.Paths().Data, "journal.db"))
	check(t, err)
	_, err = db.Exec(`UPDATE meta SET value = '99' WHERE name = 'format'`)
	check(t, err)
	check(t, db.Close())
	const state = `cd "$MOSAIC_HOME/data"; find . -type f -not -name 'daemon.*' | sort | xargs sha256sum`
	before := r.sh(state)
	r.exits(1, words("task list"), "format 99", "upgrade")
	equal(t, "the data root", r.sh(state), before)
}
