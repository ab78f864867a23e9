package records

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/mosaic-agents/mosaic/schemas"
)

const (
	commands      table[schemas.Command] = "command"
	interruptions table[schemas.ID]      = "interruption"
)

// Commands reads commands and their evidence. A filter's parent is an execution.
type Commands struct{ index[schemas.Command] }

// CommandWriter is [Commands] in a transaction that writes.
type CommandWriter struct {
	Commands
	tx *Tx
}

// Interrupted lists the commands whose outcome is unknown or whose files were rolled back, settled or not.
func (r Commands) Interrupted(f Filter) []schemas.Command {
	return lookUp(interruptions.list(r.v, f), r.Get)
}

// Count counts the commands that a filter picks.
func (r Commands) Count(f Filter) int { return commands.count(r.v, f) }

// lookUp gives the states that an index names.
func lookUp[T any](ids []schemas.ID, find func(schemas.ID) (T, bool)) (found []T) {
	for _, id := range ids {
		// An index names only what was projected.
		state, _ := find(id)
		found = append(found, state)
	}
	return found
}

// Fence settles a command as never started, if it is still waiting. It reports whether the fence won.
func (w CommandWriter) Fence(c schemas.Command, why schemas.Refusal) bool {
	c = w.Known(c.ID)
	if c.Phase != schemas.CommandIsWaiting {
		return false
	}
	w.Append(c, schemas.EntryCommandFence, schemas.CommandFenced{Reason: why.Reason})
	w.Finish(c, schemas.CommandFinished{
		Outcome: schemas.CommandNotStarted,
		Proof:   &schemas.Proof{Method: schemas.ProofNeverStarted, ObservedAt: schemas.At(time.Now())},
	}, schemas.CommandResult{Problem: why.Message})
	return true
}

// MarkUnknown records that nobody saw how a command ended.
func (w CommandWriter) MarkUnknown(c schemas.Command) {
	w.Append(c, schemas.EntryCommandFinished, schemas.CommandFinished{Outcome: schemas.CommandUnknown})
}

// Finish records a command's end with its evidence.
func (w CommandWriter) Finish(c schemas.Command, finished schemas.CommandFinished, result schemas.CommandResult) {
	result.OutcomeEventID = schemas.NewID()
	finished.ResultRef = new(w.tx.Artifacts.PutJSON(schemas.ArtifactCommandResult, result))
	event := CommandEvent(c, schemas.EntryCommandFinished, finished)
	event.ID = result.OutcomeEventID
	w.tx.Append(event)
}

// Report resolves a command's evidence.
func (r Commands) Report(c schemas.Command) schemas.CommandReport {
	report := schemas.CommandReport{
		Command: c,
		Spec:    Document[schemas.CommandSpec](r.v, c.SpecRef),
		Limits:  Document[schemas.SandboxLimits](r.v, c.LimitsRef),
	}
	report.Cut = r.cutOf(c)
	report.HostAway = c.Cohort != nil && c.Finished == nil && r.v.Hosts.Away(c.Host)
	if c.Finished != nil && c.Finished.ResultRef != nil {
		report.Result = new(Document[schemas.CommandResult](r.v, *c.Finished.ResultRef))
		if report.Result.Stdout != nil {
			report.Output = r.v.Artifacts.Content(report.Result.Stdout.ContentRef)
		}
	}
	if c.Accounted != nil {
		files := r.v.Storages.Listed(c.Accounted.Effects).Files
		report.Files = files[:min(len(files), schemas.MaxListItems)]
		report.Unrestorable = unrestorable(files)
	}
	return report
}

// Profile returns the sandbox profile that a command was admitted under.
func (r Commands) Profile(limits schemas.SandboxLimits) (profile schemas.SandboxProfile) {
	// No revision is ever removed. If this one is missing, decoding it fails the transaction.
	definition, _ := r.v.Records.DefinitionAt(limits.ProfileRef)
	r.v.check(json.Unmarshal(definition.Content, &profile))
	return profile
}

// ProjectPolicy returns the project policy that a command was admitted under.
func (r Commands) ProjectPolicy(limits schemas.SandboxLimits) (projectPolicy schemas.ProjectPolicy) {
	if limits.PolicyRef != nil {
		// As for the profile, decoding a missing one fails.
		definition, _ := r.v.Records.DefinitionAt(*limits.PolicyRef)
		r.v.check(json.Unmarshal(definition.Content, &projectPolicy))
	}
	return projectPolicy
}

