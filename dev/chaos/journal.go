package main

import (
	"fmt"

	"github.com/go-json-experiment/json"

	"github.com/mosaic-agents/mosaic/dev/chaos/witness"
	"github.com/mosaic-agents/mosaic/dev/harness"
	"github.com/mosaic-agents/mosaic/schemas"
)

// journal is what an export says.
type journal struct {
	entries []schemas.Entry
	// actions has each command and each call of an MCP server.
	actions map[schemas.ID]*action
	cohorts []schemas.Cohort
	// writers has, for each storage, the command that had a permit to write and is not yet proven gone.
	writers map[schemas.ID]schemas.ID
	// keys has the key of the effect that an artifact names.
	keys map[schemas.ArtifactRef]string
}

type action struct {
	// key is that of its effect, if it has one.
	key    string
	scope  schemas.Scope
	intent schemas.CommandIntent

	permits                     int
	succeeded, unknown, settled bool
	changed                     bool
}

// exported is a line of an export: an entry, or else an artifact.
type exported struct {
	schemas.Entry
	Artifact schemas.ArtifactRef `json:"artifact"`
	Content  []byte              `json:"content"`
}

func readJournal(export harness.Result) (*journal, error) {
	lines, err := list[exported](export)
	if err != nil {
		return nil, err
	}
	j := &journal{
		actions: map[schemas.ID]*action{},
		writers: map[schemas.ID]schemas.ID{},
		keys:    map[schemas.ArtifactRef]string{},
	}
	for _, line := range lines {
		if line.Seq == 0 {
			j.keys[line.Artifact] = string(witness.EffectKey.Find(line.Content))
		} else {
			j.entries = append(j.entries, line.Entry)
		}
	}
	for _, entry := range j.entries {
		if err := j.follow(entry); err != nil {
			return nil, err
		}
	}
	return j, nil
}

func bodyOf[T any](entry schemas.Entry) (body T) {
	_ = json.Unmarshal(entry.Body, &body) // audit verify holds every body to its type
	return body
}

func (j *journal) follow(entry schemas.Entry) error {
	a := j.actions[entry.CommandID]
	switch entry.Type {
	case schemas.EntryCallChanged:
		j.followCall(bodyOf[schemas.Call](entry))
	case schemas.EntryExecutionPermit:
		j.cohorts = append(j.cohorts, bodyOf[schemas.Permit](entry).Cohort)
	case schemas.EntryCommandIntent:
		intent := bodyOf[schemas.CommandIntent](entry)
		j.actions[entry.CommandID] = &action{key: j.keys[intent.SpecRef], scope: entry.Scope, intent: intent}
	case schemas.EntryCommandPermit:
		a.permits++
		j.cohorts = append(j.cohorts, bodyOf[schemas.Permit](entry).Cohort)
		return j.takeLease(entry, a.intent)
	case schemas.EntryCommandFinished:
		outcome := bodyOf[schemas.CommandFinished](entry).Outcome
		a.succeeded = outcome == schemas.CommandSucceeded
		a.unknown = outcome == schemas.CommandUnknown
		a.settled = outcome == schemas.CommandNotStarted
	case schemas.EntryCommandAccounted:
		effects := bodyOf[schemas.CommandAccounted](entry).Effects
		a.changed = effects != nil && effects.Changed > 0
		a.settled = !a.unknown
	case schemas.EntryCommandRecovered:
		a.settled = true
	}
	gone := a != nil && (a.settled || entry.Type == schemas.EntryCommandAccounted)
	if gone && j.writers[a.intent.StorageID] == entry.CommandID {
		delete(j.writers, a.intent.StorageID)
	}
	return nil
}

func (j *journal) takeLease(permit schemas.Entry, intent schemas.CommandIntent) error {
	if !intent.Writes || intent.Background != "" {
		return nil
	}
	if holder := j.writers[intent.StorageID]; holder != "" {
		const text = "a lease was released too soon: entry %d permits a command before %s is proven gone"
		return fmt.Errorf(text, permit.Seq, holder)
	}
	j.writers[intent.StorageID] = permit.CommandID
	return nil
}

func (j *journal) followCall(call schemas.Call) {
	a := j.actions[call.ID]
	if a == nil {
		a = &action{key: j.keys[call.Tool.ArgumentsRef], scope: call.Scope}
		j.actions[call.ID] = a
	}
	if call.Status == schemas.CallPermitted {
		a.permits++
	}
	a.succeeded = call.Status == schemas.CallFinished && !call.Tool.Failed
	a.unknown = a.unknown || call.Status == schemas.CallUnknown
	a.settled = call.Status.Settled()
}
