package broker

import (
	"encoding/json"
	"maps"
	"strings"
	"sync"

	"github.com/mosaic-agents/mosaic/engine"
	"github.com/mosaic-agents/mosaic/schemas"
)

// workTool offers one operation on records to an agent that holds it.
type workTool struct {
	engine.Tool
	operation schemas.Operation
}

var definitions = sync.OnceValue(func() map[string]map[string]any {
	var document struct {
		Defs map[string]map[string]any `json:"$defs"`
	}
	if err := json.Unmarshal([]byte(schemas.Document), &document); err != nil {
		panic(err) // the document is embedded, and tested
	}
	return document.Defs
})

const planToolName = "plan_propose"

var planTool = sync.OnceValue(func() engine.Tool {
	parameters, _ := json.Marshal(forModel(definitions(), definitions()["ProposePlan"]))
	return engine.Tool{Name: planToolName, Description: "Propose a mission and its graph of tasks, once. Nothing runs until a person approves it.", Parameters: parameters}
})

var workTools = sync.OnceValue(func() (offered []workTool) {
	for _, tool := range []struct {
		operation         schemas.Operation
		parameters, about string
	}{
		{schemas.OpWorkRead, "ReadWork", "List records, tasks, executions or proposals. Records carry the exact references that other tools need."},
		{schemas.OpWorkPropose, "ProposeWork", "Suggest further work to the people who run this project. A proposal approves nothing."},
		{schemas.OpTaskCreate, "PutTask", "Create a task. It can be ready only if intentRef approves its mission; otherwise create it as proposed."},
		{schemas.OpTaskChange, "PutTask", "Revise a task. Name its current revision in expectedRefs."},
		{schemas.OpTaskAccept, "AcceptTask", "Give your verdict on a submitted task: accept it, or reject it with what must change."},
		{schemas.OpMissionCreate, "PutMission", "Create a mission, as proposed."},
		{schemas.OpMissionChange, "PutMission", "Revise a mission. Name its current revision in expectedRefs."},
		{schemas.OpMissionAccept, "AcceptMission", "Give your verdict on a mission that is ready for review."},
		{schemas.OpAssignmentChange, "ChangeAssignment", "Assign a task to an agent in this workspace, or pause, select or end an assignment."},
		{schemas.OpDecisionIssue, "IssueDecision", "Approve or reject a plan that someone else wrote, delegate, or revoke your own decision."},
		{schemas.OpRegistrationManage, "ManageRegistration", "Give an agent a role here, narrow it or revoke it."},
		{schemas.OpWorkspaceCreate, "CreateWorkspace", "Create a workspace. Name the project's current revision in expectedRefs."},
		{schemas.OpWorkspaceChange, "ChangeWorkspace", "Revise this workspace's record. Name its current revision in expectedRefs."},
		{schemas.OpProjectChange, "ChangeProject", "Revise the project's record. Name its current revision in expectedRefs."},
		{schemas.OpAuditRead, "ReadAudit", "Read the journal's entries, or one artifact that they name. Content comes in base64."},
	} {
		schema := forModel(definitions(), definitions()[tool.parameters])
		properties := schema["properties"].(map[string]any)
		properties["inProject"] = map[string]any{"type": "boolean", "description": "Act in the project's scope, not this workspace's."}
		properties["expectedRefs"] = map[string]any{
			"type": "array", "items": forModel(definitions(), definitions()["RecordRef"]),
			"description": "The current revision of the record to change, and a delegation to use, if any.",
		}
		parameters, _ := json.Marshal(schema)
		offered = append(offered, workTool{operation: tool.operation, Tool: engine.Tool{
			Name: strings.ReplaceAll(string(tool.operation), ".", "_"), Description: tool.about, Parameters: parameters,
		}})
	}
	return offered
})

// forModel reduces a schema to the self-contained, plain subset that every provider takes. The broker
// still holds the request to the whole of it.
func forModel(defs map[string]map[string]any, schema map[string]any) map[string]any {
	plain := map[string]any{}
	if ref, ok := schema["$ref"].(string); ok {
		plain = forModel(defs, defs[strings.TrimPrefix(ref, "#/$defs/")])
		delete(plain, "description")
	} else if value, nullable := schema["else"].(map[string]any); nullable {
		plain["anyOf"] = []any{map[string]any{"type": "null"}, forModel(defs, value)}
	}
	for keyword, value := range schema {
		switch keyword {
		case "type", "enum", "required", "description":
			plain[keyword] = value
		case "items":
			plain[keyword] = forModel(defs, value.(map[string]any))
		case "properties":
			properties := maps.Clone(value.(map[string]any))
			for name, property := range properties {
				properties[name] = forModel(defs, property.(map[string]any))
			}
			plain[keyword] = properties
		}
	}
	return plain
}
