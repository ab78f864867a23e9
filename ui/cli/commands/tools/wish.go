package tools

import (
	"cmp"
	"maps"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/net/http/httpguts"

	"github.com/mosaic-agents/mosaic/internal/basics/values"
	"github.com/mosaic-agents/mosaic/internal/outside/toolserver"
	"github.com/mosaic-agents/mosaic/schemas"
	"github.com/mosaic-agents/mosaic/ui/cli/exit"
	"github.com/mosaic-agents/mosaic/ui/cli/flags"
)

const authorization = "Authorization"

// wish is a server as the owner asks for it, before it has been asked for its tools.
type wish struct {
	name    schemas.ID
	server  schemas.ToolServer
	secrets toolserver.Secrets
	// only are the tools for the coder, unless it is to have all.
	only []schemas.Label

	signIn     toolserver.SignIn
	mustSignIn bool

	// inArguments has the secrets whose ${NAME} stands in the command's arguments.
	inArguments []string
	// replaces means that another server has had its name, and hands on nothing.
	replaces bool
}

func serverName(typed string) (schemas.ID, error) {
	if !schemas.ID(typed).Valid() {
		const text = "a server's name has lower-case letters, digits, dots, dashes and underscores, such as %s"
		return "", exit.Usage(text, flags.IDOf(typed))
	}
	return schemas.ID(typed), nil
}

func isURL(word string) bool {
	return strings.HasPrefix(word, "http://") || strings.HasPrefix(word, "https://")
}

func sameTarget(a, b schemas.ToolServer) bool {
	return a.URL == b.URL && slices.Equal(a.Command, b.Command)
}

// inherit keeps whatever a server has had, and the wish does not give anew.
func (w *wish) inherit(old schemas.ToolServer) {
	s := &w.server
	s.Env = merged(old.Env, s.Env)
	maps.DeleteFunc(s.Env, func(name, _ string) bool { return w.secrets.Env[name] != "" })
	s.Mounts = union(old.Mounts, s.Mounts)
	s.Endpoints = union(old.Endpoints, s.Endpoints)
	s.Workspace = cmp.Or(s.Workspace, old.Workspace)
	s.Timeout = cmp.Or(s.Timeout, old.Timeout)
}

// storeIn adds the wish's secrets to those that are stored. A token and a sign-in displace each other.
func (w wish) storeIn(stored *toolserver.Secrets, isNew bool) {
	if isNew || stored.URL != w.server.URL {
		*stored = toolserver.Secrets{URL: w.server.URL}
	}
	stored.Env = merged(stored.Env, w.secrets.Env)
	for name := range w.server.Env {
		delete(stored.Env, name)
	}
	stored.Headers = merged(stored.Headers, w.secrets.Headers)
	stored.InURL = merged(stored.InURL, w.secrets.InURL)
	if w.secrets.Headers[authorization] != "" {
		stored.Grant = toolserver.Grant{}
	}
	if w.mustSignIn {
		delete(stored.Headers, authorization)
	}
}

// check refuses what only the other kind of server can have, and credentials that cannot be sent.
func (w wish) check() error {
	s := w.server
	hasCredentials := w.secrets.HasCredentials() || w.mustSignIn
	if s.URL == "" && hasCredentials {
		return exit.Usage("a token, a header or a sign-in is for --url; a command gets its secrets by --secret-env")
	}
	if s.URL == "" {
		return nil
	}
	if len(s.Env)+len(w.secrets.Env)+len(s.Mounts)+len(s.Endpoints) > 0 || s.Workspace != "" {
		return exit.Usage("--env, --secret-env, --mount, --allow-net and --workspace are for a command, not a URL")
	}
	if u, err := url.Parse(s.URL); err != nil || !isURL(s.URL) || u.Host == "" || u.User != nil || u.Fragment != "" {
		return exit.Usage("the URL must begin with https:// or http://, and have no user, password or #")
	}
	for name, value := range w.secrets.Headers {
		if !httpguts.ValidHeaderFieldName(name) || !httpguts.ValidHeaderFieldValue(value) {
			return exit.Usage("the header %q has a character that HTTP does not allow, in its name or its value", name)
		}
	}
	if err := toolserver.CheckPrivate(s.URL); hasCredentials && err != nil {
		return exit.Usage("%s", err)
	}
	return nil
}

func merged(old, given map[string]string) map[string]string {
	all := map[string]string{}
	maps.Copy(all, old)
	maps.Copy(all, given)
	return all
}

// union keeps the order in which the items first come.
func union[T comparable](lists ...[]T) []T {
	return values.Union(nil, slices.Concat(lists...)...)
}

// reachFlags say what a server may reach, and for how long.
type reachFlags struct {
	allowNet, mounts   []string
	workspace, timeout string
}

func (r *reachFlags) declare(cmd *cobra.Command) {
	set := cmd.Flags()
	set.StringSliceVar(&r.allowNet, "allow-net", nil,
		"let the command reach HOST, HOST:PORT, or a set such as npm or pypi (repeatable)")
	set.StringArrayVar(&r.mounts, "mount", nil, "show the command this file or folder, read-only (repeatable)")
	set.StringVar(&r.workspace, "workspace", "", "let the command read or write the agent's files, at /workspace")
	set.StringVar(&r.timeout, "timeout", "", "how long its start or a call may take, in place of 2m")
}

func (r *reachFlags) server() (server schemas.ToolServer, err error) {
	server.Workspace = schemas.Access(r.workspace)
	if !slices.Contains([]schemas.Access{"", schemas.ReadAccess, schemas.WriteAccess}, server.Workspace) {
		return server, exit.Usage("--workspace takes read or write")
	}
	server.Timeout = schemas.Duration(r.timeout)
	if r.timeout != "" && server.Timeout.Duration() <= 0 {
		return server, exit.Usage("--timeout takes a time with its unit, such as 90s or 10m")
	}
	for _, typed := range r.mounts {
		path, err := filepath.Abs(typed)
		if err == nil {
			_, err = os.Stat(path)
		}
		if err != nil {
			return server, exit.Usage("--mount takes a file or folder of this machine: %s", err)
		}
		server.Mounts = append(server.Mounts, schemas.HostPath(path))
	}
	server.Endpoints, err = flags.Endpoints[schemas.Endpoint](r.allowNet)
	return server, err
}
