package schemas

import (
	"cmp"
	"fmt"
	"slices"
)

// Component is one hashed part of an agent's configuration.
type Component struct {
	ID      ID     `json:"id"`
	Version Label  `json:"version,omitzero"`
	Digest  Digest `json:"digest"`
}

// BaseProjection is the part of a launch that can be compared between launches.
type BaseProjection struct {
	HashScopeVersion    int         `json:"hashScopeVersion" schema:"const=1"`
	AgentID             ID          `json:"agentId"`
	SoulDigest          Digest      `json:"soulDigest"`
	Instructions        []Component `json:"instructions"`
	Skills              []Component `json:"skills"`
	Harness             Component   `json:"harness"`
	ModelSettingsDigest Digest      `json:"modelSettingsDigest"`
	RoleConfigDigest    Digest      `json:"roleConfigDigest"`
}

// Hash is the projection's fingerprint. The order of instructions counts, and that of skills does not.
func (b BaseProjection) Hash() (Digest, error) {
	byID := func(a, b Component) int { return cmp.Compare(a.ID, b.ID) }
	for _, components := range [][]Component{b.Instructions, b.Skills} {
		sorted := slices.SortedFunc(slices.Values(components), byID)
		for i := 1; i < len(sorted); i++ {
			if sorted[i].ID == sorted[i-1].ID {
				return "", fmt.Errorf("two components have the ID %s", sorted[i].ID)
			}
		}
	}
	b.Skills = slices.SortedFunc(slices.Values(b.Skills), byID)
	return Fingerprint(b)
}

// Manifest is everything that an engine was started with. Its artifact's digest is its fingerprint.
type Manifest struct {
	ExecutionID   ID        `json:"executionId"`
	Launch        Launch    `json:"launch"`
	AgentRef      RecordRef `json:"agentRef"`
	SessionRef    RecordRef `json:"sessionRef"`
	CapabilityRef RecordRef `json:"capabilityRef"`
	// Resumed pins the history that was loaded: its digest, and its leaf. It is null for a new conversation.
	Resumed         *Checkpoint    `json:"resumed"`
	Base            BaseProjection `json:"base"`
	Policy          []RegistryRef  `json:"policy"`
	Account         ID             `json:"account"`
	Model           Label          `json:"model"`
	Context         []RecordRef    `json:"context"`
	SystemPromptRef ArtifactRef    `json:"systemPromptRef"`
	Tools           []string       `json:"tools"`
	Effective       Grant          `json:"effective"`
}
