package commands

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"log/slog"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/mosaic-agents/mosaic/internal/basics/values"
	"github.com/mosaic-agents/mosaic/sandbox"
	"github.com/mosaic-agents/mosaic/sandbox/egress"
	"github.com/mosaic-agents/mosaic/schemas"
)

// Server is the daemon's end of an MCP server that is about to be started.
type Server struct {
	Name schemas.ID
	schemas.ToolServer
	// Secrets are variables that are recorded nowhere. Hide takes them out of a text.
	Secrets map[string]string
	Hide    func(string) string
	// Input and Output carry the protocol. Output is closed when the server has ended.
	Input  io.Reader
	Output io.WriteCloser
}

// serverSpec describes a server's sandbox, all but its workspace and its log. It has the project's toolchains, and
// shares no folder with the agent's commands.
func serverSpec(j *job, server *Server, home string) sandbox.Spec {
	spec := sandbox.Spec{
		Argv:   server.Command,
		Dir:    sandbox.WorkspacePath,
		System: true,
		Listen: proxyPort,
		Limits: limitsOf(j.Limits),
		Mounts: []sandbox.Mount{{Source: home, Target: sandbox.HomePath, Writable: true}},
		Stdin:  server.Input,
		Stdout: server.Output,
	}
	if len(j.Limits.Paths) == 0 {
		spec.Scratch = []string{sandbox.WorkspacePath}
	}
	for _, host := range slices.Concat(j.profile.Mounts, server.Mounts) {
		spec.Mounts = append(spec.Mounts, sandbox.Mount{Source: string(host), Target: string(host), Optional: true})
	}
	// The project's own variables and PATH may lead into the workspace, where the agent could put a program.
	bare := *j
	bare.project = schemas.ProjectPolicy{}
	bare.profile.Path = slices.DeleteFunc(slices.Clone(j.profile.Path), func(dir schemas.HostPath) bool {
		return strings.HasPrefix(string(dir), sandbox.WorkspacePath)
	})
	spec.Env = environment(&bare, nil)
	for _, variables := range []map[string]string{server.Env, server.Secrets} {
		for _, name := range slices.Sorted(maps.Keys(variables)) {
			spec.Env = append(spec.Env, name+"="+variables[name])
		}
	}
	// A program such as npx or python takes settings and code from its folder.
	if len(server.Secrets) > 0 || len(server.Endpoints) > 0 {
		spec.Dir = sandbox.HomePath
	}
	j.routes, spec.Hosts = egress.Routes(values.Strings(j.Limits.Endpoints))
	trustWorkplace(&spec, j)
	return spec
}

// hiding keeps a server's secrets out of its log.
type hiding struct {
	to   io.Writer
	hide func(string) string
}

func (h hiding) Write(p []byte) (int, error) {
	_, err := io.WriteString(h.to, h.hide(string(p)))
	return len(p), err
}

// TryServer runs a server on no files while use runs, for its owner to look at. It returns the end of the server's log.
func (b Builder) TryServer(
	ctx context.Context, server *Server, profile schemas.SandboxProfile, limits schemas.SandboxLimits, use func() error,
) (log string, err error) {
	if err := os.MkdirAll(b.Skills.Dir, 0o700); err != nil {
		return "", err
	}
	dir, err := os.MkdirTemp(b.Skills.Dir, "trial")
	if err != nil {
		return "", err
	}
	defer os.RemoveAll(dir) // the next daemon empties the folder above
	user := b.Sandbox.User()
	if err := os.Chown(dir, user.UID, user.GID); err != nil {
		return "", err
	}
	j := &job{profile: profile}
	j.Limits = limits
	spec := serverSpec(j, server, dir)
	said := &Process{}
	spec.Stderr = hiding{said, server.Hide}
	if j.cohort, err = b.Sandbox.Prepare(ctx, spec); err != nil {
		return "", err
	}
	proxy := j.serveEgress(func(string, string) error { return nil }, slog.New(slog.DiscardHandler))
	unstarted := j.cohort.Open()
	ended := make(chan error, 1)
	go func() {
		_, _, unproven := j.cohort.Wait()
		ended <- cmp.Or(unproven, server.Output.Close())
	}()
	if err = unstarted; err == nil {
		err = use()
	}
	j.cohort.Kill()
	err = cmp.Or(err, <-ended)
	text, _ := said.Unread()
	for _, endpoint := range proxy.Close() {
		text = fmt.Appendf(text, "\nA connection to %s was refused; --allow-net allows it.", endpoint)
	}
	return string(text), err
}
