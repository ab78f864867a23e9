package cli

import (
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"

	"github.com/mosaic-agents/mosaic/schemas"
)

// sentBy names the commands that send each operation. Text in brackets stands for something else that does.
var sentBy = map[string]string{
	"account.resume":       "account resume",
	"approval.decide":      "approval approve, approval deny",
	"assignment.change":    "assignment create, assignment pause, assignment select, assignment end",
	"audit.read":           "audit log, audit show, audit export, task diff",
	"audit.verify":         "audit verify",
	"capability.call":      "capability run",
	"capability.read":      "capability list",
	"command.execute":      "exec",
	"config.apply":         "config apply",
	"console.open":         "console",
	"context.change":       "context add, context remove",
	"conversation.observe": "execution connect",
	"conversation.read":    "session show",
	"decision.issue":       "decision approve, decision delegate, decision revoke",
	"execution.control":    "execution stop, (a terminal's input)",
	"execution.launch":     "agent resume, agent fresh",
	"execution.transfer":   "execution transfer",
	"file.change":          "file put, file delete",
	"file.read":            "file list, file read",
	"host.change":          "host drain, host resume, host write-off",
	"message.send":         "message send",
	"message.receive":      "(the tool `message_receive`)",
	"skill.read":           "(the tool `skill`)",
	"mission.accept":       "mission accept, mission reject",
	"mission.change":       "mission change",
	"mission.create":       "mission create",
	"notice.resend":        "notify resend",
	"notice.test":          "notify test",
	"plan.approve":         "plan approve",
	"plan.propose":         "(the tool `plan_propose`)",
	"policy.explain":       "explain",
	"project.change":       "project change",
	"project.create":       "project create",
	"recovery.read":        "recover list, recover show",
	"recovery.resolve":     "recover resolve",
	"registration.manage":  "registration grant, registration revoke",
	"landing.check":        "task land",
	"task.land":            "task land",
	"forge.change":         "forge add, forge remove",
	"forge.read":           "forge list",
	"issue.read":           "run",
	"task.publish":         "task pr",
	"result.drop":          "task drop",
	"result.submit":        "task submit",
	"process.control":      "(the tools `bash` and `process`)",
	"tool.call":            "(the tools of MCP servers)",
	"run.abandon":          "(the tool `give_up`)",
	"run.answer":           "task answer, task allow-net",
	"run.ask":              "(the tool `ask_owner`)",
	"run.cancel":           "task cancel",
	"run.fork":             "task fork",
	"timeline.read":        "task steps, task diff, task blame, task compare",
	"workspace.rewind":     "task rewind, task compare",
	"run.order":            "run, plan, backlog import",
	"run.retry":            "task retry, task revise",
	"run.submit":           "task start",
	"run.watch":            "task log, task wait",
	"server.inspect":       "mcp add, mcp import",
	"session.adopt":        "session adopt",
	"status.read":          "status",
	"storage.backup":       "backup",
	"storage.prune":        "prune",
	"task.accept":          "task accept, task reject",
	"task.change":          "task change",
	"task.create":          "task create",
	"trigger.change":       "schedule, webhook",
	"trigger.fire":         "schedule fire",
	"work.propose":         "task propose",
	"work.read":            "record list, task list",
	"workspace.change":     "workspace change",
	"workspace.create":     "workspace create",
	"workspace.diff":       "workspace diff, workspace branch",
	"workspace.rebase":     "task update, workspace sync",
	"workspace.reopen":     "workspace reopen",
	"workspace.retire":     "workspace retire",
	"workspace.undo":       "undo",
}

func TestTheReferenceOfOperationsIsCurrent(t *testing.T) {
	var document struct {
		Defs map[string]struct {
			Description string `json:"description"`
		} `json:"$defs"`
	}
	page, unread := os.ReadFile("../../docs/operations.md")
	if err := json.Unmarshal([]byte(schemas.Document), &document); err != nil || unread != nil {
		t.Fatal(err, unread)
	}
	const header = "| Operation | Parameters | Sent by |\n|---|---|---|\n"
	prose, _, _ := strings.Cut(string(page), header)
	text := prose + header
	root := commandTree()
	for _, operation := range enum("Operation") {
		const itsParameters = `"[^{]*"then":{"properties":{"parameters":{"\$ref":"#/\$defs/(\w+)"`
		rule := regexp.MustCompile(`"` + regexp.QuoteMeta(operation) + itsParameters)
		parameters := rule.FindStringSubmatch(schemas.Document)
		if parameters == nil || sentBy[operation] == "" {
			t.Fatalf("%s needs a type of parameters, and an entry in sentBy", operation)
		}
		senders := strings.Split(sentBy[operation], ", ")
		for i, sender := range senders {
			senders[i] = strings.Trim(sender, "()")
			if senders[i] != sender {
				continue
			} else if cmd, _, _ := root.Find(strings.Fields(sender)); cmd.CommandPath() != "mosaic "+sender {
				t.Errorf("there is no command %s", sender)
			}
			senders[i] = "`" + sender + "`"
		}
		about := strings.Join(strings.Fields(document.Defs[parameters[1]].Description), " ")
		about = strings.Replace(about, parameters[1], "`"+parameters[1]+"`", 1)
		text += tableRow("`"+operation+"`", about, strings.Join(senders, ", "))
	}
	current(t, "docs/operations.md", text)
}
