package session

import (
	"bytes"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/mosaic-agents/mosaic/sandbox"
)

// MaxImportBytes is the size of the largest file that Import takes.
const MaxImportBytes = 64 << 20

// Imported is a plain Pi's session, made into one that an engine resumes.
type Imported struct {
	// File is the derived session, and At covers all of it.
	File []byte
	At   Checkpoint
	// Version is the original's format.
	Version int
	// Each of the original's entries is either among the Entries of File or LeftOut, on an abandoned branch.
	Entries, LeftOut int
	// Transcript is the whole branch as it was said, including what a compaction has since replaced.
	Transcript []Said
}

// Import derives a session that holds only the branch that Pi would resume, and
// none of the original's prompt, tools or thinking level. The same bytes always
// give the same result. An error names the line and the way out, and never
// quotes the conversation.
func Import(original []byte) (Imported, error) {
	header, entries, err := parse(original)
	if err != nil {
		return Imported{}, err
	}
	kept := currentBranch(entries)
	imported := Imported{Version: header.version, Entries: len(kept), LeftOut: len(entries) - len(kept)}
	for _, e := range kept {
		said, err := e.said()
		if err != nil {
			return Imported{}, refuse(e.line, "is not shaped like an entry of its type", restoreOrCut)
		}
		imported.Transcript = append(imported.Transcript, said...)
	}
	applyEdits(kept)

	header.fields = object{
		"type":      header.fields["type"],
		"id":        header.fields["id"],
		"timestamp": header.fields["timestamp"],
	}
	header.fields.set("version", FormatVersion)
	header.fields.set("cwd", sandbox.WorkspacePath)
	c := newChain()
	for _, e := range slices.Insert(kept, 0, header) {
		e.modernize()
		if e.parent != c.at.Leaf {
			e.fields.set("parentId", c.at.Leaf)
		}
		line := encode(e.fields)
		if err := c.add(line); err != nil {
			return Imported{}, refuse(e.line, err.Error(), restoreOrCut)
		}
		imported.File = append(imported.File, line...)
	}
	imported.At = c.checkpoint()
	return imported, nil
}

// currentBranch returns the last entry and its ancestors, in the file's order.
// A label or a session's name holds wherever it was set, so those come along.
func currentBranch(entries []*entry) []*entry {
	onBranch := map[string]bool{}
	for i, e := range slices.Backward(entries) {
		if i == len(entries)-1 || onBranch[e.id] {
			onBranch[e.id] = true
			onBranch[e.parent] = true
		}
	}
	return slices.DeleteFunc(slices.Clone(entries), func(e *entry) bool {
		labelsBranch := e.kind == "label" && onBranch[e.fields.text("targetId")]
		return !onBranch[e.id] && e.kind != "session_info" && !labelsBranch
	})
}

// applyEdits carries out the edits of the model's context that Pi 1 records,
// because an earlier Pi would ignore them and send what was withdrawn.
func applyEdits(branch []*entry) {
	latest := map[string]*entry{}
	for _, e := range branch {
		if e.kind == "context_edit" {
			latest[e.fields.text("targetId")] = e
		}
	}
	for _, e := range branch {
		edit := latest[e.id]
		if edit == nil {
			continue
		}
		replacement := edit.fields.object("replacement")
		content := replacement["content"]
		if text := replacement.text("content"); bytes.HasPrefix(content, []byte(`"`)) {
			content = encode([]map[string]string{{"type": "text", "text": text}})
		}
		switch message := e.fields.object("message"); {
		case content == nil:
			e.blank()
		case message != nil:
			message["content"] = content
			e.fields.set("message", message)
		default:
			e.fields["content"] = content
		}
	}
}

// modernize brings an entry to format 3, and removes what would override a launch's configuration.
func (e *entry) modernize() {
	delete(e.fields, "systemMessage")
	switch message := e.fields.object("message"); {
	case e.kind == "context_edit", e.kind == "thinking_level_change", message.text("role") == "system":
		e.blank()
	case message.text("role") == "hookMessage":
		message.set("role", "custom")
		e.fields.set("message", message)
	}
}

// blank leaves an entry that says nothing, since a compaction or a label may name its ID.
func (e *entry) blank() {
	e.fields = object{"id": e.fields["id"], "parentId": e.fields["parentId"], "timestamp": e.fields["timestamp"]}
	e.fields.set("type", "custom")
	e.fields.set("customType", "mosaic.removed-at-import")
}

// encode returns one line of JSON, for values that were decoded from JSON.
func encode(value any) []byte {
	var line bytes.Buffer
	encoder := json.NewEncoder(&line)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(value); err != nil {
		panic(fmt.Sprintf("encode a session entry: %v", err))
	}
	return line.Bytes()
}
