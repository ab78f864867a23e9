package checkout

import (
	"context"
	"strings"
)

// Files are those of the working tree, as they are now.
type Files struct{ Checkout }

// Files returns the checkout's.
func (c Checkout) Files() Files { return Files{c} }

// Tracked lists the files in the index, in git's order.
func (f Files) Tracked(ctx context.Context) ([]string, error) {
	listed, err := f.text(ctx, "ls-files", "-z")
	return fields(listed), err
}

// Ignored lists the files that git ignores. A folder that is ignored whole is given alone, and ends in a slash.
func (f Files) Ignored(ctx context.Context) ([]string, error) {
	listed, err := f.text(ctx, "ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory")
	return fields(listed), err
}

// FileAt returns a file as a commit has it.
func (c Checkout) FileAt(ctx context.Context, commit, name string) ([]byte, error) {
	var content strings.Builder
	err := c.run(ctx, invocation{args: []string{"cat-file", "blob", commit + ":" + name}, stdout: &content})
	return []byte(content.String()), err
}
