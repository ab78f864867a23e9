package cli

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/spf13/cobra"

	"github.com/mosaic-agents/mosaic/schemas"
)

func (a *app) configCommands() *cobra.Command {
	var p schemas.ApplyConfig
	apply := a.command("apply [REGISTRY/ID...]", "Validate the policy folder, or the named files, publish it, and show what changes", "config apply --dry-run", func(names []string) error {
		if len(names) > 0 {
			p.Only = names
		}
		applied, err := ask[schemas.Applied](a, on(schemas.OpConfigApply, schemas.System()), p)
		if err != nil {
			return err
		}
		return a.result(applied, func() {
			widening := false
			for _, change := range applied.Changes {
				a.out.styled(bold, "%s %s/%s", change.Kind, change.Registry, change.ID)
				a.out.diff(change.Diff)
				widening = widening || change.Kind == schemas.Changed && change.Registry == schemas.Roles
			}
			switch {
			case len(applied.Changes) == 0:
				a.out.line("Nothing changes: %s is what is in force.", a.home.Policy())
			case p.DryRun:
				a.err.line("Nothing was published.")
			case widening:
				a.err.line("A role loses rights at once. A registration gains new ones only when you grant it again.")
			}
		})
	})
	apply.Flags().BoolVar(&p.DryRun, "dry-run", false, "only show what would change")
	return group("config", "Publish reviewed policy", apply)
}

func (a *app) explainCommand() *cobra.Command {
	var agent, path, endpoint, task, bundle string
	where := func() (schemas.Scope, error) {
		if bundle != "" && a.project != "" { // a bundle's places need not exist
			return schemas.InWorkspace(schemas.ID(a.project), cmp.Or(schemas.ID(a.workspace), defaultWorkspace)), nil
		}
		return a.workspaceScope()
	}
	cmd := a.command("explain OPERATION", "Say whether an agent may do something, and which layer decides",
		"explain file.change --agent coder --path src/main.go", inScope(where, func(scope schemas.Scope, args []string) error {
			p := schemas.Explain{AgentID: schemas.ID(agent), Operation: schemas.Operation(args[0]), Path: pathOf(path)}
			if endpoint != "" {
				endpoints, err := endpointsOf[schemas.Endpoint]([]string{endpoint})
				if err != nil {
					return err
				}
				p.Endpoint = endpoints[0]
			}
			if bundle != "" {
				frame, err := readFrame(bundle)
				if err = cmp.Or(err, json.Unmarshal(frame, &p.Bundle, json.RejectUnknownMembers(true))); err != nil {
					return usage("%s is not a bundle of definitions and records: %s", bundle, err)
				}
				p.AssignmentID = schemas.ID(task)
			} else if task != "" {
				assignment, err := a.assignmentOf([]string{task}, p.AgentID)
				scope, p.AssignmentID = assignment.Scope, assignment.ID
				if err != nil {
					return err
				}
			}
			explanation, err := ask[schemas.Explanation](a, on(schemas.OpPolicyExplain, scope), p)
			if err != nil {
				return err
			}
			return a.result(explanation, func() { a.printExplanation(p, scope, explanation) })
		}))
	flags := cmd.Flags()
	flags.StringVar(&agent, "agent", string(defaultAgent), "the agent")
	flags.StringVar(&path, "path", "", "the file or folder")
	flags.StringVar(&endpoint, "endpoint", "", "the HOST:PORT that a command would reach")
	flags.StringVar(&task, "task", "", "the task that it works on; with --bundle, the assignment's ID")
	flags.StringVar(&bundle, "bundle", "", `preview against this JSON file of {"definitions", "records"}; it grants nothing`)
	return cmd
}

func (a *app) printExplanation(p schemas.Explain, scope schemas.Scope, e schemas.Explanation) {
	action := strings.TrimSpace(fmt.Sprintf("%s %s%s", p.Operation, p.Path, p.Endpoint))
	if e.Preview {
		a.out.styled(yellow, "Preview: this describes the bundle, and grants nothing.")
	}
	if e.Allowed {
		a.out.styled(green, "allowed: %s may %s in %s", p.AgentID, action, scope)
	} else {
		a.out.styled(red, "refused (%s) by the %s: %s may not %s in %s", e.Reason, e.DecidedBy, p.AgentID, action, scope)
	}
	if e.Allowed && p.Endpoint != "" {
		a.out.line("That is a ceiling: it is open only where --allow-net or the project's policy names it.")
	}
	for _, layer := range e.Layers {
		a.out.line("  %-4s%-23s %s", map[bool]string{true: "yes", false: "NO"}[layer.Allowed], layer.Layer, layer.Source)
		if !layer.Allowed {
			a.out.styled(red, "      %s", layer.Detail)
		}
	}
}

// as converts words to a named string type. The result is never nil.
func as[T ~string](words []string) []T {
	converted := []T{}
	for _, word := range words {
		converted = append(converted, T(strings.TrimSpace(word)))
	}
	return converted
}
