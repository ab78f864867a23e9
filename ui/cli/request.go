package cli

import (
	"bytes"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/spf13/cobra"

	"github.com/mosaic-agents/mosaic/broker/client"
	"github.com/mosaic-agents/mosaic/schemas"
)

// readFrame reads a file, or stdin for "-", up to just past what the daemon takes.
func readFrame(name string) ([]byte, error) {
	file := os.Stdin
	if name != "-" {
		var err error
		if file, err = os.Open(name); err != nil {
			return nil, usage("%s", err)
		}
		defer file.Close()
	}
	frame, err := io.ReadAll(io.LimitReader(file, schemas.MaxFrameBytes+4))
	return bytes.TrimPrefix(frame, []byte("\uFEFF")), err
}

func (a *app) requestCommand() *cobra.Command {
	return a.command("request [FILE]", "Submit one raw JSON request from a file or stdin, and print the response", "request < request.json", func(args []string) error {
		frame, err := readFrame(append(args, "-")[0])
		if err != nil {
			return err
		}
		response, err := reach(a, func(c *client.Client) (schemas.Response, error) { return c.Raw(a.ctx, frame) })
		if err == nil {
			err = a.out.json(response)
		}
		switch {
		case err != nil || response.Outcome == schemas.Succeeded || response.Outcome == schemas.Accepted:
			return err
		case response.Outcome == schemas.Unknown:
			return &exit{exitNeedsPerson, fmt.Sprintf("unknown (%s): %s", response.Reason, response.Message)}
		}
		return schemas.Refuse(response.Reason, "%s", response.Message)
	})
}

// document prints a value that has no other form than JSON: indented, unless --json asks for one line.
func (a *app) document(value any) error {
	if a.json {
		return a.out.json(value)
	}
	return a.out.json(value, jsontext.WithIndent("  "))
}

func (a *app) recordCommands() *cobra.Command {
	var revision int64
	read := func(scope schemas.Scope, kind, prefix string) ([]schemas.Record, error) {
		p := schemas.ReadWork{View: schemas.ViewRecords, Kind: schemas.RecordKind(kind), Prefix: schemas.ID(prefix), Revision: schemas.Revision(revision)}
		if p.Kind == schemas.KindAgentDefinition || p.Kind == schemas.KindAdapterCapability {
			scope = schemas.System()
		}
		return readAll(a, scope, p, func(w schemas.Work) []schemas.Record { return w.Records })
	}
	show := a.command("show KIND RECORD", "Show a record", "record show task 3f2a --revision 1", inScope(a.widestScope, func(scope schemas.Scope, args []string) error {
		found, err := read(scope, args[0], args[1])
		record, err := only(args[0], args[1], found, func(r schemas.Record) schemas.ID { return r.ID }, err)
		if err != nil {
			return err
		}
		return a.document(record)
	}))
	show.Flags().Int64Var(&revision, "revision", 0, "an earlier revision")
	return group("record", "Read records of any kind",
		a.command("list [KIND]", "List the latest revisions", "record list decision", inScope(a.widestScope, func(scope schemas.Scope, args []string) error {
			found, err := read(scope, append(args, "")[0], "")
			if err != nil {
				return err
			}
			return list(a, found, "KIND ID WHERE REVISION BY", func(r schemas.Record) []string {
				return []string{string(r.Kind), r.ID.Short(), r.Scope.String(), fmt.Sprint(r.Revision), r.CreatedBy.String()}
			})
		})), show)
}

// lister makes the list command of one record kind.
func lister[P schemas.Payload](a *app, scope func() (schemas.Scope, error), header string, columns func(P) []string) *cobra.Command {
	var payload P
	kind, _, _ := strings.Cut(string(payload.RecordKind()), "-")
	return a.command("list", "List "+kind+"s", kind+" list", inScope(scope, func(scope schemas.Scope, _ []string) error {
		found, err := recordsOf[P](a, scope, "")
		if err != nil {
			return err
		}
		for _, record := range found {
			if mission, ok := any(record.Payload).(schemas.Mission); ok && mission.Status != schemas.WorkAccepted && mission.Status != schemas.WorkCanceled {
				a.saw(record.Ref(), sight{Revision: record.Revision})
			}
		}
		if r := payload.RecordKind(); r == schemas.KindProject || r == schemas.KindWorkspace || r == schemas.KindAgentDefinition { // their IDs say where
			return list(a, found, "ID "+header, func(r schemas.Typed[P]) []string { return append([]string{string(r.ID)}, columns(r.Payload)...) })
		}
		return list(a, found, "ID WHERE "+header, func(r schemas.Typed[P]) []string {
			return append([]string{r.ID.Short(), r.Scope.String()}, columns(r.Payload)...)
		})
	}))
}

// onRecord adapts a command whose first argument is the start of a record's ID.
func onRecord[P schemas.Payload](a *app, run func(schemas.Typed[P]) error) func([]string) error {
	return func(args []string) error {
		record, err := find[P](a, args[0])
		if err != nil {
			return err
		}
		return run(record)
	}
}
