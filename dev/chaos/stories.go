package main

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/mosaic-agents/mosaic/dev/chaos/witness"
	"github.com/mosaic-agents/mosaic/dev/harness"
	"github.com/mosaic-agents/mosaic/dev/testforge"
	"github.com/mosaic-agents/mosaic/schemas"
)

// story is one thing that an owner does, from the order to its end.
type story func(*owner)

var stories = []story{publishing, updating, undoing, forking, backingUp}

// finished orders a job, and waits for its result.
func (o *owner) finished() (*job, witness.Part) {
	j, part := o.start()
	o.await(j, part)
	o.review(j)
	return j, part
}

func revising(o *owner) {
	j, _ := o.finished()
	o.revise(j)
}

func (o *owner) revise(j *job) {
	part := o.nextPart(j)
	o.mayTrap("admitted.run.retry")
	o.until(j.name+" is revised", func() bool {
		heard := o.witness.Heard(part)
		completed := o.look(j)
		if completed && !heard {
			o.mosaic("task", "revise", j.id(), part.Instruction(), "--detach")
		}
		return completed && heard
	})
	o.review(j)
}

func (o *owner) land(j *job) {
	o.mayTrap("admitted.landing.check", "admitted.task.land",
		"land.checked", "land.begun", "land.marked", "land.moved", "land.recorded")
	commit, err := o.checkout.advance(j.changes, func() {
		o.until(j.name+" has landed", func() bool {
			o.mosaic("task", "land", j.id())
			return o.look(j) && j.view.Landing.Done()
		})
	})
	o.must(err)
	if !o.witness.Checked(o.checkout.treeAt(commit)) {
		o.must(fmt.Errorf("%s landed as a tree that no check has built", j.name))
	}
	o.work.add("landings", 1)
}

// prune frees a task's workspace, after which its result must read as before.
func (o *owner) prune(j *job) {
	before := o.insist("task", "diff", j.id()).Stdout
	o.mayTrap("admitted.storage.prune", "prune.recorded")
	o.insist("prune", string(j.view.Workspace))
	if o.insist("task", "diff", j.id()).Stdout != before {
		o.must(fmt.Errorf("pruning changed the diff of %s", j.name))
	}
	o.work.add("prunes", 1)
}

// updating commits under a result, and moves the result onto that commit.
func updating(o *owner) {
	j, _ := o.finished()
	path := "src/0/" + j.id()
	onto, err := o.checkout.advance(witness.Changes{path: "mine\n"}, func() {
		o.must(o.rig.Shell(fmt.Sprintf("echo mine > %[1]s; git add %[1]s; git commit -qm Mine", path)).Err())
	})
	o.must(err)
	o.mayTrap("admitted.workspace.rebase", "rebase.seeded")
	o.until(j.name+" is updated", func() bool {
		completed := o.look(j)
		if completed && j.view.Result.Base != onto {
			o.mosaic("task", "update", j.id(), "--onto", string(onto), "--detach")
		}
		return completed && j.view.Result.Base == onto
	})
	o.review(j)
	o.work.add("updates", 1)
	o.land(j)
	o.prune(j)
}

// undoing spoils a task's files by hand, and undoes that. The next result shows whether all came back.
func undoing(o *owner) {
	j, _ := o.finished()
	workspace := string(j.view.Workspace)
	spoil := "mkdir -p src/stray; echo stray > src/stray/file; rm -f src/0/deleted " +
		strings.Join(slices.Sorted(maps.Keys(j.changes)), " ")
	o.insist("exec", "--task", j.id(), "--", "bash", "-ec", spoil)

	steps, err := list[schemas.Step](o.insist("undo", "--list", "--workspace", workspace, "--json"))
	o.must(err)
	steps = slices.DeleteFunc(steps, func(s schemas.Step) bool { return s.Actor.Kind != schemas.Human })
	if len(steps) == 0 {
		o.must(fmt.Errorf("the owner's change to %s is lost", j.name))
	}
	first := slices.MinFunc(steps, func(a, b schemas.Step) int { return int(a.Seq - b.Seq) })
	o.mayTrap("admitted.workspace.undo", "file.intent", "file.published")
	o.insist("undo", "--since", string(first.ID), "--workspace", workspace)
	o.work.add("undos", 1)
	o.revise(j)
	o.land(j)
}

