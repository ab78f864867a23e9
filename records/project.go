package records

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"

	"github.com/mosaic-agents/mosaic/schemas"
)

// projector checks one type of entry against the state so far, and applies it. It may use nothing but
// the entry and the projections, so that replaying the journal rebuilds them exactly.
type projector struct {
	// producer is the only one that may write the type, or "" if both may.
	producer schemas.Producer
	apply    func(*View, schemas.Entry) error
}

func on[B any](producer schemas.Producer, apply func(*View, schemas.Entry, B) error) projector {
	return projector{producer, func(v *View, entry schemas.Entry) error {
		var body B
		if err := json.Unmarshal(entry.Body, &body, json.RejectUnknownMembers(true)); err != nil {
			return err
		}
		return apply(v, entry, body)
	}}
}

func noted[B any](*View, schemas.Entry, B) error { return nil }

const (
	broker     = schemas.ByBroker
	supervisor = schemas.BySupervisor
	either     = schemas.Producer("")
)

var projectors = map[schemas.EntryType]projector{
	schemas.EntryRequestAdmitted:    on(broker, requestAdmitted),
	schemas.EntryRequestRefused:     on(broker, noted[schemas.RequestRefused]),
	schemas.EntryPolicyPublished:    on(broker, policyPublished),
	schemas.EntryRecordPublished:    on(either, recordPublished),
	schemas.EntryWorkProposed:       on(broker, workProposed),
	schemas.EntryWorkspaceSeeded:    on(either, workspaceSeeded),
	schemas.EntryWorkspaceRepaired:  on(supervisor, workspaceRepaired),
	schemas.EntryWorkspacePruned:    on(broker, workspacePruned),
	schemas.EntryWorkspacePlaced:    on(either, workspacePlaced),
	schemas.EntryHostChanged:        on(either, hostChanged),
	schemas.EntryJournalRestored:    on(supervisor, journalRestored),
	schemas.EntryExecutionAdmitted:  on(broker, executionAdmitted),
	schemas.EntryExecutionPermit:    on(supervisor, ofExecution(executionPermitted)),
	schemas.EntryExecutionStarted:   on(supervisor, ofExecution(executionStarted)),
	schemas.EntryExecutionStopping:  on(either, ofExecution(executionStopping)),
	schemas.EntryExecutionStopped:   on(supervisor, ofExecution(executionStopped)),
	schemas.EntryExecutionCompared:  on(broker, ofExecution(executionCompared)),
	schemas.EntryExecutionNoticed:   on(either, noted[schemas.ExecutionNoticed]),
	schemas.EntryTransferRequested:  on(broker, ofExecution(transferRequested)),
	schemas.EntryTransferSettled:    on(supervisor, ofExecution(transferSettled)),
	schemas.EntryInputQueued:        on(broker, ofExecution(inputQueued)),
	schemas.EntryInputDropped:       on(either, ofExecution(inputDropped)),
	schemas.EntryTurnInterrupted:    on(broker, ofExecution(turnInterrupted)),
	schemas.EntryRemarkChanged:      on(either, remarkChanged),
	schemas.EntryMessageChanged:     on(either, messageChanged),
	schemas.EntrySessionAdopted:     on(broker, sessionAdopted),
	schemas.EntryAdoptionFailed:     on(broker, noted[schemas.AdoptionFailed]),
	schemas.EntryTurnStarted:        on(either, ofExecution(turnStarted)),
	schemas.EntryModelCharged:       on(supervisor, ofExecution(modelCharged)),
	schemas.EntryModelReplied:       on(supervisor, ofExecution(modelReplied)),
	schemas.EntryToolAnswered:       on(supervisor, noted[schemas.ToolAnswered]),
	schemas.EntryTurnSettled:        on(supervisor, ofExecution(turnSettled)),
	schemas.EntryCommandIntent:      on(broker, commandIntent),
	schemas.EntryCommandPermit:      on(supervisor, ofCommand(commandPermitted)),
	schemas.EntryCommandFence:       on(either, ofCommand(commandFenced)),
	schemas.EntryCommandStarted:     on(supervisor, ofCommand(commandStarted)),
	schemas.EntryCommandConnected:   on(supervisor, ofCommand(commandConnected)),
	schemas.EntryCommandFinished:    on(either, ofCommand(commandFinished)),
	schemas.EntryCommandAccounted:   on(supervisor, ofCommand(commandAccounted)),
	schemas.EntryCommandRecovered:   on(either, ofCommand(commandRecovered)),
	schemas.EntryFileIntent:         on(broker, fileIntent),
	schemas.EntryFileFinished:       on(supervisor, fileFinished),
	schemas.EntryResultSubmitted:    on(broker, resultSubmitted),
	schemas.EntryResultChecked:      on(supervisor, resultChecked),
	schemas.EntryResultTested:       on(supervisor, resultTested),
	schemas.EntryLandingChanged:     on(broker, landingChanged),
	schemas.EntryAccountChanged:     on(either, accountChanged),
	schemas.EntryAccountReached:     on(supervisor, accountReached),
	schemas.EntryTriggerChanged:     on(either, triggerChanged),
	schemas.EntryTriggerFired:       on(broker, triggerFired),
	schemas.EntryCallChanged:        on(either, callChanged),
	schemas.EntryQuestionChanged:    on(either, questionChanged),
	schemas.EntryNoticeChanged:      on(either, noticeChanged),
	schemas.EntryForgeChanged:       on(either, forgeChanged),
	schemas.EntryPublicationChanged: on(either, publicationChanged),
	schemas.EntryFeedbackChanged:    on(either, feedbackChanged),
	schemas.EntryCommentChanged:     on(supervisor, commentChanged),
	schemas.EntryRunChanged:         on(either, runChanged),
}

// EntryTypes lists all that the journal takes.
func EntryTypes() []schemas.EntryType { return slices.Sorted(maps.Keys(projectors)) }

// unprompted are the entries that no request need have led to.
var unprompted = []schemas.EntryType{
	schemas.EntryRequestRefused, schemas.EntryJournalRestored, schemas.EntryNoticeChanged, schemas.EntryHostChanged,
}

func project(v *View, entry schemas.Entry) error {
	p, known := projectors[entry.Type]
	switch {
	case !known:
		return errors.New("no such type")
	case p.producer != either && p.producer != entry.Producer:
		return fmt.Errorf("only the %s may record it", p.producer)
	case entry.AuthorizationRef == "" && !slices.Contains(unprompted, entry.Type):
		return errors.New("it cites no authorization")
	case v.Hosts.WrittenOff(entry.Host):
		return fmt.Errorf("host %s was written off", entry.Host)
	}
	for _, ref := range entry.Artifacts {
		if !inline(ref) {
			tombstones.remove(v, string(ref.Digest))
		}
		name := join(ref.Digest, ref.Kind, entry.Scope)
		if _, indexed := artifacts.get(v, name); !indexed {
			found := row{name: name, scope: entry.Scope, parent: schemas.ID(ref.Digest)}
			artifacts.put(v, entry.Seq, found, schemas.Artifact{
				ArtifactRef:      ref,
				Scope:            entry.Scope,
				MediaType:        ref.Kind.MediaType(),
				Visibility:       ref.Kind.Visibility(),
				Publisher:        entry.Actor,
				AuthorizationRef: entry.AuthorizationRef,
			})
		}
	}
	return p.apply(v, entry)
}

// join makes a row's name. No part contains a space.
func join(parts ...any) string { return strings.TrimSuffix(fmt.Sprintln(parts...), "\n") }
