package publisher

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/mosaic-agents/mosaic/internal/formats/forgetext"
	"github.com/mosaic-agents/mosaic/internal/outside/checkout"
	"github.com/mosaic-agents/mosaic/internal/outside/forge"
	"github.com/mosaic-agents/mosaic/records"
	"github.com/mosaic-agents/mosaic/schemas"
)

const (
	// CI is read at each look for startsWithin after a push, and for endsWithin if it is running.
	startsWithin = 10 * time.Minute
	endsWithin   = 3 * time.Hour
	// quietPerLook bounds how many of the other pull requests have theirs read.
	quietPerLook = 50
)

// readCI is needed because no forge counts a job's end as a change of the pull request. It takes the quiet ones in
// turn, and stops at the first that the rate limit counts. So those cost one reading a look, however many they are.
func (l *Lookout) readCI(ctx context.Context, open []followed, branches checkout.Branches, failures *trials) {
	var quiet []followed
	for _, f := range open {
		switch head := branches[string(f.Branch)]; {
		case head == "":
		case l.expectsCI(f, head):
			failures.try(func() error { return l.readJobs(ctx, f, head) })
		default:
			quiet = append(quiet, f)
		}
	}
	slices.SortStableFunc(quiet, func(a, b followed) int { return l.pulls[a.ID].ciRead.Compare(l.pulls[b.ID].ciRead) })
	charged := l.forge.Charged()
	for _, f := range quiet[:min(len(quiet), quietPerLook)] {
		failures.try(func() error { return l.readJobs(ctx, f, branches[string(f.Branch)]) })
		if l.forge.Charged() > charged {
			return
		}
	}
}

func (l *Lookout) expectsCI(f followed, head string) bool {
	if f.CI == nil || string(f.CI.Commit) != head {
		return true
	}
	age := l.now().Sub(f.CI.Since.Time())
	return age < startsWithin || f.CI.State == schemas.CIRunning && age < endsWithin
}

func (l *Lookout) readJobs(ctx context.Context, f followed, head string) error {
	l.pulls[f.ID].ciRead = l.now()
	jobs, err := l.forge.API.Jobs(ctx, f.Number, head)
	if err != nil {
		return err
	}
	ci := schemas.CI{Commit: schemas.GitObject(head), State: forge.StateOf(jobs), Since: schemas.At(l.now())}
	if f.CI != nil && f.CI.Commit == ci.Commit {
		ci.Since = f.CI.Since
	}
	if f.CI != nil && *f.CI == ci {
		return nil
	}
	if ci.State == schemas.CIFailed {
		if err := l.hearFailure(ctx, f, ci.Commit, jobs); err != nil {
			return err
		}
	}
	return l.change(ctx, f.ID, func(p *schemas.Publication) { p.CI = &ci })
}

// hearFailure records one failure for each commit, with the logs of the first jobs that failed.
func (l *Lookout) hearFailure(ctx context.Context, f followed, commit schemas.GitObject, jobs []forge.Job) error {
	failed := slices.DeleteFunc(jobs, func(job forge.Job) bool { return job.State != schemas.CIFailed })
	var reports []string
	for _, job := range failed[:min(len(failed), forgetext.MaxJobs)] {
		log, err := l.forge.API.Log(ctx, string(commit), job)
		if err != nil && forge.Cause(err).Trouble == forge.Limited {
			return err
		} else if err != nil { // it may have expired, or lie on a server that this machine cannot reach
			l.broker.Log.Warn("the log of a failed job cannot be read", "pull", f.Number, "error", forge.Cause(err))
		}
		reports = append(reports, forgetext.Failure(job, log))
	}
	text := strings.Join(reports, "\n\n") + "\n\nMend the cause if it lies in your change. If it does not, say so."
	heard := schemas.Feedback{PublicationID: f.ID, Key: schemas.Label("ci-" + commit), Commit: commit}
	return l.write(ctx, true, func(tx *records.Tx) { tx.Publications.Hear(heard, text) })
}
