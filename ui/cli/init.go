package cli

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/mosaic-agents/mosaic/internal/basics/filelock"
	"github.com/mosaic-agents/mosaic/internal/basics/lazy"
	"github.com/mosaic-agents/mosaic/internal/outside/checkout"
	"github.com/mosaic-agents/mosaic/schemas"
)

func (a *app) initCommand() *cobra.Command {
	var flags modelFlags
	var suggested bool
	cmd := a.command("init", "Set up this checkout: a project, a model and a sandbox profile",
		"init --provider anthropic --model claude-sonnet-5 --api-key-env ANTHROPIC_API_KEY\n  mosaic init --provider ollama --model qwen3-coder --base-url http://localhost:11434/v1",
		func([]string) error { return a.initialize(flags, suggested) })
	cmd.Long = cmd.Short + ".\n\nNothing is written to the checkout. Run it again to change the model; what you edited in the policy folder stays."
	cmd.Flags().StringVar(&flags.provider, "provider", "", "anthropic, openai, openrouter and so on, or any name with --base-url")
	cmd.Flags().StringVar(&flags.model, "model", "", "the model's exact ID")
	cmd.Flags().StringVar(&flags.baseURL, "base-url", "", "where the provider is, if not at its usual address")
	cmd.Flags().StringVar(&flags.api, "api", "", "anthropic-messages, openai-responses or, for an unknown provider by default, openai-completions")
	cmd.Flags().StringVar(&flags.keyVariable, "api-key-env", "", "the variable that holds the key; it is read now and stored")
	cmd.Flags().BoolVar(&flags.noSetup, "no-setup", false, "do not install the engine; exec does not need it")
	cmd.Flags().BoolVar(&suggested, "suggested", false, "turn on the checks, set-up, caches and services that the checkout's files suggest")
	return cmd
}

func (a *app) initialize(flags modelFlags, suggested bool) error {
	c, err := checkout.Find(a.ctx)
	if err != nil {
		return err
	}
	commit, err := c.Head(a.ctx)
	if err != nil {
		return err
	}
	saved, err := a.bindingOf(c)
	if err != nil {
		return err
	}
	project := cmp.Or(schemas.ID(a.project), saved.Project)
	if project != "" && idOf(string(project)) != project {
		return usage("--project takes lower-case letters, digits, dots and dashes, such as %s", idOf(string(project)))
	}
	choice, err := a.chooseModel(flags, project)
	if err != nil {
		return err
	}
	lock, err := a.lockInit()
	if err != nil {
		return err
	}
	defer lock.Close()
	// Another init may have taken the account's name meanwhile, or set up this very checkout.
	if saved, err = a.bindingOf(c); err != nil {
		return err
	}
	project = cmp.Or(project, saved.Project)
	choice.settings.Account = a.accountName(project, choice)
	status, err := a.status()
	if err != nil {
		return err
	}
	if project == "" {
		if project, err = a.freeProjectID(idOf(filepath.Base(c.Root))); err != nil {
			return err
		}
	}
	// The binding is saved first, so that running init again after a failure goes on with the same project.
	if err := a.bind(c, project); err != nil {
		return err
	}
	stack, err := a.stackOf(c)
	if err != nil {
		return err
	}
	written, err := a.writePolicy(project, &choice, status, stack)
	if err != nil {
		return err
	}
	taken, err := a.takeSuggestions(project, suggested)
	if err != nil {
		return err
	}
	written = slices.Compact(slices.Sorted(slices.Values(append(written, taken...))))
	if _, err := ask[schemas.Applied](a, on(schemas.OpConfigApply, schemas.System()), schemas.ApplyConfig{Only: written}); err != nil {
		return err
	}
	if err := a.establish(c, commit, project); err != nil {
		return err
	}
	done := initResult{project, defaultWorkspace, defaultAgent, choice.settings.Account, choice.settings.Model, a.home.Policy()}
	return a.result(done, func() {
		a.out.styled(bold, "Project %s is ready: workspace %s, agent %s, model %s on account %s.", project, done.Workspace, done.Agent, done.Model, done.Account)
		a.out.line("What commands see of this machine is in %s.", a.policyFile(schemas.SandboxProfiles, project))
		a.err.line("\nNext:\n  mosaic run \"what you want done\" --check \"your test command\"")
	})
}

// lockInit has one init wait for another, since each picks a free name and writes the policy that all share.
func (a *app) lockInit() (*os.File, error) {
	if err := os.MkdirAll(a.home.Config, 0o700); err != nil {
		return nil, err
	}
	return filelock.Wait(a.ctx, filepath.Join(a.home.Config, "init.lock"), func() { a.err.line("Waiting for another `mosaic init` to finish.") })
}

var notInID = lazy.Regexp(`[^a-z0-9._-]+`)

// idOf makes a short ID out of any name.
func idOf(name string) schemas.ID {
	id := strings.TrimLeft(notInID().ReplaceAllString(strings.ToLower(name), "-"), "._-")
	return schemas.ID(cmp.Or(strings.TrimRight(id[:min(len(id), 40)], "-"), "project"))
}

// freeProjectID keeps two checkouts with one name apart.
func (a *app) freeProjectID(wanted schemas.ID) (schemas.ID, error) {
	projects, err := recordsOf[schemas.Project](a, schemas.System(), string(wanted))
	taken, unread := a.boundProjects() // an init that failed has bound its checkout, and may have made no project
	if err := cmp.Or(err, unread); err != nil {
		return "", err
	}
	for _, project := range projects {
		taken = append(taken, project.ID)
	}
	id := wanted
	for n := 2; slices.Contains(taken, id); n++ {
		id = schemas.ID(fmt.Sprintf("%s-%d", wanted, n))
	}
	if id != wanted {
		a.err.styled(yellow, "Another checkout has the project %[1]s, so this one is %[2]s. If it is the same one moved, run `mosaic init --project %[1]s`.", wanted, id)
	}
	return id, nil
}

// establish issues whichever of the project, its main workspace and the agent's registrations are missing.
func (a *app) establish(c checkout.Checkout, commit string, id schemas.ID) error {
	scope := schemas.InWorkspace(id, defaultWorkspace)
	project, err := recordAt[schemas.Project](a, scope.Project(), id)
	if err == nil && project.Revision == 0 {
		_, err = a.createProject(scope.Project(), filepath.Base(c.Root), id)
	}
	if err != nil {
		return err
	}
	workspace, err := recordAt[schemas.Workspace](a, scope, defaultWorkspace)
	if err == nil && workspace.Revision == 0 {
		var source *schemas.Seed
		source, err = a.seedAt(c, commit)
		if err == nil {
			_, err = a.createWorkspace(scope, string(defaultWorkspace), source)
		}
	}
	if err != nil {
		return err
	}
	if err := a.remakeMain(scope); err != nil {
		return err
	}
	t := a.together()
	t.enrol(scope, defaultAgent, "coder")
	_, err = t.send()
	return err
}
