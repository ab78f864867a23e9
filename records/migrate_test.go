package records

import (
	"bytes"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/fstest"
)

// nextFormat is the current migrations and one more.
func nextFormat(t *testing.T, script string) fs.FS {
	files := fstest.MapFS{"migrations/9999.sql": {Data: []byte(script)}}
	names, _ := fs.Glob(migrations, "migrations/*.sql")
	for _, name := range names {
		content, err := migrations.ReadFile(name)
		check(t, err)
		files[name] = &fstest.MapFile{Data: content}
	}
	return files
}

func TestAMigrationRunsOnceAndKeepsTheEpochAndEntries(t *testing.T) {
	l := history(t)
	for range 2 {
		epoch, err := migrate(t.Context(), l.writer, nextFormat(t, `CREATE TABLE later (name TEXT)`))
		if err != nil || epoch != l.Epoch() {
			t.Fatalf("got epoch %s (%v), want %s", epoch, err, l.Epoch())
		}
	}
	tamper(`INSERT INTO later VALUES ('it exists')`)(l)
	if verdict := l.verified(""); !verdict.Intact || verdict.Entries != 7 {
		t.Fatalf("got %+v", verdict)
	}
}

func TestAFailedMigrationChangesNothing(t *testing.T) {
	l := history(t)
	if _, err := migrate(t.Context(), l.writer, nextFormat(t, `DELETE FROM entries; DROP TABLE absent`)); err == nil || !strings.Contains(err.Error(), "9999.sql") {
		t.Fatalf("got %v", err)
	}
	if verdict := openLedger(t, l.dir, l.host).verified(""); !verdict.Intact || verdict.Entries != 7 {
		t.Fatalf("got %+v", verdict)
	}
}

func TestANewerOrUnmarkedFormatIsRefusedUntouched(t *testing.T) {
	for says, change := range map[string]func(ledger){
		"upgrade Mosaic": func(l ledger) {
			_, err := migrate(t.Context(), l.writer, nextFormat(t, `CREATE TABLE later (name TEXT)`))
			check(t, err)
		},
		"no format version": tamper(`DELETE FROM meta`),
	} {
		l := history(t)
		change(l)
		check(t, l.Close())
		path := filepath.Join(l.dir, "journal.db")
		before, err := os.ReadFile(path)
		check(t, err)
		if _, err := Open(t.Context(), l.dir, l.host); err == nil || !strings.Contains(err.Error(), says) {
			t.Errorf("got %v, want %q", err, says)
		}
		if after, _ := os.ReadFile(path); !bytes.Equal(before, after) {
			t.Errorf("the refusal that says %q changed the file", says)
		}
	}
}
