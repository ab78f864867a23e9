package smallfile

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestASecretIsReadOnlyIfItIsPrivateAndWithinTheLimit(t *testing.T) {
	for _, c := range []struct {
		size int
		mode os.FileMode
		want string
	}{
		{Usual, 0o600, "1048576 bytes, <nil>"},
		{Usual + 1, 0o600, "is over 1 MiB"},
		{1, 0o640, "chmod 600"},
	} {
		path := filepath.Join(t.TempDir(), "secret")
		if err := os.WriteFile(path, make([]byte, c.size), 0o600); err != nil {
			t.Fatal(err)
		}
		if err := os.Chmod(path, c.mode); err != nil {
			t.Fatal(err)
		}
		content, err := ReadSecret(path)
		if got := fmt.Sprintf("%d bytes, %v", len(content), err); !strings.Contains(got, c.want) {
			t.Errorf("%d bytes with mode %o: got %s", c.size, c.mode, got)
		}
	}
}

func TestAFileWithNoEndIsRefused(t *testing.T) {
	if _, err := Read("/dev/zero", 2*Usual); err == nil || err.Error() != "/dev/zero is over 2 MiB" {
		t.Errorf("got %v", err)
	}
}
