package patchfile

import (
	"bytes"
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/bluekeyes/go-gitdiff/gitdiff"
)

// Between says what changed from one version of a piece of work to the next, given the patch of each. Git would need
// the files for that. Where both patches start from the same content of a file, the outcome is the patch from the one
// version to the other. Where the file has changed under the work, it is the hunks that are new, and the reverse of
// those that are gone.
func Between(earlier, later []byte) (string, error) {
	was, err := filesOf(earlier)
	if err != nil {
		return "", err
	}
	is, err := filesOf(later)
	if err != nil {
		return "", err
	}
	names := slices.Concat(slices.Collect(maps.Keys(was)), slices.Collect(maps.Keys(is)))
	slices.Sort(names)
	var patch strings.Builder
	for _, name := range slices.Compact(names) {
		one, other := was[name], is[name]
		file := between(cmp.Or(one, untouched(other)), cmp.Or(other, untouched(one)))
		if file != nil {
			patch.WriteString(file.String())
		}
	}
	return patch.String(), nil
}

// filesOf gives each file of a patch under the name that it had first. One that changes its type has two parts.
func filesOf(patch []byte) (files map[string]*gitdiff.File, err error) {
	files = map[string]*gitdiff.File{}
	_ = Each(bytes.NewReader(patch), func(part []byte) bool { // reading from memory cannot fail
		var file *gitdiff.File
		if file, err = Parse(part); err != nil {
			return false
		}
		name := cmp.Or(file.OldName, file.NewName)
		if files[name] != nil {
			name += "\x00"
		}
		files[name] = file
		return true
	})
	return files, err
}

// untouched stands for a file, which may be nil, in the patch that does not have it.
func untouched(changed *gitdiff.File) *gitdiff.File {
	if changed == nil {
		return nil
	}
	return &gitdiff.File{
		OldName:      changed.OldName,
		NewName:      changed.OldName,
		OldMode:      changed.OldMode,
		OldOIDPrefix: changed.OldOIDPrefix,
		NewOIDPrefix: changed.OldOIDPrefix,
	}
}

// between returns nil if there is nothing to tell.
func between(was, is *gitdiff.File) *gitdiff.File {
	file := &gitdiff.File{OldName: was.NewName, NewName: is.NewName}
	file.IsNew = was.NewName == "" && is.NewName != ""
	file.IsDelete = was.NewName != "" && is.NewName == ""
	file.IsRename = !file.IsNew && !file.IsDelete && was.NewName != is.NewName
	modeWas, modeIs := cmp.Or(was.NewMode, was.OldMode, is.OldMode), cmp.Or(is.NewMode, is.OldMode, was.OldMode)
	switch {
	case was.NewName == "" && is.NewName == "":
		return nil
	case file.IsNew:
		file.NewMode = modeIs
	case file.IsDelete:
		file.OldMode = modeWas
	case modeWas != modeIs:
		file.OldMode, file.NewMode = modeWas, modeIs
	}
	switch {
	case was.IsBinary || is.IsBinary:
		file.IsBinary = was.NewOIDPrefix != is.NewOIDPrefix
	case was.OldOIDPrefix == is.OldOIDPrefix || was.TextFragments == nil || is.TextFragments == nil:
		file.TextFragments = compare(was.TextFragments, is.TextFragments)
	default:
		file.TextFragments = unlike(was.TextFragments, is.TextFragments)
	}
	if file.TextFragments == nil && !file.IsBinary && !file.IsRename && file.OldMode == file.NewMode {
		return nil
	}
	return file
}

// side is one version of a file, as far as it has been followed.
type side struct {
	hunks []*gitdiff.TextFragment
	// shift is how many more lines it has than the original, up to there.
	shift int64
}

func start(hunk *gitdiff.TextFragment) int64 { return firstLine(hunk.OldPosition, hunk.OldLines) }

// lines gives what this version has for the original's lines from first up to end, and the number of the first.
func (s *side) lines(original map[int64]string, first, end int64) (lines []string, number int64) {
	number = first + s.shift
	for at := first; at < end || len(s.hunks) > 0 && start(s.hunks[0]) == at; {
		if len(s.hunks) == 0 || start(s.hunks[0]) != at {
			lines = append(lines, original[at])
			at++
			continue
		}
		hunk := s.hunks[0]
		for _, line := range hunk.Lines {
			if line.New() {
				lines = append(lines, line.Line)
			}
		}
		at += hunk.OldLines
		s.shift += hunk.NewLines - hunk.OldLines
		s.hunks = s.hunks[1:]
	}
	return lines, number
}

// compare rebuilds both versions of each stretch that either set of hunks shows, and compares those.
func compare(was, is []*gitdiff.TextFragment) (hunks []*gitdiff.TextFragment) {
	all := slices.Concat(was, is)
	slices.SortStableFunc(all, func(a, b *gitdiff.TextFragment) int { return cmp.Compare(start(a), start(b)) })
	original := map[int64]string{}
	for _, hunk := range all {
		for _, line := range numberedLines(hunk) {
			original[int64(line.before)] = line.Line.Line
		}
	}
	one, other := side{hunks: was}, side{hunks: is}
	for len(all) > 0 {
		first := start(all[0])
		end := first
		for ; len(all) > 0 && start(all[0]) <= end; all = all[1:] {
			end = max(end, start(all[0])+all[0].OldLines)
		}
		before, beforeAt := one.lines(original, first, end)
		after, afterAt := other.lines(original, first, end)
		hunks = append(hunks, hunksOf(before, after, beforeAt, afterAt)...)
	}
	return hunks
}

