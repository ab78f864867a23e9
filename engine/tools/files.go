package tools

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"math"
	"strings"
	"unicode/utf8"

	"github.com/mosaic-agents/mosaic/internal/basics/inert"
	"github.com/mosaic-agents/mosaic/internal/formats/picture"
	"github.com/mosaic-agents/mosaic/internal/formats/picture/scale"
	"github.com/mosaic-agents/mosaic/internal/formats/textfile"
)

// file is one that was read, to be shown or changed.
type file struct {
	path, digest string
	size         int
	isBinary     bool
	// image is the content of a file that is one.
	image    []byte
	text     string
	encoding textfile.Encoding
}

// load returns the function that reads a path into f.
func (f *file) load(ctx context.Context, backend Backend) func(string) error {
	return func(path string) error {
		if path == "" {
			return errors.New("path must name a file, not a folder; ls lists what is there")
		}
		content, digest, err := backend.Read(ctx, path)
		*f = file{path: path}
		if err != nil {
			return err
		}
		f.digest = digest
		f.size = len(content)
		text, encoding, err := textfile.Decode(content)
		f.isBinary = err != nil
		if f.isBinary && picture.TypeOf(content) != "" {
			f.image = content
		}
		if !f.isBinary {
			f.text = text
			f.encoding = encoding
		}
		return nil
	}
}

func readText(ctx context.Context, backend Backend, given string) (f file, err error) {
	_, err = reachExisting(ctx, backend, given, f.load(ctx, backend))
	if err == nil && f.isBinary {
		const binary = "%s is a binary file of %s; use bash, with a program such as od"
		err = fmt.Errorf(binary, shown(f.path), count(f.size, "byte", "bytes"))
	}
	return f, err
}

// admits refuses text from the model that would not reach the file as it is meant.
func (f *file) admits(text string) error {
	if strings.ContainsRune(text, utf8.RuneError) && !utf8.ValidString(f.text) {
		const lossy = "%s has bytes that are not UTF-8, and \uFFFD would take their place; edit around them, or use bash"
		return fmt.Errorf(lossy, shown(f.path))
	}
	if err := f.encoding.Check(text); err != nil {
		const unfit = "%s keeps its encoding, and %w; do without it, or first convert the file with iconv in bash"
		return fmt.Errorf(unfit, shown(f.path), err)
	}
	return nil
}

// save replaces the file's text, in its own encoding.
func (f *file) save(ctx context.Context, backend Backend, text string) error {
	content, err := f.encoding.Encode(text)
	if err := cmp.Or(changeable(backend, f.path), err); err != nil {
		return err
	}
	return backend.Write(ctx, f.path, content, f.digest)
}

type readArguments struct {
	Path          string
	Offset, Limit float64
	room          int
}

func (a *readArguments) subject() string { return a.Path }
func (a *readArguments) fitTo(room int)  { a.room = room }

func (a *readArguments) serve(ctx context.Context, backend Backend) (Answer, error) {
	f, err := readText(ctx, backend, a.Path)
	if f.image != nil {
		return f.show()
	}
	if err != nil {
		return Answer{}, err
	}
	lines := splitLines(inert.Valid(f.text))
	first := whole(a.Offset, 1, math.MaxInt32)
	if len(lines) == 0 {
		return success("(the file is empty)", "0 lines"), nil
	}
	if first > len(lines) {
		const text = "offset %d is past the end of %s, which has %s"
		return Answer{}, fmt.Errorf(text, first, shown(f.path), count(len(lines), "line", "lines"))
	}
	var notes []string
	if f.encoding.Codec != nil {
		notes = append(notes, "The file is read as "+f.encoding.Name+", which edit and write keep.")
	} else if !utf8.ValidString(f.text) {
		notes = append(notes, "Bytes that are not UTF-8 are shown as \uFFFD. edit keeps them but cannot match them.")
	}
	size := roomBeside(a.room, notes)
	page := lines[first-1:]
	page = page[:min(fitting(page, size), whole(a.Limit, maxLines, maxLines))]
	if len(page) == 0 {
		line := lines[first-1]
		page = []string{prefix(line, size)}
		const tooLong = "Line %d has %d bytes, and only the first %d are shown. " +
			"For more, use bash: sed -n %dp FILE | cut -b %d-%d"
		notes = append(notes, fmt.Sprintf(tooLong,
			first, len(line), len(page[0]), first, len(page[0])+1, len(page[0])+size-1))
	}
	if last := first + len(page) - 1; last < len(lines) {
		const text = "Lines %d-%d of %d. Continue with offset=%d."
		notes = append(notes, fmt.Sprintf(text, first, last, len(lines), last+1))
	}
	return success(annotate(strings.Join(page, ""), notes...), count(len(page), "line", "lines")), nil
}

// show answers with the picture that a file holds.
func (f *file) show() (Answer, error) {
	fitted, err := scale.Fit(f.image)
	if err != nil {
		return Answer{}, fmt.Errorf("%s is a picture that cannot be shown: %w", shown(f.path), err)
	}
	answer := success(fmt.Sprintf("%s is a picture of %s.", shown(f.path), fitted), fitted.String())
	answer.Pictures = []picture.Picture{fitted}
	return answer, nil
}

type writeArguments struct {
	Path    string
	Content string
}

func (a *writeArguments) subject() string { return a.Path }

func (a *writeArguments) serve(ctx context.Context, backend Backend) (Answer, error) {
	var f file
	verb := "Replaced"
	load := func(path string) error {
		if err := changeable(backend, path); err != nil {
			return err
		}
		return f.load(ctx, backend)(path)
	}
	if _, err := reach(ctx, backend, a.Path, load); errors.Is(err, fs.ErrNotExist) {
		verb = "Created"
	} else if err != nil {
		return Answer{}, err
	}
	text := a.Content
	if f.encoding.BOM != "" {
		text = strings.TrimPrefix(text, byteOrderMark)
	}
	if err := f.admits(text); err != nil {
		return Answer{}, err
	}
	text, endings := textfile.KeepEndings(f.text, text)
	if err := f.save(ctx, backend, text); err != nil {
		return Answer{}, err
	}
	lines := count(len(splitLines(a.Content)), "line", "lines")
	said := fmt.Sprintf("%s %s (%s).", verb, shown(f.path), lines)
	if endings != "" {
		said += fmt.Sprintf(" It is still %s, and has %s line endings.", cmp.Or(f.encoding.Name, "UTF-8"), endings)
	} else if f.encoding.BOM != "" || f.encoding.Codec != nil {
		said += " It is still " + f.encoding.Name + "."
	}
	return success(said, lines).withDiff(shown(f.path), f.text, text), nil
}
