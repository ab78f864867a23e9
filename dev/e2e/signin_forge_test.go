//go:build forge

package e2e

import (
	"testing"

	"github.com/mosaic-agents/mosaic/dev/chatgpt"
	"github.com/mosaic-agents/mosaic/dev/testforge"
)

func TestForgeCommentsAndLabelsNeverUseThePlan(t *testing.T) {
	t.Parallel()
	forge := testforge.GitHub(t)
	r := connectedTo(t, forge)
	p := besideChatGPT(r.rig)
	p.login(false)
	p.ok("init --provider openai --model", chatgpt.Model)
	p.withKeyForOthers()
	task := r.run(0, "--pr", mendIt)
	forge.CommentOnPull(testforge.Writer, task.PullRequest.Number, "@mosaic RUN{touch more}")
	r.replied(task, 1)
	equal(t, "who paid", p.payers(), "ppkk")

	r.ok("forge watch --label mosaic")
	forge.Label(testforge.Writer, forge.OpenIssue(testforge.Writer, "Mend it", mendIt), "mosaic")
	r.eventually("it is published", func() bool { return len(forge.Pulls()) == 2 })
	equal(t, "who paid", p.payers(), "ppkkkk")
}
