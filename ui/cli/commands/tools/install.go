package tools

import (
	"context"
	"errors"
	"net/url"
	"slices"

	"github.com/mosaic-agents/mosaic/broker/client"
	"github.com/mosaic-agents/mosaic/internal/basics/inert"
	"github.com/mosaic-agents/mosaic/internal/basics/values"
	"github.com/mosaic-agents/mosaic/internal/outside/loopback"
	"github.com/mosaic-agents/mosaic/internal/outside/toolserver"
	"github.com/mosaic-agents/mosaic/schemas"
	"github.com/mosaic-agents/mosaic/ui/cli/command"
	"github.com/mosaic-agents/mosaic/ui/cli/exit"
	"github.com/mosaic-agents/mosaic/ui/cli/local"
	"github.com/mosaic-agents/mosaic/ui/cli/output"
)

// installer takes a server from a wish to published policy.
type installer struct {
	folder
	io *output.Streams
}

func newInstaller(f *command.Factory) installer { return installer{folder: newFolder(f), io: f.IO} }

// prepare completes a wish from what its command needs, and from what a server of that name has had. It changes,
// starts and contacts nothing.
func (in installer) prepare(ctx context.Context, project schemas.Scope, w *wish) error {
	policyID, err := in.policyOf(ctx, project)
	if err != nil {
		return err
	}
	old, err := read[schemas.ToolServer](ctx, in.folder, schemas.ToolServers, w.name)
	if err != nil {
		return err
	}
	switch {
	case len(w.server.Command) > 0:
		profile, err := in.profileOf(ctx, policyID)
		if err != nil {
			return err
		}
		if err := w.addNeeds(ctx, profile); err != nil {
			return err
		}
	case w.server.URL != "":
	case in.has(w.name):
		w.server.Command = old.Command
		w.server.URL = old.URL
	default:
		return exit.Usage("there is no server %s yet; give its command after --, or its --url", w.name)
	}

	w.replaces = in.has(w.name) && !sameTarget(old, w.server)
	others := slices.DeleteFunc(in.projectsWith(w.name), func(id schemas.ID) bool { return id == policyID })
	if w.replaces && len(others) > 0 {
		const text = "the project %s has another server named %s; choose another name"
		return exit.With(exit.Refused, text, others[0], w.name)
	}
	if !w.replaces {
		w.inherit(old)
	}
	return w.check()
}

func (in installer) profileOf(ctx context.Context, policyID schemas.ID) (schemas.SandboxProfile, error) {
	policy, err := read[schemas.ProjectPolicy](ctx, in.folder, schemas.ProjectPolicies, policyID)
	if err != nil {
		return schemas.SandboxProfile{}, err
	}
	return read[schemas.SandboxProfile](ctx, in.folder, schemas.SandboxProfiles, policy.Sandbox)
}

// install asks a server for its tools, pins and grants them, and publishes that. If it fails, nothing has changed.
func (in installer) install(ctx context.Context, project schemas.Scope, w wish) (done added, err error) {
	restore := func() {}
	err = in.change(ctx, func(e *edit) error {
		old, err := read[schemas.ToolServer](ctx, in.folder, schemas.ToolServers, w.name)
		if err != nil {
			return err
		}
		if err := in.stage(e, w, old); err != nil {
			return err
		}
		if restore, err = in.storeSecrets(w, !sameTarget(old, w.server)); err != nil {
			return err
		}
		if w.server.Tools, err = in.inspect(ctx, project, w); err != nil {
			return err
		}
		done, err = in.pin(e, project, w, old)
		return err
	})
	if err != nil {
		restore()
	}
	return done, err
}

// stage writes the file by which the daemon starts the server, and checks it.
func (in installer) stage(e *edit, w wish, old schemas.ToolServer) error {
	w.server.Tools = old.Tools
	w.server.Repeatable = old.Repeatable
	if err := e.writeServer(w.name, w.server); err != nil {
		return err
	}
	_, err := read[schemas.ToolServer](e.ctx, in.folder, schemas.ToolServers, w.name)
	return err
}

func (in installer) storeSecrets(w wish, isNew bool) (restore func(), err error) {
	var before toolserver.Secrets
	err = in.secrets.Change(w.name, func(stored *toolserver.Secrets) {
		before = *stored
		w.storeIn(stored, isNew)
	})
	if err != nil {
		return func() {}, err
	}
	return func() {
		err := in.secrets.Change(w.name, func(stored *toolserver.Secrets) {
			if stored.URL == before.URL && stored.Grant.Access != "" && before.Grant.Access != "" {
				before.Grant = stored.Grant // a renewal has used up the old one
			}
			*stored = before
		})
		if err != nil {
			in.stderr.Warn("The secrets of %s could not be put back as they were: %s", w.name, err)
		}
	}, nil
}

