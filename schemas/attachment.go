package schemas

// The limits of the files that one request attaches.
const (
	MaxAttachments     = 10
	MaxAttachmentBytes = 20 << 20
)

// AttachmentsPath is the folder in which an agent's commands find its attachments.
const AttachmentsPath = "/attachments"

// Attach hands a file to a run's agent. It replaces an earlier one of the same name.
type Attach struct {
	Name    Label `json:"name"`
	Content Body  `json:"content"`
}

// Attachment is a file that a person has handed to an agent. It is no part of the workspace.
type Attachment struct {
	Name Label       `json:"name"`
	Ref  ArtifactRef `json:"ref"`
	// Picture means that it is a PNG, JPEG, GIF or WebP image.
	Picture bool `json:"picture,omitzero"`
}

// Path is where the agent finds it.
func (a Attachment) Path() string { return AttachmentsPath + "/" + string(a.Name) }
