package session

import (
	"bytes"
	"encoding/json"
	"fmt"
)

// Prefix is the beginning of a conversation, as a file that an engine can resume.
type Prefix struct {
	File []byte
	At   Checkpoint
	// Results counts the results of tool calls that it has after the checkpoint that it was cut at.
	Results int
}

// Cut returns a conversation up to a checkpoint, and up to so many results of tool calls that directly follow that.
// The error is ErrDamaged if the file does not begin with what the checkpoint names.
func Cut(file []byte, at Checkpoint, results int) (Prefix, error) {
	c := newChain()
	if err := c.extend(bytes.NewReader(file), at.Bytes); err != nil {
		return Prefix{}, err
	}
	if c.checkpoint() != at {
		return Prefix{}, fmt.Errorf("%w: it does not begin with what was recorded of it", ErrDamaged)
	}
	var prefix Prefix
	for line := range bytes.Lines(file[at.Bytes:]) {
		if prefix.Results == results || !isResult(line) || c.add(line) != nil {
			break
		}
		prefix.Results++
	}
	prefix.At = c.checkpoint()
	prefix.File = file[:prefix.At.Bytes]
	return prefix, nil
}

func isResult(line []byte) bool {
	var entry struct{ Message struct{ Role string } }
	whole := bytes.HasSuffix(line, []byte("\n")) && json.Unmarshal(line, &entry) == nil
	return whole && entry.Message.Role == "toolResult"
}
