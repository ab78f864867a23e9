package tools

import (
	"context"
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"github.com/mosaic-agents/mosaic/schemas"
	"github.com/mosaic-agents/mosaic/ui/cli/command"
	"github.com/mosaic-agents/mosaic/ui/cli/output"
)

type listOptions struct {
	folder
	io *output.Streams
}

type listed struct {
	shown
	Projects []schemas.ID `json:"projects"`
}

func newList(f *command.Factory) *cobra.Command {
	o := &listOptions{folder: newFolder(f), io: f.IO}
	return command.New(command.Spec{
		Use:     "list",
		Short:   "List this project's MCP servers and their pinned tools or, outside a project, all",
		More:    "It reads the policy folder, and starts no server.",
		Example: "mcp list",
		Run:     command.In(f.Scopes.Widest, o.run),
	})
}

func (o *listOptions) run(ctx context.Context, scope schemas.Scope, _ []string) error {
	ids := o.policy.IDs(schemas.ToolServers)
	if scope.ProjectID != "" {
		policyID, err := o.policyOf(ctx, scope.Project())
		if err != nil {
			return err
		}
		own := o.list(schemas.ProjectPolicies, policyID, "mcp")
		ids = slices.DeleteFunc(ids, func(id schemas.ID) bool { return !slices.Contains(own, string(id)) })
	}
	var servers []listed
	for _, id := range ids {
		if !id.Valid() || !o.has(id) {
			continue // an editor has left it there
		}
		server, err := read[schemas.ToolServer](ctx, o.folder, schemas.ToolServers, id)
		if err != nil {
			return err
		}
		secrets, err := o.secrets.Load(id)
		if err != nil {
			return err
		}
		servers = append(servers, listed{shownOf(id, server, secrets), o.projectsWith(id)})
	}
	return output.List(o.io, servers, "NAME PROJECTS SERVER TOOLS", func(s listed) []string {
		tools := fmt.Sprintf("%d: %s", len(s.Tools), output.Join(namesOf(s.Tools), ", "))
		projects := output.Choose(len(s.Projects) == 0, "-", output.Join(s.Projects, ", "))
		return []string{string(s.Name), projects, s.target(), oneLine(tools)}
	})
}
