package broker

import (
	"context"
	"fmt"
	"io/fs"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/mosaic-agents/mosaic/engine"
	"github.com/mosaic-agents/mosaic/engine/tools"
	"github.com/mosaic-agents/mosaic/records"
	"github.com/mosaic-agents/mosaic/records/policy"
	"github.com/mosaic-agents/mosaic/schemas"
)

// Agents turns tool calls into requests. The list of tools only spares a model useless calls: each
// request is authorized like any other.
type Agents struct{ Broker *Broker }

// toolNeeds gives the operations behind each of the standard tools.
var toolNeeds = map[string][]schemas.Operation{
	"bash":  {schemas.OpCommandExecute},
	"read":  {schemas.OpFileRead},
	"ls":    {schemas.OpFileRead},
	"find":  {schemas.OpFileRead},
	"grep":  {schemas.OpFileRead},
	"write": {schemas.OpFileRead, schemas.OpFileChange},
	"edit":  {schemas.OpFileRead, schemas.OpFileChange},
}

// profileTool starts the name of the tool for a command profile of the owner's own.
const profileTool = "run_"

// Tools implements [supervisor.Agents].
func (Agents) Tools(v *records.View, e schemas.Execution) (offered []engine.Tool, err error) {
	rights := policy.ForAgent(v, policy.BindingOf(e), e.Scope, false)
	agent, _, err := policy.Defined[schemas.AgentPolicy](v, schemas.Agents, e.AgentID)
	if err != nil || rights.Broken() != nil {
		return nil, rights.Broken()
	}
	held := rights.Effective().Operations
	lacks := func(operation schemas.Operation) bool { return !slices.Contains(held, operation) }
	for _, tool := range tools.Definitions() {
		if !slices.ContainsFunc(toolNeeds[tool.Name], lacks) && (tool.Name != "bash" || slices.Contains(agent.Commands, schemas.ShellProfile)) {
			offered = append(offered, tool)
		}
	}
	for _, id := range agent.Commands {
		if id == schemas.ShellProfile || id == schemas.ArgvProfile || lacks(schemas.OpCommandExecute) {
			continue
		}
		profile, _, err := policy.Defined[schemas.CommandProfile](v, schemas.CommandProfiles, id)
		if err != nil {
			return nil, err
		}
		offered = append(offered, engine.Tool{Name: profileTool + string(id), Description: string(profile.Description), Parameters: profile.Parameters})
	}
	if run, _ := v.Run(e.RunID); run.Planning != nil && run.AgentID == e.AgentID {
		offered = append(offered, planTool())
	}
	if !lacks(schemas.OpMessageSend) {
		offered = append(offered, sendTool)
	}
	for _, tool := range workTools() {
		if !lacks(tool.operation) {
			offered = append(offered, tool.Tool)
		}
	}
	return offered, nil
}

// Serve implements [supervisor.Agents].
func (a Agents) Serve(ctx context.Context, e schemas.Execution, call engine.Call) schemas.ToolResult {
	ch := channel{broker: a.Broker, execution: e, caller: Caller{
		Actor: schemas.Actor{Kind: schemas.Agent, ID: e.AgentID}, ExecutionID: e.ID, ToolCallID: call.ID,
	}}
	name, subject := call.Tool, ""
	switch name {
	case sendTool.Name:
		return ch.send(ctx, call)
	case planToolName:
		return ch.plan(ctx, call)
	}
	if i := slices.IndexFunc(workTools(), func(t workTool) bool { return t.Name == name }); i >= 0 {
		return ch.serveWork(ctx, workTools()[i], call)
	}
	if profile, ok := strings.CutPrefix(name, profileTool); ok {
		// Its output reads like that of bash.
		ch.profile, ch.arguments, subject = schemas.ID(profile), call.Arguments, string(call.Arguments)
		call.Tool, call.Arguments = "bash", []byte(`{"command": "profile"}`)
	}
	answer := tools.Serve(ctx, ch, call)
	if subject == "" {
		subject = answer.Subject
	}
	return schemas.ToolResult{Tool: name, Subject: subject, Outcome: answer.Outcome, IsError: answer.IsError, Text: answer.Text, Diff: answer.Diff}
}

// channel is one tool call's way to the broker. It implements [tools.Backend].
type channel struct {
	broker    *Broker
	execution schemas.Execution
	caller    Caller
	// profile and arguments, when set, run in place of the shell.
	profile   schemas.ID
	arguments jsontext.Value
}

func ask[A any](ctx context.Context, ch channel, operation schemas.Operation, parameters any) (A, error) {
	request := schemas.Request{Operation: operation, Scope: ch.execution.Scope, AssignmentRef: ch.execution.AssignmentRef}
	answer, err := Ask[A](ctx, ch.broker, ch.caller, request, parameters)
	if schemas.ReasonOf(err) == schemas.ReasonMissingState && operation == schemas.OpFileRead {
		err = notFound{err}
	}
	return answer, err
}

// notFound keeps a refusal's words, and counts as [fs.ErrNotExist].
type notFound struct{ error }

func (notFound) Is(target error) bool { return target == fs.ErrNotExist }

