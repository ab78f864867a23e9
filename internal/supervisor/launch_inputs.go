package supervisor

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/mosaic-agents/mosaic/engine"
	"github.com/mosaic-agents/mosaic/engine/install"
	"github.com/mosaic-agents/mosaic/engine/relay"
	"github.com/mosaic-agents/mosaic/engine/session"
	"github.com/mosaic-agents/mosaic/records"
	"github.com/mosaic-agents/mosaic/records/policy"
	"github.com/mosaic-agents/mosaic/schemas"
)

// Harness names the engine that this build runs.
var Harness = schemas.RegistryRef{Registry: schemas.Harnesses, ID: "pi", Revision: 1, Digest: schemas.DigestOf([]byte("pi " + install.Version))}

// configuration is an agent with the policy in force for it in one workspace.
type configuration struct {
	agent    schemas.Typed[schemas.AgentDefinition]
	settings schemas.Settings
	account  schemas.Account
	policy   []schemas.RegistryRef
	base     schemas.BaseProjection
}

func configure(v *records.View, e schemas.Execution, image string) (c configuration, err error) {
	if c.agent, err = policy.Find[schemas.AgentDefinition](v, schemas.System(), e.AgentID); err != nil {
		return c, err
	}
	agent := c.agent.Payload
	place, placeRef, err := policy.PlacePolicy(v, e.Scope)
	if err != nil {
		return c, err
	}
	settings, settingsRef, noSettings := policy.Defined[schemas.Settings](v, schemas.ModelSettings, cmp.Or(orZero(agent.SettingsRef).ID, place.Settings))
	account, accountRef, noAccount := policy.Defined[schemas.Account](v, schemas.Accounts, settings.Account)
	_, ceilingRef, noCeiling := policy.Defined[schemas.Role](v, schemas.Roles, agent.CeilingRef.ID)
	c.settings, c.account, c.policy = settings, account, []schemas.RegistryRef{agent.SourceRef, ceilingRef, placeRef, settingsRef, accountRef}
	c.base = schemas.BaseProjection{
		HashScopeVersion: 1, AgentID: e.AgentID, SoulDigest: agent.SoulRef.Digest,
		Harness:             schemas.Component{ID: Harness.ID, Version: install.Version, Digest: schemas.Digest(image)},
		ModelSettingsDigest: settingsRef.Digest, RoleConfigDigest: ceilingRef.Digest,
	}
	for _, instruction := range agent.Instructions {
		c.base.Instructions = append(c.base.Instructions, schemas.Component{ID: instruction.ID, Digest: instruction.ContentRef.Digest})
	}
	for _, skill := range agent.Skills {
		c.base.Skills = append(c.base.Skills, schemas.Component{ID: skill.ID, Version: skill.Version, Digest: skill.ContentRef.Digest})
	}
	slices.SortFunc(c.base.Skills, func(a, b schemas.Component) int { return cmp.Compare(a.ID, b.ID) })
	return c, cmp.Or(noSettings, noAccount, noCeiling)
}

// ConfigHash fingerprints the configuration that an execution would get if it were launched now.
func (s *Supervisor) ConfigHash(v *records.View, e schemas.Execution) (schemas.Digest, error) {
	installation, err := install.Find(s.CacheDir)
	if err != nil {
		return "", err
	}
	c, err := configure(v, e, engine.Image(installation))
	if err != nil {
		return "", err
	}
	return schemas.Fingerprint(c.base)
}

// inputs are all that an engine is started with, read from one state of the journal.
type inputs struct {
	config   engine.Config
	manifest schemas.Manifest
	account  account
	opened   schemas.Checkpoint
}

func (s *Supervisor) resolve(ctx context.Context, e schemas.Execution) (in inputs, err error) {
	installation, err := install.Find(s.CacheDir)
	if err != nil {
		return in, err
	}
	err = s.Journal.Read(ctx, func(v *records.View) error {
		c, err := configure(v, e, engine.Image(installation))
		if err != nil {
			return err
		}
		tools, err := s.Agents.Tools(v, e)
		if err != nil {
			return err
		}
		grant := policy.ForAgent(v, policy.BindingOf(e), e.Scope, false).Effective()
		prompt, sources := systemPrompt(v, e, c.agent.Payload, grant)
		at := v.Checkpoint(e.SessionID).Checkpoint
		in.account = account{id: c.settings.Account, Account: c.account}
		in.manifest = schemas.Manifest{
			ExecutionID: e.ID, Launch: e.Launch, AgentRef: c.agent.Ref(), Base: c.base, Policy: c.policy,
			Account: c.settings.Account, Model: c.settings.Model, Context: sources, Effective: grant,
		}
		if at.Bytes > 0 {
			in.manifest.Resumed = &at
		}
		in.config = engine.Config{
			Installation: installation, Provider: string(c.account.Provider), Model: string(c.settings.Model),
			Thinking: c.settings.Thinking, ContextWindow: c.settings.ContextWindow, MaxTokens: c.settings.MaxTokens,
			Account: relay.Account{Name: string(c.settings.Account), API: string(c.account.API), BaseURL: c.account.BaseURL, Key: func() (string, error) {
				if c.account.Keyless {
					return "", nil
				}
				return s.Key(c.settings.Account)
			}},
			SystemPrompt: prompt, Tools: tools, SessionDir: s.dir("sessions", e.SessionID),
			Resume: session.Checkpoint{Bytes: at.Bytes, Digest: string(at.Digest), NativeID: at.NativeID, Leaf: at.Leaf, Entries: at.Entries},
		}
		return nil
	})
	return in, err
}

func sessionRefusal(err error) error {
	if errors.Is(err, session.ErrMissing) || errors.Is(err, session.ErrDamaged) {
		return schemas.Refuse(schemas.ReasonMissingState, "%s; `mosaic task retry --fresh` starts a new conversation on the same files", Printable(err.Error()))
	}
	return err
}

// publish binds the session and records the manifest. Only then may the relay open.
func (in inputs) publish(tx *records.Tx, e schemas.Execution, verified engine.Verified) error {
	tx.AuthorizationRef = e.AuthorizationRef
	bound, err := policy.Find[schemas.Session](tx, e.Scope, e.SessionID)
	if in.manifest.SessionRef = bound.Ref(); err != nil {
		record := schemas.Session{
			AgentID: e.AgentID, Mode: schemas.SessionInitial, HarnessRef: Harness, NativeID: schemas.Label(verified.SessionID), StorageID: e.SessionID,
		}
		if earlier, ok := tx.CurrentSession(e.Scope, e.AgentID); ok {
			record.Mode, record.PredecessorRef = schemas.SessionFresh, new(earlier.Ref())
		}
		in.manifest.SessionRef = tx.Publish(schemas.RecordRef{ID: e.SessionID, Scope: e.Scope}, record)
	}
	in.manifest.Tools = verified.Tools
	in.manifest.SystemPromptRef = tx.PutText(schemas.ArtifactPrompt, in.config.SystemPrompt)
	hash, err := schemas.Fingerprint(in.manifest.Base)
	tx.OnExecution(e, schemas.EntryExecutionStarted, schemas.ExecutionStarted{
		ManifestRef: tx.PutJSON(schemas.ArtifactManifest, in.manifest), AgentConfigHash: hash, Checkpoint: in.opened,
	})
	return err
}
