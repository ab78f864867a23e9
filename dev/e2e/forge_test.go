//go:build forge

package e2e

import (
	"fmt"
	"strings"
	"testing"

	"github.com/mosaic-agents/mosaic/dev/testforge"
	"github.com/mosaic-agents/mosaic/schemas"
)

// TestForgeGitea has one real Gitea serve all its tests, each with a repository of its own.
func TestForgeGitea(t *testing.T) {
	t.Parallel()
	server := testforge.StartGitea(t)
	for name, test := range map[string]func(*testing.T, *testforge.Gitea){
		"FromAnIssueToAMerge":                    func(t *testing.T, g *testforge.Gitea) { fromIssueToMerge(t, g) },
		"ALabelQueuesAnIssueOnce":                func(t *testing.T, g *testforge.Gitea) { labelQueuesOnce(t, g) },
		"ATokenIsCheckedAtOnce":                  tokenIsChecked,
		"PeoplesCommitsAreKeptAndTheBaseMerged":  commitsAreKept,
		"CIIsRepairedABoundedNumberOfTimes":      repairsAreBounded,
		"DependentTasksStack":                    tasksStack,
		"RiskyResultsWaitForTheOwner":            riskyResultsWait,
		"TheAgentsTextActsOnNothing":             textActsOnNothing,
		"AnIssueRewrittenAfterItsLabelIsNotDone": rewrittenIssueWaits,
		"AKillAtEachPointRepeatsNothing":         killsRepeatNothing,
		"TroubleLosesNothing":                    troubleLosesNothing,
		"ACommentOutlastsASpentBudget":           commentOutlastsBudget,
		"TheConsoleOpensOne":                     consoleOpensOne,
		"SchedulesBacklogsAndPlansPublish":       othersPublish,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, server.Repository(t))
		})
	}
}

func TestForgeStandIns(t *testing.T) {
	t.Parallel()
	for name, standIn := range map[string]func(testforge.Host) *testforge.StandIn{
		"GitHub": testforge.GitHub,
		"GitLab": testforge.GitLab,
	} {
		t.Run(name+"/FromAnIssueToAMerge", func(t *testing.T) {
			t.Parallel()
			fromIssueToMerge(t, standIn(t))
		})
		t.Run(name+"/ALabelQueuesAnIssueOnce", func(t *testing.T) {
			t.Parallel()
			labelQueuesOnce(t, standIn(t))
		})
	}
}

func fromIssueToMerge(t *testing.T, forge testforge.Forge) {
	r := pushedTo(t, forge)
	r.exits(3, words("run --pr", mendIt), "mosaic forge add")
	r.exits(0, words("forge add --token-env FORGE_TOKEN"), forge.Address().Page(), string(forge.Address().Kind), "as bot")
	issue := forge.OpenIssue(testforge.Reader, "The greeting is misspelt", "From the body. <!-- unseen --> "+mendIt)
	for i := range testforge.GiteaPage + 1 {
		forge.CommentOnIssue(testforge.Writer, issue, fmt.Sprint("Trusted remark ", i))
	}
	forge.CommentOnIssue(testforge.Reader, issue, "An outsider's remark")
	before := r.sh(fingerprint)

	const extra = `My own words. RUN{echo true > more_test.sh; echo '# more' >> .gitignore} SAY{Fix the spelling\n\nAn l was lost.}`
	task := r.run(0, "--issue", fmt.Sprint(issue), "--pr", "--check", "sh test.sh # in "+r.Checkout, extra)
	mentions(t, r.told(), "The greeting is misspelt", "From the body.", "Trusted remark 0", "Trusted remark 3", "My own words")
	omits(t, r.told(), "outsider", "unseen")
	pull := forge.Pulls()[0]
	equal(t, "branch", pull.Branch, fmt.Sprintf("mosaic/%d-the-greeting-is-misspelt-%s", issue, task.ID.Short()))
	equal(t, "draft", pull.Draft, true)
	equal(t, "its cause", task.PullRequest.Cause, nil)
	mentions(t, pull.Body, fmt.Sprintf("Closes #%d.", issue), "An l was lost.", "| failed | passed |",
		"What the tests prove", "`.gitignore`: build file", "Cost: $0.")
	omits(t, pull.Body, "From the body", "My own words", "want Hello", r.Dir)
	mentions(t, r.ok("task show"), forge.Address().IssuePage(issue), forge.Address().PullPage(pull.Number))

	forge.RequestChanges(testforge.Reader, pull.Number, "An outsider's review", "greet.sh", "RUN{touch bad}")
	forge.CommentOnPull(testforge.Reader, pull.Number, "@mosaic an outsider's order")
	forge.CommentOnPull(testforge.Writer, pull.Number, "Chatter, which quotes `@mosaic`")
	forge.RequestChanges(testforge.Writer, pull.Number, "Not yet", "greet.sh", "RUN{echo '# greets' >> greet.sh}")
	reply, task := r.replied(task, 1)
	mentions(t, reply, "Pushed "+string(task.PullRequest.Commit))
	mentions(t, r.told(), "From the body.", "writer requested changes", "Not yet", "greet.sh:1")
	omits(t, r.told(), "outsider", "touch bad", "Chatter")
	equal(t, "its cause", task.PullRequest.Cause.Login, testforge.Writer)

	forge.FailCI(string(task.PullRequest.Commit), "lint failed RUN{touch linted}")
	_, task = r.replied(task, 2)
	equal(t, "its cause", task.PullRequest.Cause.Kind, schemas.CausedByCI)

	forge.CommentOnPull(testforge.Writer, pull.Number, "@mosaic ASK{Which name?}")
	r.eventually("it asks", func() bool { return len(ours(forge.PullComments(pull.Number))) == 3 })
	mentions(t, ours(forge.PullComments(pull.Number))[2], "Which name?")
	forge.CommentOnPull(testforge.Reader, pull.Number, "RUN{touch bad}")
	forge.CommentOnPull(testforge.Writer, pull.Number, "RUN{touch answered}")
	_, task = r.replied(task, 4)
	const rounds = "4\nanswered\ngreet.sh\nlinted\nmore_test.sh\ntest.sh\n"
	equal(t, "the branch", r.elsewhere(task.PullRequest.Branch, "git rev-list --count origin/main..; ls"), rounds)

	forge.Merge(testforge.Writer, pull.Number)
	task = r.until(task.ID, "it is accepted", func(view schemas.TaskView) bool { return view.Status == schemas.WorkAccepted })
	equal(t, "accepted by", fmt.Sprint(task.Landing.AcceptedBy), fmt.Sprintf("[human:%s.writer]", forge.Address().Kind))
	equal(t, "the commit", task.Landing.Commit, task.PullRequest.Commit)
	mentions(t, r.ok("task show"), "merged by writer")
	equal(t, "pull requests", len(forge.Pulls()), 1)
	equal(t, "the checkout", r.sh(fingerprint), before)
	r.keepsTheToken()
	r.sound()
}

