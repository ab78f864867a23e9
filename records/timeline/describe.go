package timeline

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/mosaic-agents/mosaic/internal/basics/inert"
	"github.com/mosaic-agents/mosaic/internal/basics/values"
	"github.com/mosaic-agents/mosaic/records"
	"github.com/mosaic-agents/mosaic/records/policy"
	"github.com/mosaic-agents/mosaic/schemas"
)

// maxExcerpt bounds a step's prompt, and each call's output. The conversation has them whole.
const maxExcerpt = 2000

// Describe gives all the steps as people see them.
func (t *Timeline) Describe() []schemas.AgentStep {
	current := map[*Step]bool{}
	for _, step := range t.StepsTo(t.Now) {
		current[step] = true
	}
	tasks := map[schemas.ID]schemas.ID{}
	described := []schemas.AgentStep{}
	for _, step := range t.Steps {
		if _, known := tasks[step.RunID]; !known && step.Scope != t.Now.Scope {
			tasks[step.RunID] = t.v.Runs.OrZero(step.RunID).TaskRef.ID
		}
		files := t.filesOf(step)
		described = append(described, schemas.AgentStep{
			Step:       step.Number,
			Follows:    step.Follows,
			SetAside:   !current[step],
			TakenIn:    tasks[step.RunID],
			Time:       step.Answer.Time,
			DurationMs: max(0, step.Ended.Time().Sub(cmp.Or(step.Began, step.Answer.Time).Time()).Milliseconds()),
			Prompt:     inert.Clip(t.v.Artifacts.Text(step.Prompt), maxExcerpt),
			Text:       step.Reply.Text,
			Calls:      t.callsOf(step),
			Files:      files[:min(len(files), schemas.MaxListItems)],
			FileCount:  len(files),
			Beside:     besideOf(step),
			Outside:    t.outsideOf(step),
			Usage:      step.Usage,
		})
	}
	return described
}

func (t *Timeline) callsOf(step *Step) (calls []schemas.StepCall) {
	for _, call := range step.Reply.Calls {
		described := schemas.StepCall{Tool: call.Tool, Arguments: jsontext.Value(call.Arguments)}
		if !described.Arguments.IsValid() {
			described.Arguments, _ = json.Marshal(call.Arguments) // the journal keeps only valid text
		}
		if ref, answered := step.Results[call.ID]; answered {
			result := records.Document[schemas.ToolResult](t.v, ref)
			described.Subject = result.Subject
			described.Outcome = result.Outcome
			described.Output = inert.Clip(result.Text, maxExcerpt)
			described.Pictures = result.Pictures
			described.Failed = result.IsError
		}
		calls = append(calls, described)
	}
	return calls
}

// filesOf sets the end of a step against its beginning, so a file that came and went is not listed.
func (t *Timeline) filesOf(step *Step) (files []schemas.StepFile) {
	net := map[string]schemas.FileEffect{}
	for _, change := range step.Changes {
		for _, file := range t.v.Storages.Listed(&change).Files {
			if earlier, changed := net[file.Path]; changed {
				file.Before = earlier.Before
			}
			net[file.Path] = file
		}
	}
	for _, path := range slices.Sorted(maps.Keys(net)) {
		before, after := net[path].Before, net[path].After
		switch was, is := isKeptFile(before), isKeptFile(after); {
		case net[path].Ignored:
		case was && is && *before != *after:
			files = append(files, schemas.StepFile{Path: path, Kind: schemas.Changed})
		case was && !is:
			files = append(files, schemas.StepFile{Path: path, Kind: schemas.Deleted})
		case is && !was:
			files = append(files, schemas.StepFile{Path: path, Kind: schemas.Created})
		}
	}
	return files
}

func besideOf(step *Step) (commands []schemas.ID) {
	for _, change := range step.Changes {
		commands = values.Union(commands, change.Beside...)
	}
	return commands
}

func isKeptFile(state *schemas.FileState) bool {
	return state != nil && state.Stored && (state.Type == "file" || state.Type == "symlink")
}

// reachesOutside reports whether a connection or an admitted request may have changed something beyond a workspace.
func reachesOutside(v *records.View, entry schemas.Entry) bool {
	if entry.Type == schemas.EntryCommandConnected {
		endpoint := records.BodyOf[schemas.CommandConnected](v, entry).Endpoint
		return slices.Contains(v.Commands.Unrepeatable(v.Commands.Known(entry.CommandID)), endpoint)
	}
	// Only a request that changes something records an answer.
	admitted := records.BodyOf[schemas.RequestAdmitted](v, entry)
	return len(admitted.Answer) > 0 && !slices.Contains(withinWorkspace, admitted.Operation)
}

// withinWorkspace are the operations that change nothing beyond an agent's own work. A privileged call is listed if
// it runs.
var withinWorkspace = []schemas.Operation{
	schemas.OpCommandExecute, schemas.OpFileChange, schemas.OpWorkspaceUndo, schemas.OpWorkspaceDiff,
	schemas.OpResultSubmit, schemas.OpRunAsk, schemas.OpRunAbandon, schemas.OpMessageReceive, schemas.OpCapabilityCall,
}

func (t *Timeline) outsideOf(step *Step) (effects []string) {
	for _, entry := range step.Outside {
		var effect string
		switch entry.Type {
		case schemas.EntryCommandConnected:
			effect = "contacted " + string(records.BodyOf[schemas.CommandConnected](t.v, entry).Endpoint)
		case schemas.EntryCallChanged:
			call := records.BodyOf[schemas.Call](t.v, entry)
			effect = "made the privileged call " + string(call.Capability)
			if call.Tool != nil {
				effect = "called the tool " + policy.CallLine(call)
			}
		default:
			effect = "sent the request " + string(records.BodyOf[schemas.RequestAdmitted](t.v, entry).Operation)
		}
		effects = values.Union(effects, effect)
	}
	return effects
}

// NotUndone lists what was done outside the workspace by the steps that did not lead to a moment.
func (t *Timeline) NotUndone(m Moment) (effects []string) {
	line := t.v.Storages.LineTo(m.Thread, m.Seq)
	for _, step := range t.Steps {
		if line.Holds(step.Scope, step.Answer.Seq) {
			continue
		}
		for _, effect := range t.outsideOf(step) {
			effects = append(effects, fmt.Sprintf("step %d %s", step.Number, effect))
		}
	}
	return effects
}
