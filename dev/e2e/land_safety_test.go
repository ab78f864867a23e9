package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/mosaic-agents/mosaic/dev/harness"
)

// state is all that a landing could harm.
const state = `git rev-parse HEAD; git status --short --ignored; git ls-files --stage; git stash list
	find . -name .git -prune -o -type f -exec cksum {} + | sort`

func TestLandingOverwritesNothingThatIsUncommitted(t *testing.T) {
	t.Parallel()
	r := ready(t, greeter, obedient)
	task := r.does(0, "echo more >> greet.sh; mkdir dir; echo new > dir/new; echo new > kept.log; git add -f kept.log")
	r.sh("git config merge.autostash true; git config branch.main.mergeoptions '--no-ff --squash'")
	for _, c := range []struct {
		mine string
		code int
		says string
	}{
		{"echo mine >> greet.sh", 4, "greet.sh"},
		{"echo mine >> greet.sh; git add greet.sh", 4, "greet.sh"},
		{"rm greet.sh", 4, "greet.sh"},
		{"mkdir dir; echo mine > dir/new", 4, "dir/new"},
		{"echo mine > dir", 4, `"dir"`},
		{"echo mine > kept.log", 4, "kept.log"},
		{"git update-index --assume-unchanged greet.sh; echo mine >> greet.sh", 3, "as it was"},
		{"git update-index --skip-worktree greet.sh; : > greet.sh", 3, "as it was"},
		{"echo theirs > .git/index.lock", 3, "index.lock"},
		{"git switch -q --detach", 3, "no branch"},
		{"git bisect start", 3, "bisection"},
		{"git switch -qc side; git commit -q --allow-empty -m Side; git switch -q main; git merge -q --no-squash --no-commit side", 3, "a merge"},
		{"GIT_SEQUENCE_EDITOR='sed -i s/^pick/edit/' git rebase -qi --root", 3, "a rebase"},
	} {
		r.sh(c.mine)
		before := r.sh(state)
		r.exits(c.code, words("task land", task), c.says)
		equal(t, "after "+c.mine, r.sh(state), before)
		r.sh(`rm -f .git/index.lock; git rebase --abort || git bisect reset; rm .git/index; git reset -q --hard
			git switch -q main; git clean -qfdx`)
	}
	r.land(0, task)
	equal(t, "the checkout", r.sh("git status --short; git rev-list --count HEAD; cat dir/new"), "2\nnew\n")
}

// pausing is a check that waits, on a tree that has both a and b and not later, until it is let go.
const pausing = `if [ -e a -a -e b -a ! -e later ]; then touch paused.log; until [ -e go.log ]; do sleep 0.05; done; fi`

// paused waits until that check does, and returns the function that lets it go.
func (r *rig) paused() (release func()) {
	var found []string
	r.eventually("the check has begun", func() bool {
		found, _ = filepath.Glob(filepath.Join(r.Paths().Data, "copies/*/files/paused.log"))
		return found != nil
	})
	return func() { check(r.t, os.WriteFile(filepath.Join(filepath.Dir(found[0]), "go.log"), nil, 0o644)) }
}

func TestLandingKeepsACommitMadeMeanwhileAndWaitsForAnotherLanding(t *testing.T) {
	t.Parallel()
	r := ready(t, greeter, obedient)
	tasks := r.all([]string{"<<touch a>>", pausing}, []string{"<<touch b>>"}, []string{"<<touch c>>"})
	first := harness.Start(r.CLI("task", "land", tasks[0], tasks[1]))
	release := r.paused()
	log := filepath.Join(r.Dir, "second")
	second := harness.Start(r.Command("bash", "-c", fmt.Sprintf("mosaic task land %s %s 2>%s", tasks[1], tasks[2], log)))
	r.eventually("the second waits", func() bool {
		said, _ := os.ReadFile(log)
		return strings.Contains(string(said), "Waiting for another landing")
	})
	r.sh("touch later; git add later; git commit -qm Later")
	release()

	ended := first()
	check(t, ended.Err())
	equal(t, "rounds", strings.Count(ended.Stderr, "Checked main with 2 results"), 2)
	check(t, second().Err())
	equal(t, "the commits", r.sh("git log -4 --format= --name-only | xargs; git status --short"), "c b a later\n")
	r.sound()
}

