package agents

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/mosaic-agents/mosaic/engine"
	"github.com/mosaic-agents/mosaic/engine/harness"
	"github.com/mosaic-agents/mosaic/engine/relay"
	"github.com/mosaic-agents/mosaic/engine/session"
	"github.com/mosaic-agents/mosaic/engine/tools"
	"github.com/mosaic-agents/mosaic/internal/basics/inert"
	"github.com/mosaic-agents/mosaic/internal/formats/instructions"
	"github.com/mosaic-agents/mosaic/records"
	"github.com/mosaic-agents/mosaic/records/policy"
	"github.com/mosaic-agents/mosaic/schemas"
	"github.com/mosaic-agents/mosaic/supervisor/briefing"
	"github.com/mosaic-agents/mosaic/supervisor/budgets"
)

// inputs are all that an engine is started with, read from one state of the journal.
type inputs struct {
	harness  harness.Admitted
	config   engine.Config
	manifest schemas.Manifest
	account  budgets.Account
	tools    *tools.Set
	guide    *briefing.Guide
	// opened is the conversation's checkpoint once the engine has started.
	opened schemas.Checkpoint
	// untold is what happened during a turn that a crash cut short.
	untold string
	// private means that the system prompt holds private context.
	private bool
}

func (a *Agents) resolve(ctx context.Context, e schemas.Execution) (inputs, error) {
	admitted, err := a.Harness.Admit()
	if err != nil {
		return inputs{}, err
	}
	given := briefing.Circumstances{Now: time.Now(), TaskBudget: a.Budgets.Settings.Now().TaskBudget}
	if e.Launcher == policy.Owner && a.ConfigDir != "" {
		if given.Own, err = instructions.OfUser(a.ConfigDir); err != nil {
			return inputs{}, fmt.Errorf("read your own instructions: %w", err)
		}
	}
	in, err := records.Get(ctx, a.Journal, func(v *records.View) (inputs, error) {
		return a.inputsOf(v, e, admitted, given)
	})
	if err == nil && e.Model != "" && in.config.ContextWindow == 0 {
		in.config.ContextWindow, err = harness.ServedWindow(ctx, in.config)
	}
	return in, err
}

func (a *Agents) inputsOf(
	v *records.View, e schemas.Execution, admitted harness.Admitted, given briefing.Circumstances,
) (inputs, error) {
	c, err := configure(v, e, admitted.Component)
	if err != nil {
		return inputs{}, err
	}
	offered, err := a.Broker.Tools(v, e)
	if err != nil {
		return inputs{}, err
	}
	grant := policy.ForAgent(v.Records, policy.BindingOf(e), e.Scope, false).Effective()
	system := briefing.SystemFor(v, e, c.agent.Payload, grant, given)
	known := v.Sessions.Checkpoint(e.SessionID)
	in := inputs{harness: admitted, tools: offered, guide: system.Guide, private: system.Private()}
	if e.RunID == "" && (cutShort(v, e) || rewoundSince(v, e, known.Seq) || lostBackground(v, e, known.Seq)) {
		in.untold = briefing.Missed(v, e.Scope, known.Seq)
	}
	in.account = budgets.Account{ID: c.settings.Account, BaseURL: c.account.BaseURL, Model: c.settings.Model}
	switch {
	case c.account.SignIn:
		in.account.Plan = true
	case c.settings.Prices != nil:
		in.account.Prices = *c.settings.Prices
	default:
		in.account.Prices, in.account.Assumed = a.Harness.Prices(c.account, string(c.settings.Model))
	}
	in.manifest = schemas.Manifest{
		ExecutionID: e.ID,
		Launch:      e.Launch,
		AgentRef:    c.agent.Ref(),
		Base:        c.base,
		Policy:      c.policy,
		Account:     c.settings.Account,
		Model:       c.settings.Model,
		Effective:   grant,
	}
	for _, source := range system.Sources {
		in.manifest.Context = append(in.manifest.Context, source.Ref())
	}
	if known.Bytes > 0 {
		in.manifest.Resumed = &known.Checkpoint
	}
	in.config = engine.Config{
		Installation:  admitted.Installation,
		Provider:      string(c.account.Provider),
		Model:         string(c.settings.Model),
		Thinking:      c.settings.Thinking,
		ContextWindow: c.settings.ContextWindow,
		MaxTokens:     c.settings.MaxTokens,
		Vision:        c.settings.Vision,
		Account:       a.relayAccount(c.settings.Account, c.account),
		SystemPrompt:  system.Prompt,
		Folder:        e.Folder.Name(),
		Tools:         offered.Definitions(),
		SessionDir:    a.Disk.SessionDir(e.SessionID),
		Resume:        session.FromRecorded(known.Checkpoint),
	}
	if entry, adopted := v.Sessions.Adoption(e.SessionID); adopted && entry.Seq == known.Seq { // it has not gone on yet
		in.config.Adopted = v.Artifacts.Content(records.BodyOf[schemas.SessionAdoption](v, entry).FileRef)
	}
	return in, nil
}

