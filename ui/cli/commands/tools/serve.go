package tools

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/mosaic-agents/mosaic/schemas"
	"github.com/mosaic-agents/mosaic/ui/cli/command"
	"github.com/mosaic-agents/mosaic/ui/cli/flags"
	"github.com/mosaic-agents/mosaic/ui/cli/mcpserver"
	"github.com/mosaic-agents/mosaic/ui/cli/source"
)

type serveOptions struct {
	desk   mcpserver.Desk
	seeder source.Seeder

	template flags.Template
}

func newServe(f *command.Factory) *cobra.Command {
	o := &serveOptions{
		desk:   mcpserver.Desk{API: f.API, Finder: f.Finder, Runs: f.Runs, Transfers: f.Transfers},
		seeder: f.Seeder,
	}
	cmd := command.New(command.Spec{
		Use:   "serve",
		Short: "Let an editor or another agent queue and follow this checkout's tasks, over stdio",
		More: "The flags are the terms of every task that it queues. " +
			"It cannot change them, accept or land a result, approve a call or allow an endpoint.",
		Example: `mcp serve --check "go test ./..." --budget-usd 2`,
		Run:     command.In(f.Scopes.Workspace, o.run),
	})
	o.template.Declare(cmd)
	return cmd
}

func (o *serveOptions) run(ctx context.Context, scope schemas.Scope, _ []string) error {
	if _, err := o.template.For("anything"); err != nil {
		return err
	}
	o.desk.Project = scope.Project()
	o.desk.Order = func(ctx context.Context, objective string) (p schemas.OrderRun, err error) {
		if p.Template, err = o.template.For(objective); err != nil {
			return p, err
		}
		p.Source, err = o.seeder.Seed(ctx, source.Flags{})
		return p, err
	}
	return o.desk.Serve(ctx)
}
