package main

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"runtime"
	"slices"
	"time"

	"github.com/mosaic-agents/mosaic/dev/chaos/witness"
	"github.com/mosaic-agents/mosaic/dev/harness"
	"github.com/mosaic-agents/mosaic/schemas"
)

// owner is a person at the CLI, who looks again after a command has failed, and tries again if need be. A method that
// finds a promise broken fails the round and ends the goroutine, as in a test.
type owner struct {
	*round
	random *rand.Rand
	// refusal is the last command that failed.
	refusal harness.Result
}

// job is a task, with the changes that it should hold.
type job struct {
	name    string
	changes witness.Changes
	// view is the task as it was last seen.
	view schemas.TaskView
}

func (j *job) id() string { return string(j.view.ID) }

// live goes through the stories in turn, until ctx has ended and each has been told.
func (o *owner) live(ctx context.Context) {
	for {
		next := int(o.told.Add(1)) - 1
		if o.ctx.Err() != nil || ctx.Err() != nil && next >= len(o.plan.stories) {
			return
		}
		o.plan.stories[next%len(o.plan.stories)](o)
	}
}

func (o *owner) must(err error) {
	if err != nil {
		o.fail(err)
		runtime.Goexit()
	}
}

// mosaic runs the CLI as a person does, so it starts the daemon again and repeats a request that was cut off. In a
// cluster it starts none, since a host that was killed must stay away until it is missed.
func (o *owner) mosaic(args ...string) harness.Result {
	if o.cluster != nil {
		args = append([]string{"--socket", o.rig.Paths().Socket()}, args...)
	}
	result := o.rig.Mosaic(args...)
	if result.Code != 0 {
		o.refusal = result
	}
	return result
}

// patience is how long one step may take after the latest fault. On a busy machine, faults can come faster than work.
const patience = 3 * time.Minute

func (o *owner) until(what string, done func() bool) {
	o.refusal = harness.Result{}
	faults := o.faults.total()
	for deadline := time.Now().Add(patience); !done(); {
		if now := o.faults.total(); now != faults {
			faults = now
			deadline = time.Now().Add(patience)
		}
		if !pause(o.ctx, 400*time.Millisecond) {
			runtime.Goexit()
		}
		if time.Now().After(deadline) {
			o.must(errors.Join(o.stuck("the owner waits until "+what), o.refusal.Err()))
		}
	}
	o.steps.Add(1)
}

// insist repeats a command, which does no harm, until it succeeds.
func (o *owner) insist(args ...string) (result harness.Result) {
	o.until(fmt.Sprint(args, " succeeds"), func() bool {
		result = o.mosaic(args...)
		return result.Code == 0
	})
	return result
}

// mayTrap, half of the time, sets a trap at one of the points that the owner's next step passes.
func (o *owner) mayTrap(points ...string) {
	sure := slices.IndexFunc(points, func(point string) bool { return slices.Contains(o.plan.sureTraps, point) })
	if sure >= 0 {
		o.keeper.arm(points[sure])
	} else if o.cluster == nil && o.random.IntN(2) == 0 {
		o.keeper.arm(oneOf(o.random, points))
	}
}

// newJob makes up a job's first part.
func (o *owner) newJob() (*job, witness.Part) {
	number := int(o.jobs.Add(1))
	if number >= witness.Folders {
		o.must(errors.New("the repository has no folder for another job"))
	}
	part := o.witness.NewPart(number)
	return &job{name: fmt.Sprint("Job ", number), changes: part.Changes()}, part
}

// nextPart makes up more work for a job.
func (o *owner) nextPart(j *job) witness.Part {
	more, part := o.newJob()
	maps.Copy(j.changes, more.changes)
	return part
}

// start orders a task. After an order that failed and left no task it gives a new one, since the first may yet arrive.
func (o *owner) start(flags ...string) (j *job, part witness.Part) {
	o.mayTrap("admitted.run.order")
	o.until("a task is ordered", func() bool {
		j, part = o.newJob()
		purpose := j.name + "\n" + part.Instruction()
		args := append([]string{"run", purpose, "--detach", "--json", "--check", o.witness.Check()}, flags...)
		return o.create(j, args, func(t schemas.TaskView) bool { return string(t.Purpose) == purpose })
	})
	return j, part
}

// create runs a command that makes a task, once. It reports whether there now is one that matches.
func (o *owner) create(j *job, args []string, matches func(schemas.TaskView) bool) bool {
	if made, err := list[schemas.TaskView](o.mosaic(args...)); err == nil {
		o.ordered.Store(made[0].ID, true)
	}
	tasks, err := list[schemas.TaskView](o.insist("task", "list", "--json"))
	o.must(errors.Join(err, noDuplicates(tasks)))
	i := slices.IndexFunc(tasks, matches)
	if i >= 0 {
		j.view = tasks[i]
	}
	return i >= 0
}

// look reads a job's task again, and reports whether its run has completed. It may end in no other way.
func (o *owner) look(j *job) (completed bool) {
	views, err := list[schemas.TaskView](o.mosaic("task", "show", j.id(), "--json"))
	if err != nil {
		return false
	}
	j.view = views[0]
	if !j.view.Run.Status.Ended() {
		return false
	}
	o.must(completedAtOnce(j.view))
	return true
}

// await waits until an agent has done a part.
func (o *owner) await(j *job, part witness.Part) {
	o.until(j.name+" is done", func() bool {
		heard := o.witness.Heard(part)
		return o.look(j) && heard
	})
}

// review holds the checked tree, the diff and the branch against the files that the job should have, and returns those.
func (o *owner) review(j *job) witness.Tree {
	base := j.view.Result.Base
	want := o.checkout.treeAt(base)
	if want == nil {
		o.must(fmt.Errorf("%s stands on %s, which the branch never had", j.name, base))
	}
	want = want.With(j.changes)

	tree, err := o.checkout.applied(base, o.insist("task", "diff", j.id()).Stdout)
	o.must(err)
	o.must(o.checkout.compare("the diff of "+j.name, tree, want))

	branch := "review/" + j.id()
	o.insist("task", "branch", j.id(), "--name", branch)
	o.must(o.checkout.compare("the branch of "+j.name, branch, want))

	if j.view.Verification != schemas.ChecksPassed || !o.witness.Checked(want) {
		o.must(fmt.Errorf("the checked tree of %s is wrong; its checks are %s", j.name, j.view.Verification))
	}
	o.work.add("results", 1)
	return want
}