func (a *Agents) relayAccount(id schemas.ID, account schemas.Account) relay.Account {
	relayed := relay.Account{Name: string(id), API: string(account.API), BaseURL: account.BaseURL}
	if account.SignIn {
		relayed.Plan = a.SignIn
	} else if !account.Keyless {
		relayed.Key = func() (string, error) { return a.Key(id) }
	}
	return relayed
}

// cutShort reports whether the last turn of an execution's conversation never settled.
func cutShort(v *records.View, e schemas.Execution) bool {
	for _, id := range slices.Backward(v.Sessions.Launches(e.SessionID)) {
		if earlier := v.Executions.Known(id); earlier.TurnID != "" {
			return earlier.Turn == nil
		}
	}
	return false
}

// lostBackground reports whether something in the background has ended since a conversation last heard of it.
func lostBackground(v *records.View, e schemas.Execution, heard int64) bool {
	ends := records.EntryFilter{Scope: e.Scope, After: heard, Types: []schemas.EntryType{schemas.EntryCommandFinished}}
	return heard > 0 && slices.ContainsFunc(v.Entries.List(ends), func(end schemas.Entry) bool {
		return v.Commands.Known(end.CommandID).Background != ""
	})
}

// rewoundSince reports whether an execution's files were taken back after its conversation last heard of them.
func rewoundSince(v *records.View, e schemas.Execution, heard int64) bool {
	from := v.Storages.OrZero(v.Workspaces.Known(e.Scope).Payload.StorageID).From
	return from != nil && heard > 0 && from.Since > heard
}

func sessionRefusal(e schemas.Execution, err error) error {
	if !errors.Is(err, session.ErrMissing) && !errors.Is(err, session.ErrDamaged) {
		return err
	}
	way := "`mosaic agent fresh " + string(e.AgentID) + "`"
	if e.RunID != "" {
		way = "`mosaic task retry --fresh`"
	}
	const text = "%s; put it back from a backup, or start a new conversation on the same files with %s"
	return schemas.Refuse(schemas.ReasonMissingState, text, inert.Printable(err.Error()), way)
}

// publish binds the session and records the manifest. Only then may the relay open.
func (in inputs) publish(tx *records.Tx, e schemas.Execution, verified engine.Verified) error {
	tx.AuthorizationRef = e.AuthorizationRef
	bound, err := policy.Find[schemas.Session](tx.Records, e.Scope, e.SessionID)
	in.manifest.SessionRef = bound.Ref()
	if err != nil {
		record := schemas.Session{
			AgentID:    e.AgentID,
			Mode:       schemas.SessionInitial,
			HarnessRef: harness.Ref,
			NativeID:   schemas.Label(verified.SessionID),
			StorageID:  e.SessionID,
		}
		if earlier, ok := tx.Sessions.Current(e.Scope, e.AgentID); ok {
			record.Mode = schemas.SessionFresh
			record.PredecessorRef = new(earlier.Ref())
		}
		in.manifest.SessionRef = tx.Records.Publish(schemas.RecordRef{ID: e.SessionID, Scope: e.Scope}, record)
	}
	in.manifest.Tools = verified.Tools
	in.manifest.CapabilityRef = capabilityOf(tx, in.harness)
	promptKind := schemas.ArtifactPrompt
	manifestKind := schemas.ArtifactManifest
	if in.private { // the manifest names the private sources
		promptKind = schemas.ArtifactPrivate
		manifestKind = schemas.ArtifactPrivate
	}
	in.manifest.SystemPromptRef = tx.Artifacts.PutText(promptKind, in.config.SystemPrompt)
	hash, err := in.manifest.Base.Hash()
	tx.Executions.Append(e, schemas.EntryExecutionStarted, schemas.ExecutionStarted{
		ManifestRef: tx.Artifacts.PutJSON(manifestKind, in.manifest), AgentConfigHash: hash, Checkpoint: in.opened,
		AgentRef: in.manifest.AgentRef, Model: in.manifest.Model,
	})
	return err
}

// capabilityOf returns the record of what an engine image was shown to do, and publishes it on first use.
func capabilityOf(tx *records.Tx, admitted harness.Admitted) schemas.RecordRef {
	if record, ok := tx.Records.Current(schemas.KindAdapterCapability, schemas.System(), admitted.CapabilityID); ok {
		return record.Ref()
	}
	capability := admitted.Capability
	capability.Evidence = []schemas.ArtifactRef{tx.Artifacts.PutJSON(schemas.ArtifactConformance, admitted.Evidence)}
	return tx.Records.Publish(schemas.RecordRef{ID: admitted.CapabilityID, Scope: schemas.System()}, capability)
}
