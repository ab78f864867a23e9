//go:build forge || fixtures || browser || cluster

package e2e

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/mosaic-agents/mosaic/dev/scripted"
	"github.com/mosaic-agents/mosaic/dev/testforge"
	"github.com/mosaic-agents/mosaic/schemas"
)

// forgeRig is a rig whose checkout was pushed to a forge.
type forgeRig struct {
	*rig
	forge testforge.Forge
}

var duty = regexp.MustCompile(`(RUN|ASK|SAY)\{(.*?)\}`)

// dutiful does what its last prompt says in the forms RUN{script}, ASK{question} and SAY{answer}. It resolves a
// conflict by keeping both sides, and plans two tasks of which one builds on the other.
func dutiful(_ context.Context, request scripted.Request) scripted.Reply {
	prompt, answered := "", false
	for _, message := range request.Messages {
		if message.Role != "user" {
			answered = true
		} else if answered {
			prompt, answered = message.Text, false
		} else {
			prompt += message.Text
		}
	}
	orders := map[string][]string{}
	for _, match := range duty.FindAllStringSubmatch(prompt, -1) {
		orders[match[1]] = append(orders[match[1]], match[2])
	}
	if strings.Contains(prompt, "conflict") {
		orders["RUN"] = append(orders["RUN"], `git grep -l '^<<<<<<<' | xargs -r sed -i -E '/^(<<<<<<<|=======|>>>>>>>)/d'`)
	}
	switch {
	case !answered && slices.Contains(request.Tools, "plan_propose"):
		return scripted.Use("plan_propose", map[string]any{"objective": "Two steps", "tasks": []map[string]any{
			{"key": "first", "purpose": "By plan\nRUN{touch planned}"},
			{"key": "second", "purpose": "By sequel\nRUN{touch sequel}", "after": []string{"first"}},
		}})
	case answered && orders["SAY"] != nil:
		return scripted.Say(strings.ReplaceAll(orders["SAY"][0], `\n`, "\n"))
	case !answered && orders["RUN"] != nil:
		return scripted.Bash(strings.Join(orders["RUN"], "; "))
	case !answered && orders["ASK"] != nil:
		return scripted.Use("ask_owner", map[string]any{"question": orders["ASK"][0]})
	}
	return scripted.Say("Made the change.")
}

// mendIt is the order that makes the greeter's test pass.
const mendIt = "RUN{echo echo Hello > greet.sh}"

// pushedTo makes a rig whose origin is a forge, and does not connect that yet.
func pushedTo(t *testing.T, forge testforge.Forge) forgeRig {
	r := forgeRig{bare(t, greeter, dutiful), forge}
	r.Env = append(r.Env, "MOSAIC_FORGE_INTERVAL=500ms", "FORGE_TOKEN="+forge.Token(testforge.Bot))
	r.sh("git remote add origin " + testforge.CloneURL(forge, testforge.Writer) + " && git push -q origin main")
	check(t, r.Init(r.model.URL, "--no-suggested").Err())
	return r
}

func connectedTo(t *testing.T, forge testforge.Forge) forgeRig {
	r := pushedTo(t, forge)
	r.ok("forge add --token-env FORGE_TOKEN")
	return r
}

func (r forgeRig) show(task schemas.ID) schemas.TaskView {
	r.t.Helper()
	return decode[schemas.TaskView](r.t, r.ok("task show --json", string(task)))
}

// until waits for a task to come to something, and returns it then.
func (r forgeRig) until(task schemas.ID, what string, done func(schemas.TaskView) bool) (view schemas.TaskView) {
	r.t.Helper()
	defer func() {
		if r.t.Failed() {
			r.t.Log(r.Mosaic("task", "show", string(task)).Stdout, r.Mosaic("forge", "list").Stdout)
		}
	}()
	r.eventually(what, func() bool {
		view = r.show(task)
		return done(view)
	})
	return view
}

// ours keeps the comments that Mosaic made.
func ours(comments []string) (made []string) {
	for _, comment := range comments {
		if strings.Contains(comment, "<!-- mosaic:") {
			made = append(made, comment)
		}
	}
	return made
}

// replied waits for Mosaic's comment with a number, from 1, on a task's pull request, and requires that it is the last.
func (r forgeRig) replied(task schemas.TaskView, number int) (reply string, now schemas.TaskView) {
	r.t.Helper()
	var made []string
	now = r.until(task.ID, fmt.Sprint("it has made comment ", number), func(view schemas.TaskView) bool {
		made = ours(r.forge.PullComments(task.PullRequest.Number))
		return len(made) >= number && !view.PullRequest.Busy && view.Run.Status.Ended()
	})
	if len(made) != number {
		r.t.Fatalf("want %d comments, got %q", number, made)
	}
	return made[number-1], now
}

// elsewhere runs a script in another clone, which is on a branch as the forge has it now.
func (r forgeRig) elsewhere(branch schemas.Label, script string) string {
	r.t.Helper()
	const form = "rm -rf ../other; git clone -q -b %s %s ../other; cd ../other; %s"
	return r.sh(fmt.Sprintf(form, branch, testforge.CloneURL(r.forge, testforge.Writer), script))
}

// told is all that the model was told as the user, in its latest conversation.
func (r forgeRig) told() string { return strings.Join(r.prompts(), "\n") }
