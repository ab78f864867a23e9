// Package tools is the one registry of agents' tools: what a model is offered, how each call becomes requests to
// the broker, and the text of its answer. It touches no file and starts no process, and it grants nothing: the
// broker authorizes each request like any other. It is not API.
package tools

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/aymanbagabas/go-udiff"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/mosaic-agents/mosaic/engine"
	"github.com/mosaic-agents/mosaic/schemas"
)

// Backend does the work. Paths, in both directions, are unquoted and clean. One in the agent's folder is relative
// to that, which is itself "", and any other is absolute. Errors are shown to the model as they are,
// and a missing file is fs.ErrNotExist.
type Backend interface {
	// Folder is where the agent starts, from the workspace's root.
	Folder() string
	// Ask sends any request, and decodes its data into answer. One with no scope is made in the agent's
	// workspace, under its assignment.
	Ask(ctx context.Context, request schemas.Request, parameters, answer any) error
	// Run runs a shell script. A zero timeout is the default one.
	Run(ctx context.Context, script string, timeout time.Duration) (Output, error)
	// Start runs one in the background.
	Start(ctx context.Context, script string, timeout time.Duration) (schemas.ID, error)
	Read(ctx context.Context, path string) (content []byte, digest string, err error)
	// Write replaces the file whose digest is expected, or with "" creates one
	// that is absent, along with its folders.
	Write(ctx context.Context, path string, content []byte, expected string) error
	List(ctx context.Context, path string) ([]Entry, error)
	Find(ctx context.Context, path, glob string, limit int) ([]string, Coverage, error)
	Grep(ctx context.Context, search Search) ([]Line, Coverage, error)
}

// Output is a command's interleaved stdout and stderr, less Omitted bytes
// between Head and Tail.
type Output struct {
	Head, Tail []byte
	Omitted    int64
	// Status is "" after exit 0, or else a short phrase such as "exit 1".
	Status string
	Notes  []string
	// Changed lists files that it changed and git does not ignore, from the workspace's root.
	Changed []string
}

// Entry is one name in a folder.
type Entry struct {
	Name      string
	Directory bool
	Link      bool
}

// Search asks for up to Limit matching lines, with Context lines around each.
type Search struct {
	Path, Glob, Pattern string
	IgnoreCase, Literal bool
	Context, Limit      int
}

// Coverage says what a search left out: more results than its limit, and the paths that it passed over.
type Coverage struct {
	More    bool
	Skipped []schemas.Skipped
}

// Line is a matching line, or one near it.
type Line struct {
	Path   string
	Number int
	Text   string
	Match  bool
}

// Answer is a result for the model, and what a person is shown of it. None of it is safe to print on a
// terminal as it is.
type Answer struct {
	engine.Result
	Subject string // the command, path or pattern
	Outcome string // a few words, such as "exit 1", "120 lines" or "+3 -1"
	Diff    string // what a write or an edit changed
	// Rejected means that the call was not run: it was malformed, or the agent may not make it.
	Rejected bool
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

// arguments are the decoded parameters of one tool.
type arguments interface {
	subject() string
	serve(context.Context, Backend) (Answer, error)
}

// bounded arguments belong to a tool that keeps its answer to a number of bytes, and says how to get the rest.
type bounded interface{ fitTo(room int) }

func success(text, outcome string) Answer {
	return Answer{Result: engine.Result{Text: text}, Outcome: outcome}
}

// setback is an answer with IsError.
func setback(text, outcome string) Answer {
	return Answer{Result: engine.Result{Text: text, IsError: true}, Outcome: outcome}
}

func failure(err error) Answer {
	firstLine, _, _ := strings.Cut(err.Error(), "\n")
	answer := setback(err.Error(), clip(firstLine, 80))
	answer.Rejected = schemas.ReasonOf(err) == schemas.ReasonNotAuthorized
	return answer
}

// rejected is the answer to a call that is not whole and valid.
func rejected(err error) Answer {
	answer := setback("The call was not run: "+err.Error()+".", "rejected: "+failure(err).Outcome)
	answer.Rejected = true
	return answer
}

// refused is the answer to a request that the broker did not admit.
func refused(err error) Answer {
	answer := setback(err.Error(), "refused")
	answer.Rejected = true
	return answer
}

// verbatim keeps a call's arguments as they are, for a tool that passes them on.
type verbatim struct{ raw jsontext.Value }

func (v *verbatim) UnmarshalJSON(encoded []byte) error {
	v.raw = slices.Clone(encoded)
	return nil
}
