package agents

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/mosaic-agents/mosaic/engine/harness"
	"github.com/mosaic-agents/mosaic/records"
	"github.com/mosaic-agents/mosaic/records/policy"
	"github.com/mosaic-agents/mosaic/schemas"
	"github.com/mosaic-agents/mosaic/supervisor/briefing"
)

// configuration is an agent with the policy in force for it in one workspace.
type configuration struct {
	agent    schemas.Typed[schemas.AgentDefinition]
	settings schemas.Settings
	account  schemas.Account
	policy   []schemas.RegistryRef
	base     schemas.BaseProjection
}

func configure(v *records.View, e schemas.Execution, engine schemas.Component) (c configuration, err error) {
	c.agent, err = policy.Find[schemas.AgentDefinition](v.Records, schemas.System(), e.AgentID)
	if err != nil {
		return c, err
	}
	agent := c.agent.Payload
	_, projectRef, noProject := policy.ProjectPolicy(v.Records, e.Scope)
	settingsID := chosen(v, e)
	settings, settingsRef, noSettings := policy.Defined[schemas.Settings](v.Records, schemas.ModelSettings, settingsID)
	if e.Model != "" && e.Model != settings.Model {
		// The window, the limit on output and the prices were those of another model.
		settings = schemas.Settings{Account: settings.Account, Model: e.Model, Thinking: settings.Thinking}
	}
	account, accountRef, noAccount := policy.Defined[schemas.Account](v.Records, schemas.Accounts, settings.Account)
	ceiling, ceilingRef, noCeiling := policy.Defined[schemas.Role](v.Records, schemas.Roles, agent.CeilingRef.ID)
	model, badModel := modelDigest(settings)
	role, badRole := roleDigest(ceiling, agent.Commands)
	c.settings = settings
	c.account = account
	c.policy = []schemas.RegistryRef{agent.SourceRef, ceilingRef, projectRef, settingsRef, accountRef}
	c.base = schemas.BaseProjection{
		HashScopeVersion:    1,
		AgentID:             e.AgentID,
		SoulDigest:          agent.SoulRef.Digest,
		ModelSettingsDigest: model,
		RoleConfigDigest:    role,
		Harness:             engine,
		Instructions:        instructionsOf(v, e, agent),
		Skills:              skillsOf(agent),
	}
	return c, cmp.Or(noProject, noSettings, noAccount, noCeiling, badModel, badRole)
}

// modelDigest covers only what decides how the model answers, so no account and no price.
func modelDigest(settings schemas.Settings) (schemas.Digest, error) {
	settings.Account = ""
	settings.Prices = nil
	settings.Alternatives = nil
	settings.ForOthers = ""
	return schemas.Fingerprint(settings)
}

// roleDigest covers what an agent may do, whatever the order in which policy lists it.
func roleDigest(ceiling schemas.Role, commands []schemas.ID) (schemas.Digest, error) {
	return schemas.Fingerprint(map[string][]string{
		"operations":   sorted(ceiling.Operations),
		"delegable":    sorted(ceiling.Delegable),
		"paths":        sorted(ceiling.Paths),
		"endpoints":    sorted(ceiling.Endpoints),
		"capabilities": sorted(ceiling.Capabilities),
		"commands":     sorted(commands),
	})
}

func instructionsOf(v *records.View, e schemas.Execution, agent schemas.AgentDefinition) (all []schemas.Component) {
	for _, instruction := range agent.Instructions {
		all = append(all, schemas.Component{ID: instruction.ID, Digest: instruction.ContentRef.Digest})
	}
	for _, source := range briefing.Sources(v, e, schemas.Grant{}) {
		if source.Payload.Sharing == schemas.SharingDefault { // it shapes every agent, as an instruction does
			id := schemas.ID(fmt.Sprintf("context.%s.%.40s", source.Scope.Kind, source.ID))
			all = append(all, schemas.Component{ID: id, Digest: source.Payload.ContentRef.Digest})
		}
	}
	return all
}

func skillsOf(agent schemas.AgentDefinition) (all []schemas.Component) {
	for _, skill := range agent.Skills {
		all = append(all, schemas.Component{ID: skill.ID, Version: skill.Version, Digest: skill.ContentRef.Digest})
	}
	slices.SortFunc(all, func(a, b schemas.Component) int { return cmp.Compare(a.ID, b.ID) })
	return all
}

// chosen names the settings that an execution was routed to, for as long as its agent's own list them.
func chosen(v *records.View, e schemas.Execution) schemas.ID {
	own := v.Accounts.OwnSettings(e.Scope, e.AgentID)
	settings := policy.DefinedOrZero[schemas.Settings](v.Records, schemas.ModelSettings, own)
	if slices.Contains(settings.Alternatives, e.SettingsID) || settings.ForOthers != "" && settings.ForOthers == e.SettingsID {
		return e.SettingsID
	}
	return own
}

// sorted gives a set as the canonical forms of its members, in order.
func sorted[T any](set []T) (members []string) {
	for _, member := range set {
		canonical, _ := schemas.Canonical(member) // it was read from JSON
		members = append(members, string(canonical))
	}
	slices.Sort(members)
	return members
}

// Compare sets an execution's configuration at launch against what it would get if it were launched now.
func Compare(v *records.View, engine harness.Choice, e schemas.Execution) schemas.ConfigCheck {
	check := schemas.ConfigCheck{Status: schemas.ConfigUnknown, CheckedAt: schemas.At(time.Now())}
	if e.Started == nil {
		return check
	}
	check.Launched = e.Started.AgentConfigHash
	component, noEngine := engine.Component()
	c, unresolved := configure(v, e, component)
	if current, err := c.base.Hash(); cmp.Or(noEngine, unresolved, err) == nil {
		check.Current = current
		check.Status = schemas.ConfigChanged
		if current == check.Launched {
			check.Status = schemas.ConfigMatching
		}
	}
	return check
}
