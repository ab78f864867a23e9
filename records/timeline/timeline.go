// Package timeline reads an agent's work from the journal as numbered steps, each with the state of the files and of
// the conversation that it left. It stores nothing. It is not API.
package timeline

import (
	"math"
	"slices"

	"github.com/mosaic-agents/mosaic/records"
	"github.com/mosaic-agents/mosaic/schemas"
)

// Moment is the state of a thread's files and conversation after one entry.
type Moment struct {
	records.Thread
	Seq       int64
	StorageID schemas.ID
	// Seed is the snapshot that the storage's changes are measured from.
	Seed, Snapshot schemas.Digest
	SessionID      schemas.ID
	// Checkpoint ends with the model's last answer or later. It does not cover the results of Unsettled calls, which
	// follow it in the conversation's file unless a crash lost them. That answer was recorded at CheckpointSeq.
	Checkpoint    schemas.Checkpoint
	CheckpointSeq int64
	Unsettled     int
	// Summary is set if the agent took its work to be done.
	Summary *schemas.ArtifactRef
}

// Step is one answer of the model, with its calls.
type Step struct {
	// Number counts from 1, and Follows is that of the step before it in its conversation.
	Number, Follows int
	// Answer is the entry of the model's answer, and Reply what that said.
	Answer schemas.Entry
	Reply  schemas.Reply
	// Prompt is what the agent was told just before it, if anything.
	Prompt *schemas.ArtifactRef
	// Results has what each call was answered, by its ID.
	Results map[string]schemas.ArtifactRef
	// Changes are those of its actions that changed files outside .git, in order.
	Changes []schemas.Effects
	// Outside has the entries that show it acting beyond its workspace.
	Outside      []schemas.Entry
	Usage        schemas.Usage
	Began, Ended schemas.Time
	// Moment is how it left things.
	Moment
}

// Version is a state of the files.
type Version struct {
	Snapshot schemas.Digest
	// By is the step that made it, or nil if something else did.
	By  *Step
	seq int64
}

// Timeline is all the steps of a thread, with those of other threads that it went on from.
type Timeline struct {
	// Steps has each at its number less one.
	Steps []*Step
	// Now is how things stand, Submitted how they stood at the latest result, and Left just before the last rewind.
	// One that does not exist has no snapshot.
	Now, Submitted, Left Moment

	v     *records.View
	pasts map[records.Thread]*past
}

// Read reads a thread's timeline, which is good for as long as the view.
func Read(v *records.View, thread records.Thread) *Timeline {
	t := &Timeline{v: v, pasts: map[records.Thread]*past{}}
	own := t.pastOf(thread)
	t.Now = own.now
	t.Submitted = own.submitted
	t.Left = own.left
	// Each stretch of its own ends where it next went back, and brings the line that led to it.
	for _, end := range append(slices.Clone(own.ends), math.MaxInt64) {
		follows := 0
		for _, step := range t.stepsOn(v.Storages.LineTo(thread, end)) {
			if step.Number == 0 {
				t.Steps = append(t.Steps, step)
				step.Number = len(t.Steps)
				step.Follows = follows
			}
			follows = step.Number
		}
	}
	return t
}

func (t *Timeline) pastOf(thread records.Thread) *past {
	if t.pasts[thread] == nil {
		t.pasts[thread] = readPast(t.v, thread)
	}
	return t.pasts[thread]
}

func (t *Timeline) stepsOn(line records.Line) (steps []*Step) {
	for _, stretch := range line {
		for _, step := range t.pastOf(stretch.Thread).steps {
			if stretch.First <= step.Answer.Seq && step.Answer.Seq <= stretch.Last {
				steps = append(steps, step)
			}
		}
	}
	return steps
}

// Step finds a step by its number.
func (t *Timeline) Step(number int) (*Step, error) {
	const missing = schemas.ReasonMissingState
	switch {
	case len(t.Steps) == 0:
		return nil, schemas.Refuse(missing, "there is no step %d, since the agent has taken none", number)
	case number < 1 || number > len(t.Steps):
		return nil, schemas.Refuse(missing, "there is no step %d; the steps go from 1 to %d", number, len(t.Steps))
	}
	return t.Steps[number-1], nil
}

// StepsTo lists the steps that led to a moment, in order.
func (t *Timeline) StepsTo(m Moment) []*Step { return t.stepsOn(t.v.Storages.LineTo(m.Thread, m.Seq)) }

// VersionsTo lists the states that the files went through on their way to a moment, in order.
func (t *Timeline) VersionsTo(m Moment) (versions []Version) {
	for _, stretch := range t.v.Storages.LineTo(m.Thread, m.Seq) {
		for _, version := range t.pastOf(stretch.Thread).versions {
			if stretch.First <= version.seq && version.seq <= stretch.Last {
				versions = append(versions, version)
			}
		}
	}
	return versions
}
