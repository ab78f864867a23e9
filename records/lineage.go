package records

import (
	"math"
	"slices"

	"github.com/mosaic-agents/mosaic/records/policy"
	"github.com/mosaic-agents/mosaic/schemas"
)

// Continued is what a storage that goes on from the past knows of that.
type Continued struct {
	schemas.Continuation
	// Since is the entry that made the storage.
	Since int64 `json:"since"`
}

// Thread is one agent's work in one workspace. If it is that of a run, other runs' work there is no part of it.
type Thread struct {
	Scope   schemas.Scope
	AgentID schemas.ID
	RunID   schemas.ID
}

// ThreadOf gives the work of a run's agent.
func ThreadOf(run schemas.Run) Thread { return Thread{run.Scope, run.AgentID, run.ID} }

// Source is the thread that the storage goes on from.
func (c Continued) Source() Thread { return Thread{c.Scope, c.AgentID, c.RunID} }

// Stretch is a part of a thread: its entries from First to Last.
type Stretch struct {
	Thread
	First, Last int64
}

// Line is the stretches that led to some state of the files and the conversation, oldest first. Until work is forked
// or rewound, there is just one.
type Line []Stretch

// Holds reports whether an entry of a workspace lies on the line.
func (l Line) Holds(scope schemas.Scope, seq int64) bool {
	return slices.ContainsFunc(l, func(s Stretch) bool { return s.Scope == scope && s.First <= seq && seq <= s.Last })
}

// Line gives what has led to a thread's present state.
func (r Storages) Line(thread Thread) Line { return r.LineTo(thread, math.MaxInt64) }

// LineTo gives what had led to a thread's state after an entry.
func (r Storages) LineTo(thread Thread, seq int64) Line {
	for _, jump := range slices.Backward(r.jumps(thread)) {
		if jump.Since <= seq {
			return append(r.LineTo(jump.Source(), jump.Seq), Stretch{thread, jump.Since, seq})
		}
	}
	return Line{{thread, 0, seq}}
}

// jumps lists the times that a thread went on from somewhere in the past, oldest first.
func (r Storages) jumps(thread Thread) (jumps []Continued) {
	for _, storage := range r.In(thread.Scope) {
		if storage.From != nil && storage.From.AgentID == thread.AgentID {
			jumps = append(jumps, *storage.From)
		}
	}
	return jumps
}

// FileEntries are those that may give a storage its next snapshot.
var FileEntries = []schemas.EntryType{
	schemas.EntryWorkspaceSeeded, schemas.EntryWorkspaceRepaired, schemas.EntryCommandAccounted, schemas.EntryFileFinished,
}

// EffectsOf gives what one of the FileEntries did, or nil if it left the files alone. One that is not an action of
// somebody's has only After.
func EffectsOf(v *View, entry schemas.Entry) *schemas.Effects {
	switch entry.Type {
	case schemas.EntryWorkspaceSeeded:
		return &schemas.Effects{After: BodyOf[schemas.WorkspaceSeeded](v, entry).Snapshot}
	case schemas.EntryWorkspaceRepaired:
		return &schemas.Effects{After: BodyOf[schemas.WorkspaceRepaired](v, entry).Snapshot}
	case schemas.EntryCommandAccounted:
		return BodyOf[schemas.CommandAccounted](v, entry).Effects
	}
	return BodyOf[schemas.FileFinished](v, entry).Effects
}

// PastSnapshots lists those that work on this host may yet go back to. Unlike [Storages.Snapshots], it includes the
// states that differ only in .git, and those of pruned workspaces that live ones came from. Some may be gone already.
func (r Storages) PastSnapshots() (all []string) {
	var stretches Line
	live := map[schemas.Scope]bool{}
	for _, storage := range r.In(schemas.System()) {
		if storage.Pruned || storage.Host != r.v.journal.host {
			continue
		}
		if !live[storage.Scope] {
			live[storage.Scope] = true
			stretches = append(stretches, Stretch{Thread{Scope: storage.Scope}, 0, math.MaxInt64})
		}
		if from := storage.From; from != nil && from.Scope != storage.Scope {
			stretches = append(stretches, r.LineTo(from.Source(), from.Seq)...)
		}
	}
	for _, stretch := range stretches {
		for _, entry := range r.v.Entries.List(EntryFilter{Scope: stretch.Scope, Types: FileEntries}) {
			if effects := EffectsOf(r.v, entry); effects != nil && entry.Seq <= stretch.Last {
				all = append(all, string(effects.After))
			}
		}
	}
	return all
}

// AuthorsAt lists who had changed a storage's files by an entry.
func (r Storages) AuthorsAt(storage Storage, seq int64) []schemas.Actor {
	var authors []schemas.Actor
	if storage.From != nil {
		authors = slices.Clone(storage.From.Authors)
	}
	for _, step := range r.Steps(Filter{Parent: storage.ID}) {
		if step.Seq <= seq {
			authors = withAuthor(authors, step)
		}
	}
	return authors
}

// OnLine lists what people had said to the agents of a line's runs, in order.
func (r Remarks) OnLine(line Line) (all []Said) {
	for _, stretch := range line {
		run, ok := r.v.Runs.Get(stretch.RunID)
		if !ok {
			continue
		}
		for _, said := range r.InOrder(r.List(run.ID), r.v.Messages.FromPeople(run)) {
			if stretch.First <= said.seq && said.seq <= stretch.Last {
				all = append(all, said)
			}
		}
	}
	return all
}

// ContinuedFrom names the session that one of a workspace goes on from, or is empty.
func (r Sessions) ContinuedFrom(scope schemas.Scope, id schemas.ID) schemas.ID {
	session := policy.FindOrZero[schemas.Session](r.v.Records, scope, id).Payload
	if session.Mode != schemas.SessionContinued {
		return ""
	}
	return session.PredecessorRef.ID
}
