package commands

import (
	"context"

	"github.com/mosaic-agents/mosaic/records"
	"github.com/mosaic-agents/mosaic/sandbox"
	"github.com/mosaic-agents/mosaic/sandbox/egress"
	"github.com/mosaic-agents/mosaic/sandbox/workspace"
	"github.com/mosaic-agents/mosaic/schemas"
	"github.com/mosaic-agents/mosaic/supervisor/observe"
)

// job is a waiting command with all that its intent names.
type job struct {
	schemas.CommandReport
	execution schemas.Execution
	profile   schemas.SandboxProfile
	project   schemas.ProjectPolicy
	skills    []schemas.Skill
	requester *Requester
	// process is set for a command in the background.
	process *Process

	// life ends when the command is cancelled. Its holder calls release when done with the job.
	life    context.Context
	release func()
	// cohort has its gate shut, and sandbox describes it. Without one, unready says why.
	sandbox sandbox.Spec
	cohort  *sandbox.Cohort
	unready error

	stdout, stderr *output
	// files are what it runs on, with the host's folder that is its home.
	files *workspace.Workspace
	home  string
	// inputs are those of an install, and routes lead from inside the sandbox to what this command was granted.
	inputs workspace.Inputs
	routes []egress.Route
}

// ready does all that comes before a command's permit. None of it is an effect.
func (s *Commands) ready(ctx context.Context, id schemas.ID, requester *Requester) *job {
	j := &job{requester: requester, release: func() {}}
	err := s.Journal.Read(ctx, func(v *records.View) error {
		j.Command = s.find(v.Commands, id)
		if j.Phase == schemas.CommandIsWaiting {
			j.CommandReport = v.Commands.Report(j.Command)
			j.execution = v.Executions.Known(j.ExecutionID)
			j.profile = v.Commands.Profile(j.Limits)
			j.project = v.Commands.ProjectPolicy(j.Limits)
			j.skills = skillsOf(v, j.execution)
		}
		return nil
	})
	if err != nil || j.Phase != schemas.CommandIsWaiting {
		return &job{release: j.release, unready: err}
	} else if (j.Attached || j.Background != "") && requester == nil {
		j.unready = &requesterLeft
		return j
	}

	open, closed := observe.WhileOpen(ctx, s.Journal, j.execution)
	life, cancel := context.WithCancel(open)
	detach := func() bool { return true }
	if j.Attached {
		detach = context.AfterFunc(requester.Context, cancel)
	}
	j.life = life
	if j.Background != "" {
		s.enrol(j, cancel)
	}
	j.release = func() {
		if j.process != nil {
			close(j.process.ended)
		}
		if j.is(schemas.SetupInstall) {
			_ = s.Setups.RemoveInstall(j.ID) // the next daemon removes what this cannot
		}
		detach()
		cancel()
		closed()
	}
	j.cohort, j.unready = s.Builder.build(life, j)
	return j
}

// dismantle ends a sandbox whose gate was never opened.
func (j *job) dismantle() (unproven error) {
	if j.cohort != nil {
		j.cohort.Kill()
		_, _, unproven = j.cohort.Wait()
	}
	return unproven
}

// BuildAhead makes the sandbox of a command that was just admitted, while Temporal starts its workflow. Only the
// workflow's activity can win the permit. If the requester's context ends before that comes, the sandbox is ended
// unused.
func (s *Commands) BuildAhead(id schemas.ID, r *Requester) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.taken {
		return
	}
	handOver := make(chan *job)
	r.ahead = handOver
	building := s.Jobs.Start("build "+string(id), func(ctx context.Context) error {
		j := s.ready(ctx, id, r)
		select {
		case handOver <- j:
			return nil
		case <-r.Context.Done():
		case <-ctx.Done():
		}
		r.mu.Lock()
		awaited := r.taken
		r.mu.Unlock()
		if awaited {
			handOver <- j // the activity records why it did not start
			return nil
		}
		defer j.release()
		return j.dismantle()
	})
	r.built = building.Done()
}

// takeJob waits for what [Commands.BuildAhead] has begun, if anything. Only the first call can get it.
func (r *Requester) takeJob() *job {
	if r == nil {
		return nil
	}
	r.mu.Lock()
	ahead, built := r.ahead, r.built
	r.taken = true
	r.mu.Unlock()
	if ahead == nil {
		return nil
	}
	select {
	case j := <-ahead:
		return j
	case <-built:
		return nil
	}
}

func (j *job) is(stage schemas.SetupStage) bool { return j.Setup != nil && j.Setup.Stage == stage }