// forking goes on from just after a task's first change. A fork that was cut off and left no task ends the story.
func forking(o *owner) {
	original, part := o.finished()
	key, opening := part.Opening()
	steps, err := list[schemas.AgentStep](o.insist("task", "steps", original.id(), "--json"))
	o.must(err)
	at := slices.IndexFunc(steps, func(s schemas.AgentStep) bool {
		return slices.ContainsFunc(s.Calls, func(c schemas.StepCall) bool {
			return strings.Contains(string(c.Arguments), key) && c.Outcome != "" && !c.Failed
		})
	})
	if at < 0 {
		o.must(fmt.Errorf("the steps of %s lack %s", original.name, key))
	}

	fork := &job{name: "The fork of " + original.name, changes: opening}
	part = o.nextPart(fork)
	o.mayTrap("admitted.run.fork", "workspace.seeded-unrecorded")
	step := strconv.Itoa(steps[at].Step)
	args := []string{"task", "fork", original.id(), "--at", step, part.Instruction(), "--detach", "--json"}
	if !o.create(fork, args, func(t schemas.TaskView) bool { return forkOf(t) == original.view.ID }) {
		return
	}
	o.await(fork, part)
	o.review(fork)
	o.work.add("forks", 1)
	o.land(fork)
	o.prune(fork)
}

// publishing takes a job through a pull request and one comment to its merge.
func publishing(o *owner) {
	o.troubleForge("publish.open.made", "publish.open.intended", "publish.push.intended", "publish.push.made")
	j, part := o.start("--pr", "--from", string(o.checkout.first))
	o.await(j, part)
	o.awaitPush(j, 1)

	part = o.nextPart(j)
	number := j.view.PullRequest.Number
	o.troubleForge("publish.round.planned", "publish.push.intended", "publish.push.made", "publish.edit.made",
		"publish.comment.intended", "publish.comment.made")
	o.forge.CommentOnPull(testforge.Writer, number, "@mosaic "+part.Instruction())
	o.await(j, part)
	o.awaitPush(j, 2)
	o.until(j.name+" has its reply", func() bool { return o.forge.replies(number) > 0 })

	o.mayTrap("admitted.task.land")
	o.forge.Merge(testforge.Writer, number)
	o.until(j.name+" is seen to be merged", func() bool { return o.look(j) && j.view.Landing.Done() })
	o.work.add("pull requests", 1)
	o.prune(j)
}

func (o *owner) troubleForge(points ...string) {
	o.mayTrap(points...)
	o.forge.next.Store(new(oneOf(o.random, forgeFaults)))
}

// awaitPush requires that the forge comes to have a job's files, in one commit for each round.
func (o *owner) awaitPush(j *job, rounds int) {
	want := o.review(j)
	o.until(j.name+" is published", func() bool {
		o.must(o.forge.verdict())
		if !o.look(j) {
			return false
		}
		pull := j.view.PullRequest
		return pull != nil && pull.Number != 0 && pull.Current && !pull.Busy
	})
	o.must(o.forge.verdict())
	branch := string(j.view.PullRequest.Branch)
	o.must(compareListing("the pull request of "+j.name, o.forge.Git("ls-tree", "-r", branch), want))
	if commits := o.forge.Git("rev-list", "--count", "main.."+branch); commits != strconv.Itoa(rounds) {
		o.must(fmt.Errorf("the pull request of %s has %s commits for %d rounds", j.name, commits, rounds))
	}
}

// backingUp makes a backup while other work goes on, and has a restore verify all of it.
func backingUp(o *owner) {
	var dir string
	var made harness.Result
	o.mayTrap("backup.copied", "backup.finished")
	o.until("a backup is made", func() bool {
		dir = filepath.Join(o.rig.Dir, "backup-"+string(schemas.NewID()))
		made = o.mosaic("backup", filepath.Join(dir, "backup"))
		return made.Code == 0
	})
	if strings.Contains(made.Stdout+made.Stderr, "Missing or damaged") {
		o.must(fmt.Errorf("a backup found something lost: %s", made))
	}
	o.must(o.rig.Shell(fmt.Sprintf("MOSAIC_HOME=%[1]s/home mosaic restore %[1]s/backup", dir)).Err())
	o.must(os.RemoveAll(dir))
	o.work.add("backups", 1)
}
