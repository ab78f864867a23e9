// Package instructions reads the files in which people tell coding agents how to work: AGENTS.md or CLAUDE.md, the
// files that those import, and skills. It only ever takes text from them. It is not API.
package instructions

import (
	"errors"
	"io/fs"
	"slices"
	"strings"

	"github.com/mosaic-agents/mosaic/internal/basics/inert"
	"github.com/mosaic-agents/mosaic/internal/formats/textfile"
	"github.com/mosaic-agents/mosaic/schemas"
)

const (
	// maxBytes bounds a file together with all that it imports, and maxFiles their number.
	maxBytes = 256 << 10
	maxFiles = 64
	// maxHops is how far a chain of imports is followed.
	maxHops = 5
)

// ErrTooLong is what a [Files] answers for a file that is over its limit.
var ErrTooLong = errors.New("the file is too long")

// Files are what instructions are read from. A path that leads to no file, or to no folder, is [fs.ErrNotExist].
type Files interface {
	Read(path string, limit int) ([]byte, error)
}

// loader reads one file and its imports, each once.
type loader struct {
	from Files
	// locate gives the path that an import in a file names, or "" if that is out of bounds.
	locate func(importer, name string) string
	files  []schemas.InstructionFile
	bytes  int
}

// first loads the first of some files that has any text.
func (l *loader) first(paths ...string) ([]schemas.InstructionFile, error) {
	for _, path := range paths {
		if found, err := l.load(path, 0); found || err != nil {
			return l.files, err
		}
	}
	return nil, nil
}

func (l *loader) load(path string, hops int) (found bool, err error) {
	isLoaded := slices.ContainsFunc(l.files, func(f schemas.InstructionFile) bool { return f.Path == path })
	if isLoaded || len(l.files) == maxFiles {
		return true, nil
	}
	text, err := readText(l.from, path, maxBytes-l.bytes)
	if errors.Is(err, ErrTooLong) {
		l.files = append(l.files, schemas.InstructionFile{Path: path, TooLong: true})
		return true, nil
	}
	if err != nil || text == "" {
		return false, err
	}
	l.bytes += len(text)
	l.files = append(l.files, schemas.InstructionFile{Path: path, Text: text})
	if hops == maxHops {
		return true, nil
	}
	for _, mention := range mentions(text) {
		if err := l.loadMention(path, mention, hops+1); err != nil {
			return true, err
		}
	}
	return true, nil
}

// loadMention passes over a mention that names no file, since it is then a person, a package or a decorator.
func (l *loader) loadMention(importer, mention string, hops int) error {
	for _, name := range readings(mention) {
		if path := l.locate(importer, name); path != "" {
			if found, err := l.load(path, hops); found || err != nil {
				return err
			}
		}
	}
	return nil
}

// readText returns "" for a file that is missing, empty or binary.
func readText(from Files, path string, limit int) (string, error) {
	content, err := from.Read(path, max(limit, 0))
	if errors.Is(err, fs.ErrNotExist) {
		return "", nil
	}
	text, _, binary := textfile.Decode(content)
	if err != nil || binary != nil {
		return "", err
	}
	return strings.TrimSpace(lineEnds.Replace(inert.Valid(text))), nil
}

var lineEnds = strings.NewReplacer("\r\n", "\n", "\r", "\n")
