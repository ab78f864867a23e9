package policyfiles

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/mosaic-agents/mosaic/schemas"
	"github.com/mosaic-agents/mosaic/schemas/strict"
)

func faultAt(pointer, format string, args ...any) error {
	return &strict.Error{Pointer: pointer, Problem: fmt.Sprintf(format, args...)}
}

// toolName is what providers take as part of a tool's name.
var toolName = regexp.MustCompile(`^[a-z0-9_-]{1,60}$`)

func checkCommand(_ Loader, id schemas.ID, profile schemas.CommandProfile) error {
	if !toolName.MatchString(string(id)) {
		return errors.New("a command profile's name becomes a tool's, so it has no dot and at most 60 characters")
	}
	var grammar struct {
		Type       string                    `json:"type"`
		Properties map[string]jsontext.Value `json:"properties"`
	}
	if _, err := strict.Compile(profile.Parameters); err != nil {
		return faultAt("/parameters", "not a usable JSON Schema: %s", err)
	}
	if json.Unmarshal(profile.Parameters, &grammar) != nil || grammar.Type != "object" {
		return faultAt("/parameters", "must describe an object: add type: object")
	}
	for i, word := range profile.Argv {
		if name, isSlot := schemas.Slot(word); isSlot && grammar.Properties[name] == nil {
			return faultAt(fmt.Sprintf("/argv/%d", i), "the slot %s is not among the parameters' properties", word)
		}
		for name := range grammar.Properties {
			if slot := "{" + name + "}"; word != slot && strings.Contains(word, slot) {
				return faultAt(fmt.Sprintf("/argv/%d", i),
					"%s must be a whole argument, since nothing is spliced into text", slot)
			}
		}
	}
	return nil
}

func checkPrincipal(_ Loader, id schemas.ID, principal schemas.Principal) error {
	if id == "owner" || principal.UID == os.Geteuid() {
		return faultAt("/uid", "the owner is the account that runs the daemon, and needs no file")
	}
	return nil
}

var envName = regexp.MustCompile(`^[A-Za-z_][A-Za-z0-9_]*$`)

// checkMount faults a host path that commands must not see.
func (l Loader) checkMount(pointer string, mount schemas.HostPath) error {
	home, _ := os.UserHomeDir() // empty if there is none to protect
	real := resolved(string(mount))
	for _, private := range l.Private {
		private = resolved(private)
		if holds(real, private) || holds(private, real) {
			return faultAt(pointer,
				"this would show commands %s, which is Mosaic's own; mount something narrower", private)
		}
	}
	showsHome := real == "/home" || home != "" && holds(real, resolved(home))
	if showsHome || live(real) || live(filepath.Clean(string(mount))) {
		return faultAt(pointer,
			"this would show commands a whole home folder or the host's runtime state; mount just the toolchain")
	}
	return nil
}

func checkSandbox(l Loader, _ schemas.ID, profile schemas.SandboxProfile) error {
	err := cmp.Or(checkEnv(profile.Env), checkPorts(profile))
	for i, mount := range profile.Mounts {
		err = cmp.Or(err, l.checkMount(fmt.Sprintf("/mounts/%d", i), mount))
	}
	for i, cache := range profile.Caches {
		err = cmp.Or(err, l.checkMount(fmt.Sprintf("/caches/%d/from", i), cache.From))
	}
	if err != nil {
		return err
	}
	switch limits := profile.Limits; {
	case limits.Time.Duration() <= 0 || limits.MaxTime.Duration() < limits.Time.Duration():
		return faultAt("/limits/maxTime", "must be at least as long as time")
	case limits.Output.Bytes() > 16<<20:
		return faultAt("/limits/output", "must be at most 16M, since it is held in memory")
	}
	return nil
}

// live reports whether a path is, holds or lies in the host's processes, devices or sockets. A read-only
// mount does not keep a command from connecting to a socket.
func live(path string) bool {
	if info, err := os.Stat(path); err == nil && info.Mode().Type() == os.ModeSocket {
		return true
	}
	// NixOS keeps its programs under /run.
	return !holds("/run/current-system", path) && slices.ContainsFunc([]string{
		"/proc", "/sys", "/dev", "/run", "/var/run",
	}, func(dir string) bool {
		return holds(path, dir) || holds(dir, path)
	})
}

func resolved(path string) string {
	if real, err := filepath.EvalSymlinks(path); err == nil {
		return real
	}
	return filepath.Clean(path)
}

func holds(outer, inner string) bool {
	return outer == "/" || outer == inner || strings.HasPrefix(inner, outer+"/")
}

// mentions lists the fields by which one registry's definitions name another's.
var mentions = map[schemas.Registry]map[string]schemas.Registry{
	schemas.Agents: {
		"ceiling":  schemas.Roles,
		"settings": schemas.ModelSettings,
		"commands": schemas.CommandProfiles,
	},
	schemas.ModelSettings: {
		"account":      schemas.Accounts,
		"alternatives": schemas.ModelSettings,
		"forOthers":    schemas.ModelSettings,
	},
	schemas.Principals: {"role": schemas.Roles},
	schemas.ProjectPolicies: {
		"sandbox":  schemas.SandboxProfiles,
		"settings": schemas.ModelSettings,
		"mcp":      schemas.ToolServers,
	},
}

// Check finds names that lead nowhere, users who are mapped twice, and uses of a plan that its terms forbid.
func (s Set) Check() error {
	var faults []error
	users := map[string]Name{}
	for _, name := range s.Names() {
		fault := func(err error) {
			if source := s[name].source; source != nil {
				faults = append(faults, source.locate(err))
			} else {
				faults = append(faults, fmt.Errorf("%s: %w", name, err))
			}
		}
		var fields map[string]jsontext.Value
		if err := json.Unmarshal(s[name].Content, &fields); err != nil {
			return err
		}
		for _, field := range slices.Sorted(maps.Keys(mentions[name.Registry])) {
			registry := mentions[name.Registry][field]
			ids := []schemas.ID{""}
			value := fields[field] // one ID, or a list of them
			if value == nil || json.Unmarshal(value, &ids[0]) != nil && json.Unmarshal(value, &ids) != nil {
				continue
			}
			for _, id := range ids {
				if _, ok := s[Name{registry, id}]; !ok {
					fault(faultAt("/"+field, "there is no %s/%s.yaml", registry, id))
				}
			}
		}
		if err := cmp.Or(s.misusesPlan(name), s.namesUnknownTool(name)); err != nil {
			fault(err)
		}
		if uid := string(fields["uid"]); name.Registry == schemas.Principals {
			if other, twice := users[uid]; twice {
				fault(faultAt("/uid", "user %s is also %s", uid, other))
			}
			users[uid] = name
		}
	}
	return errors.Join(faults...)
}
