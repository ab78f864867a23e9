package workspace

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"fmt"
	"io"
	"io/fs"
	"slices"
	"strconv"
	"strings"

	"github.com/mosaic-agents/mosaic/internal/formats/instructions"
	"github.com/mosaic-agents/mosaic/schemas"
)

// Guidance reads the base commit's instructions and skills, in a workspace that no agent has touched. Work that
// was merged into the files has no say in them.
func (s Start) Guidance(ctx context.Context) (guidance schemas.Guidance, err error) {
	defer s.redact(&err)
	b, err := s.loadBase()
	if err != nil || b.Commit == "" {
		return guidance, err
	}
	if seen := s.snapshots.recall(nil).index; b.start() == b.Commit && seen != nil && !seen.hasAny(instructions.MarkNames) {
		return guidance, nil
	}
	questions, ask := io.Pipe()
	answers, answer := io.Pipe()
	ended := make(chan error, 1)
	go func() {
		_, err := s.git(ctx, gitRun{
			script: script("serve"),
			vars:   vars{"commit": b.Commit, "marks": instructions.Marks},
			stdin:  questions,
			stdout: answer,
		})
		_ = questions.Close()
		_ = answer.Close()
		ended <- err
	}()
	tree := &commitTree{commit: b.Commit, ask: ask, answers: bufio.NewReader(answers)}
	marked, err := tree.marked()
	if err == nil {
		guidance, err = instructions.OfRepository(tree, marked)
	}
	_ = ask.Close()
	_ = answers.Close()
	return guidance, cmp.Or(<-ended, err)
}

// hasAny reports whether anything here or below has one of some names.
func (i *index) hasAny(names []string) bool {
	for name, entry := range i.entries {
		if slices.Contains(names, name) || entry.below != nil && entry.below.hasAny(names) {
			return true
		}
	}
	return false
}

// commitTree asks the script "serve" for a commit's files. It follows the commit's own symlinks.
type commitTree struct {
	commit  string
	ask     io.Writer
	answers *bufio.Reader
}

func (t *commitTree) marked() (paths []string, err error) {
	for {
		field, err := t.answers.ReadString(0)
		if err != nil || len(field) == 1 {
			return paths, err
		}
		paths = append(paths, field[:len(field)-1])
	}
}

func (t *commitTree) Read(path string, limit int) ([]byte, error) {
	return t.object(path, "blob", limit)
}

func (t *commitTree) Names(dir string) (names []string, err error) {
	const largestTree = 16 << 20
	entries, err := t.object(dir, "tree", largestTree)
	for len(entries) > 0 { // each is a mode, a space, a name, a NUL and an ID in binary
		entry, rest, _ := bytes.Cut(entries, []byte{0})
		_, name, _ := strings.Cut(string(entry), " ")
		names = append(names, name)
		entries = rest[min(len(t.commit)/2, len(rest)):]
	}
	return names, err
}

func (t *commitTree) object(path, kind string, limit int) ([]byte, error) {
	if _, err := fmt.Fprintf(t.ask, "%s:%s\n", t.commit, path); err != nil {
		return nil, err
	}
	header, err := t.answers.ReadString('\n')
	if err != nil {
		return nil, err
	}
	found, length, _ := strings.Cut(strings.TrimSuffix(header, "\n"), " ")
	size, err := strconv.Atoi(length)
	if err != nil {
		return nil, fs.ErrNotExist // such an answer has no body
	}
	if found != kind || size > limit {
		if _, err := t.answers.Discard(size + 1); err != nil {
			return nil, err
		}
		if found != kind {
			return nil, fs.ErrNotExist
		}
		return nil, instructions.ErrTooLong
	}
	content := make([]byte, size+1)
	_, err = io.ReadFull(t.answers, content)
	return content[:size], err
}
