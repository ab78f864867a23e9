//go:build cluster

package e2e

import (
	"fmt"
	"strings"
	"testing"

	"github.com/mosaic-agents/mosaic/dev/chatgpt"
	"github.com/mosaic-agents/mosaic/dev/testforge"
	"github.com/mosaic-agents/mosaic/schemas"
)

func TestClusterTaskOnAnotherHostGoesBackIsTrimmedUpdatedAndLanded(t *testing.T) {
	t.Parallel()
	desk, worker := deskAndWorker(t, greeter, following)
	task := desk.run(0, toRun("cp /attachments/data list", "echo two >> list; touch spare", "echo three >> list"),
		"--attach", desk.outside("data", "one\n"), "--check", "grep -q one list")
	id := string(task.ID)
	equal(t, "its host", task.Run.Host, worker.hostID())
	equal(t, "its steps", len(desk.steps(task.ID)), 4)
	equal(t, "the blame", desk.blame(task.ID, "list"), "1:one 2:two 3:three")
	mentions(t, desk.ok("task diff --step 3", id), "+three")

	fork := desk.goBack(0, "fork --at 1", id, toRun("echo forked > other"))
	equal(t, "the fork's host", fork.Run.Host, task.Run.Host)
	desk.goBack(0, "rewind --to 2", id, toRun("echo again >> list"))
	desk.ok("task drop", id, "spare")

	desk.sh("echo newer > newer; git add newer; git commit -qm Newer")
	desk.ok("task update", id)
	equal(t, "its base", string(desk.task(id).Base)+"\n", desk.sh("git rev-parse HEAD"))
	desk.sh("echo newest > newer; git commit -qam Newest")
	equal(t, "the landing", desk.land(0, id).outcomes(), "landed")
	equal(t, "what landed", desk.sh("git show --format= --name-only; cat list"), "list\none\ntwo\nagain\n")

	// The other checkout has a workspace of its own for its landings.
	worker.sh("echo theirs > theirs; git add theirs; git commit -qm Theirs")
	equal(t, "the landing there", worker.land(0, string(fork.ID)).outcomes(), "landed")
	equal(t, "what landed there", worker.sh("cat list other"), "one\nforked\n")
	desk.sound()
}

func TestClusterCandidatesStayTogetherAndArePickedFromAnotherHost(t *testing.T) {
	t.Parallel()
	desk, worker := deskAndWorker(t, greeter, byModel(map[string]string{"neat": "touch a", "wordy": "seq 9 > b"}))
	task := worker.run(0, words("--best-of 2 --model neat --model wordy anything")...)
	equal(t, "the winner's files", changedPaths(task), "a")
	equal(t, "the candidates", len(desk.candidates(task.ID)), 2)
	equal(t, "the picked files", changedPaths(desk.goBack(0, "compare --pick 2", string(task.ID))), "b")
	desk.sound()
}

func TestClusterHostBuildsWarmFromItsOwnLayer(t *testing.T) {
	t.Parallel()
	desk, worker := deskAndWorker(t, twoTargets, obedient)
	buildsOnlyTheChange := func(host *rig) {
		task := desk.checked(0, "echo a2 > a.in", "sh check.sh")
		equal(t, "its host", task.Run.Host, host.hostID())
		equal(t, "the baseline", desk.outputOf(task.Run.Baseline.Checks[0]), "built a\nbuilt b\nuncached\n")
		equal(t, "the check", desk.outputOf(task.Result.Checks[0]), "built a\ncached\n")
	}
	buildsOnlyTheChange(worker)
	desk.ok("host resume")
	worker.ok("host drain")
	buildsOnlyTheChange(desk)
}

func TestClusterHostTakesRunsOnceItHasAServersSecret(t *testing.T) {
	t.Parallel()
	desk, worker := deskAndWorker(t, notesRepository, playing(
		unruly("spill"), starts(serveFiles), runs("echo live > notes; "+fetchNotes)))
	desk.addUnruly("")
	desk.eventually("the lack is named", func() bool {
		return strings.Contains(desk.ok("status"), "lacks the secrets of MCP server unruly")
	})
	task := desk.detach("use them")
	worker.addUnruly("")
	equal(t, "its host", desk.wait(0, task).Run.Host, worker.hostID())
	answers := desk.answers()
	mentions(t, answers[0], fmt.Sprint("has ", len(serverToken), " characters"))
	mentions(t, answers[2], "live")
	desk.sound()
}

func TestClusterHostNeedsASignInOfItsOwn(t *testing.T) {
	t.Parallel()
	desk := besideChatGPT(onServers(t, notesRepository, following))
	desk.login(false)
	desk.ok("init --provider openai --model", chatgpt.Model)
	worker := planRig{desk.withWorker(), desk.service}
	says := func(text string) {
		desk.eventually("status says "+text, func() bool { return strings.Contains(desk.ok("status"), text) })
	}
	says("the same sign-in as host")
	worker.sh(`rm "$MOSAIC_HOME/keys/_sign-in.json"`)
	says("it has no sign-in")
	task := desk.detach(toRun("touch made"))
	worker.login(false)
	equal(t, "its host", desk.wait(0, task).Run.Host, worker.hostID())
}

func TestClusterForgePublishesATaskOfAnotherHost(t *testing.T) {
	t.Parallel()
	desk := onServers(t, greeter, dutiful)
	forge := testforge.GitHub(t)
	desk.Env = append(desk.Env, "MOSAIC_FORGE_INTERVAL=500ms", "FORGE_TOKEN="+forge.Token(testforge.Bot))
	desk.sh("git remote add origin " + testforge.CloneURL(forge, testforge.Writer) + " && git push -q origin main")
	check(t, desk.Init(desk.model.URL).Err())
	worker := desk.withWorker()
	desk.ok("forge add --token-env FORGE_TOKEN")
	issue := forge.OpenIssue(testforge.Writer, "The greeting is misspelt", mendIt)
	worker.exits(3, words("run --issue", fmt.Sprint(issue)), "was added on host", desk.hostID().Short())

	task := worker.run(0, "--pr", "Mend it\n"+mendIt, "--check", "sh test.sh")
	equal(t, "its host", task.Run.Host, worker.hostID())
	there := forgeRig{worker, forge}
	forge.CommentOnPull(testforge.Writer, task.PullRequest.Number, "@mosaic RUN{echo more > more}")
	there.replied(task, 1)
	equal(t, "the branch", there.elsewhere(task.PullRequest.Branch, "sh greet.sh; cat more"), "Hello\nmore\n")

	there.elsewhere(task.PullRequest.Branch, "touch theirs; git add theirs; git commit -qm Theirs; git push -q")
	forge.CommentOnPull(testforge.Writer, task.PullRequest.Number, "@mosaic RUN{touch last}")
	there.until(task.ID, "it names the host that keeps it from merging", func(view schemas.TaskView) bool {
		return strings.Contains(fmt.Sprint(view.PullRequest), worker.hostID().Short())
	})
	equal(t, "pull requests", len(forge.Pulls()), 1)
	there.elsewhere(task.PullRequest.Branch, "test -e theirs")
}
