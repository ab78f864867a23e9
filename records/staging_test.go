package records

import (
	"bytes"
	"math/rand/v2"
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
	fresh, err := before.Uploads.Stage(owner, strings.NewReader("fresh"))
	check(t, err)
	old, err := before.Uploads.Stage(owner, strings.NewReader("old"))
	check(t, err)
	check(t, os.Chtimes(before.files.stagedPath(owner, old.Staged), time.Time{}, time.Now().Add(-uploadLife-time.Minute)))
	check(t, os.WriteFile(filepath.Join(dir, "staging", "upload123"), []byte("half"), 0o600))
	check(t, os.MkdirAll(filepath.Join(dir, "staging", "verify123", "inner"), 0o700))
	check(t, before.Close())

	after := openLedger(t, dir, "here")
	content, err := after.Uploads.ReadBody(owner, schemas.Body{Staged: fresh.Staged}, 100)
	if err != nil || string(content) != "fresh" {
		t.Errorf("got %q, %v", content, err)
	}
	if left, err := os.ReadDir(filepath.Join(dir, "staging")); err != nil || len(left) != 1 {
		t.Errorf("what has expired or is half made was kept: %v, %v", left, err)
	}
}

func TestLargeUploadsShareChunksWhichGoWithTheLastThatListsThem(t *testing.T) {
	dir, owner := t.TempDir(), schemas.Actor{Kind: schemas.Human, ID: "owner"}
	j := openLedger(t, dir, "here")
	content := make([]byte, 2<<20)
	_, _ = rand.NewChaCha8([32]byte{}).Read(content)
	chunks := func() int {
		found, err := filepath.Glob(filepath.Join(dir, "artifacts/objects/*/*"))
		check(t, err)
		return len(found)
	}
	expire := func(upload schemas.Upload) {
		check(t, os.Chtimes(j.files.stagedPath(owner, upload.Staged), time.Time{}, time.Now().Add(-2*uploadLife)))
		j.files.dropExpired()
	}
	first, err := j.Uploads.Stage(owner, bytes.NewReader(content))
	check(t, err)
	before := chunks()
	second, err := j.Uploads.Stage(owner, bytes.NewReader(content[100:]))
	check(t, err)
	if before < 8 || chunks() != before+1 {
		t.Errorf("%d chunks became %d", before, chunks())
	}

	expire(first)
	read, err := j.Uploads.ReadBody(owner, schemas.Body{Staged: second.Staged}, 2<<20)
	if err != nil || !bytes.Equal(read, content[100:]) || chunks() != before {
		t.Errorf("the other upload has %d bytes in %d chunks: %v", len(read), chunks(), err)
	}
	expire(second)
	if chunks() != 0 {
		t.Errorf("%d chunks are left", chunks())
	}
}
