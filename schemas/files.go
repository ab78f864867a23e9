package schemas

import (
	"fmt"
	"strings"
)

// Effects is what one action did to a workspace, between two snapshots.
type Effects struct {
	Before Digest `json:"before"`
	After  Digest `json:"after"`
	// Changed counts the paths outside .git that differ.
	Changed int `json:"changed"`
	// Beside names the other commands that ran in the background meanwhile. Any of the changes may be their doing.
	Beside []ID `json:"beside,omitzero"`
	// ListRef holds a FileEffects, when any did.
	ListRef *ArtifactRef `json:"listRef"`
}

// ChangeKind says what happened to a path.
type ChangeKind string

// The kinds of change.
const (
	Created ChangeKind = "created"
	Changed ChangeKind = "changed"
	Deleted ChangeKind = "deleted"
	Renamed ChangeKind = "renamed"
)

// FileState describes a path. A file that is not stored was ignored by git or too large, and cannot be put back.
type FileState struct {
	Type   string `json:"type" schema:"pattern=^(file|directory|symlink|special)$"`
	Mode   uint32 `json:"mode"`
	Size   int64  `json:"size"`
	Digest Digest `json:"digest,omitzero"`
	Target string `json:"target,omitzero"`
	Stored bool   `json:"stored"`
}

// FileEffect is one changed path. A name that is not UTF-8 is given in double quotes, with escapes.
type FileEffect struct {
	Path   string     `json:"path"`
	Kind   ChangeKind `json:"kind"`
	Before *FileState `json:"before"`
	After  *FileState `json:"after"`
	// Ignored means that git ignores it, before and after.
	Ignored bool `json:"ignored,omitzero"`
}

// FileEffects lists every changed path.
type FileEffects struct {
	Files []FileEffect `json:"files" schema:"maxItems=100000000"`
	// Unrestored lists what an undo could not put back.
	Unrestored []string `json:"unrestored,omitzero" schema:"maxItems=100000000"`
}

// FileAction is what a file change does.
type FileAction string

// The file actions.
const (
	FilePut    FileAction = "put"
	FileDelete FileAction = "delete"
	FileUndo   FileAction = "undo"
	FileDrop   FileAction = "drop"
)

// FileIntent is committed before a file change is published. The entry's ID names the change.
//
//schema:body file.intent
//schema:when action=put set path contentRef
//schema:when action=delete set path before unset contentRef
//schema:when action=drop set before contentRef unset path
//schema:when action=undo set before restore unset path contentRef
type FileIntent struct {
	Action     FileAction `json:"action"`
	StorageID  ID         `json:"storageId"`
	ToolCallID string     `json:"toolCallId,omitzero"`
	Path       Path       `json:"path,omitzero"`
	// Before is the digest that the file must have, or for an undo or a drop the workspace. Null means absent.
	Before     *Digest      `json:"before"`
	ContentRef *ArtifactRef `json:"contentRef"`
	// Restore is the snapshot to go back to.
	Restore Digest `json:"restore,omitzero"`
}

// FileFinished is the outcome of a file change.
//
//schema:body file.finished
type FileFinished struct {
	ChangeID ID   `json:"changeId"`
	Applied  bool `json:"applied"`
	// Refusal says why it was not applied.
	Refusal *Refusal `json:"refusal,omitzero"`
	Effects *Effects `json:"effects"`
}

// FileChange is the state of one file change, derived from its entries.
type FileChange struct {
	ID          ID    `json:"id"`
	Seq         int64 `json:"seq"`
	Scope       Scope `json:"scope"`
	ExecutionID ID    `json:"executionId,omitzero"`
	Requester   Actor `json:"requester"`
	FileIntent
	Host             ID            `json:"host"`
	AuthorizationRef ID            `json:"authorizationRef"`
	Finished         *FileFinished `json:"finished,omitzero"`
}

// Step is one action that changed a workspace: a command, a file change or an undo.
type Step struct {
	ID   ID    `json:"id"`
	Seq  int64 `json:"seq"`
	Time Time  `json:"time"`
	// Action is "command" or a file action.
	Action string `json:"action"`
	Actor  Actor  `json:"actor"`
	Effects
	// Unrestorable lists the paths that an undo of this step, and of all after it, has no stored content for.
	// It is worked out when steps are read.
	Unrestorable *PathList `json:"unrestorable,omitzero"`
}

// PathList is the first paths of a list, with the length of the whole.
type PathList struct {
	Paths []string `json:"paths"`
	Count int      `json:"count"`
}

// ListOfPaths keeps as many paths as a sentence has room for.
func ListOfPaths(paths []string) PathList {
	const shown = 20
	return PathList{Paths: append([]string{}, paths[:min(len(paths), shown)]...), Count: len(paths)}
}

func (l PathList) String() string {
	if more := l.Count - len(l.Paths); more > 0 {
		return fmt.Sprintf("%s and %d more", strings.Join(l.Paths, ", "), more)
	}
	return strings.Join(l.Paths, ", ")
}
