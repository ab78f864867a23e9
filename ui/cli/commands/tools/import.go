package tools

import (
	"cmp"
	"context"
	"errors"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/mosaic-agents/mosaic/internal/basics/inert"
	"github.com/mosaic-agents/mosaic/internal/formats/mcpjson"
	"github.com/mosaic-agents/mosaic/schemas"
	"github.com/mosaic-agents/mosaic/ui/cli/command"
	"github.com/mosaic-agents/mosaic/ui/cli/exit"
	"github.com/mosaic-agents/mosaic/ui/cli/flags"
	"github.com/mosaic-agents/mosaic/ui/cli/local"
	"github.com/mosaic-agents/mosaic/ui/cli/output"
)

type importOptions struct {
	installer
	checkout *local.Checkout
	reach    reachFlags

	yes bool
}

func newImport(f *command.Factory) *cobra.Command {
	o := &importOptions{installer: newInstaller(f), checkout: f.Checkout}
	cmd := command.New(command.Spec{
		Use:   "import FILE [NAME...]",
		Short: "Show the servers in a .mcp.json, or the named ones, and add each that you approve",
		More: "Nothing is started or contacted before you approve it. Variables and headers are stored as secrets. " +
			"The flags apply to each server that has a command.",
		Example: "mcp import .mcp.json",
		Run:     command.In(f.Scopes.Project, o.run),
	})
	cmd.Flags().BoolVar(&o.yes, "yes", false, "approve them all, without being asked")
	o.reach.declare(cmd)
	return cmd
}

// run deals with each server by itself. Its exit code is that of the first which was not added.
func (o *importOptions) run(ctx context.Context, project schemas.Scope, args []string) error {
	reach, err := o.reach.server()
	if err != nil {
		return err
	}
	entries, err := o.entries(ctx, args[0], args[1:])
	if err != nil {
		return err
	}
	code := 0
	var taken []schemas.ID
	for _, entry := range entries {
		w := wishOf(entry, reach)
		o.stderr.Styled(output.Bold, "\nThe file's server %q, as %s:", entry.Name, w.name)
		if slices.Contains(taken, w.name) {
			entry.Problem = errors.New("another server in the file has that name here; rename one")
		}
		taken = append(taken, w.name)
		err := o.offer(ctx, project, entry, w)
		if ctx.Err() != nil {
			return ctx.Err()
		}
		if err != nil && !errors.Is(err, errUnapproved) {
			o.stderr.Warn("It is not added: %s", err)
			code = cmp.Or(code, codeOf(err))
		} else if err != nil {
			code = exit.NeedsPerson
		}
	}
	switch code {
	case 0:
		return nil
	case exit.NeedsPerson:
		return exit.With(code, "these need your approval; run this on a terminal, or add --yes once you have read them")
	}
	return exit.With(code, "not every server was added")
}

var errUnapproved = errors.New("there is no terminal on which to ask")

func codeOf(err error) int {
	if coded, ok := errors.AsType[*exit.Error](err); ok {
		return coded.Code
	}
	return output.Choose(schemas.ReasonOf(err) == "", exit.Failed, exit.Refused)
}

func (o *importOptions) entries(ctx context.Context, file string, names []string) ([]mcpjson.Server, error) {
	if info, err := os.Stat(file); err == nil && info.Mode()&(os.ModeDevice|os.ModeDir) != 0 {
		return nil, exit.Usage("%s is not a file", file)
	}
	content, err := local.ReadAtMost(o.io.In, file, mcpjson.MaxSize)
	if err != nil {
		return nil, err
	}
	here := mcpjson.Surroundings{Lookup: os.LookupEnv, Folder: "."}
	if c, err := o.checkout.Find(ctx); err == nil {
		here.Folder = c.Root
	}
	entries, err := mcpjson.Parse(content, here)
	if err != nil {
		return nil, exit.Usage("%s %s", file, err)
	}
	for _, name := range names {
		if !slices.ContainsFunc(entries, func(entry mcpjson.Server) bool { return entry.Name == name }) {
			return nil, exit.Usage("%s has no server %q", file, name)
		}
	}
	return slices.DeleteFunc(entries, func(entry mcpjson.Server) bool {
		return len(names) > 0 && !slices.Contains(names, entry.Name)
	}), nil
}

func wishOf(entry mcpjson.Server, reach schemas.ToolServer) wish {
	w := wish{name: flags.IDOf(entry.Name), inArguments: entry.InArguments}
	if name, err := serverName(entry.Name); err == nil {
		w.name = name
	}
	w.server = schemas.ToolServer{URL: entry.URL, Timeout: reach.Timeout}
	if entry.URL == "" {
		w.server = reach
		w.server.Command = entry.Command
		w.server.Mounts = slices.Clone(reach.Mounts)
	}
	w.secrets.Env = entry.Env
	w.secrets.Headers = entry.Headers
	w.secrets.InURL = entry.InURL
	return w
}

// offer shows all that a server would be given, and adds it if the owner approves.
func (o *importOptions) offer(ctx context.Context, project schemas.Scope, entry mcpjson.Server, w wish) error {
	if entry.Disabled {
		o.stderr.Line("The file has it turned off, so it is left out.")
		return nil
	}
	err := entry.Problem
	if err != nil {
		err = exit.With(exit.Refused, "%s", err)
	} else {
		err = o.prepare(ctx, project, &w)
	}
	if len(w.server.Command) > 0 || w.server.URL != "" {
		o.describe(entry, w)
	}
	switch {
	case err != nil:
		return err
	case o.yes:
	case !o.io.Typed():
		return errUnapproved
	case !o.io.Confirm(ctx, output.Choose(w.server.URL == "", "Run", "Contact")+" it, and give the coder its tools?"):
		o.stderr.Line("It is left out.")
		return nil
	}
	done, err := o.install(ctx, project, w)
	if err != nil {
		return err
	}
	return o.report(done)
}

func (o *importOptions) describe(entry mcpjson.Server, w wish) {
	shownOf(w.name, w.server, w.secrets).print(o.stderr)
	// What the file itself sets can change what runs, as NODE_OPTIONS does.
	for _, setting := range entry.Settings {
		o.stderr.Field("sets", oneLine(setting))
	}
	if len(entry.Variables) > 0 {
		o.stderr.Warn("It gets the values of your variables %s.", strings.Join(entry.Variables, ", "))
	}
	if len(entry.Ignored) > 0 {
		o.stderr.Line("These keys mean nothing here: %s.", inert.Names(entry.Ignored))
	}
	if w.replaces {
		o.stderr.Warn("It replaces the server %s that you have now.", w.name)
	}
}
