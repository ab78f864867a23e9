package supervisor

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/mosaic-agents/mosaic/engine"
	"github.com/mosaic-agents/mosaic/engine/install"
	"github.com/mosaic-agents/mosaic/internal/briefing"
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
	ceiling, ceilingRef, noCeiling := policy.Defined[schemas.Role](v, schemas.Roles, agent.CeilingRef.ID)
	c.settings, c.account, c.policy = settings, account, []schemas.RegistryRef{agent.SourceRef, ceilingRef, placeRef, settingsRef, accountRef}
	// Only what is operative counts: no label, no account, and no order within a set.
	settings.Account = ""
	model, badModel := schemas.Fingerprint(settings)
	role, badRole := schemas.Fingerprint(map[string][]string{
		"operations": sorted(ceiling.Operations), "delegable": sorted(ceiling.Delegable), "paths": sorted(ceiling.Paths), "endpoints": sorted(ceiling.Endpoints),
	})
	c.base = schemas.BaseProjection{
		HashScopeVersion: 1, AgentID: e.AgentID, SoulDigest: agent.SoulRef.Digest, ModelSettingsDigest: model, RoleConfigDigest: role,
		Harness: schemas.Component{ID: Harness.ID, Version: install.Version, Digest: schemas.Digest(image)},
	}
	for _, instruction := range agent.Instructions {
		c.base.Instructions = append(c.base.Instructions, schemas.Component{ID: instruction.ID, Digest: instruction.ContentRef.Digest})
	}
	for _, source := range briefing.Sources(v, e, schemas.Grant{}) {
		if source.Payload.Sharing == schemas.SharingDefault { // it shapes every agent, as an instruction does
			id := schemas.ID(fmt.Sprintf("context.%s.%.40s", source.Scope.Kind, source.ID))
			c.base.Instructions = append(c.base.Instructions, schemas.Component{ID: id, Digest: source.Payload.ContentRef.Digest})
		}
	}
	for _, skill := range agent.Skills {
		c.base.Skills = append(c.base.Skills, schemas.Component{ID: skill.ID, Version: skill.Version, Digest: skill.ContentRef.Digest})
	}
	slices.SortFunc(c.base.Skills, func(a, b schemas.Component) int { return cmp.Compare(a.ID, b.ID) })
	return c, cmp.Or(noSettings, noAccount, noCeiling, badModel, badRole)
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
func (s *Supervisor) Compare(v *records.View, e schemas.Execution) schemas.ConfigCheck {
	check := schemas.ConfigCheck{Status: schemas.ConfigUnknown, CheckedAt: schemas.At(time.Now())}
	if e.Started == nil {
		return check
	}
	check.Launched = e.Started.AgentConfigHash
	installation, noEngine := install.Find(s.CacheDir)
	c, unresolved := configure(v, e, engine.Image(installation))
	if current, err := c.base.Hash(); cmp.Or(noEngine, unresolved, err) == nil {
		if check.Current, check.Status = current, schemas.ConfigChanged; current == check.Launched {
			check.Status = schemas.ConfigMatching
		}
	}
	return check
}
