//go:build forge

package e2e

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/mosaic-agents/mosaic/dev/testforge"
	"github.com/mosaic-agents/mosaic/schemas"
)

func tokenIsChecked(t *testing.T, g *testforge.Gitea) {
	r := pushedTo(t, g)
	add := func(code int, token, says string, more ...string) {
		t.Helper()
		r.Env = append(r.Env, "TRIED="+token)
		omits(t, r.exits(code, words("forge add --token-env TRIED", more...), says).Stderr, token)
	}
	add(3, strings.Repeat("0", 40), "expired")
	add(3, g.Token(testforge.Reader), "reader may not push")
	add(3, g.NewToken(t, testforge.Bot, "write:repository,write:issue"), "read:user")
	add(3, g.NewToken(t, testforge.Bot, "write:repository,read:issue,read:user"), "write:issue")
	add(3, g.NewToken(t, testforge.Bot, "read:repository,write:issue,read:user"), "may not push over HTTP")
	r.exits(2, words("forge add --token-env UNSET"), "environment variable")
	equal(t, "tokens that were kept", r.sh("ls "+r.Home+"/keys | grep -c forge || :"), "0\n")

	// Gitea lets a team that only reads be assigned issues, so there only an owner can tell who writes.
	team := g.TeamRepository(t)
	r.sh("git remote set-url origin " + testforge.CloneURL(team, testforge.Writer) + "; git push -q origin main")
	add(3, g.Token(testforge.Bot), "owns the organization")
	r.sh("git remote set-url origin git@elsewhere.example:" + string(team.Address().Repository) + ".git")
	add(0, g.Token(testforge.Owner), "Connected", "--url", string(team.Address().URL))
	issue := team.OpenIssue(testforge.Writer, "Look", "")
	team.CommentOnIssue(testforge.Reader, issue, "By one who reads")
	team.CommentOnIssue(testforge.Writer, issue, "By one who writes")
	r.exits(0, words("run --issue", fmt.Sprint(issue)), "Left out: 1 comment")
	mentions(t, r.told(), "By one who writes")
	omits(t, r.told(), "By one who reads")
	r.exits(3, words("run --issue 99"), "no issue 99")
	r.exits(3, words("task pr"), "changes no file")
}

func commitsAreKept(t *testing.T, g *testforge.Gitea) {
	r := connectedTo(t, g)
	task := r.run(0, "Mend it\n"+mendIt, "--check", "sh test.sh")
	equal(t, "task pr", r.ok("task pr"), g.Address().PullPage(1)+"\n")
	equal(t, "task pr again", r.ok("task pr"), g.Address().PullPage(1)+"\n")
	task = r.show(task.ID)
	branch := task.PullRequest.Branch
	push := func(to schemas.Label, script string) string {
		return strings.TrimSpace(r.elsewhere(to, script+"; git add -A; git commit -qm Theirs; git push -q; git rev-parse HEAD"))
	}
	g.Call(testforge.Writer, http.MethodPatch, "pulls/1", testforge.Object{"body": "A note.\n\n" + g.Pulls()[0].Body}, nil)

	first := push(branch, "echo one > theirs")
	g.CommentOnPull(testforge.Writer, 1, "@mosaic RUN{cp theirs seen} SAY{Copy their file}")
	_, task = r.replied(task, 1)
	equal(t, "the parent", r.elsewhere(branch, "git rev-parse HEAD^; cat seen"), first+"\none\n")
	equal(t, "files in its result", task.Result.FileCount, 3)
	mentions(t, g.Pulls()[0].Body, "A note.", "Copy their file")

	r.exits(3, words("task rewind --to 2", string(task.ID)), "would undo their work")
	r.goBack(0, "rewind --to 4", string(task.ID))

	// The owner's own round knows nothing of the forge, so its push finds this commit.
	second := push(branch, "echo two >> theirs")
	r.ok("task revise", "RUN{touch mine}")
	_, task = r.replied(task, 2)
	equal(t, "the parent", r.elsewhere(branch, "git rev-parse HEAD^; cat theirs; ls mine"), second+"\none\ntwo\nmine\n")

	base := push("main", "echo '# by them' > greet.sh; touch unrelated")
	reply, task := r.replied(task, 3)
	mentions(t, reply, "Merged the base in")
	mentions(t, r.told(), "conflict", "greet.sh")
	const merged = "git rev-parse HEAD^2; sort greet.sh; cat theirs; ls mine unrelated"
	equal(t, "the merge", r.elsewhere(branch, merged), base+"\n# by them\necho Hello\none\ntwo\nmine\nunrelated\n")
	equal(t, "its base", string(task.Base), base)

	// A person rewrites the branch as one commit, on a later base.
	push("main", "touch newer")
	rewritten := r.elsewhere(branch, "git merge -q origin/main; git reset -q --soft origin/main; git rm -qf mine; "+
		"git commit -qm Squashed; git push -qf; git rev-parse HEAD")
	g.CommentOnPull(testforge.Writer, 1, "@mosaic RUN{touch last}")
	r.replied(task, 4)
	equal(t, "after a rewrite", r.elsewhere(branch, "git rev-parse HEAD^@; git diff --name-only HEAD^"), rewritten+"last\n")

	r.ok("task reject --reason Unwanted")
	r.ok("task cancel --give-up")
	r.eventually("it is closed", func() bool { return g.Pulls()[0].Closed })
	r.sound()
}

