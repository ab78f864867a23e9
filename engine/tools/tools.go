// Package tools is what the model sees of its seven tools: their definitions,
// and the text of their answers. It touches no file and starts no process; every
// effect, and every permission, is the Backend's. It is not API.
package tools

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"
	"time"

	"github.com/aymanbagabas/go-udiff"

	"github.com/mosaic-agents/mosaic/engine"
)

// Backend does the work. Paths, in both directions, are clean and relative to
// the workspace, and "" is its root. Errors are shown to the model as they are,
// and a missing file is fs.ErrNotExist.
type Backend interface {
	// Run runs a shell script. A zero timeout is the default one.
	Run(ctx context.Context, script string, timeout time.Duration) (Output, error)
	Read(ctx context.Context, path string) (content []byte, digest string, err error)
	// Write replaces the file whose digest is expected, or with "" creates one
	// that is absent, along with its folders.
	Write(ctx context.Context, path string, content []byte, expected string) error
	List(ctx context.Context, path string) ([]Entry, error)
	Find(ctx context.Context, path, glob string, limit int) (paths []string, more bool, err error)
	Grep(ctx context.Context, search Search) (lines []Line, more bool, err error)
}

// Output is a command's interleaved stdout and stderr, less Omitted bytes
// between Head and Tail.
type Output struct {
	Head, Tail []byte
	Omitted    int64
	// Status is "" after exit 0, or else a short phrase such as "exit 1".
	Status string
	Notes  []string
}

// Entry is one name in a folder.
type Entry struct {
	Name      string
	Directory bool
}

// Search asks for up to Limit matching lines, with Context lines around each.
type Search struct {
	Path, Glob, Pattern string
	IgnoreCase, Literal bool
	Context, Limit      int
}

// Line is a matching line, or one near it.
type Line struct {
	Path   string
	Number int
	Text   string
	Match  bool
}

// Answer is a result for the model, and what a person is shown of it. All of it is
// valid UTF-8, and none is safe to print on a terminal as it is.
type Answer struct {
	engine.Result
	Subject string // the command, path or pattern
	Outcome string // a few words, such as "exit 1", "120 lines" or "+3 -1"
	Diff    string // what a write or an edit changed
}

// Subject returns the command, path or pattern of a call, or "" if the tool is none of these.
func Subject(tool string, encoded []byte) string {
	for _, t := range table {
		if args := t.arguments(); t.name == tool && json.Unmarshal(encoded, args) == nil {
			return args.subject()
		}
	}
	return ""
}

// maxDiffed bounds the files that are compared, and maxDiff the diff that is kept.
const (
	maxDiffed = 256 << 10
	maxDiff   = 32 << 10
)

func (a Answer) withDiff(file, before, after string) Answer {
	if len(before) <= maxDiffed && len(after) <= maxDiffed {
		a.Diff = clip(udiff.Unified("a/"+file, "b/"+file, before, after), maxDiff)
	}
	return a
}

// Serve answers one call. Whatever goes wrong is an answer with IsError.
func Serve(ctx context.Context, backend Backend, call engine.Call) Answer {
	answer := failure(fmt.Errorf("there is no tool named %q", call.Tool))
	for _, t := range table {
		if t.name == call.Tool {
			answer = serve(ctx, backend, t.arguments(), call.Arguments)
		}
	}
	for _, text := range []*string{&answer.Text, &answer.Subject, &answer.Outcome, &answer.Diff} {
		*text = strings.ToValidUTF8(*text, "\uFFFD")
	}
	return answer
}

// arguments are the decoded parameters of one tool.
type arguments interface {
	subject() string
	serve(context.Context, Backend) (Answer, error)
}

func serve(ctx context.Context, backend Backend, args arguments, encoded []byte) Answer {
	if err := json.Unmarshal(encoded, args); err != nil {
		return failure(fmt.Errorf("the arguments do not fit the tool's parameters: %w", err))
	}
	answer, err := args.serve(ctx, backend)
	if err != nil {
		answer = failure(err)
	}
	answer.Subject = args.subject()
	return answer
}

func success(text, outcome string) Answer {
	return Answer{Result: engine.Result{Text: text}, Outcome: outcome}
}

func failure(err error) Answer {
	firstLine, _, _ := strings.Cut(err.Error(), "\n")
	return Answer{Result: engine.Result{Text: err.Error(), IsError: true}, Outcome: clip(firstLine, 80)}
}
