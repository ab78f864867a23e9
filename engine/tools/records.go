package tools

import (
	"context"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/mosaic-agents/mosaic/schemas"
)

// recordOperations are those that an agent which holds them is offered as they are, such as task.create as task_create.
var recordOperations = []struct {
	operation schemas.Operation
	// parameters names their type in the schema.
	parameters  string
	description string
}{
	{
		schemas.OpWorkRead, "ReadWork",
		"List records, tasks, executions or proposals. Records carry the exact references that other tools need.",
	},
	{
		schemas.OpWorkPropose, "ProposeWork",
		"Suggest further work to the people who run this project. A proposal approves nothing.",
	},
	{
		schemas.OpTaskCreate, "PutTask",
		"Create a task. It can be ready only if intentRef approves its mission; otherwise create it as proposed.",
	},
	{
		schemas.OpTaskChange, "PutTask",
		"Revise a task. Name its current revision in expectedRefs.",
	},
	{
		schemas.OpTaskAccept, "AcceptTask",
		"Give your verdict on a submitted task: accept it, or reject it with what must change.",
	},
	{
		schemas.OpMissionCreate, "PutMission",
		"Create a mission, as proposed.",
	},
	{
		schemas.OpMissionChange, "PutMission",
		"Revise a mission. Name its current revision in expectedRefs.",
	},
	{
		schemas.OpMissionAccept, "AcceptMission",
		"Give your verdict on a mission that is ready for review.",
	},
	{
		schemas.OpAssignmentChange, "ChangeAssignment",
		"Assign a task to an agent in this workspace, or pause, select or end an assignment.",
	},
	{
		schemas.OpDecisionIssue, "IssueDecision",
		"Approve or reject a plan that someone else wrote, delegate, or revoke your own decision.",
	},
	{
		schemas.OpRegistrationManage, "ManageRegistration",
		"Give an agent a role here, narrow it or revoke it.",
	},
	{
		schemas.OpWorkspaceCreate, "CreateWorkspace",
		"Create a workspace. Name the project's current revision in expectedRefs.",
	},
	{
		schemas.OpWorkspaceChange, "ChangeWorkspace",
		"Revise this workspace's record. Name its current revision in expectedRefs.",
	},
	{
		schemas.OpProjectChange, "ChangeProject",
		"Revise the project's record. Name its current revision in expectedRefs.",
	},
	{
		schemas.OpAuditRead, "ReadAudit",
		"Read the journal's entries, or one artifact that they name. Content comes in base64.",
	},
}

// ofProjects are those among them that have no form in a workspace.
var ofProjects = []schemas.Operation{schemas.OpWorkspaceCreate, schemas.OpProjectChange}

// maxRecordAnswer bounds the answer that a model is given.
const maxRecordAnswer = 100 << 10

func recordTools(a Agent) (all []tool) {
	for _, row := range recordOperations {
		if !slices.Contains(a.Operations, row.operation) {
			continue // its schema need not be worked out
		}
		all = append(all, tool{
			name:        strings.ReplaceAll(string(row.operation), ".", "_"),
			description: row.description + lentTerms(a, row.operation),
			parameters:  encode(withEnvelope(schemaOf(row.parameters))),
			needs:       []schemas.Operation{row.operation},
			arguments: func() arguments {
				return &recordArguments{operation: row.operation, project: a.Execution.Scope.Project()}
			},
		})
	}
	return all
}

// withEnvelope adds to an operation's parameters what a model may set of the request around them.
func withEnvelope(schema object) object {
	properties := schema["properties"].(object)
	properties["inProject"] = object{
		"type":        "boolean",
		"description": "Act in the project's scope, not this workspace's.",
	}
	properties["expectedRefs"] = object{
		"type":        "array",
		"items":       schemaOf("RecordRef"),
		"description": "The current revision of the record to change, and a delegation to use, if any.",
	}
	return schema
}

type recordArguments struct {
	verbatim
	operation schemas.Operation
	project   schemas.Scope
}

func (*recordArguments) subject() string { return "" }

func (a *recordArguments) serve(ctx context.Context, backend Backend) (Answer, error) {
	var call struct {
		InProject    bool                `json:"inProject"`
		ExpectedRefs []schemas.RecordRef `json:"expectedRefs"`
		Parameters   jsontext.Value      `json:",embed"` //nolint:staticcheck // it knows only the option's earlier name
	}
	call.Parameters = jsontext.Value("{}")
	if err := json.Unmarshal(a.raw, &call); err != nil {
		return refused(err), nil
	}
	request := schemas.Request{Operation: a.operation, ExpectedRefs: call.ExpectedRefs}
	if call.InProject || slices.Contains(ofProjects, a.operation) {
		request.Scope = a.project
	}
	var answer jsontext.Value
	if err := backend.Ask(ctx, request, call.Parameters, &answer); err != nil {
		return refused(err), nil
	}
	if len(answer) > maxRecordAnswer {
		return setback("The answer is too long. Ask for less, with a lower limit or a filter.", "too long"), nil
	}
	return success(string(answer), "done"), nil
}
