package commands

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/mosaic-agents/mosaic/internal/basics/crashpoint"
	"github.com/mosaic-agents/mosaic/internal/basics/inert"
	"github.com/mosaic-agents/mosaic/records"
	"github.com/mosaic-agents/mosaic/sandbox"
	"github.com/mosaic-agents/mosaic/schemas"
	"github.com/mosaic-agents/mosaic/supervisor/observe"
)

// supervise opens the gate, and records the start and the end. If it cannot record, it kills the
// cohort and leaves the outcome to be declared unknown.
func (s *Commands) supervise(ctx context.Context, j *job) (proof schemas.Proof, started bool, err error) {
	cohort := j.cohort
	s.takeInLoan(j)
	proxy := s.serveEgress(ctx, j)
	leave := s.join(j)
	// A kill while the gate opens would leave it unknown whether the program started, so one comes before or after.
	if j.life.Err() != nil {
		cohort.Kill()
	}
	err = cohort.Open()
	defer context.AfterFunc(j.life, cohort.Kill)()
	crashpoint.At("command.opened")
	unstarted, neverRan := errors.AsType[*sandbox.StartError](err)
	if err == nil {
		start := schemas.CommandStarted{ObservedAt: schemas.At(time.Now())}
		err = s.note(records.Lazily(ctx), j.Command, schemas.EntryCommandStarted, start)
	}
	if err != nil {
		cohort.Kill()
	}
	crashpoint.At("command.started")
	exit, gone, unproven := cohort.Wait()
	refused := proxy.Close()
	leave()
	if j.Background == schemas.BackgroundServer {
		_ = j.requester.Server.Output.Close() // a pipe's end always closes
	}
	if unproven != nil || err != nil && !neverRan {
		return proof, false, errors.Join(err, unproven)
	}
	crashpoint.At("command.exited")
	proof = observe.Proof(gone)
	if neverRan {
		return proof, false, s.recordFailedStart(ctx, j, proof, unstarted)
	}
	return proof, true, s.recordEnd(ctx, j, finishedOf(exit, proof), refused)
}

// takeInLoan begins the work of a warm stage. It comes after the permit and under the lease, so it is accounted for
// like all else that the command does. The broker learns from the loan whether it was moved.
func (s *Commands) takeInLoan(j *job) {
	if !j.is(schemas.SetupWarm) || j.life.Err() != nil {
		return
	}
	if loan := s.Warm.LoanOf(j.Setup.For); loan != nil {
		j.files.Snapshots.Vouch(loan.Digests)
		if err := loan.MoveInto(j.files.Files(), j.home); err != nil {
			s.Log.Warn("a warm layer could not be moved into place", "command", j.ID, "error", err)
		}
	}
}

func (s *Commands) recordFailedStart(ctx context.Context, j *job, proof schemas.Proof, why *sandbox.StartError) error {
	finished := schemas.CommandFinished{Outcome: schemas.CommandNotStarted, Proof: &proof}
	result := schemas.CommandResult{Problem: inert.Printable(why.Error()), NotFound: why.NotFound}
	return observe.Record(ctx, s.Journal, func(tx *records.Tx) error {
		tx.Commands.Finish(j.Command, finished, result)
		return nil
	})
}

func (s *Commands) recordEnd(ctx context.Context, j *job, finished schemas.CommandFinished, refused []string) error {
	if j.is(schemas.SetupInstall) && finished.Outcome == schemas.CommandSucceeded {
		if err := s.Setups.Keep(j.ID, j.Setup.Key, j.inputs); err != nil {
			s.Log.Warn("what an install made could not be kept", "command", j.ID, "error", err)
		}
	}
	// Its requester waits for the files, whose commit flushes this one. With the network, an end that was lost
	// would need a person.
	if leavesEffects(j.Command) && len(j.Limits.Endpoints) == 0 {
		ctx = records.Lazily(ctx)
	}
	stdout, stderr := j.stdout.finish(), j.stderr.finish()
	return observe.Record(ctx, s.Journal, func(tx *records.Tx) error {
		end := asRecorded(tx, j, finished, s.Jobs.Closed())
		result := schemas.CommandResult{Stdout: kept(tx, stdout), Stderr: kept(tx, stderr), Refused: refused}
		tx.Commands.Finish(j.Command, end, result)
		if !leavesEffects(j.Command) {
			accounted := schemas.CommandAccounted{Proof: *finished.Proof}
			tx.Commands.Append(j.Command, schemas.EntryCommandAccounted, accounted)
		}
		return nil
	})
}

func (s *Commands) note(ctx context.Context, c schemas.Command, kind schemas.EntryType, body any) error {
	return observe.Record(ctx, s.Journal, func(tx *records.Tx) error {
		tx.Commands.Append(c, kind, body)
		return nil
	})
}

func finishedOf(exit sandbox.Exit, proof schemas.Proof) schemas.CommandFinished {
	finished := schemas.CommandFinished{
		Outcome: schemas.CommandFailed,
		Cutoff:  schemas.Cutoff(exit.Limit),
		Proof:   &proof,
	}
	if exit.Killed && finished.Cutoff == "" {
		finished.Cutoff = schemas.CutoffCancelled
	}
	if exit.Signal != 0 {
		finished.Signal = &exit.Signal
		return finished
	}
	finished.ExitCode = &exit.Code
	if exit.Code == 0 && finished.Cutoff == "" {
		finished.Outcome = schemas.CommandSucceeded
	}
	return finished
}

func kept(tx *records.Tx, capture *sandbox.Capture) *schemas.Stream {
	if capture == nil || capture.Total() == 0 {
		return nil
	}
	head := capture.Head()
	return &schemas.Stream{
		ContentRef:   tx.Artifacts.Put(schemas.ArtifactOutput, slices.Concat(head, capture.Tail())),
		HeadBytes:    int64(len(head)),
		OmittedBytes: capture.Omitted(),
	}
}
