package backlog

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

func TestEveryWayOfSavingIsSeenOnce(t *testing.T) {
	dir := t.TempDir()
	path, link := filepath.Join(dir, "BACKLOG.md"), filepath.Join(t.TempDir(), "link.md")
	write := func(path, content string) error { return os.WriteFile(path, []byte(content), 0o600) }
	seen, ended := make(chan string, 16), make(chan error, 1)
	expect := func(want string, errs ...error) {
		t.Helper()
		if err := errors.Join(errs...); err != nil {
			t.Fatal(err)
		}
		select {
		case got := <-seen:
			if got != want {
				t.Fatalf("saw %q, want %q", got, want)
			}
		case <-time.After(10 * time.Second):
			t.Fatalf("%q was never seen", want)
		}
	}
	err := errors.Join(write(path, "at the start"), os.Symlink(path, link))
	go func() {
		ended <- Watch(t.Context(), link, func() { content, _ := os.ReadFile(path); seen <- string(content) })
	}()
	expect("at the start", err)
	expect("in place", write(path, "in"), write(path, "in place"))
	expect("by rename", write(path+".tmp", "by rename"), os.Rename(path+".tmp", path))
	expect("after a backup", os.Rename(path, path+"~"), write(path, "after a backup"))
	if err := os.RemoveAll(dir); err != nil {
		t.Fatal(err)
	}
	if err := <-ended; err == nil || !strings.Contains(err.Error(), "moved or removed") {
		t.Errorf("after its folder was removed: %v", err)
	}
}
