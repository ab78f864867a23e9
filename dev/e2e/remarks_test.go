package e2e

import (
	"context"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/mosaic-agents/mosaic/dev/scripted"
	"github.com/mosaic-agents/mosaic/schemas"
)

var saying = regexp.MustCompile(`said-(\w+)`)

// sayings lists the marked words in a text, in order and with any repeats.
func sayings(text string) string {
	var found []string
	for _, match := range saying.FindAllStringSubmatch(text, -1) {
		found = append(found, match[1])
	}
	return strings.Join(found, " ")
}

func TestWhatIsSaidToARunsAgentIsReadOnceAndInOrderOrShownAsUnread(t *testing.T) {
	t.Parallel()
	var stalls, asks atomic.Bool
	r := ready(t, greeter, func(ctx context.Context, _ scripted.Request) scripted.Reply {
		if stalls.Load() {
			<-ctx.Done()
		} else if asks.Swap(false) {
			return scripted.Use("ask_owner", map[string]string{"question": "Which?"})
		}
		return scripted.Say("Done.")
	})
	view := r.run(0, "anything")
	task := string(view.ID)
	send := func(text string) { r.send("coder --for 1h --workspace "+string(view.Workspace), text) }
	heard := func() string { return sayings(fmt.Sprint(r.prompts())) }
	unread := func() string { return sayings(r.sh("mosaic task show " + task + " | sed -n /UNREAD/p")) }
	cancelOnceGiven := func(word string) {
		r.eventually("the model is given "+word, func() bool { return strings.Contains(heard(), word) })
		r.ok("task cancel", task)
	}

	stalls.Store(true)
	r.ok("task reject --reason said-rejected", task)
	send("said-first")
	r.ok("task revise --detach", task, "said-revised")
	cancelOnceGiven("revised")
	send("said-second")
	equal(t, "unread", unread(), "rejected first revised second")
	page := signIn(t, r.link()).get(http.StatusOK, "tasks/"+task+"/result")
	aboveVerdicts, _, _ := strings.Cut(page.text, `id="next"`)
	equal(t, "unread in the console", sayings(aboveVerdicts), "rejected first revised second")

	stalls.Store(false)
	asks.Store(true)
	r.exits(4, words("task revise", task, "said-again"))
	equal(t, "heard", heard(), "rejected first revised second again")
	equal(t, "unread", unread(), "")

	stalls.Store(true)
	r.ok("task answer", task, "said-answered")
	cancelOnceGiven("answered")
	r.ok("task revise --detach", task, "said-last")
	r.eventually("the model is given the last", func() bool { return strings.Contains(heard(), "last") })
	stalls.Store(false)
	r.Kill()
	r.wait(0, task)
	const all = "rejected first revised second again answered last"
	equal(t, "heard", heard(), all)

	r.ok("task retry", task)
	r.wait(0, task)
	equal(t, "heard after a retry", heard(), all)
	r.ok("task retry --fresh", task)
	r.wait(0, task)
	equal(t, "prompts of a new conversation", len(r.prompts()), 1)
	equal(t, "heard in a new conversation", heard(), all)

	stalls.Store(true)
	r.ok("task revise --detach", task, "said-moved")
	cancelOnceGiven("moved")
	stalls.Store(false)
	r.sh("git commit -q --allow-empty -m later")
	r.ok("task update", task)
	equal(t, "heard after an update", heard(), all+" moved")
	equal(t, "unread", unread(), "")

	r.fate(r.send("coder --for 1s --workspace "+string(view.Workspace), "said-late"), schemas.MessageExpired)
	mentions(t, r.ok("task show", task), "expired", "said-late")
	r.sound()
}

func TestAMessageSentDuringTheChecksIsReadBeforeTheRunEnds(t *testing.T) {
	t.Parallel()
	r := ready(t, greeter, obedient)
	const held = "[ -e steered ] || { touch held; until [ -e go ]; do sleep 0.05; done; }"
	view := r.run(0, "anything", "--detach", "--no-baseline", "--max-attempts", "1", "--check", held)
	var marks []string
	r.eventually("the check runs", func() bool {
		marks, _ = filepath.Glob(filepath.Join(r.Paths().Data, "copies/*/files/held"))
		return len(marks) == 1
	})
	r.send("coder --for 1h --workspace "+string(view.Workspace), "also <<touch steered>>")
	check(t, os.WriteFile(filepath.Join(filepath.Dir(marks[0]), "go"), nil, 0o644))
	equal(t, "attempts", r.wait(0, string(view.ID)).Run.Attempts, 1)
	mentions(t, r.ok("task diff", string(view.ID)), "steered")
}
