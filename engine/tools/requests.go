package tools

import (
	"context"
	"errors"
	"io/fs"
	"strings"
	"time"

	"github.com/mosaic-agents/mosaic/schemas"
)

// Door is the broker, as one tool call of one agent reaches it.
type Door interface {
	// Send makes a request, and decodes its data into answer.
	Send(ctx context.Context, request schemas.Request, parameters, answer any) error
	// Body readies content of any size for a request to carry.
	Body(content []byte) (schemas.Body, error)
}

// Requests is the [Backend] that does everything by asking the broker.
type Requests struct {
	Door      Door
	Execution schemas.Execution
}

// Folder implements [Backend].
func (r Requests) Folder() string { return r.Execution.Folder.Name() }

// locate gives a Backend's path as a request names it: from the root of the workspace or else of the sandbox.
func (r Requests) locate(name string) (_ schemas.Path, isAbsolute bool) {
	name, inside := inWorkspace(absolute(r.Folder(), name))
	return schemas.PathOf(strings.TrimPrefix(name, "/")), !inside
}

// named gives a path of an answer as a Backend does.
func (r Requests) named(answered string) string {
	return relative(r.Folder(), absolute("", schemas.Path(answered).Name()))
}

func (r Requests) coverage(found schemas.Files) Coverage {
	for _, skipped := range found.Skipped {
		for i, name := range skipped.Paths {
			renamed := r.named(name)
			if strings.HasSuffix(schemas.Path(name).Name(), "/") {
				renamed += "/"
			}
			skipped.Paths[i] = string(schemas.PathOf(renamed))
		}
	}
	return Coverage{More: found.More, Skipped: found.Skipped}
}

// Ask implements [Backend].
func (r Requests) Ask(ctx context.Context, request schemas.Request, parameters, answer any) error {
	if request.Scope == (schemas.Scope{}) {
		request.Scope = r.Execution.Scope
		request.AssignmentRef = r.Execution.AssignmentRef
	}
	return r.Door.Send(ctx, request, parameters, answer)
}

// ask makes a request in the agent's workspace, under its assignment.
func ask[A any](ctx context.Context, backend Backend, operation schemas.Operation, parameters any) (A, error) {
	var answer A
	err := backend.Ask(ctx, schemas.Request{Operation: operation}, parameters, &answer)
	return answer, err
}

// Run implements [Backend].
func (r Requests) Run(ctx context.Context, script string, timeout time.Duration) (Output, error) {
	report, err := ask[schemas.CommandReport](ctx, r, schemas.OpCommandExecute, r.shell(script, timeout))
	if err != nil {
		return Output{}, err
	}
	return outputOf(report), nil
}

// Start implements [Backend].
func (r Requests) Start(ctx context.Context, script string, timeout time.Duration) (schemas.ID, error) {
	command := r.shell(script, timeout)
	command.Background = true
	report, err := ask[schemas.CommandReport](ctx, r, schemas.OpCommandExecute, command)
	return report.ID, err
}

func (r Requests) shell(script string, timeout time.Duration) schemas.ExecuteCommand {
	command := schemas.Shell(r.Execution, script)
	command.Cwd = r.Execution.Folder
	command.WallTimeMs = timeout.Milliseconds()
	return command
}

// notFound keeps a refusal's words, and counts as [fs.ErrNotExist].
type notFound struct{ error }

func (notFound) Is(target error) bool { return target == fs.ErrNotExist }

func (r Requests) look(ctx context.Context, path string, read schemas.ReadFile) (schemas.Files, error) {
	read.Path, read.Absolute = r.locate(path)
	if read.Path == "" && read.View == schemas.ViewContents {
		return schemas.Files{}, errors.New("that is a directory")
	}
	read.Limit = min(read.Limit, 10000)
	read.Context = min(read.Context, 100)
	found, err := ask[schemas.Files](ctx, r, schemas.OpFileRead, read)
	if schemas.ReasonOf(err) == schemas.ReasonMissingState {
		err = notFound{err}
	}
	return found, err
}

// Read implements [Backend].
func (r Requests) Read(ctx context.Context, path string) ([]byte, string, error) {
	found, err := r.look(ctx, path, schemas.ReadFile{View: schemas.ViewContents})
	return found.Content, string(found.Digest), err
}

// Write implements [Backend].
func (r Requests) Write(ctx context.Context, path string, content []byte, expected string) error {
	body, err := r.Door.Body(content)
	if err != nil {
		return err
	}
	located, isAbsolute := r.locate(path)
	if isAbsolute {
		return changeable(r, path)
	}
	change := schemas.ChangeFile{Action: schemas.FilePut, Path: located, Content: &body}
	if expected != "" {
		change.ExpectedDigest = new(schemas.Digest(expected))
	}
	_, err = ask[schemas.FileOutcome](ctx, r, schemas.OpFileChange, change)
	return err
}

// List implements [Backend].
func (r Requests) List(ctx context.Context, path string) (entries []Entry, err error) {
	found, err := r.look(ctx, path, schemas.ReadFile{View: schemas.ViewListing})
	for _, entry := range found.Entries {
		entries = append(entries, Entry{
			Name:      schemas.Path(entry.Name).Name(),
			Directory: entry.Type == "directory",
			Link:      entry.Type == "symlink",
		})
	}
	return entries, err
}

// Find implements [Backend].
func (r Requests) Find(ctx context.Context, path, glob string, limit int) ([]string, Coverage, error) {
	found, err := r.look(ctx, path, schemas.ReadFile{View: schemas.ViewPaths, Glob: glob, Limit: limit})
	for i, name := range found.Paths {
		found.Paths[i] = r.named(name)
	}
	return found.Paths, r.coverage(found), err
}

// Grep implements [Backend].
func (r Requests) Grep(ctx context.Context, s Search) (lines []Line, _ Coverage, err error) {
	found, err := r.look(ctx, s.Path, schemas.ReadFile{
		View:       schemas.ViewMatches,
		Glob:       s.Glob,
		Pattern:    s.Pattern,
		IgnoreCase: s.IgnoreCase,
		Literal:    s.Literal,
		Context:    s.Context,
		Limit:      s.Limit,
	})
	for _, line := range found.Lines {
		line.Path = r.named(line.Path)
		lines = append(lines, Line(line))
	}
	return lines, r.coverage(found), err
}
