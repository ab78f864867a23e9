// Package session checks and restores Pi's conversation files. Pi never syncs
// them, and loads a damaged one without complaint, so a conversation is only
// ever resumed from a prefix that was validated, synced and named by a
// Checkpoint. It is not API.
package session

import (
	"bufio"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"hash"
	"io"
)

var (
	// ErrMissing means that a checkpoint names a file that does not exist.
	ErrMissing = errors.New("the conversation's file is missing")
	// ErrDamaged means that a file is not the conversation that its checkpoint names.
	ErrDamaged = errors.New("the conversation's file is damaged")
)

// FormatVersion is the only version that the pinned Pi loads as it stands.
const FormatVersion = 3

// Checkpoint names a durable, valid prefix of a session file. The zero
// Checkpoint is a conversation that has not begun.
type Checkpoint struct {
	Bytes    int64
	Digest   string // "sha256:…" of the prefix
	NativeID string // Pi's ID for the session
	Leaf     string // the ID of the last entry; empty if there is none
	Entries  int    // the header is not one
}

// chain validates a session line by line. Mosaic never branches a
// conversation, so each entry must be the child of the one before it.
type chain struct {
	at   Checkpoint // its Digest is not kept up to date
	hash hash.Hash
	seen map[string]bool
}

func newChain() *chain { return &chain{hash: sha256.New(), seen: map[string]bool{}} }

func (c *chain) checkpoint() Checkpoint {
	at := c.at
	if at.Bytes > 0 {
		at.Digest = fmt.Sprintf("sha256:%x", c.hash.Sum(nil))
	}
	return at
}

// extend takes in the complete lines of file that follow the chain and end by
// offset end. After an error the chain still ends at its last good line.
func (c *chain) extend(file io.ReaderAt, end int64) error {
	lines := bufio.NewReader(io.NewSectionReader(file, c.at.Bytes, end-c.at.Bytes))
	for {
		line, err := lines.ReadBytes('\n')
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			return err
		}
		if err := c.add(line); err != nil {
			return fmt.Errorf("%w: the line at byte %d %w", ErrDamaged, c.at.Bytes, err)
		}
	}
}

func (c *chain) add(line []byte) error {
	var entry struct {
		Type, ID, ParentID string
		Version            int
		Message            struct{ Role string }
	}
	// The decoder's own error could quote the conversation, which is private.
	if json.Unmarshal(line, &entry) != nil || entry.Type == "" || entry.ID == "" {
		return errors.New("is not a session entry")
	}
	first := c.at.Bytes == 0
	switch {
	case first && entry.Type != "session":
		return errors.New("is not a session header")
	case first && entry.Version != FormatVersion:
		return fmt.Errorf("is a header of version %d, not %d", entry.Version, FormatVersion)
	case first:
		c.at.NativeID = entry.ID
	case entry.Type == "session":
		return errors.New("is a second header")
	case c.seen[entry.ID]:
		return errors.New("repeats an earlier entry's ID")
	case entry.ParentID != c.at.Leaf:
		return errors.New("does not follow from the entry before it")
	case entry.Type == "message" && entry.Message.Role == "":
		return errors.New("is a message without a role")
	default:
		c.seen[entry.ID] = true
		c.at.Leaf = entry.ID
		c.at.Entries++
	}
	c.hash.Write(line)
	c.at.Bytes += int64(len(line))
	return nil
}
