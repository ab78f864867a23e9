package e2e

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/mosaic-agents/mosaic/dev/scripted"
	"github.com/mosaic-agents/mosaic/schemas"
)

func TestAnAgentIsHeldToItsPathsAndExplainSaysWhy(t *testing.T) {
	t.Parallel()
	r := ready(t, files{"docs/a.md": "a\n", "main.go": "package main\n"}, scripted.Steps(
		scripted.Use("write", map[string]any{"path": "main.go", "content": "x"}), scripted.Bash("echo b > docs/b.md; echo x > main.go"),
		scripted.Use("work_propose", map[string]any{"proposal": "main.go needs a comment"}), scripted.Say("Done.")))
	r.write("policy/agents/writer/agent.yaml",
		"\uFEFFceiling: contributor\r\ncommands: [shell]\r\ninstrutions: [style.md]\r\n")
	r.write("policy/agents/writer/SOUL.md", "You write documentation.\r\n")
	r.write("policy/agents/writer/style.md", "Use short sentences.\n")
	r.exits(3, words("config apply"), `agent.yaml:3`, `"instrutions"`)
	r.sh(`sed -i s/instrutions/instructions/ "$MOSAIC_HOME/policy/agents/writer/agent.yaml"`)
	r.exits(3, words("registration grant writer"), "config apply")
	mentions(t, r.ok("config apply"), "created agents/writer")
	r.exits(3, words("run anything --agent writer"), "registration grant writer")
	r.ok("registration grant writer --only-write docs")

	view := r.run(0, "document it", "--agent", "writer")
	last := r.model.Requests()[3]
	mentions(t, last.System, "You write documentation.", "Use short sentences.", "docs (write)")
	equal(t, "tools", fmt.Sprint(slices.Sorted(slices.Values(last.Tools))),
		"[bash edit find give_up grep ls message_receive process read work_propose work_read write]")
	mentions(t, last.Messages[2].Text, "project registration", "main.go")
	mentions(t, last.Messages[4].Text, "Read-only file system")
	equal(t, "changed", fmt.Sprint(view.Result.FileCount, view.Result.Files[0].Path), "1docs/b.md")
	mentions(t, r.ok("task list --proposals"), "agent:writer", "needs a comment")

	ask := "explain file.change --agent writer --task " + string(view.ID) + " --path"
	mentions(t, r.ok(ask, "docs/new.md"), "allowed")
	mentions(t, r.ok(ask, "main.go"), "refused (not-authorized) by the project registration")
	mentions(t, r.ok("explain task.accept --agent coder"), "by the agent ceiling")
}

func TestRevokingARegistrationStopsItsRunAtOnce(t *testing.T) {
	t.Parallel()
	r := ready(t, greeter, interrupted)
	task := r.detach("count")
	r.counted()
	r.ok("registration revoke coder")
	failed := r.wait(1, task).Run
	equal(t, "reason", failed.Reason, schemas.ReasonNotAuthorized)
	r.sound()
	mentions(t, r.ok("audit log --type command.finished"), "cancelled")
	check(t, r.Init(r.model.URL).Err())
	r.exits(3, words("run again"), "revoked")
}

func TestAMissionFromProposalToAcceptance(t *testing.T) {
	t.Parallel()
	r := ready(t, greeter, func(ctx context.Context, request scripted.Request) scripted.Reply {
		if strings.Contains(request.Last().Text, "and promptly") {
			return fix
		} else if request.Turn() == 0 {
			return interrupted(ctx, request)
		}
		return scripted.Say("Done.")
	})
	r.ok("mission create --id greet", "greet well")
	r.ok("decision approve greet")
	r.ok("workspace create spike")
	r.ok("task create --id spell --mission greet --check", "sh test.sh", "spell it right")
	r.ok("task create --id later --mission greet --after spell", "then translate it")
	r.exits(3, words("decision approve later"), "prerequisite spell")
	r.exits(3, words("task change spell --after later"), "depend on itself")
	r.exits(3, words("assignment create spell --workspace spike"), "not approved")
	r.ok("decision approve spell")
	r.ok("assignment create spell --id work --workspace spike")
	r.ok("task start spell --detach")
	r.counted()

	r.ok("task change spell --text", "spell it right, and promptly")
	mentions(t, r.ok("assignment list"), "paused")
	equal(t, "run", r.wait(1, "spell").Run.Status, schemas.RunFailed)
	r.exits(3, words("task retry spell"), "paused")
	r.ok("decision approve spell")
	r.ok("assignment select work")
	r.ok("task retry spell")
	r.wait(0, "spell")
	r.ok("task accept spell")
	r.ok("mission change greet --status ready-for-review")
	r.exits(3, words("mission accept greet"), "neither accepted nor canceled")
	r.ok("task cancel later")
	r.ok("mission accept greet")
	mentions(t, r.ok("mission list")+r.ok("assignment list"), "accepted", "ended")
	mentions(t, r.ok("record show task spell --revision 1"), `"proposed"`)
	r.sound()
}

func TestWhoeverChangedTheFilesCannotAcceptThem(t *testing.T) {
	t.Parallel()
	r := ready(t, greeter, scripted.Steps(scripted.Say("Done.")))
	view := r.run(0, "anything")
	r.exits(0, words("exec --workspace "+string(view.Workspace)+" -- touch mine"), "become an author")
	omits(t, r.ok("task diff"), "mine") // the result is frozen
	r.ok("task reject")
	r.ok("task submit")
	mentions(t, r.ok("task diff"), "mine")
	r.exits(3, words("task accept"), "someone else must review")
}

func TestEveryOtherVerbReachesItsOperation(t *testing.T) {
	t.Parallel()
	r := ready(t, greeter, scripted.Steps(scripted.Say("Hello.")))
	r.ok("agent fresh coder -p hello")
	execution := lines[schemas.Execution](r, "execution list --all")[0]
	equal(t, "configuration", r.ok("execution config-check", string(execution.ID)), "matching\n")
	r.appendTo("policy/agents/coder/SOUL.md", "Be brief.\n")
	mentions(t, r.ok("config apply"), "+Be brief.")
	equal(t, "configuration", r.ok("execution config-check", string(execution.ID)), "changed\n")

	delegation := strings.TrimSpace(r.ok("decision delegate agent:reviewer --operations work.read --for 1h --uses 3"))
	decision := delegation[strings.LastIndex(delegation, "/")+1:]
	for _, line := range []string{
		"project create other --policy repo", "project change --name Renamed", "workspace change --name Renamed",
		"task propose more",
		"file delete test.sh", "decision revoke " + decision, "execution stop " + string(execution.ID),
	} {
		r.ok(line)
	}

	const read = `{"requestVersion": 1, "requestId": "%s", "operation": "work.read", "scope": {"kind": "project", "projectId": "repo"},
		"expectedRefs": [], "assignmentRef": null, "parameters": {"view": "records"}%s}`
	r.write("good.json", "\uFEFF"+fmt.Sprintf(read, schemas.NewID(), ""))
	r.write("bad.json", fmt.Sprintf(read, schemas.NewID(), `, "actor": "owner"`))
	r.write("huge.json", strings.Repeat(" ", 8<<20))
	r.exits(0, words("request", r.Home+"/good.json"), `"outcome":"succeeded"`, "Renamed")
	r.exits(3, words("request", r.Home+"/bad.json"), `"reason":"invalid-request"`, "/actor")
	r.exits(3, words("request", r.Home+"/huge.json"), "1 MiB")
	r.sound()
}