// hunksOf compares two runs of lines, which begin at these numbers.
func hunksOf(before, after []string, beforeAt, afterAt int64) (hunks []*gitdiff.TextFragment) {
	const context = 3
	changes := Compare(before, after)
	for len(changes) > 0 {
		count := 1
		for count < len(changes) && changes[count].Start-changes[count-1].End <= 2*context {
			count++
		}
		hunk := &gitdiff.TextFragment{}
		from := max(changes[0].Start-context, 0)
		done := from
		for _, change := range changes[:count] {
			addLines(hunk, gitdiff.OpContext, before[done:change.Start])
			addLines(hunk, gitdiff.OpDelete, before[change.Start:change.End])
			addLines(hunk, gitdiff.OpAdd, after[change.ReplStart:change.ReplEnd])
			done = change.End
		}
		addLines(hunk, gitdiff.OpContext, before[done:min(done+context, len(before))])
		hunk.OldPosition = position(beforeAt+int64(from), hunk.OldLines)
		hunk.NewPosition = position(afterAt+int64(from+changes[0].ReplStart-changes[0].Start), hunk.NewLines)
		hunks = append(hunks, hunk)
		changes = changes[count:]
	}
	return hunks
}

func addLines(hunk *gitdiff.TextFragment, op gitdiff.LineOp, texts []string) {
	for _, text := range texts {
		line := gitdiff.Line{Op: op, Line: text}
		hunk.Lines = append(hunk.Lines, line)
		if line.Old() {
			hunk.OldLines++
		}
		if line.New() {
			hunk.NewLines++
		}
	}
}

// unlike gives the hunks whose changes only the later work makes, and the reverse of those that only the earlier made.
// Two that replace the same lines are compared with each other.
func unlike(was, is []*gitdiff.TextFragment) (hunks []*gitdiff.TextFragment) {
	changed := func(line gitdiff.Line) bool { return line.Op != gitdiff.OpContext }
	was, is = pairOff(was, is, changed, func(_, _ *gitdiff.TextFragment) {})
	was, is = pairOff(was, is, gitdiff.Line.Old, func(one, other *gitdiff.TextFragment) {
		at := firstLine(other.NewPosition, other.NewLines)
		hunks = append(hunks, hunksOf(textsOf(one, gitdiff.Line.New), textsOf(other, gitdiff.Line.New), at, at)...)
	})
	for _, hunk := range was {
		back := reversed(hunk)
		back.Comment = "as the earlier round had it, on its own base"
		hunks = append(hunks, back)
	}
	hunks = append(hunks, is...)
	slices.SortStableFunc(hunks, func(a, b *gitdiff.TextFragment) int {
		return cmp.Compare(a.NewPosition, b.NewPosition)
	})
	return hunks
}

// pairOff gives visit each pair of hunks that have some of their lines alike, and returns the others.
func pairOff(
	was, is []*gitdiff.TextFragment, compared func(gitdiff.Line) bool, visit func(one, other *gitdiff.TextFragment),
) (gone, added []*gitdiff.TextFragment) {
	keyOf := func(hunk *gitdiff.TextFragment) string {
		var key strings.Builder
		for _, line := range hunk.Lines {
			if compared(line) {
				key.WriteString(line.String())
			}
		}
		return key.String()
	}
	waiting := map[string][]*gitdiff.TextFragment{}
	for _, hunk := range was {
		waiting[keyOf(hunk)] = append(waiting[keyOf(hunk)], hunk)
	}
	paired := map[*gitdiff.TextFragment]bool{}
	for _, hunk := range is {
		key := keyOf(hunk)
		if len(waiting[key]) == 0 {
			added = append(added, hunk)
			continue
		}
		paired[waiting[key][0]] = true
		visit(waiting[key][0], hunk)
		waiting[key] = waiting[key][1:]
	}
	return slices.DeleteFunc(slices.Clone(was), func(hunk *gitdiff.TextFragment) bool { return paired[hunk] }), added
}

func textsOf(hunk *gitdiff.TextFragment, wanted func(gitdiff.Line) bool) (texts []string) {
	for _, line := range hunk.Lines {
		if wanted(line) {
			texts = append(texts, line.Line)
		}
	}
	return texts
}

// Summary names each file of a patch, with the lines that it gains and loses.
func Summary(patch string) (files []string) {
	_ = Each(strings.NewReader(patch), func(part []byte) bool { // reading from memory cannot fail
		before, after := Names(part)
		_, hunks := split(part)
		added, deleted := bytes.Count(hunks, []byte("\n+")), bytes.Count(hunks, []byte("\n-"))
		files = append(files, fmt.Sprintf("%s (+%d -%d)", cmp.Or(after, before), added, deleted))
		return true
	})
	return files
}
