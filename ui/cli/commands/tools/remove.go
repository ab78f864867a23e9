package tools

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"slices"

	"github.com/spf13/cobra"

	"github.com/mosaic-agents/mosaic/broker/client"
	"github.com/mosaic-agents/mosaic/schemas"
	"github.com/mosaic-agents/mosaic/ui/cli/command"
	"github.com/mosaic-agents/mosaic/ui/cli/output"
)

type removeOptions struct {
	folder
	io *output.Streams
}

type removed struct {
	Name schemas.ID `json:"name"`
	// KeptFor are the other projects that list it.
	KeptFor []schemas.ID `json:"keptFor,omitempty"`
}

func newRemove(f *command.Factory) *cobra.Command {
	o := &removeOptions{folder: newFolder(f), io: f.IO}
	return command.New(command.Spec{
		Use:     "remove NAME",
		Short:   "Take an MCP server out of this project",
		More:    "Unless another project has it, its file, its secrets and its tools' names in every role go too.",
		Example: "mcp remove memory",
		Run:     command.In(f.Scopes.Project, o.run),
	})
}

func (o *removeOptions) run(ctx context.Context, project schemas.Scope, args []string) error {
	name, err := serverName(args[0])
	if err != nil {
		return err
	}
	policyID, err := o.policyOf(ctx, project)
	if err != nil {
		return err
	}
	done := removed{Name: name}
	err = o.change(ctx, func(e *edit) error {
		servers := o.list(schemas.ProjectPolicies, policyID, "mcp")
		isOrphan := o.has(name) && len(o.projectsWith(name)) == 0
		if !slices.Contains(servers, string(name)) && !isOrphan {
			const text = "this project has no MCP server %s; `mosaic mcp list` names those it has"
			return schemas.Refuse(schemas.ReasonMissingState, text, name)
		}
		servers = slices.DeleteFunc(servers, func(listed string) bool { return listed == string(name) })
		if err := e.setList(schemas.ProjectPolicies, policyID, "mcp", servers); err != nil {
			return err
		}
		done.KeptFor = o.projectsWith(name)
		if len(done.KeptFor) > 0 {
			return nil
		}
		return o.withdraw(e, name)
	})
	if err != nil {
		return err
	}
	if len(done.KeptFor) > 0 {
		return o.io.Say(done, "This project no longer has %s. It stays for %s.", name, output.Join(done.KeptFor, ", "))
	}
	if err := o.secrets.Remove(name); err != nil {
		return err
	}
	return o.io.Say(done, "The server %s is removed, with any secrets. Revoke those if nothing else uses them.", name)
}

func (o *removeOptions) withdraw(e *edit, name schemas.ID) error {
	for _, role := range o.policy.IDs(schemas.Roles) {
		if err := e.grant(role, name, nil); err != nil {
			return err
		}
	}
	published, err := o.api.ReadDefinitions(e.ctx, client.In(schemas.System()), schemas.ReadWork{})
	if err != nil {
		return err
	}
	if err := e.open(schemas.ToolServers, name); err != nil {
		return err
	}
	isIt := func(ref schemas.RegistryRef) bool { return ref.Registry == schemas.ToolServers && ref.ID == name }
	if !slices.ContainsFunc(published, isIt) {
		e.unpublished = definition{Registry: schemas.ToolServers, ID: name}
	}
	if err := os.Remove(o.policy.File(schemas.ToolServers, name)); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}
