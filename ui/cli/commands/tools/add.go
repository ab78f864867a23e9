package tools

import (
	"context"
	"maps"
	"net/http"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/mosaic-agents/mosaic/schemas"
	"github.com/mosaic-agents/mosaic/ui/cli/command"
	"github.com/mosaic-agents/mosaic/ui/cli/exit"
	"github.com/mosaic-agents/mosaic/ui/cli/flags"
	"github.com/mosaic-agents/mosaic/ui/cli/local"
)

type addOptions struct {
	installer installer
	reach     reachFlags

	url, tokenEnv             string
	env, secretEnv, headerEnv []string
	tools, repeatable         []string

	signIn                    bool
	clientID, clientSecretEnv string
	scopes                    []string
}

func newAdd(f *command.Factory) *cobra.Command {
	o := &addOptions{installer: newInstaller(f)}
	cmd := command.New(command.Spec{
		Use:   "add NAME -- [COMMAND...]",
		Short: "Show an MCP server's tools, pin them, and give them to this project's coder",
		More: "Give a command, which runs in a sandbox of its own, or --url. " +
			"With NAME alone it pins the tools anew, and any flags add to what the server has.",
		Example: "mcp add memory -- npx -y @modelcontextprotocol/server-memory\n" +
			"  mosaic mcp add tracker --url https://mcp.example.com/mcp --token-env TRACKER_TOKEN",
		Run: command.In(f.Scopes.Project, o.run),
	})
	set := cmd.Flags()
	set.StringVar(&o.url, "url", "", "where the server speaks streamable HTTP")
	set.StringVar(&o.tokenEnv, "token-env", "", "the environment variable that holds the bearer token for --url")
	set.StringArrayVar(&o.headerEnv, "header-env", nil,
		"send a header whose secret value a variable holds (repeatable)")
	set.BoolVar(&o.signIn, "sign-in", false, "sign in with OAuth anew, even if the server lists its tools without")
	set.StringVar(&o.clientID, "client-id", "", "sign in as this OAuth client, in place of registering one")
	set.StringVar(&o.clientSecretEnv, "client-secret-env", "",
		"the environment variable that holds that client's secret")
	set.StringArrayVar(&o.scopes, "scope", nil, "sign in with this OAuth scope as well (repeatable)")
	set.StringArrayVar(&o.env, "env", nil, "give the command a variable that is no secret (repeatable)")
	set.StringArrayVar(&o.secretEnv, "secret-env", nil,
		"give the command this variable of yours, as a secret (repeatable)")
	set.StringArrayVar(&o.tools, "tool", nil, "give the coder only this tool (repeatable)")
	set.StringArrayVar(&o.repeatable, "repeatable", nil, "this tool is safe to call twice (repeatable)")
	o.reach.declare(cmd)
	return cmd
}

func (o *addOptions) run(ctx context.Context, project schemas.Scope, args []string) error {
	w, err := o.wish(args[0], args[1:])
	if err != nil {
		return err
	}
	if err := o.installer.prepare(ctx, project, &w); err != nil {
		return err
	}
	added, err := o.installer.install(ctx, project, w)
	if err != nil {
		return err
	}
	return o.installer.report(added)
}

func (o *addOptions) wish(name string, argv []string) (w wish, err error) {
	if w.name, err = serverName(name); err != nil {
		return w, err
	}
	if len(argv) > 0 && o.url != "" {
		return w, exit.Usage("give a command or --url, not both")
	}
	if len(argv) > 0 && isURL(argv[0]) {
		return w, exit.Usage("a URL goes after --url")
	}
	if w.server, err = o.reach.server(); err != nil {
		return w, err
	}
	w.server.Command = argv
	w.server.URL = o.url
	w.server.Repeatable = flags.As[schemas.Label](o.repeatable)
	w.only = flags.As[schemas.Label](o.tools)
	if err := o.readVariables(&w); err != nil {
		return w, err
	}
	return w, o.readCredentials(&w)
}

func (o *addOptions) readVariables(w *wish) (err error) {
	w.server.Env = map[string]string{}
	for _, pair := range o.env {
		name, value, ok := strings.Cut(pair, "=")
		if !ok {
			return exit.Usage("--env takes NAME=VALUE; for a variable of yours, use --secret-env")
		}
		w.server.Env[name] = value
	}
	w.secrets.Env = map[string]string{}
	for _, name := range o.secretEnv {
		if w.secrets.Env[name], err = local.SecretFrom("secret-env", name); err != nil {
			return err
		}
	}
	for _, name := range slices.Sorted(maps.Keys(w.server.Env)) {
		if _, both := w.secrets.Env[name]; both {
			return exit.Usage("%s is given by both --env and --secret-env; leave one out", name)
		}
	}
	return nil
}

func (o *addOptions) readCredentials(w *wish) (err error) {
	w.secrets.Headers = map[string]string{}
	for _, pair := range o.headerEnv {
		header, variable, ok := strings.Cut(pair, "=")
		if !ok {
			return exit.Usage("--header-env takes HEADER=VARIABLE, such as X-API-Key=MY_KEY")
		}
		header = http.CanonicalHeaderKey(header)
		if w.secrets.Headers[header], err = local.SecretFrom("header-env", variable); err != nil {
			return err
		}
	}
	if o.tokenEnv != "" {
		token, err := local.SecretFrom("token-env", o.tokenEnv)
		if err != nil {
			return err
		}
		w.secrets.Headers[authorization] = "Bearer " + strings.TrimPrefix(token, "Bearer ")
	}

	w.signIn.ClientID = o.clientID
	w.signIn.Scopes = strings.Fields(strings.Join(o.scopes, " "))
	w.mustSignIn = o.signIn || o.clientID != "" || len(o.scopes) > 0
	switch {
	case w.mustSignIn && w.secrets.Headers[authorization] != "":
		return exit.Usage("give a token or sign in, not both")
	case o.clientSecretEnv == "":
		return nil
	case o.clientID == "":
		return exit.Usage("--client-secret-env goes with --client-id")
	}
	w.signIn.ClientSecret, err = local.SecretFrom("client-secret-env", o.clientSecretEnv)
	return err
}
