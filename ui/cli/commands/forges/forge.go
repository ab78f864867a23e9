// Package forges has the commands that connect a project to its forge, and watch labels there. It is not API.
package forges

import (
	"context"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/mosaic-agents/mosaic/broker/client"
	"github.com/mosaic-agents/mosaic/internal/basics/values"
	"github.com/mosaic-agents/mosaic/internal/config/home"
	"github.com/mosaic-agents/mosaic/internal/outside/forge"
	"github.com/mosaic-agents/mosaic/schemas"
	"github.com/mosaic-agents/mosaic/ui/cli/command"
	"github.com/mosaic-agents/mosaic/ui/cli/exit"
	"github.com/mosaic-agents/mosaic/ui/cli/local"
	"github.com/mosaic-agents/mosaic/ui/cli/output"
)

// Forge makes the command forge.
func Forge(f *command.Factory) *cobra.Command {
	return command.Group("forge", "Take work from issues, and hand it back as pull requests",
		newAdd(f), newWatch(f), newList(f), newRemove(f))
}

type addOptions struct {
	io       *output.Streams
	api      client.Operations
	home     home.Home
	checkout *local.Checkout

	kind, url, tokenEnv string
}

func newAdd(f *command.Factory) *cobra.Command {
	o := &addOptions{io: f.IO, api: f.API, home: f.Home, checkout: f.Checkout}
	cmd := command.New(command.Spec{
		Use:     "add",
		Short:   "Connect this checkout's origin on GitHub, GitLab, Gitea or Forgejo, or give it a new token",
		More:    "The token is checked at once, and stored for the daemon alone. No agent or command ever sees it.",
		Example: "forge add --token-env GITHUB_TOKEN",
		Run:     command.In(f.Scopes.Project, o.run),
	})
	cmd.Flags().StringVar(&o.kind, "kind", "", "which forge it is, in place of asking the server; Forgejo is gitea")
	cmd.Flags().StringVar(&o.url, "url", "", "the forge's front page, if origin does not lead there")
	cmd.Flags().StringVar(&o.tokenEnv, "token-env", "", "the environment variable that holds the token")
	return cmd
}

func (o *addOptions) run(ctx context.Context, project schemas.Scope, _ []string) error {
	kind := schemas.ForgeKind(o.kind)
	if kind == "forgejo" {
		kind = schemas.Gitea
	}
	if !slices.Contains([]schemas.ForgeKind{"", schemas.GitHub, schemas.GitLab, schemas.Gitea}, kind) {
		return exit.Usage("--kind takes github, gitlab or gitea")
	}
	token := os.Getenv(o.tokenEnv)
	if token == "" { // its name is not repeated, in case it is the token itself
		return exit.Usage("put the token in an environment variable, and give that variable's name in --token-env")
	}
	c, err := o.checkout.Find(ctx)
	if err != nil {
		return err
	}
	address, err := forge.Locate(c.OriginURL(ctx), o.url, kind)
	if err != nil {
		return exit.Usage("%s", err)
	}
	add := schemas.NewForge{
		ID:         schemas.NewID(),
		Kind:       address.Kind,
		URL:        address.URL,
		Repository: address.Repository,
		Checkout:   schemas.HostPath(c.Root),
	}
	if err := o.home.SetKey(home.ForgeKey(add.ID), token); err != nil {
		return exit.Usage("the token cannot be stored: %s", err)
	}
	added, err := o.api.ChangeForge(ctx, client.In(project), schemas.ChangeForge{Add: &add})
	if reason := schemas.ReasonOf(err); reason != "" && reason != schemas.ReasonAuditUnavailable {
		_ = o.home.RemoveKey(home.ForgeKey(add.ID)) // the refusal is what the user needs to hear
	}
	if err != nil {
		return err
	}
	return o.io.Result(added, func() {
		o.io.Out.Line("Connected to %s on %s, as %s.", added.Page(), added.Kind, added.Login)
		o.io.Err.Line("Next: `mosaic run --issue N --pr`, or `mosaic forge watch --label mosaic`.")
	})
}

func newList(f *command.Factory) *cobra.Command {
	io, api := f.IO, f.API
	return command.New(command.Spec{
		Use:     "list",
		Short:   "List forges, with the labels that are watched and any problem",
		Example: "forge list",
		Run: command.In(f.Scopes.Widest, func(ctx context.Context, scope schemas.Scope, _ []string) error {
			if scope.Kind == schemas.WorkspaceScope {
				scope = scope.Project()
			}
			found, err := api.ReadForge(ctx, client.In(scope), schemas.ReadForge{})
			if err != nil {
				return err
			}
			return output.List(io, found.Items, "PROJECT KIND REPOSITORY ACCOUNT OPEN LABELS PROBLEM", forgeRow)
		}),
	})
}

func forgeRow(f schemas.ForgeView) []string {
	labels := strings.Join(values.Strings(f.Labels), ", ")
	return []string{
		string(f.Scope.ProjectID),
		string(f.Kind),
		f.Page(),
		string(f.Login),
		fmt.Sprint(f.Following),
		output.Choose(labels == "", "-", labels),
		output.Choose(f.Problem == "", "-", f.Problem),
	}
}

type removeOptions struct {
	io  *output.Streams
	api client.Operations

	label string
}

func newRemove(f *command.Factory) *cobra.Command {
	o := &removeOptions{io: f.IO, api: f.API}
	cmd := command.New(command.Spec{
		Use:     "remove",
		Short:   "Disconnect the forge and delete its token, or only stop watching a label",
		More:    "Tasks go on. Their pull requests stay open, and are followed again if the forge is added again.",
		Example: "forge remove --label mosaic",
		Run:     command.In(f.Scopes.Project, o.run),
	})
	cmd.Flags().StringVar(&o.label, "label", "", "stop watching this label, and keep the forge")
	return cmd
}

func (o *removeOptions) run(ctx context.Context, project schemas.Scope, _ []string) error {
	if o.label == "" {
		removed, err := o.api.ChangeForge(ctx, client.In(project), schemas.ChangeForge{Remove: true})
		if err != nil {
			return err
		}
		return o.io.Say(removed, "Disconnected from %s. Revoke the token if nothing else uses it.", removed.Page())
	}
	p := schemas.ChangeTrigger{Name: watchName(o.label), Status: schemas.TriggerRemoved}
	t, err := o.api.ChangeTrigger(ctx, client.In(project), p)
	if schemas.ReasonOf(err) == schemas.ReasonMissingState {
		const text = "the label %q is not watched; `mosaic forge list` has those that are"
		return schemas.Refuse(schemas.ReasonMissingState, text, o.label)
	} else if err != nil {
		return err
	}
	return o.io.Say(t, "The label %q is no longer watched.", o.label)
}
