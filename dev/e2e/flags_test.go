package e2e

import (
	"fmt"
	"strings"
	"testing"

	"github.com/mosaic-agents/mosaic/dev/scripted"
	"github.com/mosaic-agents/mosaic/engine/install"
)

func TestAResultIsNeitherAcceptedNorBranchedOverWhatYouDidNotSee(t *testing.T) {
	t.Parallel()
	r := ready(t, greeter, scripted.Steps(fix, scripted.Say("Done.")))
	id := r.detach("mend the greeting", "--check", "sh test.sh", "--criterion", "it is polite")
	mentions(t, r.ok("task log --follow", id), "greet.sh", "Done.")
	mentions(t, r.ok("task show", id), "it is polite")
	intent := fmt.Sprint(r.entries("--type command.intent")[0].Seq)
	mentions(t, r.ok("audit show --json", intent, "command-spec"), `{"artifact":{"kind":"command-spec"`, `"content":"`)
	view := r.wait(0, id)

	branch := strings.TrimSpace(r.ok("task branch", id))
	mine := r.sh("git checkout -q " + branch + " && echo more > mine && git add mine && git commit -qm mine && git rev-parse HEAD && git checkout -q -")
	r.exits(1, words("task branch", id), "--force")
	equal(t, "the branch that was changed", r.sh("git rev-parse "+branch), mine)
	r.ok("task branch --force", id)
	equal(t, "its files, once forced", r.sh("git diff --name-only HEAD "+branch), "greet.sh\n")

	r.exits(3, words("task accept --tree", "sha256:"+strings.Repeat("0", 64), id), "stale")
	r.ok("task accept --tree", string(view.Result.Tree), id)
}

func TestTheFlagsOfARunNarrowWhatItsAgentCanDo(t *testing.T) {
	t.Parallel()
	read := func(path string) scripted.Reply { return scripted.Use("read", map[string]any{"path": path}) }
	r := ready(t, files{"open/a": "apples", "shut/b": "pears"}, scripted.Steps(read("open/a"), read("shut/b"), scripted.Say("Done.")))
	r.run(0, "look", "--only-read", "open", "--only-write", "open/out", "--only-endpoints", "")
	var told string
	for _, message := range r.lastRequest().Messages {
		told += message.Text
	}
	mentions(t, told, "apples")
	omits(t, told, "pears")
	r.exits(1, words("run look --budget-tokens 1"), "of 1 tokens")

	r.ok("workspace create blank --empty")
	equal(t, "an empty workspace", r.ok("exec --workspace blank -- ls"), "")
	r.ok("registration grant coder --workspace blank --only-operations work.read,file.read")
	mentions(t, r.ok("registration list --workspace blank"), "coder")
	omits(t, r.ok("explain file.read --workspace blank --path a"), "refused")
	mentions(t, r.ok("explain command.execute --workspace blank"),
		"refused (not-authorized) by the workspace registration")
	r.ok("workspace create offline --empty")
	r.ok("registration grant coder --workspace offline --only-endpoints", "")
	mentions(t, r.ok(
		"explain command.execute --workspace offline --endpoint example.com:443"), "refused", "example.com")
}

func TestWhatIsAddedIsListedUntilItIsRemoved(t *testing.T) {
	t.Parallel()
	r := ready(t, greeter, nil)
	mentions(t, r.ok("agent list"), "coder")
	mentions(t, r.ok("engine list --json"), `{"version":"`+install.Version+`","default":true,"installed":true}`)

	r.ok("context add manners greet.sh")
	mentions(t, r.ok("context list"), "manners")
	mentions(t, r.ok(
		"notify add webhook desk --json --events disk.low --url",
		r.model.URL), `"events":["disk.low"],"secret":"whsec_`)
	equal(t, "channels", r.ok("notify list --json"), `{"name":"desk","kind":"webhook","events":["disk.low"]}`+"\n")
	omits(t, r.exits(2, words(
		"notify add telegram phone --to 1 --secret-env 12:token"), "--secret-env takes the name").Stderr, "12:token")
	r.ok("notify remove desk")
	equal(t, "channels left", r.ok("notify list"), "")

	r.sh(`sed -i 's/^operations: \[/&registration.manage, /' "$MOSAIC_HOME/policy/roles/planner-ceiling.yaml"; mosaic config apply`)
	r.ok("decision delegate agent:coordinator --operations registration.manage --roles reader --ids helper --for 1h --uses 1")
	var published string
	for _, line := range lines[struct {
		Content []byte `json:"content"`
	}](r, "audit export --artifacts") {
		published += string(line.Content)
	}
	mentions(t, published, `"roles":["reader"]`, `"targetIds":["helper"]`)
}
