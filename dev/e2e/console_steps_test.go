//go:build browser

package e2e

import (
	"context"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/mosaic-agents/mosaic/dev/scripted"
)

// tabTo presses Tab until the focus is on what a selector names.
func (b *browser) tabTo(selector string) {
	b.t.Helper()
	b.until("document.querySelector(%s)", selector)
	for range 80 {
		b.do(chromedp.KeyEvent(kb.Tab))
		if evaluate[bool](b, "document.activeElement.matches(`"+selector+"`)") {
			return
		}
	}
	b.t.Fatalf("the keyboard does not reach %s", selector)
}

func TestBrowserMovesAlongStepsAndForksByKeyboardAlone(t *testing.T) {
	t.Parallel()
	r := ready(t, files{"notes": strings.Repeat("kept\n", 20)}, func(ctx context.Context, request scripted.Request) scripted.Reply {
		reply := following(ctx, request)
		if request.Turn() == 1 {
			reply.Text = "The <b>top</b> needs a title."
		}
		return reply
	})
	task := r.run(0, toRun("echo last >> notes", "sed -i 1ititle notes", "echo extra > other"))
	b := launch(t)
	b.open(r.link())
	b.open("tasks/" + string(task.ID))
	b.shows("#file-0", "Step 2: “The <b>top</b> needs a title.”", "Step 1")
	b.tabTo("#file-0 .behind")
	b.do(chromedp.KeyEvent(kb.Enter))
	b.shows("#step", "Step 2 of 4", "needs a title", "sed -i", "title")
	b.do(chromedp.KeyEvent(kb.ArrowRight))
	b.shows("#step", "Step 3 of 4", "other", "extra")
	b.do(chromedp.KeyEvent("k"))
	b.shows("#step", "Step 2 of 4")
	b.do(chromedp.KeyEvent(kb.ArrowLeft))
	b.shows("#step", "Step 1 of 4", "It was told", "last")

	b.tabTo("#fork textarea")
	b.do(chromedp.KeyEvent("Run: echo jk >> notes"))
	b.pressCtrlEnter()
	b.shows("#standing", "forked at step 1")
	fork := r.tasks()[1]
	r.wait(0, string(fork.ID))
	equal(t, "the fork's last lines", strings.HasSuffix(r.blame(fork.ID, "notes"), "0:kept 1:last 2:jk"), true)

	b.open("tasks/" + string(task.ID) + "/steps?step=2")
	b.tabTo("button[value=rewind]")
	b.do(chromedp.KeyEvent(kb.Enter))
	b.until("!document.getElementById('fork')")
	r.wait(0, string(task.ID))
	b.open("tasks/" + string(task.ID) + "/steps?step=3")
	b.shows("#step", "set aside")
	b.tolerate("404")
	b.open("tasks/" + string(task.ID) + "/steps?step=99")
	b.shows("main", "has no step 99")
}

func TestBrowserComparesCandidatesAndPicksAnother(t *testing.T) {
	t.Parallel()
	r := ready(t, greeter, byModel(map[string]string{
		"wordy": "echo echo Hello > greet.sh; seq 3 > extra",
		"neat":  "echo echo Hello > greet.sh",
		"idle":  "true",
	}))
	task := r.run(0, words("--best-of 3 --model wordy --model neat --model idle --max-attempts 1 --check", "sh test.sh", "Greet")...)
	b := launch(t)
	b.open(r.link())
	b.open("tasks/" + string(task.ID))
	b.tabTo(".tabs a[href$=candidates]")
	b.do(chromedp.KeyEvent(kb.Enter))
	b.shows("#candidate-1", "wordy", "2 files", "extra")
	b.shows("#candidate-2", "Chosen", "echo Hello")
	b.shows("#candidate-3", "no change")
	b.until("document.querySelector('#candidate-1').offsetTop == document.querySelector('#candidate-2').offsetTop")
	b.tabTo("#candidate-1 button")
	b.do(chromedp.KeyEvent(kb.Enter))
	b.until("!document.querySelector('.candidates')")
	equal(t, "the picked files", changedPaths(r.wait(0, string(task.ID))), "extra greet.sh")
}
