// Package show prints the things that several commands print: tasks, runs, patches, calls and units. It is not API.
package show

import (
	"context"
	"fmt"
	"io"
	"maps"
	"slices"

	"github.com/mosaic-agents/mosaic/internal/formats/patchfile"
	"github.com/mosaic-agents/mosaic/internal/outside/units"
	"github.com/mosaic-agents/mosaic/schemas"
	"github.com/mosaic-agents/mosaic/ui/cli/connect"
	"github.com/mosaic-agents/mosaic/ui/cli/output"
	"github.com/mosaic-agents/mosaic/ui/cli/seen"
)

// Announcer prints the revision that a request made.
type Announcer struct {
	IO    *output.Streams
	Notes seen.Notes
}

// Published takes what an operation returned.
func (a Announcer) Published(published schemas.Published, err error) error {
	return a.Revision(published.Ref, err)
}

// Revision takes what a batch returned.
func (a Announcer) Revision(ref schemas.RecordRef, err error) error {
	if err != nil {
		return err
	}
	if ref.Kind == schemas.KindTask || ref.Kind == schemas.KindMission {
		a.Notes.Saw(ref, seen.Shown{Revision: ref.Revision})
	}
	return a.Print(ref)
}

// Print prints a revision, and leaves the notes to its caller.
func (a Announcer) Print(ref schemas.RecordRef) error {
	return a.IO.Say(ref, "%s in %s", ref, ref.Scope)
}

// Patches prints patches.
type Patches struct {
	IO        *output.Streams
	Transfers connect.Transfers
}

// Print passes a patch on exactly in a pipe. On a terminal it is in colour, and has no binary data.
// Under --json it is handed to printJSON.
func (p Patches) Print(
	ctx context.Context, scope schemas.Scope, ref schemas.ArtifactRef, printJSON func(patch string) error,
) error {
	if p.IO.JSON {
		patch, err := p.Transfers.Artifact(ctx, scope, ref)
		if err != nil {
			return err
		}
		return printJSON(string(patch))
	}
	if !p.IO.Out.IsTerminal() {
		return p.Transfers.CopyArtifact(ctx, p.IO.Out.Passthrough(), scope, ref)
	}
	reader, writer := io.Pipe()
	defer reader.Close()
	go func() { writer.CloseWithError(p.Transfers.CopyArtifact(ctx, writer, scope, ref)) }()
	return patchfile.Each(reader, func(part []byte) bool {
		p.IO.Out.Diff(string(part))
		return true
	})
}

// Call prints exactly what a privileged call would run, and what became of it.
func Call(out *output.Printer, call schemas.CallView) {
	out.Styled(output.Bold, "Call %s of %s is %s", call.ID, call.Capability, call.Status)
	if call.Tool != nil {
		out.Field("tool", string(call.Tool.Name))
	}
	if action := call.Action; action != nil {
		out.Field("argv", fmt.Sprintf("%q", action.Argv))
		out.Field("as", fmt.Sprintf("%s (%d:%d) on %s, in %s, for at most %d s",
			action.User, action.UID, action.GID, action.Host, action.Cwd, action.TimeoutSeconds))
		for _, name := range slices.Sorted(maps.Keys(action.Env)) {
			out.Field("env", fmt.Sprintf("%s=%q", name, action.Env[name]))
		}
		out.Field("class", action.Class)
	}
	asker := fmt.Sprintf("%s in %s, for task %s", call.Requester, call.Scope, call.TaskID.Short())
	out.Field("asked by", asker+", at "+output.Clock(call.RequestedAt))
	if call.Status == schemas.CallWaiting {
		out.Field("expires", output.Clock(call.ExpiresAt)+", and is then denied")
	}
	if call.DecidedBy != nil {
		decider := "by " + string(call.DecidedBy.ID)
		if call.Signer != "" {
			decider += fmt.Sprint(", with the key of ", call.Signer)
		}
		out.Field("decided", decider)
	}
	out.Field("outcome", call.Outcome)
	out.Field("proof", call.Proof)
	out.Field("note", call.Note)
	out.Quoted("Its rationale (untrusted: it is the requester's word, and no part of what you sign)", call.Rationale)
	out.Quoted("Its arguments", call.Input)
	out.Quoted("Its output", call.Output)
}

type unitsResult struct {
	Files map[string]string `json:"files"`
}

type unitsWrittenResult struct {
	Changed []string `json:"changed"`
}

// Units prints files for a service manager or, given a folder, writes those that differ and names them.
func Units(streams *output.Streams, dir string, files []units.File) error {
	if dir != "" {
		changed, err := units.Write(dir, files...)
		if err != nil {
			return err
		}
		return Written(streams, changed)
	}
	contents := map[string]string{}
	for _, file := range files {
		contents[file.Name] = file.Content
	}
	return streams.Result(unitsResult{contents}, func() {
		for _, file := range files {
			streams.Out.Text(output.Plain, file.Content)
			if len(files) > 1 {
				streams.Err.Styled(output.Dim, "(that was %s)", file.Name)
			}
		}
	})
}

// Written names the files that were changed.
func Written(streams *output.Streams, paths []string) error {
	return streams.Result(unitsWrittenResult{paths}, func() {
		for _, path := range paths {
			streams.Out.Line("%s", path)
		}
		if len(paths) == 0 {
			streams.Err.Line("All is up to date.")
		}
	})
}
