package patchfile

import (
	"strings"
	"testing"
	"testing/iotest"
)

func TestAPatchLosesItsBinaryDataAndNoText(t *testing.T) {
	// The reader's buffer ends just before words that would begin a part, or binary data, at a line's start.
	long := "+" + strings.Repeat("x", 64<<10-1)
	first := "diff --git a/a b/a\n" + long + "diff --git a/no b/no\n" + long + "GIT binary patch\n+kept\n"
	binary := "diff --git a/b b/b\nGIT binary patch\n"
	last := "diff --git a/c b/c\n+no line end"
	patch := first + binary + "literal 3\nKcmZQzWC8#H2LJ>B\n\n" + last

	for limit, want := range map[int]string{0: first, len(first): first + binary, len(patch): first + binary + last} {
		if got, err := Text(iotest.HalfReader(strings.NewReader(patch)), limit); err != nil || got != want {
			t.Errorf("within %d: got %d bytes, %v; want %d", limit, len(got), err, len(want))
		}
	}
	if _, err := Text(iotest.TimeoutReader(strings.NewReader(patch)), len(patch)); err == nil {
		t.Error("a patch that was cut short passed for a whole one")
	}
}
