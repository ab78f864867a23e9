package flows

import (
	"fmt"
	"strings"

	"github.com/go-json-experiment/json"

	"github.com/mosaic-agents/mosaic/schemas"
	"github.com/mosaic-agents/mosaic/ui/cli/output"
)

// Gist picks from an entry's body the few fields that a person looks for.
func Gist(entry schemas.Entry) string {
	var body struct {
		Operation, Name, Capability, Channel, Event, AgentID, Status, Step, Action, Path, Endpoint string
		Outcome, Cutoff, End, Reason, Problem, Branch, Tree                                        string

		ExitCode, Signal *int
		Applied          *bool
		Record           *schemas.Record
		Proof            *schemas.Proof
		Effects          *schemas.Effects
		Usage            *schemas.Usage
	}
	_ = json.Unmarshal(entry.Body, &body, json.MatchCaseInsensitiveNames(true)) // the whole entry has what this misses
	parts := []string{
		entry.CommandID.Short(),
		body.Operation,
		body.Name,
		body.Capability,
		body.Channel,
		body.Event,
		body.AgentID,
		body.Status,
		body.Step,
		body.Action,
		body.Path,
		body.Endpoint,
		body.Outcome,
		body.Cutoff,
		body.End,
		body.Reason,
		body.Branch,
		body.Tree[:min(len(body.Tree), 19)],
	}
	if r := body.Record; r != nil {
		var payload struct{ Status, DecisionKind, Outcome string }
		_ = json.Unmarshal(r.Payload, &payload, json.MatchCaseInsensitiveNames(true)) // likewise
		parts = append(parts, fmt.Sprintf("%s %s revision %d", r.Kind, r.ID.Short(), r.Revision))
		parts = append(parts, payload.Status, payload.DecisionKind, payload.Outcome)
	}
	if body.ExitCode != nil {
		parts = append(parts, fmt.Sprint("exit ", *body.ExitCode))
	} else if body.Signal != nil {
		parts = append(parts, fmt.Sprint("signal ", *body.Signal))
	}
	if body.Applied != nil && !*body.Applied {
		parts = append(parts, "not applied,")
	}
	if body.Effects != nil {
		parts = append(parts, output.Count(body.Effects.Changed, "path"), "changed")
		if body.Effects.Beside != nil {
			parts = append(parts, "(perhaps by a background process)")
		}
	} else if body.Proof != nil {
		parts = append(parts, "(proof: "+string(body.Proof.Method)+")")
	}
	if body.Usage != nil {
		parts = append(parts, output.Spending(*body.Usage))
	}
	if body.Problem != "" {
		parts = append(parts, "("+body.Problem+")")
	}
	return strings.Join(strings.Fields(strings.Join(parts, " ")), " ")
}
