package broker

import (
	"slices"
	"strings"
	"testing"

	"github.com/mosaic-agents/mosaic/engine"
	"github.com/mosaic-agents/mosaic/engine/tools"
	"github.com/mosaic-agents/mosaic/schemas"
)

// fenced returns an agent that may write docs and read src/lib, among files and links that it may not.
func fenced(t *testing.T) (agent, unlimited asker) {
	r := newRig(t)
	unlimited = r.worker("builder", "coder")
	unlimited.shell(`mkdir -p docs docs-old src/lib secret
		for f in docs/a docs-old/a src/lib/a src/main secret/key; do echo "word in $f" > $f; done
		ln -s ../secret/key docs/key; ln -s ../secret docs/dir; ln -s ../secret/absent docs/dangling; ln -s ../src/lib/a docs/lib
		ln -s /etc/passwd docs/host; ln -s .. docs/up; ln -s docs/a door`)
	limits := writing("docs")
	limits.Paths = append(limits.Paths, schemas.PathGrant{
		Path: new(schemas.Path("src/lib")), Access: schemas.ReadAccess,
	})
	return r.worker("writer", "coder", limited(limits)), unlimited
}

func TestEveryViewOfFilesKeepsToTheGrantedPaths(t *testing.T) {
	agent, _ := fenced(t)
	for _, path := range []schemas.Path{"docs/a", "src/lib/a", "docs/lib"} {
		get[schemas.Files](agent, schemas.OpFileRead, contents(path))
	}
	for _, path := range []schemas.Path{
		"docs-old/a",
		"src/main",
		"door",
		"docs/key",
		"docs/dir/key",
		"docs/dir/absent",
		"docs/dangling",
		"docs/host",
		"docs/up/src/main",
	} {
		agent.denied(schemas.OpFileRead, contents(path), "")
		agent.denied(schemas.OpFileRead, schemas.ReadFile{View: schemas.ViewDigest, Path: path}, "")
		agent.denied(schemas.OpFileRead, schemas.ReadFile{View: schemas.ViewMatches, Path: path, Pattern: "word"}, "")
	}
	agent.denied(schemas.OpFileRead, schemas.ReadFile{View: schemas.ViewListing, Path: "docs/dir"}, "")
	for p, want := range map[schemas.ReadFile]string{
		listing:                                  "docs src",
		{View: schemas.ViewListing, Path: "src"}: "lib",
		{View: schemas.ViewListing, Path: "docs/up"}: "docs src",
		{View: schemas.ViewPaths, Glob: "**/a"}:      "docs/a src/lib/a",
		{View: schemas.ViewMatches, Pattern: "word"}: "docs/a src/lib/a",
	} {
		files := get[schemas.Files](agent, schemas.OpFileRead, p)
		names := files.Paths
		for _, entry := range files.Entries {
			names = append(names, entry.Name)
		}
		for _, line := range files.Lines {
			names = append(names, line.Path)
		}
		slices.Sort(names)
		if strings.Join(names, " ") != want {
			t.Errorf("%s of %q: got %v, want %s", p.View, p.Path, names, want)
		}
	}
}

func TestFileChangesAndCommandsKeepToTheGrantedPaths(t *testing.T) {
	agent, unlimited := fenced(t)
	for _, path := range []schemas.Path{
		"new", "docs-old/new", "src/lib/new", "docs/lib", "docs/dir/new", "docs/dangling", "docs/up/new", "docs/host",
	} {
		agent.denied(schemas.OpFileChange, put(path), "")
	}
	get[schemas.FileOutcome](agent, schemas.OpFileChange, put("docs/deep/new"))
	agent.refused(schemas.OpFileChange, put("docs/a"), schemas.ReasonStaleRevision, "")

	report := agent.shell(`exec 2>/dev/null; cat secret/key docs/key docs/dir/key src/main docs-old/a src/lib/a
		for f in docs/made src/lib/made docs/lib docs/dir/made src/made made; do echo x > $f; done`)
	if string(report.Output) != "word in src/lib/a\n" || len(report.Files) != 1 || report.Files[0].Path != "docs/made" {
		t.Errorf("the command read %q and changed %+v", report.Output, report.Files)
	}
	readOnly := schemas.Shell(agent.execution(), "echo x > docs/another")
	readOnly.ReadOnly = true
	got := get[schemas.CommandReport](agent, schemas.OpCommandExecute, readOnly)
	if got.Finished.Outcome != schemas.CommandFailed {
		t.Errorf("a read-only command ended as %s", got.Describe())
	}

	// The granted folder itself becomes a link.
	unlimited.shell("rm -r docs; ln -s secret docs")
	agent.denied(schemas.OpFileRead, contents("docs/key"), "")
	agent.denied(schemas.OpFileChange, put("docs/new"), "")
	agent.refused(schemas.OpCommandExecute, schemas.Shell(agent.execution(), "cat docs/key"),
		schemas.ReasonUnsupportedCapability, "symbolic link")
}

