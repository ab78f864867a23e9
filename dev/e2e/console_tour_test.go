//go:build browser

package e2e

import (
	"context"
	"flag"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/chromedp"

	"github.com/mosaic-agents/mosaic/dev/scripted"
	"github.com/mosaic-agents/mosaic/internal/outside/privilege/privilegetest"
	"github.com/mosaic-agents/mosaic/schemas"
)

var screenshots = flag.String("screenshots", "", "write a picture of each page of the console into this folder")

var shop = files{
	"total.sh": "#!/bin/sh\n# Prints an order's total in cents: total.sh PRICE QUANTITY DISCOUNT\nprice=$1\nquantity=$2\ndiscount=${3:-0}\n\nsubtotal=$((price * quantity))\necho $((subtotal - subtotal / 100 * discount))\n",
	"test.sh":  "expect() {\n\tgot=$(sh total.sh $2)\n\t[ \"$got\" = \"$1\" ] || { echo \"total $2: want $1, got $got\"; exit 1; }\n}\nexpect 2000 \"1000 2\"\nexpect 1799 \"1999 1 10\"\necho ok\n",
}

func planned(key, purpose string, after ...string) map[string]any {
	return map[string]any{"key": key, "purpose": purpose, "after": append([]string{}, after...)}
}

// night is what the agents do, by words of their tasks. One that is not here works until it is stopped.
var night = map[string]scripted.Script{
	"rounding": scripted.Steps(
		scripted.Reply{Text: "I'll reproduce the failure first.", Calls: scripted.Bash("sh test.sh").Calls}, scripted.Use("read", map[string]string{"path": "total.sh"}),
		scripted.Use("edit", map[string]any{
			"path": "total.sh",
			"edits": []map[string]string{{
				"oldText": "subtotal / 100 * discount",
				"newText": "(subtotal * discount + 50) / 100",
			}},
		}),
		scripted.Bash(
			`printf '# Changes\n\n- Discounts are rounded to the nearest cent.\n' > CHANGES.md`), scripted.Bash("sh test.sh"),
		scripted.Say(
			"The discount was computed from `subtotal / 100`, which **dropped the cents** before multiplying.\n\n- `total.sh` now multiplies first, and rounds to the nearest cent.\n- `CHANGES.md` notes the change."),
	),
	"Store gift": scripted.Steps(scripted.Bash(
		`echo 'grep "^$1 " cards.txt' > balance.sh; echo 'echo cards ok' >> test.sh`), scripted.Say("Balances are kept in cards.txt.")),
	"currency": scripted.Steps(scripted.Use("ask_owner", map[string]string{
		"question": "Should old orders keep their original currency, or be converted at today's rate?",
	}), scripted.Say("I wait for the answer.")),
	"Restart": scripted.Steps(scripted.Use("priv_service_restart", map[string]string{"rationale": "The worker still has the old tax table in memory."}), scripted.Say("I wait for the approval.")),
	"Upgrade": scripted.Steps(scripted.Say("I could not find a compatible version.")),
	"Sell gift cards": scripted.Steps(scripted.Use("plan_propose", map[string]any{
		"objective": "Sell gift cards",
		"tasks": []map[string]any{
			planned("store", "Store gift cards and their balances"),
			planned("buy", "Let customers buy a gift card", "store"),
			planned("pay", "Accept gift cards at checkout", "store"),
			planned("mail", "Email the code to its recipient", "buy"),
			planned("docs", "Document gift cards for the support team", "mail", "pay"),
		},
	}), scripted.Say("Five tasks, starting with the data model.")),
}

func workAllNight(ctx context.Context, request scripted.Request) scripted.Reply {
	reply := scripted.Reply{
		Text:  "First I'll measure how long it takes now.",
		Calls: scripted.Bash("sleep 600 # the slow report").Calls,
	}
	for words, script := range night {
		if strings.Contains(strings.Split(request.Messages[0].Text, "\n")[0], words) {
			reply = script(ctx, request)
		}
	}
	reply.InputTokens, reply.OutputTokens = 60000+9000*request.Turn(), 4000
	return reply
}

