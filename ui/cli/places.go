package cli

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/mosaic-agents/mosaic/schemas"
)

func everywhere() (schemas.Scope, error) { return schemas.System(), nil }

func (a *app) projectCommands() *cobra.Command {
	var name, policy, status string
	create := a.command("create ID", "Create a project with no checkout", "project create api --policy api", func(args []string) error {
		return a.announce(a.createProject(schemas.InProject(schemas.ID(args[0])), cmp.Or(name, args[0]), schemas.ID(cmp.Or(policy, args[0]))))
	})
	change := a.command("change", "Rename, retire or reopen the project, or bind it to its policy as that is now", "project change --status retired",
		inScope(a.workspaceScope, func(scope schemas.Scope, _ []string) error {
			project, err := existing[schemas.Project](a, scope.Project(), scope.ProjectID)
			if err != nil {
				return err
			}
			p := project.Payload
			p.DisplayName, p.Status = cmp.Or(label(name), p.DisplayName), cmp.Or(schemas.ProjectStatus(status), p.Status)
			if p.PolicyRef, err = a.definition(project.Scope, schemas.ProjectPolicies, cmp.Or(schemas.ID(policy), p.PolicyRef.ID)); err != nil {
				return err
			}
			return a.announce(a.publish(on(schemas.OpProjectChange, project.Scope, project.Ref()), schemas.ChangeProject{Project: p}))
		}))
	for _, cmd := range []*cobra.Command{create, change} {
		cmd.Flags().StringVar(&name, "name", "", "its display name")
		cmd.Flags().StringVar(&policy, "policy", "", "its file under policy/projects")
	}
	change.Flags().StringVar(&status, "status", "", "active or retired")
	return group("project", "Manage projects", create, change, lister(a, everywhere, "STATUS NAME", func(p schemas.Project) []string {
		return []string{string(p.Status), string(p.DisplayName)}
	}))
}

func (a *app) workspaceCommands() *cobra.Command {
	var name, policy string
	var empty bool
	var from sourceFlags
	create := a.command("create ID", "Make a workspace from HEAD, with the default agent registered in it", "workspace create spike",
		inScope(a.workspaceScope, func(scope schemas.Scope, args []string) (err error) {
			scope.WorkspaceID = schemas.ID(args[0])
			var source *schemas.Seed
			if !empty {
				if source, err = a.seed(from); err != nil {
					return err
				}
			}
			return a.announce(a.createWorkspaceWithAgent(scope, cmp.Or(name, args[0]), source))
		}))
	from.declare(create)
	create.Flags().BoolVar(&empty, "empty", false, "start with no files")
	create.MarkFlagsMutuallyExclusive("empty", "from")
	create.MarkFlagsMutuallyExclusive("empty", "include-dirty")
	onWorkspace := func(run func(schemas.Typed[schemas.Workspace]) error) func([]string) error {
		return inScope(a.workspaceScope, func(scope schemas.Scope, args []string) error {
			return onRecord(a, run)(append(args, string(scope.WorkspaceID)))
		})
	}
	change := a.command("change [WORKSPACE]", "Rename a workspace, or give it a policy of its own", "workspace change spike --policy offline", onWorkspace(func(w schemas.Typed[schemas.Workspace]) error {
		p := schemas.ChangeWorkspace{DisplayName: cmp.Or(label(name), w.Payload.DisplayName), PolicyRef: w.Payload.PolicyRef}
		if policy != "" {
			ref, err := a.definition(w.Scope, schemas.ProjectPolicies, schemas.ID(policy))
			p.PolicyRef = &ref
			if err != nil {
				return err
			}
		}
		return a.announce(a.publish(on(schemas.OpWorkspaceChange, w.Scope, w.Ref()), p))
	}))
	change.Flags().StringVar(&policy, "policy", "", "a file under policy/projects")
	for _, cmd := range []*cobra.Command{create, change} {
		cmd.Flags().StringVar(&name, "name", "", "its display name")
	}
	retire := a.command("retire [WORKSPACE]", "Close a workspace and stop its work; its files and history stay", "workspace retire spike", onWorkspace(a.retire))
	reopen := a.command("reopen [WORKSPACE]", "Open a retired workspace again; nothing starts, and no grant comes back", "workspace reopen spike", onWorkspace(func(w schemas.Typed[schemas.Workspace]) error {
		return a.announce(a.reopen(w))
	}))
	return group("workspace", "Manage the private copies of a project", append(a.workspaceFileCommands(onWorkspace), create, change,
		lister(a, a.widestScope, "STATUS COMMIT NAME", func(w schemas.Workspace) []string {
			return []string{string(w.Status), fmt.Sprintf("%.8s", cmp.Or(w.Source, &schemas.Source{}).Commit), string(w.DisplayName)}
		}),
		retire, reopen)...)
}

