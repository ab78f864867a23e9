package teams

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/spf13/cobra"

	"github.com/mosaic-agents/mosaic/broker/client"
	"github.com/mosaic-agents/mosaic/schemas"
	"github.com/mosaic-agents/mosaic/ui/cli/command"
	"github.com/mosaic-agents/mosaic/ui/cli/exit"
	"github.com/mosaic-agents/mosaic/ui/cli/flags"
	"github.com/mosaic-agents/mosaic/ui/cli/local"
	"github.com/mosaic-agents/mosaic/ui/cli/lookup"
	"github.com/mosaic-agents/mosaic/ui/cli/output"
	"github.com/mosaic-agents/mosaic/ui/flows"
)

type explainOptions struct {
	io     *output.Streams
	api    client.Operations
	scopes *lookup.Scopes
	finder lookup.Finder

	agent, path, endpoint, task, bundle string
}

// Explain makes the command explain.
func Explain(f *command.Factory) *cobra.Command {
	o := &explainOptions{io: f.IO, api: f.API, scopes: f.Scopes, finder: f.Finder}
	cmd := command.New(command.Spec{
		Use:     "explain OPERATION",
		Short:   "Say whether an agent may do something, and which layer decides",
		Example: "explain file.change --agent coder --path src/main.go",
		Run:     command.In(o.scope, o.run),
	})
	set := cmd.Flags()
	set.StringVar(&o.agent, "agent", string(lookup.DefaultAgent), "the agent")
	set.StringVar(&o.path, "path", "", "the file or folder")
	set.StringVar(&o.endpoint, "endpoint", "", "the HOST:PORT that a command would reach")
	set.StringVar(&o.task, "task", "", "the task that it works on; with --bundle, the assignment's ID")
	set.StringVar(&o.bundle, "bundle", "",
		`preview against this JSON file of {"definitions", "records"}; it grants nothing`)
	return cmd
}

// scope takes the flags as they are typed for a bundle, whose projects and workspaces need not exist.
func (o *explainOptions) scope(ctx context.Context) (schemas.Scope, error) {
	if o.bundle == "" || o.scopes.ProjectFlag == "" {
		return o.scopes.Workspace(ctx)
	}
	workspace := cmp.Or(schemas.ID(o.scopes.WorkspaceFlag), lookup.DefaultWorkspace)
	return schemas.InWorkspace(schemas.ID(o.scopes.ProjectFlag), workspace), nil
}

func (o *explainOptions) run(ctx context.Context, scope schemas.Scope, args []string) error {
	p := schemas.Explain{AgentID: schemas.ID(o.agent), Operation: schemas.Operation(args[0]), Path: flags.Path(o.path)}
	if o.endpoint != "" {
		endpoints, err := flags.Endpoints[schemas.Endpoint]([]string{o.endpoint})
		if err != nil {
			return err
		}
		p.Endpoint = endpoints[0]
	}
	if o.bundle != "" {
		frame, err := local.ReadFrame(o.io.In, o.bundle)
		if err == nil {
			err = json.Unmarshal(frame, &p.Bundle, json.RejectUnknownMembers(true))
		}
		if err != nil {
			return exit.Usage("%s is not a bundle of definitions and records: %s", o.bundle, err)
		}
		p.AssignmentID = schemas.ID(o.task)
	} else if o.task != "" {
		var err error
		if scope, p.AssignmentID, err = o.workOf(ctx, p.AgentID); err != nil {
			return err
		}
	}
	explanation, err := o.api.ExplainPolicy(ctx, client.In(scope), p)
	if err != nil {
		return err
	}
	return o.io.Result(explanation, func() { printExplanation(o.io.Out, p, scope, explanation) })
}

// workOf finds where an agent works on the task. For a run's own agent, the workspace says it all.
func (o *explainOptions) workOf(ctx context.Context, agent schemas.ID) (schemas.Scope, schemas.ID, error) {
	view, err := o.finder.Task(ctx, o.task)
	if err != nil || view.Run != nil && view.Run.AgentID == agent && view.Ref.Scope == flows.ScopeOf(view) {
		return flows.ScopeOf(view), "", err
	}
	assignment, err := o.finder.Assignment(ctx, o.task, agent)
	if err != nil && view.Run != nil && view.Run.AgentID == agent {
		return flows.ScopeOf(view), "", nil
	}
	return assignment.Scope, assignment.ID, err
}

func printExplanation(out *output.Printer, p schemas.Explain, scope schemas.Scope, e schemas.Explanation) {
	action := strings.TrimSpace(fmt.Sprintf("%s %s%s", p.Operation, p.Path, p.Endpoint))
	if e.Preview {
		out.Warn("Preview: this describes the bundle, and grants nothing.")
	}
	if e.Allowed {
		out.Styled(output.Green, "allowed: %s may %s in %s", p.AgentID, action, scope)
	} else {
		out.Styled(output.Red, "refused (%s) by the %s: %s may not %s in %s",
			e.Reason, e.DecidedBy, p.AgentID, action, scope)
	}
	if e.TaskID == "" && p.AssignmentID == "" && !e.Preview {
		out.Line("That is for a task with no restriction and no --allow-net; --task asks about a real one.")
	}
	for _, layer := range e.Layers {
		out.Line("  %-4s%-23s %s", output.Choose(layer.Allowed, "yes", "NO"), layer.Layer, layer.Source)
		if !layer.Allowed {
			out.Styled(output.Red, "      %s", layer.Detail)
		}
	}
}
