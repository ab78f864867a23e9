package records

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/mosaic-agents/mosaic/schemas"
)

func TestAWholeUploadOutlastsARestartUntilItExpires(t *testing.T) {
	dir, owner := t.TempDir(), schemas.Actor{Kind: schemas.Human, ID: "owner"}
	before, err := open(t, dir, "here")
	check(t, err)
	fresh, err := before.Stage(owner, strings.NewReader("fresh"))
	check(t, err)
	old, err := before.Stage(owner, strings.NewReader("old"))
	check(t, err)
	check(t, os.Chtimes(before.stagedPath(owner, old.Staged), time.Time{}, time.Now().Add(-uploadLife-time.Minute)))
	check(t, os.WriteFile(filepath.Join(dir, "staging", "upload123"), []byte("half"), 0o600))
	check(t, os.MkdirAll(filepath.Join(dir, "staging", "verify123", "inner"), 0o700))
	check(t, before.Close())

	after := openLedger(t, dir, "here")
	content, err := after.ReadBody(owner, schemas.Body{Staged: fresh.Staged}, 100)
	if err != nil || string(content) != "fresh" {
		t.Errorf("got %q, %v", content, err)
	}
	if left, err := os.ReadDir(filepath.Join(dir, "staging")); err != nil || len(left) != 1 {
		t.Errorf("what has expired or is half made was kept: %v, %v", left, err)
	}
}
