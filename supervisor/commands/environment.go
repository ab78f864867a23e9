package commands

import (
	"maps"
	"slices"
	"strings"

	"github.com/mosaic-agents/mosaic/sandbox"
	"github.com/mosaic-agents/mosaic/sandbox/egress"
	"github.com/mosaic-agents/mosaic/sandbox/packages"
	"github.com/mosaic-agents/mosaic/sandbox/provision"
	"github.com/mosaic-agents/mosaic/schemas"
)

// equip adds a command's variables, caches, services and routes, and the snapshot of a restore. An install
// gets no service and no forward, since its key could not cover them.
func (b Builder) equip(spec *sandbox.Spec, j *job) error {
	for _, cache := range j.profile.Caches {
		if !cache.InstallOnly || j.is(schemas.SetupInstall) {
			spec.Mounts = append(spec.Mounts, sandbox.Mount{
				Source:   string(cache.From),
				Target:   string(cache.From),
				Optional: true,
			})
		}
	}
	if j.is(schemas.SetupRestore) && j.Setup.Key != "" {
		if !b.Setups.Has(j.Setup.Key) {
			const text = "what the set-up installed could not be kept; the daemon's log says why"
			return schemas.Refuse(schemas.ReasonMissingState, text)
		}
		made := b.Setups.Snapshot(j.Setup.Key)
		spec.Mounts = append(spec.Mounts, sandbox.Mount{Source: made.Files(), Target: provision.SnapshotFiles})
		spec.Mounts = append(spec.Mounts, sandbox.Mount{
			Source: made.Home(), Target: provision.SnapshotHome,
		})
	}
	var ofServices map[string]string
	if j.Setup == nil || j.is(schemas.SetupScript) {
		spec.Services, ofServices = provision.Services(j.profile.Services)
	}
	j.routes, spec.Hosts = routesOf(j, spec.Services)
	if j.Setup == nil && b.Backgrounds.servicesOf(j.execution.ID) != nil {
		spec.Services = nil // it reaches those of its execution
	}
	spec.Env = environment(j, ofServices)
	return nil
}

// addPackages shows the project's own store of packages. A host that has none goes by the network.
func (b Builder) addPackages(spec *sandbox.Spec, j *job, workspace string) {
	if j.is(schemas.SetupScript) {
		spec.Files = append(spec.Files, provision.IfChanged())
	}
	if len(j.project.Packages) == 0 {
		return
	}
	store := b.Disk.Packages(j.Scope.ProjectID)
	spec.Mounts = append(spec.Mounts, sandbox.Mount{Source: store.Cache(), Target: packages.CachePath, Optional: true})
	// Without the write lease it would go unrecorded.
	if j.is(schemas.SetupRestore) && j.Writes {
		spec.Mounts = append(spec.Mounts,
			sandbox.Mount{Source: store.Installed(), Target: provision.Installed, Optional: true},
			sandbox.Mount{Source: workspace, Target: provision.Destination, Writable: true})
	}
}

// vimInit makes vim quit once it waits for a key that cannot come. Other editors and pagers give up by themselves,
// but vim turns from an empty input to its error stream, and waits there for ever.
const vimInit = `set noswapfile viminfo= | if resolve('/proc/self/fd/0') ==# '/dev/null' | ` +
	`execute 'autocmd SafeState * call writefile(["", "vim: there is no terminal, so nobody can type; ` +
	`change files with the edit tool or sed"], "/dev/stderr", "a") | cquit' | endif`

func environment(j *job, ofServices map[string]string) (env []string) {
	var dirs []string
	for _, dir := range slices.Concat(j.project.Path, j.profile.Path) {
		dirs = append(dirs, string(dir))
	}
	if j.is(schemas.SetupScript) {
		dirs = append(dirs, provision.Programs)
	}
	values := map[string]string{
		"PATH": strings.Join(append(dirs, "/usr/local/bin:/usr/bin:/bin"), ":"),
		"HOME": sandbox.HomePath, "USER": "mosaic", "LOGNAME": "mosaic", "LANG": "C.UTF-8", "TERM": "dumb",
		"PAGER": "cat", "GIT_EDITOR": "true", "GIT_TERMINAL_PROMPT": "0", "VIMINIT": vimInit,
	}
	for _, layer := range []map[string]string{ofServices, j.profile.Env, j.project.Env} {
		maps.Copy(values, layer)
	}
	for _, name := range slices.Sorted(maps.Keys(values)) {
		env = append(env, name+"="+values[name])
	}
	return append(env, egress.Env(proxyPort)...)
}