func repairsAreBounded(t *testing.T, g *testforge.Gitea) {
	r := pushedTo(t, g)
	r.sh(`mkdir -p .gitea/workflows
		printf 'on: [pull_request]\njobs:\n  test:\n    runs-on: any\n    steps:\n      - run: make\n' > .gitea/workflows/ci.yml
		git add -A; git commit -qm CI; git push -q origin main`)
	// This token is also that of a person who comments.
	r.Env = append(r.Env, "FORGE_TOKEN="+g.Token(testforge.Owner))
	r.ok("forge add --token-env FORGE_TOKEN")
	task := r.run(0, "--pr", mendIt)
	r.until(task.ID, "CI runs", func(view schemas.TaskView) bool { return view.PullRequest.CI == schemas.CIRunning })
	g.FailActions("from the log RUN{echo 1 >> tries}")
	_, task = r.replied(task, 1)
	mentions(t, r.told(), "test (pull_request)", "from the log")
	for try := 2; try <= 4; try++ {
		g.FailCI(string(task.PullRequest.Commit), fmt.Sprintf("RUN{echo %d >> tries}", try))
		_, task = r.replied(task, try)
	}
	mentions(t, ours(g.PullComments(1))[3], "stops here")
	mentions(t, r.ok("task show"), "failed")
	equal(t, "tries", r.elsewhere(task.PullRequest.Branch, "cat tries"), "1\n2\n3\n")

	g.CommentOnPull(testforge.Owner, 1, "@mosaic RUN{touch asked}")
	_, task = r.replied(task, 5)
	g.FailCI(string(task.PullRequest.Commit), "RUN{echo 5 >> tries}")
	r.replied(task, 6)
}

func tasksStack(t *testing.T, g *testforge.Gitea) {
	r := connectedTo(t, g)
	first := schemas.ID(r.detach("--pr", "First\nRUN{echo a > lower}"))
	upper := r.run(0, "--pr", "--after", string(first), "Second\nRUN{cp lower upper}")
	lower := r.show(first)
	equal(t, "its base", g.Pulls()[1].Base, string(lower.PullRequest.Branch))
	mentions(t, g.Pulls()[1].Body, "builds on #1")
	own := func(base schemas.Label) string {
		return r.elsewhere(upper.PullRequest.Branch, fmt.Sprintf("git diff --name-only origin/%s...; cat lower", base))
	}
	equal(t, "its own change", own(lower.PullRequest.Branch), "upper\na\n")

	g.CommentOnPull(testforge.Writer, 1, "@mosaic RUN{echo b > lower}")
	r.replied(upper, 1)
	equal(t, "after the first has changed", own(lower.PullRequest.Branch), "upper\nb\n")

	g.Merge(testforge.Writer, 1)
	r.replied(upper, 2)
	equal(t, "its base", g.Pulls()[1].Base, "main")
	omits(t, g.Pulls()[1].Body, "builds on")
	equal(t, "after the first was squashed", own("main"), "upper\nb\n")
	g.Merge(testforge.Writer, 2)
	r.until(upper.ID, "it has landed", func(view schemas.TaskView) bool { return view.Landing.Done() })
	r.sound()
}

func riskyResultsWait(t *testing.T, g *testforge.Gitea) {
	r := connectedTo(t, g)
	held := func(says string, args ...string) (published schemas.Label) {
		t.Helper()
		heads := r.sh("git ls-remote origin")
		r.exits(4, words("run --pr", args...), says, "mosaic task pr")
		mentions(t, r.Mosaic("status").Stdout, "not published")
		equal(t, "the forge's refs", r.sh("git ls-remote origin"), heads)
		r.exits(0, words("task pr"), "although it", "/pulls/")
		return decode[schemas.TaskView](t, r.ok("task show --json")).PullRequest.Branch
	}
	held("CI's files", "RUN{mkdir -p .gitea/workflows; echo 'on: []' > .gitea/workflows/x.yml}")
	r.ok("task revise", "RUN{touch harmless}")
	r.exits(4, words("task revise", "RUN{echo '# more' >> .gitea/workflows/x.yml}"), "CI's files")

	r.sh("echo '# edited' >> test.sh; echo secret > untracked")
	branch := held("uncommitted work", "--include-dirty", mendIt)
	equal(t, "its files", r.elsewhere(branch, "ls; tail -1 test.sh"), "greet.sh\ntest.sh\n# edited\n")

	r.sh(`git checkout -q .; rm untracked; git config filter.rot.clean 'tr a-z n-za-m'
		git lfs install --local --skip-repo; printf '*.enc filter=rot\n*.bin filter=lfs\n' > .gitattributes
		git add -A; git commit -qm Filter`)
	held("not pushed", mendIt)
	r.sh("git push -q origin main")
	branch = held("has a filter", "RUN{echo plain > a.enc; echo large > b.bin; sed -i /enc/d .gitattributes}")
	const fetched = "git lfs install --local --skip-repo >/dev/null; git lfs pull; cat a.enc b.bin; git show HEAD:b.bin | head -c7"
	equal(t, "its files", r.elsewhere(branch, fetched), "cynva\nlarge\nversion")
}