func TestLandingThatIsKilledAnywhereIsFinishedByTheSameCommand(t *testing.T) {
	t.Parallel()
	r := ready(t, greeter, mending("rm -f bad*"))
	r.sh("echo mine >> test.sh")
	for i, point := range pointsOf(t, "land", "admitted.landing.check", "admitted.task.land") {
		tasks := r.all(
			[]string{fmt.Sprintf("<<touch a%d>>", i), "! ls bad*"},
			[]string{fmt.Sprintf("<<touch bad%d b%[1]d>>", i)},
			[]string{fmt.Sprintf("<<touch c%d>>", i)},
		)
		before := r.sh("git rev-parse HEAD")
		check(t, r.Arm(point))
		r.Mosaic(words("task land", tasks...)...)
		equal(t, "still armed at "+point, r.Armed(point), false)
		if r.sh("git rev-parse HEAD") != before {
			equal(t, "the commits after "+point, r.sh("git rev-parse HEAD~2"), before)
		}
		equal(t, "the checkout after "+point, r.sh("git status --short; git ls-files 'bad*'"), " M test.sh\n")

		r.land(4, tasks...)
		r.wait(0, tasks[1])
		r.land(0, tasks...)
		equal(t, "the commits", r.sh("git log -3 --format= --name-only | xargs"), fmt.Sprintf("b%d c%[1]d a%[1]d\n", i))
		equal(t, "their parent", r.sh("git rev-parse HEAD~3"), before)
		if landing := r.task(tasks[0]).Landing; !landing.Done() || landing.CheckID == "" {
			t.Errorf("after %s, the record is %+v", point, landing)
		}
	}
	equal(t, "needs", len(r.overview().Needs), 0)
	r.sound()
}

func TestLandingPutsBackWhatAnInterruptedGitHadWritten(t *testing.T) {
	t.Parallel()
	r := ready(t, files{"a.sh": "a\n", "gone.sh": "gone\n", "m.sh": "m\n", "mine.sh": "mine\n", "z.sh": "z\n"}, obedient)
	task := r.does(0, "for f in a m z; do echo more >> $f.sh; done; rm gone.sh; mkdir b; echo new > b/new")
	r.sh("echo edit >> mine.sh; echo 'm.sh filter=trap' > .git/info/attributes")
	before := r.sh(state)
	// Git runs the filter when it has written half of the files. It acts once: on its parent, and on that one's.
	trap := func(action string) {
		r.sh(`touch ../armed; git config filter.trap.required true; git config filter.trap.clean cat
			git config filter.trap.smudge 'if rm ../armed; then ` + action + `; fi; cat'`)
	}
	const cli = "$(cut -d\\  -f4 /proc/$PPID/stat)"

	trap("exit 1")
	r.exits(3, words("task land", task), "as it was")
	equal(t, "after a filter that fails", r.sh(state), before)

	trap("kill -9 " + cli + " $PPID")
	r.exits(-1, words("task land", task))
	mentions(t, r.sh("git status --short; ls .git"), " M a.sh", "index.lock")
	r.sh("echo since >> a.sh")
	r.exits(4, words("task land", task), "a.sh")
	equal(t, "an edit since", r.sh("cat a.sh; git checkout -q a.sh"), "a\nmore\nsince\n")
	equal(t, "after a kill of both", r.sh(state), before)

	trap("kill -9 " + cli)
	r.exits(-1, words("task land", task))
	r.exits(0, words("task land", task), "had it already")
	equal(t, "the checkout", r.sh("git status --short; cat m.sh b/new; git rev-list --count HEAD"), " M mine.sh\nm\nmore\nnew\n2\n")
}

// Git's own trace says what it flushed. By default it flushes neither a new commit nor a ref.
func TestWhatLandsIsFlushedToTheCheckoutsDisk(t *testing.T) {
	t.Parallel()
	r := ready(t, greeter, obedient)
	task := r.does(0, "touch a")
	r.sh(`mkdir ../traces; GIT_TRACE2_EVENT=$PWD/../traces mosaic task land ` + task)
	for _, command := range []string{"commit-tree", "merge"} {
		mentions(t, r.sh(`cat $(grep -l '"name":"`+command+`"' ../traces/*) /dev/null`), "hardware-flush")
	}
}
