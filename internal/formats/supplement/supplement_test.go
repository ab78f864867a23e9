package supplement

import (
	"bytes"
	"errors"
	"io"
	"strings"
	"testing"
)

func TestASupplementHoldsOnlyBundlesAndLFSObjects(t *testing.T) {
	oid := strings.Repeat("ab", 32)
	for _, c := range []struct {
		dir, entry string
		allowed    bool
	}{
		{"modules/lib", "modules/lib/source.bundle", true},
		{"modules/lib", LFSPath("", oid), true},
		{"modules/lib", LFSPath("modules/lib", oid), true},
		{"modules/lib", LFSPath("modules/other", oid), false},
		{"modules/lib", "../" + LFSPath("", oid), false},
		{"modules/lib", "hooks/post-checkout", false},
		{"modules/lib", "modules/lib/config", false},
		{"modules/../hooks", "hooks/source.bundle", false},
		{"hooks", "hooks/source.bundle", false},
	} {
		var archive bytes.Buffer
		w, err := NewWriter(&archive, Manifest{Repositories: []Repository{{}, {Dir: c.dir}}})
		if err := errors.Join(err, w.Add(c.entry, 0, func(io.Writer) error { return nil }), w.Close()); err != nil {
			t.Fatal(err)
		}
		visited := false
		_, err = Read(&archive, func(string, io.Reader) error { visited = true; return nil })
		if visited != c.allowed || (err == nil) != c.allowed {
			t.Errorf("%s beside %s: visited is %t, with %v", c.entry, c.dir, visited, err)
		}
	}
}
