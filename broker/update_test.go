package broker

import (
	"io"
	"os/exec"
	"slices"
	"testing"

	"github.com/mosaic-agents/mosaic/internal/outside/checkout"
	"github.com/mosaic-agents/mosaic/records"
	"github.com/mosaic-agents/mosaic/records/policy"
	"github.com/mosaic-agents/mosaic/schemas"
)

// job is a run that was ordered from a checkout. No workflow drives it, so a test takes its steps.
type job struct {
	asker
	task     schemas.RecordRef
	checkout string
}

func newJob(t *testing.T) job { return jobIn(newRig(t)) }

func jobIn(r *rig) job {
	r.hire("coder", "everything")
	j := job{asker: r.owner.in(shop), checkout: r.t.TempDir()}
	view := get[schemas.TaskView](j.asker, schemas.OpRunOrder, schemas.OrderRun{
		Source: j.commit("git init -q; seq 40 > list; echo start >> list; echo old > other"),
		Template: schemas.Template{
			Purpose:  "Fix it",
			Criteria: draft("").Task.Criteria,
			AgentID:  "coder",
			Terms:    schemas.Terms{MaxAttempts: 1},
		},
	})
	j.task, j.asker = view.Ref, r.owner.in(view.Ref.Scope)
	return j
}

// commit changes the checkout, and returns its new head.
func (j job) commit(script string) *schemas.Seed {
	t := j.rig.t
	cmd := exec.Command("sh", "-ec",
		script+"; git add -A; git -c user.name=A -c user.email=a@example.com commit -q --allow-empty -m Change")
	cmd.Dir, cmd.Env = j.checkout, append(cmd.Environ(), "GIT_CONFIG_GLOBAL=/dev/null")
	check(t, cmd.Run())
	source, err := checkout.Checkout{Root: j.checkout}.Sources().Of(t.Context(), "HEAD")
	check(t, err)
	seed, err := source.Seed(t.Context(), checkout.Staging(func(content io.Reader) (schemas.Upload, error) {
		return j.rig.Journal.Uploads.Stage(policy.Owner, content)
	}))
	check(t, err)
	return seed
}

func (j job) run() schemas.Run {
	return look(j.rig, func(v *records.View) schemas.Run {
		run, _ := v.Runs.OfTask(j.task)
		return run
	})
}

func (j job) place() schemas.Typed[schemas.Workspace] {
	return latest[schemas.Workspace](j.rig, j.scope, j.scope.WorkspaceID)
}

func (j job) assigned() asker {
	return j.on(latest[schemas.Assignment](j.rig, j.scope, j.run().AssignmentID).Ref())
}

func (j job) edit(script string) {
	e := j.assigned().channel(schemas.LaunchExecution{AgentID: "coder", Mode: schemas.LaunchNoEngine}).execution()
	get[schemas.CommandReport](j.assigned(), schemas.OpCommandExecute, schemas.Shell(e, script))
}

// reach takes the queued run to a status at a step, after a turn of its agent.
func (j job) reach(step schemas.RunStep, status schemas.RunStatus) {
	run := j.run()
	run.Step, run.BriefedOn = step, j.place().Payload.StorageID
	origin := records.Supervisor
	origin.AuthorizationRef = run.AuthorizationRef
	check(j.rig.t, j.rig.Journal.Write(j.rig.t.Context(), origin, func(tx *records.Tx) error {
		for _, run.Status = range []schemas.RunStatus{schemas.RunClaimed, schemas.RunRunning} {
			check(j.rig.t, tx.Runs.Record(run))
		}
		run.Status = status
		return tx.Runs.Record(run)
	}))
}

// complete has the run end with a script's changes as its result.
func (j job) complete(script string) schemas.Digest {
	j.edit(script)
	j.reach(schemas.StepCheck, schemas.RunCompleted)
	return get[schemas.Submitted](j.assigned(), schemas.OpResultSubmit, schemas.SubmitResult{}).Tree
}

