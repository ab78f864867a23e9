package tools

import (
	"context"
	"os"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"go.yaml.in/yaml/v3"

	"github.com/mosaic-agents/mosaic/broker/client"
	"github.com/mosaic-agents/mosaic/internal/config/home"
	"github.com/mosaic-agents/mosaic/internal/outside/toolserver"
	"github.com/mosaic-agents/mosaic/schemas"
	"github.com/mosaic-agents/mosaic/ui/cli/command"
	"github.com/mosaic-agents/mosaic/ui/cli/exit"
	"github.com/mosaic-agents/mosaic/ui/cli/local"
	"github.com/mosaic-agents/mosaic/ui/cli/lookup"
	"github.com/mosaic-agents/mosaic/ui/cli/output"
)

// folder is the policy folder, as far as it bears on MCP servers.
type folder struct {
	stderr  *output.Printer
	api     client.Operations
	home    home.Home
	policy  local.Policy
	secrets toolserver.Store
	// load gives a definition as JSON, or "" if it has no file.
	load func(context.Context, definition) (string, error)
}

func newFolder(f *command.Factory) folder {
	secrets := toolserver.Store{Dir: f.Home.ServerSecrets()}
	return folder{stderr: f.IO.Err, api: f.API, home: f.Home, policy: f.Policy, secrets: secrets, load: loadByDaemon}
}

// read checks a definition as the daemon would. One that has no file has the zero value.
func read[T any](ctx context.Context, f folder, registry schemas.Registry, id schemas.ID) (content T, err error) {
	checked, err := f.load(ctx, definition{registry, id})
	if err != nil {
		return content, exit.Usage("%s", err)
	}
	if checked != "" {
		err = json.Unmarshal([]byte(checked), &content)
	}
	return content, err
}

// loadByDaemon leaves the checking to mosaicd, since a validator would slow every start of this program.
func loadByDaemon(ctx context.Context, name definition) (string, error) {
	return local.Mosaicd(ctx, "definition", name.String())
}

func (f folder) has(server schemas.ID) bool {
	_, err := os.Stat(f.policy.File(schemas.ToolServers, server))
	return err == nil
}

// list gives a list at the top of a file, even if the rest of that has faults.
func (f folder) list(registry schemas.Registry, id schemas.ID, key string) []string {
	var fields map[string]yaml.Node
	var items []string
	content, _ := os.ReadFile(f.policy.File(registry, id)) // a file that cannot be read lists nothing
	if yaml.Unmarshal(content, &fields) == nil {
		list := fields[key]
		_ = list.Decode(&items) // nor does a key that is missing
	}
	return items
}

// projectsWith gives the project policies that list a server.
func (f folder) projectsWith(server schemas.ID) []schemas.ID {
	return slices.DeleteFunc(f.policy.IDs(schemas.ProjectPolicies), func(id schemas.ID) bool {
		return !slices.Contains(f.list(schemas.ProjectPolicies, id, "mcp"), string(server))
	})
}

// granted gives the tools of a server that a role names, where * stands for all.
func (f folder) granted(role, server schemas.ID) (tools []schemas.Label) {
	for _, name := range f.list(schemas.Roles, role, "tools") {
		if tool, ok := strings.CutPrefix(name, string(server)+"/"); ok {
			tools = append(tools, schemas.Label(tool))
		}
	}
	return tools
}

func (f folder) policyOf(ctx context.Context, project schemas.Scope) (schemas.ID, error) {
	record, err := lookup.Existing[schemas.Project](ctx, f.api, project, project.ProjectID)
	return record.Payload.PolicyRef.ID, err
}

// rolesOfCoder gives the roles that must all name a tool for the project's coder to have it.
func (f folder) rolesOfCoder(ctx context.Context, project schemas.Scope) ([]schemas.ID, error) {
	agent, err := read[schemas.AgentPolicy](ctx, f, schemas.Agents, lookup.DefaultAgent)
	if err != nil {
		return nil, err
	}
	roles := []schemas.ID{agent.Ceiling}
	for _, scope := range []schemas.Scope{project, schemas.InWorkspace(project.ProjectID, lookup.DefaultWorkspace)} {
		registration, err := lookup.At[schemas.Registration](ctx, f.api, scope, lookup.DefaultAgent)
		if err != nil {
			return nil, err
		}
		roles = append(roles, registration.Payload.RoleRef.ID)
	}
	return slices.DeleteFunc(union(roles), func(id schemas.ID) bool { return id == "" }), nil
}

func namesOf(tools []schemas.ServedTool) []schemas.Label {
	names := make([]schemas.Label, len(tools))
	for i, tool := range tools {
		names[i] = tool.Name
	}
	return names
}
