package tools

import (
	"maps"
	"slices"
	"strings"

	"github.com/mosaic-agents/mosaic/internal/basics/inert"
	"github.com/mosaic-agents/mosaic/internal/basics/lazy"
	"github.com/mosaic-agents/mosaic/internal/basics/values"
	"github.com/mosaic-agents/mosaic/internal/outside/toolserver"
	"github.com/mosaic-agents/mosaic/schemas"
	"github.com/mosaic-agents/mosaic/ui/cli/output"
)

// shown is a server with no secret's value.
type shown struct {
	Name schemas.ID `json:"name"`
	schemas.ToolServer
	// Secrets names its secret variables and headers.
	Secrets  []string `json:"secrets,omitempty"`
	SignedIn bool     `json:"signedIn,omitzero"`
}

func shownOf(name schemas.ID, server schemas.ToolServer, secrets toolserver.Secrets) shown {
	names := slices.Sorted(maps.Keys(merged(merged(secrets.Env, secrets.Headers), secrets.InURL)))
	return shown{Name: name, ToolServer: server, Secrets: names, SignedIn: secrets.Grant.Access != ""}
}

var needsNoQuotes = lazy.Regexp(`^[\w@%+=:,./-]+$`)

// target gives the URL, or the command as one would type it.
func (s shown) target() string {
	words := make([]string, len(s.Command))
	for i, word := range s.Command {
		words[i] = output.Choose(needsNoQuotes().MatchString(word), word, inert.ShellWord(word))
	}
	return oneLine(s.URL + strings.Join(words, " "))
}

// oneLine keeps untrusted text from passing for a line of ours, and leaves out none of it.
func oneLine(text string) string {
	return inert.Text(strings.NewReplacer("\n", `\n`, "\t", `\t`).Replace(text))
}

func (s shown) print(to *output.Printer) {
	list := func(label string, items []string) { to.Field(label, oneLine(strings.Join(items, ", "))) }
	to.Field(output.Choose(s.URL == "", "command", "url"), s.target())
	list("mounts", values.Strings(s.Mounts))
	if s.URL == "" {
		list("network", output.Choose(len(s.Endpoints) == 0, []string{"none"}, values.Strings(s.Endpoints)))
		to.Field("workspace", string(output.Choose(s.Workspace == "", "none", s.Workspace)))
	}
	for _, name := range slices.Sorted(maps.Keys(s.Env)) {
		to.Field("env", oneLine(name+"="+s.Env[name]))
	}
	list("secrets", s.Secrets)
	list("repeatable", values.Strings(s.Repeatable))
}

// added is the result of adding a server.
type added struct {
	shown
	// Granted are the tools that the coder has.
	Granted []schemas.Label `json:"granted"`
	// These compare its tools with those that were pinned before, if any were.
	New     []schemas.Label `json:"new,omitempty"`
	Changed []schemas.Label `json:"changed,omitempty"`
	Gone    []schemas.Label `json:"gone,omitempty"`

	before []schemas.ServedTool
}

func addedOf(w wish, old schemas.ToolServer, secrets toolserver.Secrets, granted []schemas.Label) added {
	done := added{shown: shownOf(w.name, w.server, secrets), Granted: granted, before: old.Tools}
	for _, tool := range done.Tools {
		if pinned, ok := toolserver.Find(old.Tools, tool.Name); !ok && len(old.Tools) > 0 {
			done.New = append(done.New, tool.Name)
		} else if ok && pinned != tool {
			done.Changed = append(done.Changed, tool.Name)
		}
	}
	for _, pinned := range old.Tools {
		if _, ok := toolserver.Find(done.Tools, pinned.Name); !ok {
			done.Gone = append(done.Gone, pinned.Name)
		}
	}
	return done
}

func (in installer) report(done added) error {
	return in.io.Result(done, func() {
		out := in.io.Out
		out.Styled(output.Bold, "The server %s has %s, now pinned. The coder has %d of them.",
			done.Name, output.Count(len(done.Tools), "tool"), len(done.Granted))
		done.print(out)
		for _, tool := range done.Tools {
			done.printTool(out, tool)
		}
		for _, name := range done.Gone {
			out.Styled(output.Yellow, "\n%s (gone)", oneLine(string(name)))
		}
		if slices.Equal(done.before, done.Tools) {
			in.stderr.Line("No tool has changed since they were last pinned.")
		}
		in.stderr.Line("A model reads these descriptions, and the parameters in %s. They are the server's own words.",
			in.policy.File(schemas.ToolServers, done.Name))
	})
}

// printTool shows all of a description, since that is where a server would hide instructions.
func (a added) printTool(out *output.Printer, tool schemas.ServedTool) {
	pinned, wasPinned := toolserver.Find(a.before, tool.Name)
	var notes []string
	if slices.Contains(a.New, tool.Name) {
		notes = append(notes, "new")
	}
	if slices.Contains(a.Changed, tool.Name) {
		notes = append(notes, "changed "+toolserver.Difference(pinned, tool))
	}
	if !slices.Contains(a.Granted, tool.Name) {
		notes = append(notes, "not for the coder")
	}
	title := oneLine(string(tool.Name))
	if notes != nil {
		title += " (" + strings.Join(notes, ", ") + ")"
	}
	out.Styled(output.Bold, "\n%s", title)
	if wasPinned && pinned.Description != tool.Description {
		quote(out, "- ", pinned.Description)
		quote(out, "+ ", tool.Description)
	} else {
		quote(out, "| ", tool.Description)
	}
	if wasPinned && pinned.Parameters != tool.Parameters {
		quote(out, "- ", pinned.Parameters)
		quote(out, "+ ", tool.Parameters)
	}
}

func quote(out *output.Printer, mark, text string) {
	for line := range strings.Lines(strings.TrimSpace(text)) {
		out.Line("  %s%s", mark, strings.TrimRight(line, "\r\n"))
	}
}
