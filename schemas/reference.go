package schemas

import "fmt"

// ScopeKind is the level at which something belongs.
type ScopeKind string

// The scope levels, outermost first.
const (
	SystemScope    ScopeKind = "system"
	ProjectScope   ScopeKind = "project"
	WorkspaceScope ScopeKind = "workspace"
)

// Scope says where something belongs.
//
//schema:when kind=system unset projectId workspaceId
//schema:when kind=project set projectId unset workspaceId
//schema:when kind=workspace set projectId workspaceId
type Scope struct {
	Kind        ScopeKind `json:"kind"`
	ProjectID   ID        `json:"projectId,omitzero"`
	WorkspaceID ID        `json:"workspaceId,omitzero"`
}

// System returns the outermost scope.
func System() Scope { return Scope{Kind: SystemScope} }

// InProject returns the scope of a project.
func InProject(project ID) Scope { return Scope{Kind: ProjectScope, ProjectID: project} }

// InWorkspace returns the scope of a workspace.
func InWorkspace(project, workspace ID) Scope {
	return Scope{Kind: WorkspaceScope, ProjectID: project, WorkspaceID: workspace}
}

// Project returns the scope of the project that s is or lies in.
func (s Scope) Project() Scope { return InProject(s.ProjectID) }

// Contains reports whether inner is s or lies inside it.
func (s Scope) Contains(inner Scope) bool {
	return s.Kind == SystemScope || s == inner || s.Kind == ProjectScope && s.ProjectID == inner.ProjectID
}

func (s Scope) String() string {
	switch s.Kind {
	case ProjectScope:
		return string(s.ProjectID)
	case WorkspaceScope:
		return string(s.ProjectID) + "/" + string(s.WorkspaceID)
	}
	return "(system)" // no ID can read so
}

// RecordRef names one revision of one record. It never means "the latest", and grants no access.
type RecordRef struct {
	Kind     RecordKind `json:"kind"`
	ID       ID         `json:"id"`
	Scope    Scope      `json:"scope"`
	Revision Revision   `json:"revision"`
}

// SameObject reports whether both name revisions of one record.
func (r RecordRef) SameObject(other RecordRef) bool {
	other.Revision = r.Revision
	return r == other
}

func (r RecordRef) String() string {
	return fmt.Sprintf("%s %s revision %d", r.Kind, r.ID, r.Revision)
}

// Registry is a family of reviewed definitions.
type Registry string

// The registries. Each but the harness is a folder of policy files.
const (
	Accounts        Registry = "accounts"
	Agents          Registry = "agents"
	CommandProfiles Registry = "commands"
	Harnesses       Registry = "harnesses"
	ToolServers     Registry = "mcp"
	ModelSettings   Registry = "settings"
	Principals      Registry = "principals"
	ProjectPolicies Registry = "projects"
	Roles           Registry = "roles"
	SandboxProfiles Registry = "sandboxes"
)

// RegistryRef names one exact reviewed definition.
type RegistryRef struct {
	Registry Registry `json:"registry"`
	ID       ID       `json:"id"`
	Revision Revision `json:"revision"`
	Digest   Digest   `json:"digest"`
}

// ArtifactRef names stored content. Knowing one is not permission to read it.
type ArtifactRef struct {
	Kind   ArtifactKind `json:"kind"`
	Digest Digest       `json:"digest"`
	Bytes  int64        `json:"bytes" schema:"minimum=0"`
}

// Body carries content in a request: as text, as base64, or as the digest of an earlier upload.
//
//schema:with {"minProperties": 1, "maxProperties": 1}
type Body struct {
	Text   *string `json:"text,omitzero"`
	Base64 []byte  `json:"base64,omitzero"`
	Staged Digest  `json:"staged,omitzero"`
}