// Unrepeatable lists the endpoints that a command may have acted on, and that are not safe to contact twice.
func (r Commands) Unrepeatable(c schemas.Command) []schemas.Endpoint {
	if c.Background == schemas.BackgroundServer {
		return nil // each of its calls answers for itself
	}
	limits := Document[schemas.SandboxLimits](r.v, c.LimitsRef)
	if c.Restored {
		c.Contacted = limits.Endpoints
	}
	safe := r.Profile(limits).Repeatable
	return slices.DeleteFunc(slices.Clone(c.Contacted), func(e schemas.Endpoint) bool {
		return slices.Contains(safe, e)
	})
}

// Beside lists the commands in the background that may have written to a storage since its last snapshot.
func (r Commands) Beside(storage Storage) (ids []schemas.ID) {
	for _, c := range r.List(Filter{Scope: storage.Scope, Unsettled: true}) {
		if c.Background != "" && c.Writes && c.StorageID == storage.ID && c.Accounted == nil {
			ids = append(ids, c.ID)
		}
	}
	return ids
}

// putCommand saves a command as an entry has left it.
func putCommand(v *View, seq int64, c schemas.Command) {
	unsettled := c.Phase != schemas.CommandIsSettled
	commands.put(v, c.Seq, row{
		name:      string(c.ID),
		id:        c.ID,
		scope:     c.Scope,
		parent:    c.ExecutionID,
		unsettled: unsettled,
	}, c)
	uncertain := c.Phase == schemas.CommandIsUnknown || c.Phase == schemas.CommandIsUndecided
	holder := Holder{ID: c.ID, Writes: c.Writes, Uncertain: uncertain, Undecided: c.Phase == schemas.CommandIsUndecided}
	if c.Background == "" {
		lease(v, c.Seq, c.StorageID, holder, unsettled)
	} else if c.Finished != nil {
		lease(v, seq, c.StorageID, holder, unsettled)
	}
}

func commandIntent(v *View, entry schemas.Entry, intent schemas.CommandIntent) error {
	if _, taken := v.Commands.Get(entry.CommandID); taken || entry.CommandID == "" {
		return errors.New("it needs a command ID of its own")
	}
	e, ok := v.Executions.Get(entry.ExecutionID)
	if !ok || e.Scope != entry.Scope || e.Phase != schemas.ExecutionIsRunning || e.Generation != intent.Generation ||
		e.AssignmentRef == nil || !e.AssignmentRef.SameObject(intent.AssignmentRef) {
		return errors.New("it is not bound to a running execution, in its scope, generation and assignment")
	}
	putCommand(v, entry.Seq, schemas.Command{
		ID:               entry.CommandID,
		Seq:              entry.Seq,
		Scope:            entry.Scope,
		ExecutionID:      e.ID,
		Requester:        entry.Actor,
		CommandIntent:    intent,
		Host:             e.Host,
		AuthorizationRef: entry.AuthorizationRef,
		AdmittedAt:       entry.Time,
		Phase:            schemas.CommandIsWaiting,
	})
	return nil
}

// ofCommand loads the command that an entry is bound to, and saves what apply makes of it.
func ofCommand[B any](apply func(*View, schemas.Entry, *schemas.Command, B) error) func(*View, schemas.Entry, B) error {
	return func(v *View, entry schemas.Entry, body B) error {
		c, ok := v.Commands.Get(entry.CommandID)
		switch {
		case !ok:
			return errors.New("the command has no intent")
		case c.Scope != entry.Scope || c.ExecutionID != entry.ExecutionID:
			return errors.New("it contradicts the binding in the command's intent")
		}
		// A restore makes unknown whatever any host had open.
		byRestore := c.Restored && entry.Type == schemas.EntryCommandFinished
		if err := v.Hosts.observes(entry, c.Host); err != nil && !byRestore {
			return err
		}
		if err := apply(v, entry, &c, body); err != nil {
			return err
		}
		putCommand(v, entry.Seq, c)
		return nil
	}
}

// commandPermitted and commandFenced both need the waiting phase: that is the one row they compete for.
func commandPermitted(v *View, _ schemas.Entry, c *schemas.Command, permit schemas.Permit) error {
	if ahead := v.Storages.Ahead(c.StorageID, c.ID, c.Writes); len(ahead) > 0 && c.Background == "" {
		return fmt.Errorf("%s is ahead of it for the lease", ahead[0].ID)
	}
	c.Cohort = &permit.Cohort
	return advance(&c.Phase, schemas.CommandIsPermitted, schemas.CommandIsWaiting)
}

func commandFenced(_ *View, _ schemas.Entry, c *schemas.Command, fence schemas.CommandFenced) error {
	c.Fence = &fence
	return advance(&c.Phase, schemas.CommandIsFenced, schemas.CommandIsWaiting)
}

