package cli

import (
	"strings"

	"github.com/spf13/cobra"

	"github.com/mosaic-agents/mosaic/internal/outside/privilege"
	"github.com/mosaic-agents/mosaic/schemas"
)

func (a *app) capabilityCommands() *cobra.Command {
	var rationale string
	run := a.command("run CAPABILITY [ARGUMENT...]", "Make a privileged call yourself, with arguments as NAME=VALUE", "capability run package.install package=jq",
		inScope(a.workspaceScope, func(scope schemas.Scope, args []string) error {
			p := schemas.CallCapability{Capability: schemas.ID(args[0]), Arguments: map[string]string{}, Rationale: schemas.Text(rationale)}
			for _, pair := range args[1:] {
				name, value, ok := strings.Cut(pair, "=")
				p.Arguments[name] = value
				if !ok {
					return usage("give each argument as NAME=VALUE, not %q", pair)
				}
			}
			call, err := ask[schemas.CallView](a, on(schemas.OpCapabilityCall, scope), p)
			if err == nil {
				err = a.result(call, func() { a.out.text(plain, call.Output) })
			}
			switch {
			case err != nil:
				return err
			case call.Status == schemas.CallWaiting:
				return &exit{exitNeedsPerson, "it waits for a signed approval: `mosaic approval approve " + call.ID.Short() + "`"}
			case call.ExitCode == nil || *call.ExitCode != 0:
				return &exit{exitFailed, call.Outcome}
			}
			return nil
		}))
	run.Flags().StringVar(&rationale, "rationale", "", "why, for whoever approves it")
	return group("capability", "Use the privileged helper", run,
		a.command("check FILE", "Validate a privilege registry", "capability check privileges.yaml", func(args []string) error {
			content, err := readAtMost(args[0], privilege.MaxFileBytes)
			if err != nil {
				return err
			}
			registry, err := privilege.Parse(content)
			if err == nil {
				err = registry.CheckHost()
			}
			if err != nil {
				return schemas.Refuse(schemas.ReasonInvalidRequest, "%s is not a valid registry:\n%s", args[0], err)
			}
			return a.result(registry, func() {
				a.out.line("%s is valid: version %d, with %d capabilities.", args[0], registry.Version, len(registry.Capabilities))
			})
		}),
		a.command("example", "Print a registry to start from", "capability example > privileges.yaml", func([]string) error {
			return a.result(registryExampleResult{privilege.Example}, func() { a.out.text(plain, privilege.Example) })
		}),
		a.command("list", "List the helper's capabilities", "capability list", func([]string) error {
			all, err := a.capabilities()
			if err != nil {
				return err
			}
			return list(a, all, "NAME CLASS USER COMMAND", func(c schemas.Capability) []string {
				return []string{c.Name, c.Class, c.User, strings.Join(c.Argv, " ")}
			})
		}))
}

func (a *app) capabilities() ([]schemas.Capability, error) {
	scope, err := a.widestScope()
	if err != nil {
		return nil, err
	}
	registry, err := ask[schemas.Capabilities](a, on(schemas.OpCapabilityRead, scope), schemas.ReadCapabilities{})
	return registry.Capabilities, err
}