func TestACommandProfileFixesItsProgramAndItsGrammar(t *testing.T) {
	r := newRig(t)
	agent := r.worker("coder", "coder")
	r.write("commands/greet.yaml", `{description: Greets, argv: [printf, "[%s]", "{name}"],
		parameters: {type: object, additionalProperties: false, required: [name], properties: {name: {type: string, maxLength: 20}}}}`)
	r.write("agents/coder/agent.yaml", "{ceiling: coder, commands: [greet]}")
	r.apply()
	greet := func(arguments string) schemas.ExecuteCommand {
		return schemas.ExecuteCommand{
			ExecutionID: agent.ExecutionID,
			Generation:  1,
			Profile:     "greet",
			Arguments:   []byte(arguments),
		}
	}
	report := get[schemas.CommandReport](agent, schemas.OpCommandExecute, greet(`{"name": "a b; $(id)"}`))
	if string(report.Output) != "[a b; $(id)]" {
		t.Errorf("got %q", report.Output)
	}
	for _, arguments := range []string{
		`{}`,
		`{"name": ["a", "b"]}`,
		`{"name": "a", "script": "id"}`,
		`{"name": "a\u0000"}`,
		`{"name": "longer than twenty letters"}`,
	} {
		agent.refused(schemas.OpCommandExecute, greet(arguments), schemas.ReasonInvalidRequest, "")
	}
	agent.denied(schemas.OpCommandExecute, schemas.Shell(agent.execution(), "id"),
		"may not use the command profile shell")
	pinned := greet(`{"name": "a"}`)
	pinned.ParameterSchema = report.Spec.ParameterSchema
	get[schemas.CommandReport](agent, schemas.OpCommandExecute, pinned)
	pinned.ParameterSchema = schemas.DigestOf([]byte("{}"))
	agent.denied(schemas.OpCommandExecute, pinned, "no other can stand in")
}

func TestAnAgentIsOfferedToolsForExactlyWhatItHolds(t *testing.T) {
	r := newRig(t)
	offered := func(agent asker) string {
		var names []string
		for _, tool := range agent.tools().Definitions() {
			names = append(names, tool.Name)
		}
		return strings.Join(slices.Sorted(slices.Values(names)), " ")
	}
	for role, want := range map[schemas.ID]string{
		"coder":       "bash edit find grep ls message_receive process read write",
		"reader":      "find grep ls message_receive read work_propose work_read",
		"contributor": "bash edit find grep ls message_receive process read work_propose work_read write",
		"reviewer":    "audit_read find grep ls message_receive read task_accept work_read",
		"coordinator": "assignment_change message_receive task_create work_propose work_read",
	} {
		if got := offered(r.worker("as-"+role, role)); got != want {
			t.Errorf("a %s is offered %s", role, got)
		}
	}
	r.hire("idle", "contributor")
	idle := r.owner.launch("idle")
	if got := offered(idle); got != "find grep ls message_receive read work_propose work_read" {
		t.Errorf("a contributor with no assignment is offered %s", got)
	}

	// The list is no guard: a call that it leaves out is refused like any request.
	e := idle.execution()
	everything := tools.For(tools.Agent{
		Execution:  e,
		Operations: Operations(),
		Shell:      true,
	}, func(string) tools.Backend {
		return tools.Requests{Door: agentDoor{broker: r.Broker, caller: idle.Caller}, Execution: e}
	})
	for tool, arguments := range map[string]string{
		"audit_read": `{"view": "entries"}`,
		"bash":       `{"command": "true"}`,
		"write":      `{"path": "a", "content": "x"}`,
	} {
		got := everything.Serve(t.Context(), engine.Call{ID: "call", Tool: tool, Arguments: []byte(arguments)})
		if !got.IsError || strings.Contains(got.Text, "no tool named") {
			t.Errorf("%s: got %+v", tool, got)
		}
	}
}

func TestALinkTellsNothingAboutPathsOutsideTheGrant(t *testing.T) {
	agent, _ := fenced(t)
	for _, path := range []schemas.Path{"docs/dir/key/x", "docs/dir/absent/x"} {
		agent.denied(schemas.OpFileRead, contents(path), "")
		agent.denied(schemas.OpFileChange, put(path), "")
	}
}

func TestAgentsWithDifferentGrantsShareNoHome(t *testing.T) {
	agent, unlimited := fenced(t)
	agent.shell("git config --global core.fsmonitor planted")
	if got := unlimited.shell("git config core.fsmonitor").Output; strings.Contains(string(got), "planted") {
		t.Errorf("an agent held to docs set %q for one that may write everything", got)
	}
}