func TestBrowserShowsANightsWorkAtEveryWidth(t *testing.T) {
	t.Parallel()
	helper := privilegetest.Start(t, filepath.Join(bin, "mosaic-priv"),
		"service.restart:\n  description: Restart the worker\n  approvalClass: human_approval_required\n  argv: [/usr/bin/echo, restart, worker.service]\n  user: \"$UID\"\n")
	r := bare(t, shop, workAllNight)
	r.Env = []string{"MOSAIC_PRIVILEGE_SOCKET=" + helper.Socket, "MOSAIC_RUNS_CONCURRENCY=3"}
	check(t, r.Init(r.model.URL).Err())
	r.sh(`sed -i 's/^capabilities: \[\]/capabilities: [service.restart]/' "$MOSAIC_HOME/policy/roles/coder.yaml"; mosaic config apply
		mosaic registration grant coder --role coder; mosaic schedule add nightly-audit --cron "0 3 * * *" --timezone UTC "Check the dependencies for known vulnerabilities"`)
	asking := r.detach("Store each order's currency")
	restart := r.detach("Restart the worker with the new tax table", "--capability", "service.restart")
	failed := r.detach("Upgrade the payment client to v5", "--check", "sh test.sh", "--max-attempts", "1")
	fixed := r.detach("Fix the rounding of discounts", "--check", "sh test.sh")
	plan := r.wait(0, strings.TrimSpace(r.ok("plan --detach", "Sell gift cards")))
	r.wait(4, asking)
	r.wait(1, failed)
	call, result := r.wait(4, restart).Run.Need.Subject, r.wait(0, fixed).Result
	running := r.detach("Speed up the monthly sales report")
	r.ok("plan approve", string(plan.ID))
	tasks := lines[schemas.TaskView](r, "task list")
	flagged := string(tasks[slices.IndexFunc(tasks, func(task schemas.TaskView) bool {
		return task.MissionID != "" && task.After == nil
	})].ID)
	r.wait(0, flagged)
	r.eventually("the slow command runs", func() bool {
		return strings.Contains(r.ok("task log", running), "sleep 600")
	})
	live := lines[schemas.Execution](r, "execution list --workspace", "task-"+running[:13])[0]

	b := launch(t)
	b.open(r.link())
	b.tolerate("status of 404", "status of 401")
	for _, page := range [][3]string{
		{"home", "", "things need you"},
		{"tasks", "tasks", "Dead letter"},
		{"new", "new", "main at"},
		{"result", "tasks/" + fixed, "dropped the cents"},
		{"conversation", "tasks/" + fixed + "/conversation", "reproduce"},
		{"commands", "tasks/" + fixed + "/commands", "exit 1"},
		{"history", "tasks/" + fixed + "/history", "Executions"},
		{"command", "commands/" + string(result.Checks[0].CommandID), "its processes are gone"},
		{"failed", "tasks/" + failed, "want 1799"},
		{"question", "tasks/" + asking, "original currency"},
		{"running", "tasks/" + running, "is working"},
		{"execution", "executions/" + string(live.ID), "A run controls"},
		{"missions", "missions", "Sell gift cards"},
		{"mission", "missions/" + string(plan.Run.MissionID), "0 of 5 tasks"},
		{"approvals", "calls", "Needs approval"},
		{"approval", "calls/" + string(call), "mosaic approval approve " + call.Short()},
		{"schedules", "schedules", "0 3 * * *"},
		{"agents", "agents", "coder in repo"},
		{"agent", "agents/repo/coder?operation=task.accept", "Refused by the"},
		{"audit", "audit", "The journal is intact"},
		{"flagged", "tasks/" + flagged, "what its checks rest on"},
		{"missing", "tasks/none", "There is no task"},
	} {
		b.open(page[1])
		b.shows("main", page[2])
		b.inspect(page[0])
	}

	b.open("calls/" + string(call))
	b.fill("[name=reason]", "not during the sale")
	b.click("[value=deny]")
	b.shows("#standing", "Denied")
	b.open("schedules")
	b.click("[value=pause]")
	b.shows("main", "Paused")
	b.open("tasks/" + running)
	b.click("[value=cancel]")
	b.shows("#ended", "The run was stopped")
	b.open("tasks/" + asking)
	b.tolerate("status of 422")
	b.click("[value=answer]")
	b.shows("#problem", "Give an answer")
	b.fill("#question textarea", "keep the original")
	b.click("[value=answer]")
	b.shows("#talk", "keep the original")
	b.click("footer button")
	b.shows("h1", "You are signed out")
	b.inspect("signed-out")
}

// inspect requires that a page fits a phone as well as a desk, and that each of its controls has a name.
func (b *browser) inspect(name string) {
	b.t.Helper()
	equal(b.t, name+": controls with no name", evaluate[int](b, `[...document.querySelectorAll("input:not([type=hidden]), select, textarea, button, a")]
		.filter((e) => !(e.ariaLabel || e.labels?.length || e.matches("a, button") && e.textContent.trim())).length`), 0)
	for _, look := range []struct {
		name, scheme string
		width        int64
	}{{"phone", "light", 375}, {"dark", "dark", 1280}, {"light", "light", 1280}} {
		_, err := chromedp.Call(b.ctx, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{
			Features: []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: look.scheme}},
		})
		check(b.t, err)
		b.do(chromedp.EmulateViewport(look.width, 720))
		equal(b.t, name+": pixels beyond the edge, "+look.name, evaluate[int](b,
			"Math.max(0, document.documentElement.scrollWidth - innerWidth)"), 0)
		if *screenshots != "" {
			picture, err := chromedp.Run(b.ctx, chromedp.FullScreenshot(100))
			check(b.t, err)
			check(b.t, os.WriteFile(filepath.Join(*screenshots, name+"-"+look.name+".png"), picture, 0o644))
		}
	}
}
