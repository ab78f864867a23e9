package engine

import (
	"crypto/sha256"
	_ "embed"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/mosaic-agents/mosaic/engine/install"
	"github.com/mosaic-agents/mosaic/sandbox"
)

//go:embed bridge/bridge.mjs
var bridgeSource []byte

// Places inside the engine's sandbox.
const (
	agentDir         = "/mosaic/agent"
	bridgePath       = "/mosaic/bridge.mjs"
	toolsPath        = "/mosaic/tools.json"
	promptPath       = "/mosaic/system-prompt.md"
	compileCachePath = "/mosaic/compile-cache"
	sessionDir       = "/mosaic/session"
	sessionPath      = sessionDir + "/" + SessionFile
	relayPort        = 8787
)

// profile is the part of the sandbox that is the same for every engine. Its
// working directory is an empty stand-in, there so that Pi's session files name
// the workspace.
func profile() sandbox.Spec {
	spec := sandbox.Spec{
		Argv: []string{
			"--mode", "rpc", "--offline", "--no-approve", "--no-builtin-tools",
			"--no-extensions", "--no-skills", "--no-prompt-templates", "--no-themes", "--no-context-files",
			"--system-prompt", promptPath, "--append-system-prompt", "",
			"--session", sessionPath, "--session-dir", sessionDir,
			"--extension", bridgePath, "--model", modelAlias,
		},
		Env: []string{
			"HOME=" + agentDir,
			"TMPDIR=/tmp",
			"NODE_COMPILE_CACHE=" + compileCachePath,
			"PI_CODING_AGENT_DIR=" + agentDir,
			"PI_OFFLINE=1",
			"PI_TELEMETRY=0",
			"PI_SKIP_VERSION_CHECK=1",
		},
		Dir:     sandbox.WorkspacePath,
		Scratch: []string{agentDir, sandbox.WorkspacePath},
		Files:   []sandbox.File{{Target: bridgePath, Content: bridgeSource}},
		Listen:  relayPort,
	}
	needed := []string{
		"/lib", "/lib64", "/usr/lib", "/usr/lib64", "/etc/ld.so.cache", "/usr/share/nodejs", "/usr/share/icu",
	}
	// What the dynamic loader needs, and the scripts that distributions keep
	// outside their Node. No folder of programs is among them.
	for _, path := range needed {
		spec.Mounts = append(spec.Mounts, sandbox.Mount{Source: path, Target: path, Optional: true})
	}
	return spec
}

// Image identifies the software that an engine consists of: the installation,
// the bridge and the sandbox's profile.
func Image(i install.Installation) string {
	p := profile()
	return fmt.Sprintf("sha256:%x", sha256.Sum256(encode([]any{
		i.Image, p.Argv, p.Env, p.Dir, p.System, p.Scratch, p.Mounts, p.Files, p.Listen,
	})))
}

// sandboxSpec completes the profile for one launch.
func sandboxSpec(c Config, m model, user sandbox.User) sandbox.Spec {
	i, spec := c.Installation, profile()
	spec.Limits = c.Limits
	spec.Argv = slices.Concat(i.Command(), spec.Argv, []string{"--provider", m.provider})
	if c.Thinking != "" {
		spec.Argv = append(spec.Argv, "--thinking", c.Thinking)
	}
	// These keep their host paths: Node finds its libraries, and its compiled code, by path.
	for _, path := range slices.Concat(i.Libraries, []string{i.Node, i.Dir}) {
		shown := func(m sandbox.Mount) bool { return strings.HasPrefix(path+"/", m.Target+"/") }
		if !slices.ContainsFunc(spec.Mounts, shown) {
			spec.Mounts = append(spec.Mounts, sandbox.Mount{Source: path, Target: path})
		}
	}
	spec.Mounts = append(spec.Mounts, compileCache(i, user)...)
	// With the file alone mounted, the engine cannot swap it for a link or put anything beside it.
	spec.Mounts = append(spec.Mounts, sandbox.Mount{
		Source:   filepath.Join(c.SessionDir, SessionFile),
		Target:   sessionPath,
		Writable: true,
	})

	type tool struct {
		Name        string          `json:"name"`
		Description string          `json:"description"`
		Parameters  json.RawMessage `json:"parameters"`
	}
	tools := []tool{}
	for _, t := range c.Tools {
		tools = append(tools, tool{t.Name, t.Description, t.Parameters})
	}
	spec.Files = append(spec.Files,
		sandbox.File{Target: toolsPath, Content: encode(tools)},
		sandbox.File{Target: promptPath, Content: []byte(c.systemPrompt())},
		sandbox.File{Target: agentDir + "/models.json", Content: encode(m.modelsFile())},
		sandbox.File{Target: agentDir + "/settings.json", Content: encode(m.settingsFile())},
	)
	return spec
}

// compileCache shows the code compiled at installation under the name that
// Node will look for, which ends in the ID of the user who runs it.
func compileCache(i install.Installation, user sandbox.User) []sandbox.Mount {
	entries, _ := os.ReadDir(i.CompileCache())
	var mounts []sandbox.Mount
	for _, entry := range entries {
		name := strings.TrimRight(entry.Name(), "0123456789") + strconv.Itoa(user.UID)
		mounts = append(mounts, sandbox.Mount{
			Source: filepath.Join(i.CompileCache(), entry.Name()), Target: compileCachePath + "/" + name,
		})
	}
	return mounts
}

// encode returns one line of JSON, for values of this package that always have one.
func encode(value any) []byte {
	data, err := json.Marshal(value)
	if err != nil {
		panic(err)
	}
	return append(data, '\n')
}