func commandStarted(_ *View, _ schemas.Entry, c *schemas.Command, _ schemas.CommandStarted) error {
	return advance(&c.Phase, schemas.CommandIsRunning, schemas.CommandIsPermitted)
}

func commandConnected(_ *View, _ schemas.Entry, c *schemas.Command, to schemas.CommandConnected) error {
	if !slices.Contains(c.Contacted, to.Endpoint) {
		c.Contacted = append(c.Contacted, to.Endpoint)
	}
	return advance(&c.Phase, c.Phase, schemas.CommandIsPermitted, schemas.CommandIsRunning)
}

func commandFinished(v *View, entry schemas.Entry, c *schemas.Command, finished schemas.CommandFinished) error {
	c.Finished = &finished
	c.FinishedEventID = entry.ID
	switch {
	case entry.Producer != supervisor && c.Phase != schemas.CommandIsFenced:
		return errors.New("only the supervisor may record the end of a permitted command")
	case (finished.Outcome == schemas.CommandUnknown) != (finished.Proof == nil):
		return errors.New("an outcome is unknown exactly when it has no termination proof")
	case entry.Host != c.Host && c.Phase != schemas.CommandIsFenced && finished.Outcome != schemas.CommandUnknown:
		return errors.New("no other host knows how it ended")
	case finished.Outcome == schemas.CommandUnknown:
		interruptions.put(v, entry.Seq, row{name: string(c.ID), id: c.ID, scope: c.Scope}, c.ID)
		if c.Restored && c.Phase == schemas.CommandIsWaiting {
			c.Phase = schemas.CommandIsPermitted // as it may have been, after the backup
		}
		return advance(&c.Phase, schemas.CommandIsUnknown, schemas.CommandIsPermitted, schemas.CommandIsRunning)
	case finished.Outcome == schemas.CommandNotStarted:
		return advance(&c.Phase, schemas.CommandIsSettled, schemas.CommandIsFenced, schemas.CommandIsPermitted)
	}
	setupEnded(v, entry.Seq, c.Setup, finished)
	return advance(&c.Phase, schemas.CommandIsExited, schemas.CommandIsRunning)
}

func commandAccounted(v *View, entry schemas.Entry, c *schemas.Command, accounted schemas.CommandAccounted) error {
	c.Accounted = &accounted
	c.AccountedEventID = entry.ID
	next := schemas.CommandIsSettled
	if c.Phase == schemas.CommandIsUnknown {
		next = schemas.CommandIsUndecided
	}
	unproven := v.Hosts.proves(entry, c.Host, accounted.Proof)
	err := cmp.Or(unproven, advance(&c.Phase, next, schemas.CommandIsExited, schemas.CommandIsUnknown))
	if err != nil {
		return err
	}
	step := schemas.Step{ID: c.ID, Action: "command", Actor: c.Requester}
	if c.Setup != nil {
		// It is policy's work, and makes nobody an author.
		step.Actor = schemas.Actor{Kind: schemas.Service, ID: "setup"}
	}
	return takeStep(v, entry, c.StorageID, step, accounted.Effects)
}

// commandRecovered may cite only this command's own earlier entries, so no causal cycle can form.
func commandRecovered(_ *View, _ schemas.Entry, c *schemas.Command, recovered schemas.CommandRecovered) error {
	citesProof := slices.Equal(recovered.CheckEventIDs, []schemas.ID{c.AccountedEventID})
	if recovered.PriorEventID != c.FinishedEventID || !citesProof {
		return errors.New("it must cite the unknown outcome, and the proof and files recorded after it")
	}
	c.Recovered = &recovered
	return advance(&c.Phase, schemas.CommandIsSettled, schemas.CommandIsUndecided)
}

// Undecided returns an interrupted command in a workspace that waits for a person, or "".
func (r Commands) Undecided(scope schemas.Scope) schemas.ID {
	for _, c := range r.List(Filter{Scope: scope, Unsettled: true}) {
		if c.Phase == schemas.CommandIsUndecided {
			return c.ID
		}
	}
	return ""
}

// Append records an event of a command.
func (w CommandWriter) Append(c schemas.Command, kind schemas.EntryType, body any) schemas.Entry {
	return w.tx.Append(CommandEvent(c, kind, body))
}

// CommandEvent binds an event to a command.
func CommandEvent(c schemas.Command, kind schemas.EntryType, body any) Event {
	return Event{
		Type:        kind,
		Scope:       c.Scope,
		ExecutionID: c.ExecutionID,
		CommandID:   c.ID,
		Under:       c.AuthorizationRef,
		Body:        body,
	}
}