// createWorkspaceWithAgent makes a workspace with the default agent in it or, if that may not be registered, alone.
func (a *app) createWorkspaceWithAgent(scope schemas.Scope, name string, source *schemas.Seed) (schemas.RecordRef, error) {
	member, unenrolled := recordAt[schemas.Registration](a, scope.Project(), defaultAgent)
	if unenrolled == nil && member.Revision == 0 {
		unenrolled = notRegistered(defaultAgent, scope)
	}
	if unenrolled == nil {
		t := a.together()
		t.addWorkspace(scope, name, source)
		t.join(scope, defaultAgent, member.Payload.RoleRef.ID, new(member.Ref()))
		_, unenrolled = t.send()
		if unenrolled == nil {
			return schemas.RecordRef{Kind: schemas.KindWorkspace, ID: scope.WorkspaceID, Scope: scope, Revision: 1}, nil
		} else if schemas.ReasonOf(unenrolled) == "" {
			return schemas.RecordRef{}, unenrolled
		}
	}
	ref, err := a.createWorkspace(scope, name, source)
	if err == nil {
		a.err.styled(yellow, "No agent is registered in it: %s", unenrolled)
	}
	return ref, err
}

func (a *app) retire(w schemas.Typed[schemas.Workspace]) error {
	// A second command joins a retirement that is under way, so it succeeds too if that has just ended.
	answer := schemas.Retirement{Ref: w.Ref(), Status: w.Payload.Status}
	var err error
	if answer.Status != schemas.WorkspaceRetired {
		answer, err = ask[schemas.Retirement](a, on(schemas.OpWorkspaceRetire, w.Scope, w.Ref()), schemas.MoveWorkspace{})
	}
	if err == nil {
		err = a.result(answer, func() { a.out.line("Workspace %s is %s.", w.Scope, answer.Status) })
	}
	if err == nil && answer.Status == schemas.WorkspaceRetiring {
		return &exit{exitNeedsPerson, "its retirement is pending: " + strings.Join(answer.Pending, ", ") + "; see `mosaic recover list`"}
	}
	return err
}

func (a *app) registrationCommands() *cobra.Command {
	var role string
	var limits restrictionFlags
	grant := a.command("grant AGENT", "Give an agent a role in the project or, with --workspace, in that workspace",
		"registration grant docs --role contributor --only-write docs", inScope(a.namedScope, func(scope schemas.Scope, args []string) error {
			restrictions, err := limits.restrictions()
			if err != nil {
				return err
			}
			return a.announce(a.register(scope, schemas.ID(args[0]), schemas.ID(role), restrictions))
		}))
	grant.Flags().StringVar(&role, "role", "contributor", "reader, contributor, reviewer, coordinator, or one of your own")
	limits.declare(grant)
	return group("registration", "Say which agents take part where, and in what role", grant,
		a.command("revoke AGENT", "Take a registration away; work that rests on it stops at once", "registration revoke docs", inScope(a.namedScope, func(scope schemas.Scope, args []string) error {
			current, err := existing[schemas.Registration](a, scope, schemas.ID(args[0]))
			current.Payload.Status = schemas.RegistrationRevoked
			if err != nil {
				return err
			}
			return a.announce(a.publish(on(schemas.OpRegistrationManage, scope), schemas.ManageRegistration{Current: new(current.Ref()), Registration: current.Payload}))
		})),
		lister(a, a.widestScope, "ROLE STATUS RESTRICTED", func(r schemas.Registration) []string {
			return []string{string(r.RoleRef.ID), string(r.Status), map[bool]string{true: "yes", false: "no"}[r.Restrictions != nil]}
		}))
}