func (j job) rebase(script string, conflicts ...string) {
	j.rig.t.Helper()
	got := get[schemas.Rebased](j.expecting(j.place().Ref()), schemas.OpWorkspaceRebase,
		schemas.RebaseWorkspace{Onto: j.commit(script)}).Conflicts
	if !slices.Equal(got, conflicts) {
		j.rig.t.Errorf("after %q, got conflicts in %q, want %q", script, got, conflicts)
	}
}

func (j job) recheck(want schemas.RunStep) {
	j.rig.t.Helper()
	get[struct{}](j.asker, schemas.OpRunRetry, schemas.RetryRun{TaskID: j.task.ID, Recheck: true})
	if got := j.run().Step; got != want {
		j.rig.t.Errorf("the run goes on at %s, want %s", got, want)
	}
}

func TestAConflictOutlivesRebasesUntilItIsResolved(t *testing.T) {
	j := newJob(t)
	j.complete("echo mine >> list")
	j.rebase("echo theirs >> list", "list")
	j.rebase("touch more", "list")
	j.recheck(schemas.StepWork)
	j.reach(schemas.StepWork, schemas.RunDeadLetter)
	j.rebase("git mv list 'the list'", "list")
	j.recheck(schemas.StepWork)
	submitter := j.assigned()
	submitter.RunID = j.run().ID
	submitter.refused(schemas.OpResultSubmit, schemas.SubmitResult{}, schemas.ReasonInvalidRequest,
		"the list still has conflict markers")
	j.complete(`sed -i '/^[<=>]\{7\}/d' 'the list'`)
	j.rebase("touch last")
	j.recheck(schemas.StepSubmit)
}

func TestAConflictWithNoMarkersIsKeptForTheAgent(t *testing.T) {
	j := newJob(t)
	j.complete("echo mine > other")
	j.rebase("git rm -q other", "other")
	j.rebase("touch more", "other")
	j.recheck(schemas.StepWork)
	j.complete("true")
	j.rebase("touch last")
}

func TestOnlyFinishedWorkIsCheckedAgainWithoutItsAgent(t *testing.T) {
	j := newJob(t)
	j.complete("touch whole")
	j.recheck(schemas.StepSubmit)
	j.reach(schemas.StepCheck, schemas.RunCancelled)
	j.recheck(schemas.StepSubmit)

	tree := j.complete("true")
	judge := j.rig.person("judge", schemas.Role{Grant: grant(Operations()...)}).in(j.scope)
	judge.publish(schemas.OpTaskAccept, schemas.AcceptTask{
		TaskRef: latest[schemas.Task](j.rig, j.scope, j.task.ID).Ref(),
		Tree:    tree,
		Verdict: schemas.Reject,
		Reason:  "Not yet",
	})
	j.recheck(schemas.StepWork)

	j.complete("true")
	get[struct{}](j.asker, schemas.OpRunRetry, schemas.RetryRun{TaskID: j.task.ID, Text: "Do more"})
	j.edit("touch half")
	j.reach(schemas.StepWork, schemas.RunFailed)
	j.rebase("touch more")
	j.recheck(schemas.StepWork)
}

func TestAnAnsweredRunIsShownAsQueued(t *testing.T) {
	j := newJob(t)
	launcher := j.assigned()
	launcher.RunID = j.run().ID
	get[struct{}](launcher.launch("coder"), schemas.OpRunAsk, schemas.AskOwner{Question: "Which?"})
	j.reach(schemas.StepWork, schemas.RunWaitingAnswer)
	shows := func(want schemas.RunStatus) {
		t.Helper()
		got := get[schemas.TaskView](j.asker, schemas.OpRunWatch, schemas.WatchRun{TaskID: j.task.ID}).Run.Status
		if got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
	shows(schemas.RunWaitingAnswer)
	get[struct{}](j.asker, schemas.OpRunAnswer, schemas.AnswerRun{TaskID: j.task.ID, Text: "That one"})
	shows(schemas.RunQueued)
}