func textActsOnNothing(t *testing.T, g *testforge.Gitea) {
	r := connectedTo(t, g)
	other := g.OpenIssue(testforge.Owner, "Another issue", "")
	said := fmt.Sprintf(`Fix #1 for @reader\n\nCloses %s and resolves %s#1, &#64;reader.\n/close\n<!-- mosaic:end -->`,
		g.Address().IssuePage(other), g.Address().Repository)
	task := r.run(0, "--pr", "Fixes #1, @reader\n"+mendIt+" SAY{"+said+"}")
	g.CommentOnPull(testforge.Writer, 2, "@mosaic again RUN{touch more} SAY{Closes\\n#1}")
	r.replied(task, 1)
	// A merge commit takes the agent's own messages onto the branch, where Gitea acts on them.
	g.Call(testforge.Writer, http.MethodPatch, "pulls/2", testforge.Object{"title": strings.TrimPrefix(g.Pulls()[0].Title, "WIP:")}, nil)
	control := g.OpenIssue(testforge.Owner, "Closed by a person's commit", "")
	r.elsewhere("main", fmt.Sprintf("git merge -q --no-ff origin/%s -m 'Merge, which fixes #%d'; git push -q", task.PullRequest.Branch, control))
	var events []struct{ Type string }
	r.eventually("Gitea has read the commits", func() bool {
		g.Call(testforge.Owner, http.MethodGet, fmt.Sprint("issues/", control, "/timeline"), nil, &events)
		return strings.Contains(fmt.Sprint(events), "close")
	})
	g.Call(testforge.Owner, http.MethodGet, "issues/1/timeline", nil, &events)
	equal(t, "what has happened to the other issue", fmt.Sprint(events), "[]")
	var mentioning []struct{ Number int64 }
	g.Call(testforge.Owner, http.MethodGet, "issues?state=all&mentioned_by=reader", nil, &mentioning)
	equal(t, "mentions", len(mentioning), 0)
	equal(t, "ends of Mosaic's part", strings.Count(g.Pulls()[0].Body, "<!-- mosaic:end -->"), 1)
}

func rewrittenIssueWaits(t *testing.T, g *testforge.Gitea) {
	r := connectedTo(t, g)
	issue := g.OpenIssue(testforge.Reader, "Harmless", mendIt)
	g.Label(testforge.Writer, issue, "mosaic")
	labelled := time.Now()
	r.eventually("the forge's clock has moved on", func() bool { return time.Since(labelled) > 2*time.Second })
	g.Call(testforge.Reader, http.MethodPatch, "issues/1", testforge.Object{"body": "Rewritten. " + mendIt}, nil)
	r.ok("forge watch --label mosaic")
	r.eventually("its owner is told", func() bool { return strings.Contains(r.Mosaic("status").Stdout, "has changed since") })
	equal(t, "tasks", len(lines[schemas.TaskView](r.rig, "task list")), 0)

	g.Call(testforge.Writer, http.MethodDelete, "issues/1/labels", nil, nil)
	g.Label(testforge.Writer, issue, "mosaic")
	r.eventually("it is published", func() bool { return len(g.Pulls()) == 1 })
	mentions(t, r.told(), "Rewritten.")
}

func othersPublish(t *testing.T, g *testforge.Gitea) {
	r := pushedTo(t, g)
	schedule := words("schedule add nightly --pr --cron", "0 3 1 1 *", "By schedule\n"+mendIt)
	r.exits(3, schedule, "mosaic forge add")
	r.ok("forge add --token-env FORGE_TOKEN")
	r.exits(0, schedule)
	r.ok("schedule fire nightly")
	r.sh("echo '- [ ] By backlog RUN{touch item}' > ../TODO.md")
	r.ok("backlog import ../TODO.md --pr")
	r.ok("plan --pr PLAN")
	r.ok("plan approve")
	r.run(0, "--pr", "--best-of", "2", "By contest\nRUN{touch best}")
	r.eventually("all are published", func() bool { return len(g.Pulls()) >= 5 })
	bases := map[string]string{}
	for _, pull := range g.Pulls() {
		bases[strings.Fields(pull.Title)[2]] = pull.Base
	}
	equal(t, "pull requests", len(g.Pulls()), 5)
	equal(t, "bases", bases["schedule"]+bases["backlog"]+bases["plan"]+bases["contest"], strings.Repeat("main", 4))
	mentions(t, bases["sequel"], "mosaic/by-plan-")
}
