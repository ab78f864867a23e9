package session_test

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/mosaic-agents/mosaic/engine/session"
)

const (
	header = `{"type":"session","version":3,"id":"s","cwd":"/workspace"}` + "\n"
	first  = `{"type":"message","id":"a","parentId":null,"message":{"role":"user","content":"x` + "\u2028" + `y"}}` + "\n"
	second = `{"type":"message","id":"b","parentId":"a","message":{"role":"assistant"}}` + "\n"
)

func checkpoint(prefix, leaf string) session.Checkpoint {
	return session.Checkpoint{
		Bytes: int64(len(prefix)), Digest: fmt.Sprintf("sha256:%x", sha256.Sum256([]byte(prefix))),
		NativeID: "s", Leaf: leaf, Entries: strings.Count(prefix, "\n") - 1,
	}
}

func write(t *testing.T, path, content string) {
	t.Helper()
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
}

func wantContent(t *testing.T, path, want string) {
	t.Helper()
	if got, err := os.ReadFile(path); err != nil || string(got) != want {
		t.Errorf("%s holds %q, %v; want %q", filepath.Base(path), got, err, want)
	}
}

func TestCheckpointsCoverOnlyCompleteLines(t *testing.T) {
	path := filepath.Join(t.TempDir(), "s.jsonl")
	file, err := session.Resume(path, session.Checkpoint{})
	if err != nil {
		t.Fatal(err)
	}
	wantContent(t, path, "")
	for _, step := range []struct {
		content string
		want    session.Checkpoint
	}{
		{header[:9], session.Checkpoint{}},
		{header, checkpoint(header, "")},
		{header + first + second[:len(second)-1], checkpoint(header+first, "a")},
		{header + first + second, checkpoint(header+first+second, "b")},
	} {
		write(t, path, step.content)
		if got, err := file.Checkpoint(); err != nil || got != step.want {
			t.Errorf("got %+v, %v; want %+v", got, err, step.want)
		}
	}
	for _, content := range []string{header, header + first + second + "junk\n"} {
		write(t, path, content)
		if _, err := file.Checkpoint(); !errors.Is(err, session.ErrDamaged) {
			t.Errorf("after %q: %v", content, err)
		}
	}
}

func TestResumeKeepsEveryTailAside(t *testing.T) {
	path := filepath.Join(t.TempDir(), "s.jsonl")
	write(t, path, header+first+second+"\x00\x00")
	for _, at := range []session.Checkpoint{checkpoint(header+first, "a"), checkpoint(header+first, "a"), {}} {
		if _, err := session.Resume(path, at); err != nil {
			t.Fatal(err)
		}
		wantContent(t, path, (header + first)[:at.Bytes])
	}
	wantContent(t, path+".aside-1", second+"\x00\x00")
	wantContent(t, path+".aside-2", header+first)
}

// Each checkpoint here has the right digest, so only the validation can refuse.
func TestResumeRefusesAnInvalidPrefixAndChangesNothing(t *testing.T) {
	for want, content := range map[string]string{
		"version 2":            strings.Replace(header, ":3", ":2", 1) + first + second,
		"version 99":           strings.Replace(header, ":3", ":99", 1) + first + second,
		"not a session header": first + second,
		"second header":        header + first + header + second,
		"not a session entry":  header + first + "\n" + second,
		"does not follow":      header + second,
		"repeats":              header + first + second + strings.Replace(second, `"parentId":"a"`, `"parentId":"b"`, 1),
		"without a role":       header + first + strings.Replace(second, "role", "rule", 1),
		"NativeID:t":           strings.Replace(header, `"s"`, `"t"`, 1) + first + second,
		"Leaf:a":               header + first,
	} {
		path := filepath.Join(t.TempDir(), "s.jsonl")
		write(t, path, content+"tail")
		if _, err := session.Resume(path, checkpoint(content, "b")); !errors.Is(err, session.ErrDamaged) || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
		wantContent(t, path, content+"tail")
	}
}

func TestResumeNeitherInventsAFileNorFollowsALink(t *testing.T) {
	dir := t.TempDir()
	path, other := filepath.Join(dir, "s.jsonl"), filepath.Join(dir, "other")
	if _, err := session.Resume(path, checkpoint(header, "")); !errors.Is(err, session.ErrMissing) {
		t.Errorf("missing: %v", err)
	}
	write(t, other, "precious")
	if err := os.Symlink(other, path); err != nil {
		t.Fatal(err)
	}
	if _, err := session.Resume(path, session.Checkpoint{}); !errors.Is(err, session.ErrDamaged) {
		t.Errorf("link: %v", err)
	}
	wantContent(t, other, "precious")
}
