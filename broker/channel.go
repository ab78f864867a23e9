package broker

import (
	"context"
	"io/fs"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/mosaic-agents/mosaic/engine/tools"
	"github.com/mosaic-agents/mosaic/schemas"
)

// channel is one tool call's way to the broker. It implements [tools.Backend].
type channel struct {
	broker    *Broker
	execution schemas.Execution
	caller    Caller
	// profile and arguments, when set, run in place of the shell.
	profile   schemas.ID
	arguments jsontext.Value
}

func ask[A any](ctx context.Context, ch channel, operation schemas.Operation, parameters any) (A, error) {
	request := schemas.Request{Operation: operation, Scope: ch.execution.Scope, AssignmentRef: ch.execution.AssignmentRef}
	answer, err := Ask[A](ctx, ch.broker, ch.caller, request, parameters)
	if schemas.ReasonOf(err) == schemas.ReasonMissingState && operation == schemas.OpFileRead {
		err = notFound{err}
	}
	return answer, err
}

// notFound keeps a refusal's words, and counts as [fs.ErrNotExist].
type notFound struct{ error }

func (notFound) Is(target error) bool { return target == fs.ErrNotExist }

func (ch channel) look(ctx context.Context, path string, p schemas.ReadFile) (schemas.Files, error) {
	p.Path, p.Limit, p.Context = schemas.Path(path), min(p.Limit, 10000), min(p.Context, 100)
	if path == "" && p.View == schemas.ViewContents {
		return schemas.Files{}, invalid("the workspace's root is a directory")
	}
	return ask[schemas.Files](ctx, ch, schemas.OpFileRead, p)
}

func (ch channel) Read(ctx context.Context, path string) ([]byte, string, error) {
	files, err := ch.look(ctx, path, schemas.ReadFile{View: schemas.ViewContents})
	return files.Content, string(files.Digest), err
}

func (ch channel) Write(ctx context.Context, path string, content []byte, expected string) error {
	p := schemas.ChangeFile{Action: schemas.FilePut, Path: schemas.Path(path), Content: &schemas.Body{Base64: append([]byte{}, content...)}}
	if expected != "" {
		p.ExpectedDigest = new(schemas.Digest(expected))
	}
	if len(content) > schemas.MaxFrameBytes/2 {
		upload, err := ch.broker.Journal.Stage(ch.caller.Actor, strings.NewReader(string(content)))
		if err != nil {
			return err
		}
		p.Content = &schemas.Body{Staged: upload.Staged}
	}
	_, err := ask[schemas.FileOutcome](ctx, ch, schemas.OpFileChange, p)
	return err
}

func (ch channel) List(ctx context.Context, path string) (entries []tools.Entry, err error) {
	files, err := ch.look(ctx, path, schemas.ReadFile{View: schemas.ViewListing})
	for _, entry := range files.Entries {
		entries = append(entries, tools.Entry{Name: entry.Name, Directory: entry.Type == "directory"})
	}
	return entries, err
}

func (ch channel) Find(ctx context.Context, path, glob string, limit int) ([]string, bool, error) {
	files, err := ch.look(ctx, path, schemas.ReadFile{View: schemas.ViewPaths, Glob: glob, Limit: limit})
	return files.Paths, files.More, err
}

func (ch channel) Grep(ctx context.Context, s tools.Search) (lines []tools.Line, more bool, err error) {
	files, err := ch.look(ctx, s.Path, schemas.ReadFile{
		View: schemas.ViewMatches, Glob: s.Glob, Pattern: s.Pattern, IgnoreCase: s.IgnoreCase, Literal: s.Literal, Context: s.Context, Limit: s.Limit,
	})
	for _, line := range files.Lines {
		lines = append(lines, tools.Line(line))
	}
	return lines, files.More, err
}
