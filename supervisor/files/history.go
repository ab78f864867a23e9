package files

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/mosaic-agents/mosaic/internal/basics/inert"
	"github.com/mosaic-agents/mosaic/internal/formats/patchfile"
	"github.com/mosaic-agents/mosaic/sandbox/workspace"
	"github.com/mosaic-agents/mosaic/schemas"
)

// The most that is shown of one file, and of one step. The files past either are only named.
const (
	maxTextBytes  = 8 << 20
	maxPatchBytes = 32 << 20
)

// History reads earlier states of files from this host's snapshots.
type History struct{ store *workspace.Store }

// History reads what the disk has stored.
func (d *Disk) History() History { return History{d.store} }

func gitMode(v workspace.Version) uint32 {
	switch {
	case !v.Exists():
		return 0
	case v.Type == workspace.TypeSymlink:
		return 0o120000
	case v.Mode&0o100 != 0:
		return 0o100755
	}
	return 0o100644
}

func (h History) text(v workspace.Version, limit int64) (patchfile.Side, error) {
	if v.Exists() && (v.Size > limit || !v.Stored) {
		return patchfile.Side{Mode: gitMode(v), Opaque: true}, nil
	}
	content, err := h.store.Content(v)
	return patchfile.SideOf(content, gitMode(v)), err
}

// Diff gives the patch from one snapshot to another.
func (h History) Diff(ctx context.Context, from, to schemas.Digest) (diff schemas.StepDiff, err error) {
	revisions, err := h.store.Revisions(string(from), string(to))
	if err != nil {
		return diff, pastRefusal(err)
	}
	for _, r := range revisions {
		limit := min(maxTextBytes, int64(maxPatchBytes-len(diff.Patch)))
		before, lostBefore := h.text(r.Before, limit)
		after, lostAfter := h.text(r.After, limit)
		if err := cmp.Or(lostBefore, lostAfter, ctx.Err()); err != nil {
			return diff, pastRefusal(err)
		}
		stat := schemas.FileStat{Path: inert.Printable(r.Path), Kind: schemas.Changed, Binary: before.Opaque || after.Opaque}
		if !r.Before.Exists() {
			stat.Kind = schemas.Created
		} else if !r.After.Exists() {
			stat.Kind = schemas.Deleted
		}
		var patch string
		patch, stat.Added, stat.Deleted = patchfile.Of(r.Path, before, after)
		if patch != "" {
			diff.Patch = append(diff.Patch, patch...)
			diff.Files = append(diff.Files, stat)
		}
	}
	return diff, nil
}

// Edition is a state of the files, and the number of the step that made it, or 0.
type Edition struct {
	Snapshot schemas.Digest
	Step     int
}

// Blame finds, for each line that a file has in the last of some editions, the one that brought it. It follows the
// file through a move.
func (h History) Blame(ctx context.Context, editions []Edition, path schemas.Path) (schemas.BlamedFile, error) {
	blamed := schemas.BlamedFile{Path: path}
	at := trace{History: h, path: path.Name()}
	var err error
	at.version, err = h.store.Version(string(editions[len(editions)-1].Snapshot), at.path)
	if err == nil {
		at.content, err = h.text(at.version, maxTextBytes)
	}
	switch {
	case err != nil:
		return blamed, pastRefusal(err)
	case !at.version.Exists():
		blamed.Problem = "is no file of the result: it does not exist, is a folder, or is ignored by git"
	case at.content.Opaque:
		blamed.Problem = fmt.Sprintf("has no lines to show: it is binary, or has over %d MiB or %d lines",
			maxTextBytes>>20, patchfile.MaxLines)
	}
	blamed.Lines = make([]schemas.BlamedLine, len(at.content.Lines))
	for i, line := range at.content.Lines {
		blamed.Lines[i] = schemas.BlamedLine{Line: i + 1, Text: inert.Valid(strings.TrimRight(line, "\r\n"))}
		at.lines = append(at.lines, &blamed.Lines[i])
	}
	isOpen := func(line *schemas.BlamedLine) bool { return line != nil }
	for i := len(editions) - 1; i > 0 && slices.ContainsFunc(at.lines, isOpen); i-- {
		if err := cmp.Or(at.stepBack(editions[i-1], editions[i]), ctx.Err()); err != nil {
			return blamed, pastRefusal(err)
		}
	}
	return blamed, nil
}

// trace is a file at one edition, on the way back from the last.
type trace struct {
	History
	path    string
	version workspace.Version
	content patchfile.Side
	// lines has, for each line of content, the line of the last edition that it became, or nil.
	lines []*schemas.BlamedLine
}

// stepBack goes to the edition before, and blames the later one for each line that it lacks.
func (t *trace) stepBack(earlier, later Edition) error {
	version, err := t.store.Version(string(earlier.Snapshot), t.path)
	if err == nil && !version.Exists() {
		version, err = t.followMove(earlier, later)
	}
	if err != nil || version == t.version {
		return err
	}
	text, err := t.text(version, maxTextBytes)
	if err != nil {
		return err
	}
	lines := make([]*schemas.BlamedLine, 0, len(text.Lines))
	done := 0
	for _, change := range patchfile.Compare(text.Lines, t.content.Lines) {
		lines = append(lines, t.lines[done:change.ReplStart]...)
		lines = append(lines, make([]*schemas.BlamedLine, change.End-change.Start)...)
		for _, line := range t.lines[change.ReplStart:change.ReplEnd] {
			if line != nil {
				line.Step = later.Step
			}
		}
		done = change.ReplEnd
	}
	t.lines = append(lines, t.lines[done:]...)
	t.version = version
	t.content = text
	return nil
}

// maxMoves bounds the deleted files that are read to find the one that a new file came of.
const maxMoves = 100

// followMove looks among the files that an edition deleted for one with the same content, or else for the one that
// has most of the lines. It must have half of them.
func (t *trace) followMove(earlier, later Edition) (source workspace.Version, err error) {
	revisions, err := t.store.Revisions(string(earlier.Snapshot), string(later.Snapshot))
	deleted := slices.DeleteFunc(revisions, func(r workspace.Revision) bool { return r.After.Exists() })
	same := slices.IndexFunc(deleted, func(r workspace.Revision) bool { return r.Before == t.version })
	if same >= 0 {
		deleted = deleted[same : same+1]
	}
	most := (len(t.content.Lines) - 1) / 2
	for _, r := range deleted[:min(len(deleted), maxMoves)] {
		text, err := t.text(r.Before, maxTextBytes)
		if err != nil {
			return source, err
		}
		if shared := sharedLines(text.Lines, t.content.Lines); shared > most {
			most = shared
			source = r.Before
			t.path = r.Path
		}
	}
	return source, err
}

func sharedLines(one, other []string) (shared int) {
	unmatched := map[string]int{}
	for _, line := range one {
		unmatched[line]++
	}
	for _, line := range other {
		if unmatched[line] > 0 {
			unmatched[line]--
			shared++
		}
	}
	return shared
}
