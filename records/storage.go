package records

import (
	"errors"
	"fmt"
	"slices"

	"github.com/mosaic-agents/mosaic/schemas"
)

const (
	storages table[Storage]      = "storage"
	holders  table[Holder]       = "lease"
	steps    table[schemas.Step] = "step"
)

// Storage is the recorded state of a workspace's files.
type Storage struct {
	ID    schemas.ID    `json:"id"`
	Scope schemas.Scope `json:"scope"`
	Host  schemas.ID    `json:"host"`
	// Seed is the snapshot of its commit, and Snapshot its last.
	Seed     schemas.Digest `json:"seed"`
	Snapshot schemas.Digest `json:"snapshot"`
	// BootID is the boot during which the files were last known to match the snapshot.
	BootID  string          `json:"bootId"`
	Authors []schemas.Actor `json:"authors"`
	// Conflicts lists the files that it was seeded with conflict markers in.
	Conflicts []string `json:"conflicts,omitzero"`
	Pruned    bool     `json:"pruned"`
	// GuidanceRef holds what its commit tells agents.
	GuidanceRef *schemas.ArtifactRef `json:"guidanceRef,omitzero"`
	// SetUp is the plan of the last set-up to end, well or badly, in this boot.
	SetUp schemas.Digest `json:"setUp,omitzero"`
	// From is set if it began with the files of some moment in the past.
	From *Continued `json:"from,omitzero"`
}

// Storages reads the files of workspaces: their snapshots, leases and steps.
// A storage does not exist until it is first used.
type Storages struct{ index[Storage] }

// In lists those in a scope. A workspace gets a new one each time that it is rebased.
func (r Storages) In(scope schemas.Scope) []Storage {
	return storages.list(r.v, Filter{Scope: scope})
}

// Holder is a command or file change that holds a lease, or waits for it.
type Holder struct {
	ID     schemas.ID `json:"id"`
	Writes bool       `json:"writes"`
	// Uncertain means that its outcome is unknown, and Undecided that a person must now settle it.
	Uncertain bool `json:"uncertain"`
	Undecided bool `json:"undecided"`
}

// Ahead lists who must settle before id has the lease: first come first served, with readers sharing.
// An empty id stands for a newcomer.
func (r Storages) Ahead(storage, id schemas.ID, writes bool) (ahead []Holder) {
	for _, holder := range holders.list(r.v, Filter{Parent: storage}) {
		if holder.ID == id {
			break
		}
		if writes || holder.Writes {
			ahead = append(ahead, holder)
		}
	}
	return ahead
}

func lease(v *View, seq int64, storage schemas.ID, holder Holder, held bool) {
	if held {
		holders.put(v, seq, row{name: string(holder.ID), parent: storage}, holder)
	} else {
		holders.remove(v, string(holder.ID))
	}
}

func workspaceSeeded(v *View, entry schemas.Entry, seeded schemas.WorkspaceSeeded) error {
	if _, exists := v.Storages.Get(seeded.StorageID); exists {
		return errors.New("the workspace was seeded before")
	} else if host := assignHost(v, entry); host != entry.Host {
		return fmt.Errorf("the workspace is on host %s", host)
	}
	storage := Storage{
		ID:        seeded.StorageID,
		Seed:      seeded.Seed(),
		Scope:     entry.Scope,
		Host:      entry.Host,
		Snapshot:  seeded.Snapshot,
		BootID:    seeded.BootID,
		Conflicts: seeded.Conflicts,

		GuidanceRef: seeded.GuidanceRef,
	}
	if from := seeded.From; from != nil {
		if from.Seq >= entry.Seq {
			return errors.New("it can go on only from the past")
		}
		storage.From = &Continued{Continuation: *from, Since: entry.Seq}
		storage.Authors = from.Authors
	}
	storages.put(v, entry.Seq, row{name: string(storage.ID), id: storage.ID, scope: entry.Scope}, storage)
	return nil
}

