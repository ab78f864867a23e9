package tools

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/mosaic-agents/mosaic/internal/basics/inert"
	"github.com/mosaic-agents/mosaic/internal/basics/values"
	"github.com/mosaic-agents/mosaic/sandbox/toolchain"
	"github.com/mosaic-agents/mosaic/schemas"
	"github.com/mosaic-agents/mosaic/ui/cli/exit"
	"github.com/mosaic-agents/mosaic/ui/cli/flags"
)

// registries has the set of endpoints from which each launcher fetches a server.
var registries = map[string]string{
	"npx":      "npm",
	"npm exec": "npm",
	"pnpx":     "npm",
	"pnpm dlx": "npm",
	"yarn dlx": "npm",
	"bunx":     "npm",
	"uvx":      "pypi",
	"uv tool":  "pypi",
	"uv run":   "pypi",
	"pipx run": "pypi",
}

// addNeeds gives a command what it needs in order to start, and the project's sandbox profile lacks.
func (w *wish) addNeeds(ctx context.Context, profile schemas.SandboxProfile) error {
	s := &w.server
	program := filepath.Base(s.Command[0])
	if program == "docker" || program == "podman" {
		return exit.Usage("%s cannot run in a sandbox; start the container yourself and give --url, "+
			"or give the server's own command", program)
	}
	argv, found, err := toolchain.Command(ctx, s.Command)
	if err != nil && !hasProgram(profile, s.Command[0]) {
		return exit.Usage("%s", err)
	}
	if err == nil {
		s.Command = argv
	}
	for _, mount := range found.Mounts {
		if !isShown(mount, slices.Concat(profile.Mounts, s.Mounts)) {
			s.Mounts = append(s.Mounts, schemas.HostPath(mount))
		}
	}
	// An agent could put a program in its workspace, and the server has secrets.
	path := slices.DeleteFunc(values.Strings(profile.Path), func(dir string) bool {
		return isShown(dir, []schemas.HostPath{"/workspace"})
	})
	_, isSecret := w.secrets.Env["PATH"]
	if len(union(path, found.Path)) > len(union(path)) && s.Env["PATH"] == "" && !isSecret {
		path = union(found.Path, path, []string{"/usr/local/bin", "/usr/bin", "/bin"})
		s.Env = merged(s.Env, map[string]string{"PATH": strings.Join(path, ":")})
	}

	registry := registries[program]
	if registry == "" && len(s.Command) > 1 {
		registry = registries[program+" "+s.Command[1]]
	}
	if registry != "" {
		endpoints, _ := flags.Endpoints[schemas.Endpoint]([]string{registry}) // the set exists
		s.Endpoints = union(s.Endpoints, endpoints)
	}
	if len(w.inArguments) > 0 {
		s.Command = throughShell(s.Command, w.inArguments)
	}
	return nil
}

func hasProgram(profile schemas.SandboxProfile, name string) bool {
	return slices.ContainsFunc(profile.Path, func(dir schemas.HostPath) bool {
		info, err := os.Stat(filepath.Join(string(dir), name))
		return err == nil && !info.IsDir()
	})
}

func isShown(path string, mounts []schemas.HostPath) bool {
	return slices.ContainsFunc(mounts, func(mount schemas.HostPath) bool {
		return strings.HasPrefix(path+"/", string(mount)+"/")
	})
}

// throughShell has a shell in the sandbox put secrets into the arguments, so that no file or record holds them.
func throughShell(argv, secrets []string) []string {
	pairs := []string{}
	for _, name := range secrets {
		pairs = append(pairs, "${"+name+"}", "${"+name+"}")
	}
	// The first pair that fits is taken, so only these references are left for the shell to fill in.
	escaper := strings.NewReplacer(append(pairs, `$`, `\$`, `"`, `\"`, `\`, `\\`, "`", "\\`")...)
	script := "exec"
	for _, word := range argv {
		script += ` "` + escaper.Replace(word) + `"`
	}
	return []string{"/bin/sh", "-c", script}
}

// sandboxAdvice names the flags that a command which did not start may need.
func sandboxAdvice(server schemas.ToolServer) string {
	advice := "It runs in a sandbox: --mount shows it a file or folder, --allow-net lets it reach a host, " +
		"and --env or --secret-env gives it a variable."
	for _, word := range server.Command[1:] {
		if _, err := os.Stat(word); err == nil && filepath.IsAbs(word) && !isShown(word, server.Mounts) {
			advice += "\nIf it needs " + inert.Line(word, 0) + ", add --mount " + inert.ShellWord(word) + "."
		}
	}
	return advice
}
