//go:build forge

package e2e

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/mosaic-agents/mosaic/dev/testforge"
	"github.com/mosaic-agents/mosaic/schemas"
)

// killsRepeatNothing arms every point at once, so the daemon dies at each on its way to one merged pull request.
func killsRepeatNothing(t *testing.T, g *testforge.Gitea) {
	r := connectedTo(t, g)
	task := r.run(0, mendIt)
	points := pointsOf(t, "publish",
		"admitted.task.publish", "admitted.run.retry", "admitted.run.answer", "admitted.workspace.rebase",
		"admitted.task.land", "outbox.sent.Publication")
	arm := func(points ...string) {
		for _, point := range points {
			check(t, r.Arm(point))
		}
	}
	// Any command may be the one that loses its daemon, and the next starts that again.
	until := func(what string, done func() bool) {
		r.eventually(what, func() bool { return r.Mosaic("daemon", "start").Code == 0 && done() })
	}
	commented := func(count int) func() bool {
		return func() bool { return len(ours(g.PullComments(1))) >= count && !r.Armed("publish.comment.made") }
	}
	arm(points...)
	r.Mosaic("task", "pr")
	until("it is open", func() bool { return len(g.Pulls()) > 0 })

	g.CommentOnPull(testforge.Writer, 1, "@mosaic ASK{Sure?}")
	until("it asks", commented(1))
	arm("publish.push.intended", "publish.push.made")
	g.CommentOnPull(testforge.Writer, 1, "Yes. RUN{echo x >> count}")
	until("it has replied", commented(2))

	r.elsewhere(schemas.Label(g.Pulls()[0].Branch), "touch theirs; git add -A; git commit -qm Theirs; git push -q")
	arm("publish.comment.made")
	g.CommentOnPull(testforge.Writer, 1, "@mosaic RUN{echo y >> count}")
	until("it has replied again", commented(3))
	const state = "git rev-list --count origin/main..; cat count; git branch -r | grep -c mosaic"
	equal(t, "the branch", r.elsewhere(schemas.Label(g.Pulls()[0].Branch), state), "4\nx\ny\n1\n")

	g.Merge(testforge.Writer, 1)
	until("it is merged", func() bool { return !r.Armed("admitted.task.land") })
	task = r.until(task.ID, "it has landed", func(view schemas.TaskView) bool { return view.Landing.Done() })
	for _, point := range points {
		equal(t, point+" is still armed", r.Armed(point), false)
	}
	equal(t, "pull requests", len(g.Pulls()), 1)
	equal(t, "comments", len(ours(g.PullComments(1))), 3)
	equal(t, "times that it was told", strings.Count(r.told(), "RUN{echo y"), 1)
	equal(t, "acceptances", len(task.Landing.AcceptedBy), 1)
	r.sound()
}

func troubleLosesNothing(t *testing.T, g *testforge.Gitea) {
	r := connectedTo(t, g)
	g.Call(testforge.Owner, http.MethodPost, "branch_protections", testforge.Object{"rule_name": "mosaic/*"}, nil)
	r.exits(4, words("run --pr", mendIt), "protected branch", "let bot push")
	g.Call(testforge.Owner, http.MethodDelete, "branch_protections/mosaic%2F*", nil, nil)

	g.Front().Inject(func(w http.ResponseWriter, _ *http.Request, _ http.Handler) bool {
		w.WriteHeader(http.StatusServiceUnavailable)
		return true
	})
	r.exits(4, words("task pr"), "503", "keeps trying")

	// From here on, the forge acts on each POST to its API, and the answer is lost.
	g.Front().Inject(func(w http.ResponseWriter, request *http.Request, forge http.Handler) bool {
		if request.Method != http.MethodPost || !strings.HasPrefix(request.URL.Path, "/api/") {
			return false
		}
		forge.ServeHTTP(httptest.NewRecorder(), request)
		w.WriteHeader(http.StatusGatewayTimeout)
		return true
	})
	task := decode[schemas.TaskView](t, r.ok("task show --json"))
	task = r.until(task.ID, "it is open", func(view schemas.TaskView) bool { return view.PullRequest.Number != 0 })
	g.CommentOnPull(testforge.Writer, 1, "@mosaic RUN{touch one}")
	r.replied(task, 1)
	equal(t, "pull requests", len(g.Pulls()), 1)

	const pause = 3
	var limited, next atomic.Pointer[time.Time]
	g.Front().Inject(func(w http.ResponseWriter, request *http.Request, _ http.Handler) bool {
		if !strings.HasPrefix(request.URL.Path, "/api/") {
			return false
		} else if !limited.CompareAndSwap(nil, new(time.Now())) {
			next.CompareAndSwap(nil, new(time.Now()))
			return false
		}
		w.Header().Set("Retry-After", fmt.Sprint(pause))
		w.WriteHeader(http.StatusTooManyRequests)
		return true
	})
	for range testforge.GiteaPage { // the one that counts is on a later page
		g.Call(testforge.Writer, http.MethodPost, "pulls/1/reviews", testforge.Object{"event": "COMMENT", "body": "Hm."}, nil)
	}
	g.RequestChanges(testforge.Writer, 1, "More", "greet.sh", "RUN{touch two}")
	r.replied(task, 2)
	if waited := next.Load().Sub(*limited.Load()); waited < pause*time.Second {
		t.Errorf("it asked again %s after a limit of %d s", waited, pause)
	}

	g.Front().Inject(func(_ http.ResponseWriter, request *http.Request, _ http.Handler) bool {
		if request.Header.Get("Authorization") == "token "+g.Token(testforge.Bot) {
			request.Header.Set("Authorization", "token "+strings.Repeat("0", 40))
		}
		return false
	})
	r.eventually("its owner is told", func() bool { return strings.Contains(r.Mosaic("status").Stdout, "expired") })
	mentions(t, r.ok("task show"), "mosaic forge add")
	g.CommentOnPull(testforge.Writer, 1, "@mosaic RUN{touch three}")
	r.Env = append(r.Env, "FORGE_TOKEN="+g.NewToken(t, testforge.Bot, "write:repository,write:issue,read:user"))
	r.ok("forge add --token-env FORGE_TOKEN")
	r.replied(task, 3)
	equal(t, "tokens", r.sh("ls "+r.Home+"/keys | grep -c forge"), "1\n")
	equal(t, "the branch", r.elsewhere(task.PullRequest.Branch, "ls one two three"), "one\nthree\ntwo\n")
	omits(t, r.Mosaic("status").Stdout, "expired")
	r.sound()
}

func commentOutlastsBudget(t *testing.T, g *testforge.Gitea) {
	r := connectedTo(t, g)
	task := r.run(0, "--pr", "--budget-turns", "2", mendIt)
	g.CommentOnPull(testforge.Writer, 1, "@mosaic RUN{touch later}")
	r.eventually("it says so", func() bool { return len(ours(g.PullComments(1))) == 1 })
	mentions(t, ours(g.PullComments(1))[0], "cannot be started")
	r.until(task.ID, "its owner is told", func(view schemas.TaskView) bool {
		return strings.Contains(view.PullRequest.Problem, "--budget-turns")
	})
	r.ok("task retry --budget-turns 20")
	r.replied(task, 2)
	equal(t, "the branch", r.elsewhere(task.PullRequest.Branch, "ls later"), "later\n")
}
