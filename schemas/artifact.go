package schemas

// ArtifactKind says what stored content is, and so who may read it.
type ArtifactKind string

// The kinds of artifact.
const (
	ArtifactSourceBundle    ArtifactKind = "source-bundle"
	ArtifactSupplement      ArtifactKind = "source-supplement"
	ArtifactLocalFiles      ArtifactKind = "local-files"
	ArtifactInstruction     ArtifactKind = "instruction"
	ArtifactSkill           ArtifactKind = "skill"
	ArtifactGuidance        ArtifactKind = "repository-guidance"
	ArtifactContext         ArtifactKind = "context"
	ArtifactPrivate         ArtifactKind = "private-context"
	ArtifactMessage         ArtifactKind = "message"
	ArtifactSessionFile     ArtifactKind = "session-file"
	ArtifactTranscript      ArtifactKind = "transcript"
	ArtifactConformance     ArtifactKind = "conformance-report"
	ArtifactManifest        ArtifactKind = "launch-manifest"
	ArtifactPrompt          ArtifactKind = "prompt"
	ArtifactReply           ArtifactKind = "reply"
	ArtifactToolResult      ArtifactKind = "tool-result"
	ArtifactCommandSpec     ArtifactKind = "command-spec"
	ArtifactSandboxLimits   ArtifactKind = "sandbox-limits"
	ArtifactCommandResult   ArtifactKind = "command-result"
	ArtifactOutput          ArtifactKind = "output"
	ArtifactFileContent     ArtifactKind = "file-content"
	ArtifactFileEffects     ArtifactKind = "file-effects"
	ArtifactPatch           ArtifactKind = "patch"
	ArtifactLFSObjects      ArtifactKind = "lfs-objects"
	ArtifactDecisionBasis   ArtifactKind = "decision-basis"
	ArtifactDelegationBasis ArtifactKind = "delegation-basis"
	ArtifactProposal        ArtifactKind = "proposal"
	ArtifactAttachment      ArtifactKind = "attachment"
	ArtifactPicture         ArtifactKind = "picture"
	ArtifactNote            ArtifactKind = "note"
)

// Visibility is the classification of an artifact.
type Visibility string

// The classifications. Each names what a reader needs beside audit.read: an operation or, for private
// content, to be its publisher or the daemon's owner.
const (
	VisibleToAudit        Visibility = "audit"
	VisibleToFileReaders  Visibility = "file.read"
	VisibleToConversation Visibility = "conversation.read"
	VisibleToPublisher    Visibility = "private"
)

// Visibility returns the classification of this kind of content.
func (k ArtifactKind) Visibility() Visibility {
	switch k {
	case ArtifactInstruction, ArtifactSkill, ArtifactContext, ArtifactManifest, ArtifactAttachment, ArtifactPicture,
		ArtifactPrompt, ArtifactReply, ArtifactToolResult, ArtifactMessage, ArtifactSessionFile, ArtifactTranscript:
		return VisibleToConversation
	case ArtifactPrivate, ArtifactLocalFiles:
		return VisibleToPublisher
	case ArtifactSourceBundle, ArtifactSupplement, ArtifactGuidance,
		ArtifactOutput, ArtifactFileContent, ArtifactPatch, ArtifactLFSObjects:
		return VisibleToFileReaders
	}
	return VisibleToAudit
}

// Seeds reports whether this kind is what workspaces are made from. It is stored apart, so that a prune can delete it,
// and is never exported.
func (k ArtifactKind) Seeds() bool {
	return k == ArtifactSourceBundle || k == ArtifactSupplement || k == ArtifactLocalFiles
}

// MediaType returns the format of this kind of content.
func (k ArtifactKind) MediaType() string {
	switch k {
	case ArtifactSourceBundle, ArtifactOutput, ArtifactFileContent, ArtifactPatch, ArtifactSessionFile,
		ArtifactAttachment, ArtifactPicture:
		return "application/octet-stream"
	case ArtifactSupplement, ArtifactLFSObjects:
		return "application/x-tar"
	case ArtifactInstruction, ArtifactContext, ArtifactPrivate, ArtifactMessage, ArtifactPrompt, ArtifactNote:
		return "text/plain; charset=utf-8"
	}
	return "application/json"
}

// Artifact is the index entry of stored content. Reading it does not authorize reading the content.
type Artifact struct {
	ArtifactRef
	Scope            Scope      `json:"scope"`
	MediaType        string     `json:"mediaType"`
	Visibility       Visibility `json:"visibility"`
	Publisher        Actor      `json:"publisher"`
	AuthorizationRef ID         `json:"authorizationRef"`
}

// DecisionBasis is what a decision rests on. For an acceptance, the runtime derives all but the reason.
type DecisionBasis struct {
	Subjects []RecordRef `json:"subjects" schema:"uniqueItems=true"`
	Reason   Text        `json:"reason,omitzero"`
	Criteria []Criterion `json:"criteria,omitzero"`
	// Tree is the frozen submission that was judged.
	Tree     Digest        `json:"tree,omitzero"`
	Checks   []CheckResult `json:"checks,omitzero"`
	Evidence []ArtifactRef `json:"evidence,omitzero" schema:"uniqueItems=true"`
	Authors  []Actor       `json:"authors,omitzero" schema:"uniqueItems=true"`
	Adoption *Adoption     `json:"adoption,omitzero"`
	Reviewer Actor         `json:"reviewer"`
}

// DelegationBasis bounds what a grantee may do on the issuer's authority.
type DelegationBasis struct {
	Grantee    Actor       `json:"grantee"`
	Operations []Operation `json:"operations" schema:"minItems=1,uniqueItems=true"`
	// Scopes already exist, and the grantee acts only inside them.
	Scopes []Scope `json:"scopes" schema:"minItems=1,uniqueItems=true"`
	// TargetIDs are the only IDs that the grantee may give to new records.
	TargetIDs []ID `json:"targetIds" schema:"uniqueItems=true"`
	// Roles are the only ones that the grantee may register an agent in.
	Roles     []ID       `json:"roles" schema:"uniqueItems=true"`
	ParentRef *RecordRef `json:"parentRef"`
	ExpiresAt Time       `json:"expiresAt"`
	MaxUses   int64      `json:"maxUses" schema:"minimum=1,maximum=1000000"`
}
