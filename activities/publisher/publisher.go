// Package publisher takes results to a forge, and what people say there back to their runs. A [Lookout] only reads the
// forge and records what it finds. A [Publisher] takes one step at a time: each effect is recorded before it is made,
// and looked for on the forge before it is made again. It is not API.
package publisher

import (
	"cmp"
	"context"
	"errors"
	"os"
	"regexp"
	"sync/atomic"
	"time"

	"github.com/mosaic-agents/mosaic/broker"
	"github.com/mosaic-agents/mosaic/internal/outside/forge"
	"github.com/mosaic-agents/mosaic/records"
	"github.com/mosaic-agents/mosaic/records/policy"
	"github.com/mosaic-agents/mosaic/schemas"
	"github.com/mosaic-agents/mosaic/supervisor/forges"
)

// Publisher is safe for concurrent use.
type Publisher struct{ Broker *broker.Broker }

var steps = map[policy.PublishingStep]func(context.Context, *step) error{
	policy.PushBranch:       pushBranch,
	policy.OpenPullRequest:  openPullRequest,
	policy.EditPullRequest:  editPullRequest,
	policy.ClosePullRequest: closePullRequest,
	policy.PostComment:      postComment,
	policy.PassAnswer:       passAnswer,
	policy.StartRound:       startRound,
	policy.ConcludeTask:     concludeTask,
}

// Standing is how a publication stands. One that was never admitted has no status.
type Standing struct {
	Status schemas.PublicationStatus `json:"status"`
	Number int64                     `json:"number,omitzero"`
	Commit schemas.GitObject         `json:"commit,omitzero"`
	// Step is due or, if none is, WaitsFor is awaited.
	Step     policy.PublishingStep `json:"step,omitzero"`
	WaitsFor policy.PublishingWait `json:"waitsFor,omitzero"`
	// Trouble is set if the step just taken has failed, and Wait if the forge said when to try again.
	Trouble forge.Trouble    `json:"trouble,omitzero"`
	Wait    schemas.Duration `json:"wait,omitzero"`
}

// StandingOf reads how a publication stands.
func StandingOf(v *records.View, id schemas.ID) Standing {
	p, admitted := v.Publications.Get(id)
	if !admitted {
		return Standing{}
	}
	standing := Standing{Status: p.Status, Number: p.Number}
	if p.Pushed != nil {
		standing.Commit = p.Pushed.Commit
	}
	standing.Step, standing.WaitsFor = v.Publications.Facts(p).Next()
	return standing
}

// Take takes a step if the journal says that it is due, or waits for the step under way.
func (p *Publisher) Take(ctx context.Context, id schemas.ID, name policy.PublishingStep) (Standing, error) {
	var failure atomic.Pointer[forge.Error]
	err := p.Broker.Supervisor.Jobs.Do(ctx, "publish "+string(id), func(ctx context.Context) error {
		s, err := p.ifDue(ctx, id, name)
		if s == nil || err != nil {
			return err
		}
		failed := s.take(ctx, name)
		if ctx.Err() != nil {
			return ctx.Err()
		}
		problem := ""
		if failed != nil {
			failure.Store(troubleOf(failed))
			problem = failure.Load().Message
		}
		return s.noteProblem(ctx, problem)
	})
	if err != nil {
		return Standing{}, err
	}
	return records.Get(ctx, p.Broker.Journal, func(v *records.View) (Standing, error) {
		standing := StandingOf(v, id)
		if failed := failure.Load(); failed != nil {
			standing.Trouble = failed.Trouble
			if failed.Trouble == forge.Limited {
				standing.Wait = schemas.DurationOf(max(time.Until(failed.Until), 0) + time.Second)
			}
		}
		return standing, nil
	})
}

// troubleOf takes a refusal by the broker for one that lasts, unless it only says that the moment was wrong.
func troubleOf(err error) *forge.Error {
	trouble := forge.Cause(err)
	switch schemas.ReasonOf(err) {
	case "", schemas.ReasonStaleRevision, schemas.ReasonControlConflict, schemas.ReasonAuditUnavailable:
	default:
		trouble.Trouble = forge.Refused
	}
	return trouble
}

