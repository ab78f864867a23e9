package tools

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/mosaic-agents/mosaic/internal/basics/inert"
	"github.com/mosaic-agents/mosaic/schemas"
)

// maxCallOutput bounds what a model is shown of a privileged call's output.
const maxCallOutput = 12 << 10

// capabilityTools offers each capability as the tool priv_NAME.
func capabilityTools(a Agent) (all []tool) {
	for _, capability := range a.Capabilities {
		description := fmt.Sprintf("%s. This runs %q on the host, outside your sandbox (%s).",
			strings.TrimSuffix(capability.Description, "."), capability.Argv, capability.Class)
		all = append(all, tool{
			name:        fmt.Sprintf("%.64s", "priv_"+strings.ReplaceAll(capability.Name, ".", "_")),
			description: description,
			parameters:  capabilityParameters(capability),
			needs:       []schemas.Operation{schemas.OpCapabilityCall},
			arguments:   func() arguments { return &capabilityArguments{capability: schemas.ID(capability.Name)} },
		})
	}
	return all
}

func capabilityParameters(capability schemas.Capability) string {
	properties := object{
		"rationale": object{"type": "string", "description": "Why you need it, for the person who decides."},
	}
	required := []string{"rationale"}
	if len(capability.Arguments) > 0 {
		choices := object{}
		for name, allowed := range capability.Arguments {
			choices[name] = object{"type": "string", "enum": allowed}
		}
		properties["arguments"] = object{
			"type":                 "object",
			"properties":           choices,
			"required":             slices.Sorted(maps.Keys(choices)),
			"additionalProperties": false,
		}
		required = []string{"arguments", "rationale"}
	}
	return encode(object{"type": "object", "required": required, "properties": properties})
}

type capabilityArguments struct {
	Arguments  map[string]string
	Rationale  string
	capability schemas.ID
}

func (a *capabilityArguments) subject() string { return string(a.capability) }

func (a *capabilityArguments) serve(ctx context.Context, backend Backend) (Answer, error) {
	call, err := ask[schemas.CallView](ctx, backend, schemas.OpCapabilityCall, schemas.CallCapability{
		Capability: a.capability, Arguments: a.Arguments, Rationale: schemas.Text(strings.TrimSpace(a.Rationale)),
	})
	switch {
	case call.Status == schemas.CallWaiting:
		const text = "Pending: a person must approve this. It has not run. " +
			"End your turn now; you will be resumed with the result."
		return success(text, string(call.Status)), nil
	case call.Status == schemas.CallUnknown:
		const text = "The call was interrupted, and whether it had an effect is unknown. " +
			"End your turn now; you will be resumed when a person has looked."
		return setback(text, string(call.Status)), nil
	case call.ID == "":
		return refused(err), nil
	}
	answer := success(CallOutcome(call), call.Outcome)
	answer.IsError = call.ExitCode == nil || *call.ExitCode != 0
	return answer, nil
}

// CallOutcome tells a model of a privileged call that has ended, with its output.
func CallOutcome(call schemas.CallView) string {
	arguments := slices.Sorted(maps.Values(call.Arguments))
	text := fmt.Sprintf("Your call of %s%v: %s.", call.Capability, arguments, call.Outcome)
	if call.Tool != nil {
		text = fmt.Sprintf("Your call of %s/%s with %s: %s.", call.Capability, call.Tool.Name, clip(call.Input, 400), call.Outcome)
	}
	if output := strings.TrimSpace(call.Output); output != "" {
		text += "\n<output>\n" + inert.Clip(output, maxCallOutput) + "\n</output>"
	}
	if call.Note != "" {
		text += "\nThe person who decided noted: " + call.Note
	}
	return text
}