// inspect signs in first, if the owner or the server asks for that.
func (in installer) inspect(ctx context.Context, project schemas.Scope, w wish) ([]schemas.ServedTool, error) {
	if !w.mustSignIn {
		found, err := in.ask(ctx, project, w)
		if err != nil || !found.WantsSignIn {
			return found.Tools, err
		}
	}
	stored, err := in.secrets.Load(w.name)
	if err != nil {
		return nil, err
	}
	if stored.Headers[authorization] != "" {
		const text = "the server %s does not take the token; give another with --token-env, or use --sign-in"
		return nil, exit.With(exit.Refused, text, w.name)
	}
	if err := in.signIn(ctx, w); err != nil {
		return nil, err
	}
	found, err := in.ask(ctx, project, w)
	if err == nil && found.WantsSignIn {
		err = exit.With(exit.Refused, "the server %s does not take the token that its own sign-in gave", w.name)
	}
	return found.Tools, err
}

func (in installer) ask(ctx context.Context, project schemas.Scope, w wish) (schemas.Inspected, error) {
	defer in.stderr.Busy(ctx, "Asking "+string(w.name)+" for its tools")()
	found, err := in.api.InspectServer(ctx, client.In(project), schemas.InspectServer{Server: w.name})
	refusal, isRefusal := errors.AsType[*schemas.Refusal](err)
	if !isRefusal || schemas.ReasonOf(err) != schemas.ReasonMissingState {
		return found, err
	}
	if w.server.URL != "" {
		return found, exit.With(exit.Failed, "%s", refusal.Message)
	}
	return found, exit.With(exit.Failed, "%s\n%s", refusal.Message, sandboxAdvice(w.server))
}

func (in installer) signIn(ctx context.Context, w wish) error {
	callback, err := loopback.Listen("/callback")
	if err != nil {
		return err
	}
	defer callback.Close()
	flow := w.signIn
	flow.RedirectURL = callback.URL
	flow.Visit = func(ctx context.Context, page, state string) (url.Values, error) {
		in.stderr.Line("Sign in to %s, in a browser:", w.name)
		return local.AwaitRedirect(ctx, in.io, callback, page, state)
	}
	err = flow.Run(ctx, w.server.URL, in.secrets, w.name)
	if _, hasCode := errors.AsType[*exit.Error](err); err == nil || hasCode || ctx.Err() != nil {
		return err
	}
	const text = "the server %s wants credentials, and signing in failed: %s\n" +
		"Give a token with --token-env or --header-env, or a client that you have registered with --client-id."
	return exit.With(exit.Failed, text, w.name, inert.Line(err.Error(), 1000))
}

// pin writes the tools into the server's file, the server into the project's, and the tools' names into roles.
func (in installer) pin(e *edit, project schemas.Scope, w wish, old schemas.ToolServer) (added, error) {
	offered := namesOf(w.server.Tools)
	if len(offered) == 0 {
		return added{}, exit.With(exit.Failed, "the server %s offers no tools, and Mosaic uses nothing else", w.name)
	}
	for _, name := range slices.Concat(w.only, w.server.Repeatable) {
		if !slices.Contains(offered, name) {
			all := inert.Names(values.Strings(offered))
			return added{}, exit.Usage("the server has no tool %q; it has %s", name, all)
		}
	}
	if !w.replaces {
		w.server.Repeatable = union(among(old.Repeatable, offered), w.server.Repeatable)
	}
	if err := e.writeServer(w.name, w.server); err != nil {
		return added{}, err
	}
	policyID, err := in.policyOf(e.ctx, project)
	if err != nil {
		return added{}, err
	}
	servers := union(in.list(schemas.ProjectPolicies, policyID, "mcp"), []string{string(w.name)})
	if err := e.setList(schemas.ProjectPolicies, policyID, "mcp", servers); err != nil {
		return added{}, err
	}
	granted, err := in.grantTools(e, project, w, namesOf(old.Tools))
	if err != nil {
		return added{}, err
	}
	stored, err := in.secrets.Load(w.name)
	return addedOf(w, old, stored, granted), err
}

// grantTools names the tools in the coder's roles, and takes those that are gone out of every role. It returns those
// that the coder then has.
func (in installer) grantTools(
	e *edit, project schemas.Scope, w wish, pinned []schemas.Label,
) ([]schemas.Label, error) {
	roles, err := in.rolesOfCoder(e.ctx, project)
	if err != nil {
		return nil, err
	}
	offered := namesOf(w.server.Tools)
	granted := offered
	for _, role := range union(roles, in.policy.IDs(schemas.Roles)) {
		had := in.granted(role, w.name)
		has := among(had, append(slices.Clone(offered), "*"))
		if slices.Contains(roles, role) {
			has = toolsForCoder(had, pinned, offered, w.only)
		}
		if slices.Contains(roles, role) && !slices.Contains(has, "*") {
			granted = among(granted, has)
		}
		if err := e.grant(role, w.name, has); err != nil {
			return nil, err
		}
	}
	return granted, nil
}

// toolsForCoder gives a role all that is offered, unless the owner chooses some now or has done so before.
func toolsForCoder(had, pinned, offered, only []schemas.Label) []schemas.Label {
	switch {
	case len(only) > 0:
		return only
	case slices.Contains(had, "*"):
		return []schemas.Label{"*"}
	case len(had) > 0 && len(among(pinned, had)) < len(pinned):
		return among(had, offered)
	}
	return offered
}

// among gives the names that are in both lists.
func among(names, allowed []schemas.Label) []schemas.Label {
	isOther := func(name schemas.Label) bool { return !slices.Contains(allowed, name) }
	return slices.DeleteFunc(slices.Clone(names), isOther)
}
