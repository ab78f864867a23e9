// Package privilege holds what mosaic-priv and its callers share: the registry of capabilities, signed
// approvals, the protocol and a client. It is not API.
package privilege

import (
	"crypto/sha256"
	"fmt"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/mosaic-agents/mosaic/internal/basics/lazy"
)

// Call asks for one use of a capability. Its ID is good for one permit or one fence, ever.
type Call struct {
	ID         string            `json:"id"`
	Task       string            `json:"task"`
	Capability string            `json:"capability,omitempty"`
	Arguments  map[string]string `json:"arguments,omitempty"`
}

var identifier = lazy.Regexp(`^[A-Za-z0-9][\w:.-]{0,199}$`)

// CheckID refuses what cannot be a call's or a task's ID. An ID is safe as a file name.
func CheckID(id string) error {
	if !identifier().MatchString(id) {
		return Refuse(BadRequest, "%.80q is not an ID; use up to 200 letters, digits and _:.-", id)
	}
	return nil
}

// Action is exactly what a call would do. Only the helper makes one.
type Action struct {
	Host           string            `json:"host"`
	Capability     string            `json:"capability"`
	Class          Class             `json:"class"`
	Argv           []string          `json:"argv"`
	User           string            `json:"user"`
	UID            uint32            `json:"uid"`
	GID            uint32            `json:"gid"`
	Cwd            string            `json:"cwd"`
	Env            map[string]string `json:"env"`
	TimeoutSeconds int               `json:"timeoutSeconds"`
}

// Digest is sha256: and 64 hex digits.
type Digest string

func digestOf(content []byte) Digest { return Digest(fmt.Sprintf("sha256:%x", sha256.Sum256(content))) }

// Digest covers every field, in RFC 8785 form. Whoever signs must compute it from the action they were shown.
func (a Action) Digest() Digest {
	encoded, _ := json.Marshal(a, jsontext.AllowInvalidUTF8(true)) // Strings and integers always encode.
	value := jsontext.Value(encoded)
	_ = value.Canonicalize()
	return digestOf(value)
}

// State is how far a call has come.
type State string

// The states. Fenced, Finished and Interrupted are final.
const (
	Fenced      State = "fenced"      // it never had a permit, and never will
	Running     State = "running"     // ask again later
	Finished    State = "finished"    // it ended or timed out, and its processes are gone
	Interrupted State = "interrupted" // its effect is unknown, and its processes are gone
	Unproven    State = "unproven"    // its effect is unknown, and its processes may live
)

// Status is the helper's account of a call.
type Status struct {
	State   State    `json:"state"`
	Outcome *Outcome `json:"outcome,omitempty"` // always when finished; when interrupted, the output so far if any is known
	Proof   *Proof   `json:"proof,omitempty"`   // when finished or interrupted
}

// Outcome is how a command ended. Each stream keeps its first and last 16 KiB, and is untrusted text.
type Outcome struct {
	ExitCode   int    `json:"exitCode"` // -1 after a signal, or if it could not start
	Signal     string `json:"signal,omitempty"`
	TimedOut   bool   `json:"timedOut,omitzero"`
	StartError string `json:"startError,omitempty"`
	Stdout     string `json:"stdout"`
	Stderr     string `json:"stderr"`
	Truncated  bool   `json:"truncated,omitzero"`
}

// Proof says how and when a call's processes were seen to be gone.
type Proof struct {
	Method string    `json:"method"`
	At     time.Time `json:"at"`
}

// The methods of proof.
const (
	ByReaping     = "reaped"        // their subreaper had no child left
	ByNoStart     = "never-started" // the permit was never acted on, and no longer can be
	ByEmptyCgroup = "cgroup-empty"  // the helper came back alone in the cgroup that held them
	ByReboot      = "reboot"
)