func workspaceRepaired(v *View, entry schemas.Entry, repaired schemas.WorkspaceRepaired) error {
	storage, exists := v.Storages.Get(repaired.StorageID)
	if !exists || storage.Host != entry.Host {
		return errors.New("this host does not hold the workspace")
	}
	for _, c := range v.Commands.List(Filter{Scope: entry.Scope, Unsettled: true}) {
		if c.StorageID == repaired.StorageID && c.Writes && c.Phase != schemas.CommandIsWaiting && c.Accounted == nil {
			c.RolledBack = true
			putCommand(v, entry.Seq, c)
			interruptions.put(v, entry.Seq, row{name: string(c.ID), id: c.ID, scope: c.Scope}, c.ID)
		}
	}
	storage.BootID = repaired.BootID
	storage.Snapshot = repaired.Snapshot
	storage.SetUp = ""
	storages.put(v, entry.Seq, row{name: string(repaired.StorageID)}, storage)
	return nil
}

// setupEnded notes the end of a set-up. One that was cut off from outside has not ended.
func setupEnded(v *View, seq int64, step *schemas.SetupStep, finished schemas.CommandFinished) {
	if step == nil || finished.Cutoff == schemas.CutoffCancelled {
		return
	}
	if moreFollow := !step.Last && finished.Outcome == schemas.CommandSucceeded; moreFollow {
		return
	}
	if storage, kept := v.Storages.Get(step.For); kept {
		storage.SetUp = step.Plan
		storages.put(v, seq, row{name: string(storage.ID)}, storage)
	}
}

// Steps lists the actions that changed files outside .git. The filter's parent is a storage.
func (r Storages) Steps(f Filter) []schemas.Step { return steps.list(r.v, f) }

// Listed reads the paths behind effects, which may be nil.
func (r Storages) Listed(effects *schemas.Effects) schemas.FileEffects {
	if effects == nil || effects.ListRef == nil {
		return schemas.FileEffects{}
	}
	return Document[schemas.FileEffects](r.v, *effects.ListRef)
}

// takeStep moves a storage to its next snapshot.
func takeStep(v *View, entry schemas.Entry, id schemas.ID, step schemas.Step, effects *schemas.Effects) error {
	if effects == nil {
		return nil
	}
	storage, exists := v.Storages.Get(id)
	if !exists || storage.Snapshot != effects.Before {
		return errors.New("its effects do not start from the workspace's last snapshot")
	}
	storage.Snapshot = effects.After
	if effects.Changed > 0 {
		step.Seq = entry.Seq
		step.Time = entry.Time
		step.Effects = *effects
		steps.put(v, entry.Seq, row{name: string(step.ID), id: step.ID, scope: entry.Scope, parent: id}, step)
		storage.Authors = withAuthor(storage.Authors, step)
	}
	storages.put(v, entry.Seq, row{name: string(id)}, storage)
	return nil
}

// withAuthor adds whoever took a step, unless that only undid or dropped something.
func withAuthor(authors []schemas.Actor, step schemas.Step) []schemas.Actor {
	takesBack := step.Action == string(schemas.FileUndo) || step.Action == string(schemas.FileDrop)
	if takesBack || step.Actor.Kind == schemas.Service || slices.Contains(authors, step.Actor) {
		return authors
	}
	return append(authors, step.Actor)
}

// StartedAs returns the seed of the workspace's storage that began as a snapshot, or has that seed. It is empty if
// there is none.
func (r Storages) StartedAs(scope schemas.Scope, snapshot schemas.Digest) schemas.Digest {
	seedings := EntryFilter{Scope: scope, Types: []schemas.EntryType{schemas.EntryWorkspaceSeeded}}
	for _, entry := range r.v.Entries.List(seedings) {
		seeded := BodyOf[schemas.WorkspaceSeeded](r.v, entry)
		if seeded.Seed() == snapshot || seeded.From == nil && seeded.Snapshot == snapshot {
			return seeded.Seed()
		}
	}
	return ""
}

// prunedAt returns the entry at which a workspace last lost its files and conversations, or 0.
func (r Storages) prunedAt(scope schemas.Scope) int64 {
	if !slices.ContainsFunc(r.In(scope), func(storage Storage) bool { return storage.Pruned }) {
		return 0
	}
	filter := EntryFilter{
		Scope:  scope,
		Types:  []schemas.EntryType{schemas.EntryWorkspacePruned},
		Latest: true,
		Limit:  1,
	}
	for _, tombstone := range r.v.Entries.List(filter) {
		return tombstone.Seq
	}
	return 0
}