func (p *Publisher) ifDue(ctx context.Context, id schemas.ID, name policy.PublishingStep) (*step, error) {
	return records.Get(ctx, p.Broker.Journal, func(v *records.View) (*step, error) {
		if StandingOf(v, id).Step != name {
			return nil, nil
		}
		s := &step{broker: p.Broker, Publishing: v.Publications.Facts(v.Publications.Known(id))}
		s.record = v.Forges.Of(s.Scope)
		s.task = v.Tasks.Known(s.Run.TaskRef)
		s.workspace = v.Workspaces.Known(s.Scope)
		s.summary = s.withoutLocalPaths(v.Artifacts.Text(s.Result.SummaryRef))
		for _, layer := range s.Result.BuildsOn {
			if under, _ := v.Publications.OfTask(*layer.TaskRef); under.Pushed != nil && under.Address == s.Address {
				s.under = append(s.under, prerequisite{under, layer})
			}
		}
		return s, nil
	})
}

// step is a publication as it stood when a step began.
type step struct {
	policy.Publishing
	broker    *broker.Broker
	record    schemas.Forge
	forge     *forges.Connection
	task      schemas.Typed[schemas.Task]
	workspace schemas.Typed[schemas.Workspace]
	summary   string
	// under has the results that it builds on and that have been pushed themselves.
	under []prerequisite
}

type prerequisite struct {
	schemas.Publication
	layer schemas.Layer
}

func (s *step) take(ctx context.Context, name policy.PublishingStep) (err error) {
	if name != policy.ConcludeTask && name != policy.PassAnswer {
		if s.forge, err = s.broker.Forges.Of(s.record); err != nil {
			return err
		}
	}
	if err := steps[name](ctx, s); !errors.Is(err, errEnded) {
		return err
	}
	return nil
}

func (s *step) write(ctx context.Context, write func(*records.Tx)) error {
	return s.broker.Journal.Write(ctx, records.Publisher, func(tx *records.Tx) error {
		write(tx)
		s.Publication = tx.Publications.Known(s.ID)
		return nil
	})
}

// change edits the publication as it is now, since the lookout writes to it too.
func (s *step) change(ctx context.Context, edit func(*schemas.Publication)) error {
	return s.write(ctx, func(tx *records.Tx) { tx.Publications.Change(s.ID, edit) })
}

func (s *step) noteProblem(ctx context.Context, problem string) error {
	return s.write(ctx, func(tx *records.Tx) {
		if now := tx.Publications.Known(s.ID); now.Problem != problem && !now.Status.Ended() {
			now.Problem = problem
			tx.Publications.Save(now)
		}
	})
}

// withoutLocalPaths keeps the places of this machine's folders out of what is published.
func (s *step) withoutLocalPaths(text string) string {
	user, _ := os.UserHomeDir() // with none, there is none to hide
	home := s.broker.Home
	places := [][2]string{{string(s.record.Checkout), "."}, {home.Data, "…"}, {home.Config, "…"}, {user, "~"}}
	for _, known := range places {
		if len(known[0]) > 1 {
			text = regexp.MustCompile(`\B`+regexp.QuoteMeta(known[0])+`\b`).ReplaceAllLiteralString(text, known[1])
		}
	}
	return text
}

// errEnded stops a step that has found its pull request merged or closed, and has recorded that.
var errEnded = errors.New("the pull request has ended")

// openPull fetches the pull request, or returns errEnded.
func (s *step) openPull(ctx context.Context) (forge.Pull, error) {
	pull, err := s.forge.API.Pull(ctx, s.Number)
	if err != nil || !pull.Closed {
		return pull, err
	}
	if err := s.change(ctx, func(p *schemas.Publication) { p.Ending = endingOf(pull, p) }); err != nil {
		return pull, err
	}
	return pull, errEnded
}

func endingOf(pull forge.Pull, p *schemas.Publication) *schemas.Ending {
	ending := &schemas.Ending{By: schemas.Label(pull.EndedBy)}
	if pull.Merged {
		ending.Commit = cmp.Or(schemas.GitObject(pull.Head), p.TakenIn) // it may have none once its branch is deleted
	}
	return ending
}