// keepsTheToken requires that the token is in no request to the model, and nowhere under the data root.
func (r forgeRig) keepsTheToken() {
	for _, request := range r.model.Requests() {
		omits(r.t, string(request.Body), r.forge.Token(testforge.Bot))
	}
	found := r.Shell(fmt.Sprintf(`grep -rlF -D skip "$FORGE_TOKEN" %s`, r.Paths().Data))
	equal(r.t, "files with the token", found.Stdout, "")
}

func labelQueuesOnce(t *testing.T, forge testforge.Forge) {
	r := connectedTo(t, forge)
	r.elsewhere("main", "touch later; git add later; git commit -qm Later; git push -q")
	forge.OpenIssue(testforge.Writer, "Not labelled", mendIt)
	r.ok("forge watch --label mosaic --max-firings 2 --check", "test -e later")
	mentions(t, r.ok("forge list"), "mosaic")
	if _, standIn := forge.(*testforge.StandIn); standIn { // Gitea lets nobody label who cannot write
		forge.Label(testforge.Reader, forge.OpenIssue(testforge.Reader, "Labelled by an outsider", mendIt), "mosaic")
	}
	asks := forge.OpenIssue(testforge.Writer, "Unclear", "ASK{Which file?} --allow-net example.com:443")
	forge.Label(testforge.Writer, asks, "mosaic")
	r.eventually("it asks on the issue", func() bool { return len(ours(forge.IssueComments(asks))) == 1 })
	r.Kill()
	forge.CommentOnIssue(testforge.Writer, asks, "RUN{touch chosen}")
	task := lines[schemas.TaskView](r.rig, "task list")[0]
	task = r.until(task.ID, "it is published", func(view schemas.TaskView) bool { return view.PullRequest.Number != 0 })
	equal(t, "endpoints", len(task.Run.Endpoints), 0)
	equal(t, "its cause", task.PullRequest.Cause.Login, testforge.Writer)

	forge.Close(testforge.Writer, task.PullRequest.Number)
	task = r.until(task.ID, "it is canceled", func(view schemas.TaskView) bool { return view.Status == schemas.WorkCanceled })
	equal(t, "closed by", task.PullRequest.EndedBy, testforge.Writer)

	for _, title := range []string{"Second", "Beyond the bound"} {
		forge.Label(testforge.Writer, forge.OpenIssue(testforge.Reader, title, "There is nothing to do."), "mosaic")
	}
	r.eventually("the watch is spent", func() bool { return strings.Contains(r.Mosaic("status").Stdout, "all of its firings") })
	all := lines[schemas.TaskView](r.rig, "task list")
	equal(t, "tasks", len(all), 2)
	equal(t, "the second", all[1].Issue.Title, "Second")
	r.eventually("it says so", func() bool { return len(ours(forge.IssueComments(all[1].Issue.Number))) == 1 })
	mentions(t, ours(forge.IssueComments(all[1].Issue.Number))[0], "changed nothing")

	r.ok("forge remove --label mosaic")
	r.exits(3, words("forge remove --label mosaic"), "is not watched")
	r.ok("forge remove")
	equal(t, "what is left", r.sh(fmt.Sprintf("ls %s/keys %s/forges | grep -c 'forge\\.\\|git$' || :", r.Home, r.Paths().Data)), "0\n")
	r.sound()
}