func (ch channel) Run(ctx context.Context, script string, timeout time.Duration) (output tools.Output, err error) {
	p := schemas.Shell(ch.execution, script)
	if p.WallTimeMs = min(timeout, 24*365*time.Hour).Milliseconds(); ch.profile != "" {
		p.Profile, p.Arguments = ch.profile, ch.arguments
	}
	report, err := ask[schemas.CommandReport](ctx, ch, schemas.OpCommandExecute, p)
	if err != nil {
		return output, err
	}
	if stream := report.Result.Stdout; stream != nil {
		output.Head, output.Tail, output.Omitted = report.Output[:stream.HeadBytes], report.Output[stream.HeadBytes:], stream.OmittedBytes
	}
	if report.Finished.Outcome != schemas.CommandSucceeded {
		output.Status = report.Describe()
	}
	for _, endpoint := range report.Result.Refused {
		output.Notes = append(output.Notes, fmt.Sprintf("A connection to %s was refused. Only the person who started this task can allow it; say so if you need it.", endpoint))
	}
	return output, nil
}

func (ch channel) look(ctx context.Context, path string, p schemas.ReadFile) (schemas.Files, error) {
	p.Path, p.Limit, p.Context = schemas.Path(path), min(p.Limit, 10000), min(p.Context, 100)
	if path == "" && (p.View == schemas.ViewContents || p.View == schemas.ViewDigest) {
		return schemas.Files{}, invalid("the workspace's root is a directory")
	}
	return ask[schemas.Files](ctx, ch, schemas.OpFileRead, p)
}

func (ch channel) Read(ctx context.Context, path string) ([]byte, string, error) {
	files, err := ch.look(ctx, path, schemas.ReadFile{View: schemas.ViewContents})
	return files.Content, string(files.Digest), err
}

func (ch channel) Digest(ctx context.Context, path string) (string, error) {
	files, err := ch.look(ctx, path, schemas.ReadFile{View: schemas.ViewDigest})
	return string(files.Digest), err
}

func (ch channel) Write(ctx context.Context, path string, content []byte, expected string) error {
	p := schemas.ChangeFile{Action: schemas.FilePut, Path: schemas.Path(path), Content: &schemas.Body{Base64: append([]byte{}, content...)}}
	if expected != "" {
		p.ExpectedDigest = new(schemas.Digest(expected))
	}
	if len(content) > schemas.MaxFrameBytes/2 {
		upload, err := ch.broker.Journal.Stage(ch.caller.Actor, strings.NewReader(string(content)))
		if err != nil {
			return err
		}
		p.Content = &schemas.Body{Staged: upload.Staged}
	}
	_, err := ask[schemas.FileOutcome](ctx, ch, schemas.OpFileChange, p)
	return err
}

func (ch channel) List(ctx context.Context, path string) (entries []tools.Entry, err error) {
	files, err := ch.look(ctx, path, schemas.ReadFile{View: schemas.ViewListing})
	for _, entry := range files.Entries {
		entries = append(entries, tools.Entry{Name: entry.Name, Directory: entry.Type == "directory"})
	}
	return entries, err
}

func (ch channel) Find(ctx context.Context, path, glob string, limit int) ([]string, bool, error) {
	files, err := ch.look(ctx, path, schemas.ReadFile{View: schemas.ViewPaths, Glob: glob, Limit: limit})
	return files.Paths, files.More, err
}

func (ch channel) Grep(ctx context.Context, s tools.Search) (lines []tools.Line, more bool, err error) {
	files, err := ch.look(ctx, s.Path, schemas.ReadFile{
		View: schemas.ViewMatches, Glob: s.Glob, Pattern: s.Pattern, IgnoreCase: s.IgnoreCase, Literal: s.Literal, Context: s.Context, Limit: s.Limit,
	})
	for _, line := range files.Lines {
		lines = append(lines, tools.Line(line))
	}
	return lines, files.More, err
}

// serveWork passes a work tool's arguments on as the operation's parameters.
func (ch channel) serveWork(ctx context.Context, tool workTool, call engine.Call) schemas.ToolResult {
	var arguments struct {
		InProject    bool                `json:"inProject"`
		ExpectedRefs []schemas.RecordRef `json:"expectedRefs"`
		Parameters   jsontext.Value      `json:",embed"` //nolint:staticcheck // it knows only the option's earlier name
	}
	arguments.Parameters = jsontext.Value("{}")
	var answer jsontext.Value
	err := json.Unmarshal(call.Arguments, &arguments)
	if err == nil {
		request := schemas.Request{Operation: tool.operation, Scope: ch.execution.Scope, ExpectedRefs: arguments.ExpectedRefs, AssignmentRef: ch.execution.AssignmentRef}
		if arguments.InProject || !slices.Contains(table[tool.operation].scopes, schemas.WorkspaceScope) {
			request.Scope, request.AssignmentRef = request.Scope.Project(), nil
		}
		answer, err = Ask[jsontext.Value](ctx, ch.broker, ch.caller, request, arguments.Parameters)
	}
	if err != nil {
		return schemas.ToolResult{Tool: tool.Name, Outcome: "refused", IsError: true, Text: err.Error()}
	}
	if len(answer) > maxWorkAnswer {
		return schemas.ToolResult{Tool: tool.Name, Outcome: "too long", IsError: true, Text: "The answer is too long. Ask for less, with a lower limit or a filter."}
	}
	return schemas.ToolResult{Tool: tool.Name, Outcome: "done", Text: string(answer)}
}

const maxWorkAnswer = 100 << 10
