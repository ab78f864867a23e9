package tools

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/mosaic-agents/mosaic/engine"
	"github.com/mosaic-agents/mosaic/internal/basics/inert"
	"github.com/mosaic-agents/mosaic/internal/formats/picture"
	"github.com/mosaic-agents/mosaic/schemas"
)

// tool is all that is particular to one tool.
type tool struct {
	name, description string
	// parameters is a JSON Schema.
	parameters string
	// It is offered to an agent that holds all of needs and, if onlyFor is set, satisfies that.
	needs   []schemas.Operation
	onlyFor func(Agent) bool
	// arguments makes the value that a call's arguments are decoded into, and that then serves the call.
	arguments func() arguments
	// unjudged means that parameters is another program's, which judges the arguments itself.
	unjudged bool
	// reshape, if set, puts arguments that say the same in another way into the form of parameters.
	reshape func(members)
}

// registry lists every tool that an agent could be offered, in the order in which a model sees them.
func registry(a Agent) []tool {
	return slices.Concat(
		standardIn(a.Execution.Folder),
		[]tool{processTool},
		profileTools(a),
		capabilityTools(a),
		servedTools(a),
		planTools(a),
		[]tool{askTool, giveUpTool, sendTool(a)},
		recordTools(a),
		[]tool{receiveTool, skillTool},
	)
}

// Agent is what decides an execution's tools.
type Agent struct {
	Execution  schemas.Execution
	Operations []schemas.Operation
	// Delegations are the bounds of those that give it some of these, each with only what it adds.
	Delegations []schemas.DelegationBasis
	// Shell means that it may run scripts, and Profiles are its other reviewed commands.
	Shell    bool
	Profiles []Profile
	// HasRun means that it works on the task of a run, and Planning is set if that is to propose a plan.
	HasRun   bool
	Planning *schemas.Planning
	// Capabilities are the privileged ones that its task names.
	Capabilities []schemas.Capability
	// Served are the tools of MCP servers that it may call.
	Served    []OfServer
	HasSkills bool
}

func (a Agent) isOffered(t tool) bool {
	for _, operation := range t.needs {
		if !operation.ComesWithLaunch() && !slices.Contains(a.Operations, operation) {
			return false
		}
	}
	return t.onlyFor == nil || t.onlyFor(a)
}

// Set is the tools of one execution.
type Set struct {
	offered []tool
	backend func(callID string) Backend
	room    int
}

// For picks an agent's tools. That only spares a model useless calls, since each request is authorized anyway.
// Each call is served by the backend for its ID.
func For(a Agent, backend func(callID string) Backend) *Set {
	offered := slices.DeleteFunc(registry(a), func(t tool) bool { return !a.isOffered(t) })
	return &Set{offered: offered, backend: backend, room: math.MaxInt}
}

// Within returns the same tools, for a model that can take only so many bytes in one result.
func (s *Set) Within(room int) *Set { return &Set{offered: s.offered, backend: s.backend, room: room} }

// Definitions returns the tools as a model is told of them.
func (s *Set) Definitions() (definitions []engine.Tool) {
	for _, t := range s.offered {
		definition := engine.Tool{Name: t.name, Description: t.description, Parameters: []byte(t.parameters)}
		definitions = append(definitions, definition)
	}
	return definitions
}

// Served is the answer to a call, with what is not recorded in it.
type Served struct {
	schemas.ToolResult
	// Paths are those of the workspace that the call named or changed.
	Paths []string
	// Shown are for a model that can see.
	Shown []picture.Picture
}

// Serve answers one call. Whatever goes wrong is a result with IsError, for the model to read. All of the
// result is valid UTF-8.
func (s *Set) Serve(ctx context.Context, call engine.Call) Served {
	visited := new(visits)
	answer := s.answer(ctx, call, visited)
	result := schemas.ToolResult{
		Tool:     inert.Valid(call.Tool),
		Subject:  inert.Valid(answer.Subject),
		Outcome:  inert.Valid(answer.Outcome),
		IsError:  answer.IsError,
		Rejected: answer.Rejected,
		Text:     inert.Valid(answer.Text),
		Diff:     inert.Valid(answer.Diff),
	}
	return Served{ToolResult: result, Paths: visited.paths, Shown: answer.Pictures}
}

func (s *Set) answer(ctx context.Context, call engine.Call, visited *visits) Answer {
	i := slices.IndexFunc(s.offered, func(t tool) bool { return t.name == call.Tool })
	if i < 0 {
		var names []string
		for _, t := range s.offered {
			names = append(names, t.name)
		}
		return rejected(fmt.Errorf("there is no tool named %.80q; yours are: %s", call.Tool, strings.Join(names, ", ")))
	}
	if call.Cut {
		return rejected(errors.New("the answer ran out of output tokens, so work in smaller pieces"))
	}
	args, err := s.offered[i].decode(call.Arguments)
	if err != nil {
		return rejected(err)
	}
	if b, ok := args.(bounded); ok {
		b.fitTo(s.room)
	}
	visited.Backend = s.backend(call.ID)
	answer, err := args.serve(ctx, visited)
	if err != nil {
		answer = failure(err)
	}
	answer.Subject = args.subject()
	return answer
}
