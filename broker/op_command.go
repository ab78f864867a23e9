package broker

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/mosaic-agents/mosaic/internal/crashpoint"
	"github.com/mosaic-agents/mosaic/internal/supervisor"
	"github.com/mosaic-agents/mosaic/records"
	"github.com/mosaic-agents/mosaic/records/policy"
	"github.com/mosaic-agents/mosaic/schemas"
	"github.com/mosaic-agents/mosaic/schemas/strict"
)

func executeCommand(ctx context.Context, c *call, p schemas.ExecuteCommand) (any, error) {
	// The requester is known before the intent is, so the command cannot start without it.
	id := schemas.NewID()
	waiting, lost := context.WithCancelCause(ctx)
	defer lost(nil)
	requester := &supervisor.Requester{Context: ctx, Stdin: c.Stdin, HangUp: c.HangUp, Lost: func(err error) {
		if errors.Is(err, records.ErrUnavailable) && c.Actor.Kind == schemas.Human {
			lost(err)
		}
	}}
	if c.Emit != nil {
		requester.Stdout = emitter(func(p []byte) error { return c.Emit(schemas.Frame{Stdout: p}) })
		requester.Stderr = emitter(func(p []byte) error { return c.Emit(schemas.Frame{Stderr: p}) })
	}
	defer c.Supervisor.Attend(id, requester)()

	id, err := c.admitted(ctx, func(tx *records.Tx) (schemas.ID, error) { return id, c.intendCommand(tx, id, p) })
	if err != nil {
		return nil, err
	}
	var report schemas.CommandReport
	err = c.Journal.Await(waiting, c.Scope, func(v *records.View) (bool, error) {
		command, _ := v.Command(id)
		if !p.Detach && command.Phase != schemas.CommandIsSettled && command.Phase != schemas.CommandIsUndecided {
			return false, nil
		}
		report = v.Report(command)
		return true, nil
	})
	if cause := context.Cause(waiting); errors.Is(cause, records.ErrUnavailable) {
		return nil, &uncertain{Refusal: schemas.Refusal{
			Reason: schemas.ReasonAuditUnavailable, Message: "command " + id.Short() + " was stopped, because its course could not be recorded: " + cause.Error(),
		}}
	}
	crashpoint.At("command.unanswered")
	if c.Emit != nil && !c.replayed {
		report.Output = nil // it was streamed
	}
	switch {
	case err != nil:
		return nil, err
	case report.Finished == nil:
		return pending{report}, nil
	case report.Fence != nil:
		return nil, schemas.Refuse(report.Fence.Reason, "the command was not started: %s", report.Result.Problem)
	case report.Finished.Outcome == schemas.CommandUnknown, report.RolledBack:
		return nil, &uncertain{data: report, Refusal: schemas.Refusal{
			Reason: schemas.ReasonUnknownEffects, Message: "the command did not end whole (" + report.Describe() + "); see `mosaic recover show " + id.Short() + "`",
		}}
	}
	return report, nil
}

type emitter func([]byte) error

func (emit emitter) Write(p []byte) (int, error) {
	if len(p) == 0 {
		return 0, nil
	}
	return len(p), emit(p)
}

// ownExecution returns the execution that a request names, if it is in scope and at that generation.
func (c *call) ownExecution(v *records.View, id schemas.ID, generation int64) (schemas.Execution, error) {
	e, ok := v.Execution(id)
	if !ok || e.Scope != c.Scope {
		return e, missing("there is no execution %s in %s", id, c.Scope)
	} else if e.Generation != generation {
		return e, conflict("execution %s is at generation %d, not %d", id.Short(), e.Generation, generation)
	}
	return e, nil
}

// controls reports whether the requester is the one who gives an execution its input.
func (c *call) controls(e schemas.Execution) bool {
	return e.Launcher == c.principal() && e.RunID == c.RunID
}

func (c *call) intendCommand(tx *records.Tx, id schemas.ID, p schemas.ExecuteCommand) error {
	e, err := c.ownExecution(tx.View, p.ExecutionID, p.Generation)
	switch {
	case err != nil:
		return err
	case e.Phase != schemas.ExecutionIsRunning:
		return conflict("execution %s is %s", e.ID.Short(), e.Phase)
	case e.Engine && c.ExecutionID != e.ID, !e.Engine && !c.controls(e):
		return conflict("execution %s takes commands only from its own agent or launcher", e.ID.Short())
	case e.AssignmentRef == nil || !e.AssignmentRef.SameObject(*c.AssignmentRef):
		return forbidden("execution %s is not bound to that assignment", e.ID.Short())
	case c.Actor.Kind == schemas.Agent && len(p.Endpoints) > 0:
		return forbidden("an agent cannot add endpoints to those of its launch")
	case !e.Engine:
		c.stack = append(c.stack, c.performerRights(tx.View, e.Restrictions)...)
	}
	if err := c.stack.Check(policy.Action{Operation: c.Operation, Endpoints: p.Endpoints}); err != nil {
		return err
	}
	spec, err := specOf(tx.View, e, p)
	if err != nil {
		return err
	}
	limits, err := c.limitsOf(tx.View, e, p)
	if err != nil {
		return err
	}
	intent := schemas.CommandIntent{
		Generation: e.Generation, AssignmentRef: *c.AssignmentRef, ToolCallID: c.ToolCallID, StorageID: e.ID, Attached: !p.Detach,
		Writes: slices.ContainsFunc(limits.Paths, func(g schemas.PathGrant) bool { return g.Access == schemas.WriteAccess }),
	}
	if e.CopyOf == "" {
		_, place, _ := policy.OpenPlace(tx, c.Scope)
		intent.StorageID = place.Payload.StorageID
	}
	if err := unblocked(tx.View, intent.StorageID, intent.Writes); err != nil {
		return err
	}
	intent.SpecRef, intent.LimitsRef = tx.PutJSON(schemas.ArtifactCommandSpec, spec), tx.PutJSON(schemas.ArtifactSandboxLimits, limits)
	tx.Append(records.Event{Type: schemas.EntryCommandIntent, Scope: c.Scope, ExecutionID: e.ID, CommandID: id, Body: intent})
	return nil
}

// grammars holds the compiled parameter schemas, by digest.
var grammars sync.Map

// specOf fills a reviewed profile's slots with arguments that satisfy the profile's own schema.
func specOf(v *records.View, e schemas.Execution, p schemas.ExecuteCommand) (spec schemas.CommandSpec, err error) {
	agent, _, err := policy.Defined[schemas.AgentPolicy](v, schemas.Agents, e.AgentID)
	if err != nil || !slices.Contains(agent.Commands, p.Profile) {
		return spec, cmp.Or(err, forbidden("agent %s may not use the command profile %s", e.AgentID, p.Profile))
	}
	profile, ref, err := policy.Defined[schemas.CommandProfile](v, schemas.CommandProfiles, p.Profile)
	if err != nil {
		return spec, err
	}
	spec = schemas.CommandSpec{ProfileRef: ref, Parameters: p.Arguments}
	if spec.ParameterSchema, err = schemas.Fingerprint(profile.Parameters); err != nil {
		return spec, err
	} else if p.ParameterSchema != "" && p.ParameterSchema != spec.ParameterSchema {
		return spec, forbidden("the parameter schema of profile %s is %s, and no other can stand in for it", p.Profile, spec.ParameterSchema)
	}
	grammar, ok := grammars.Load(spec.ParameterSchema)
	if !ok {
		if grammar, err = strict.Compile(profile.Parameters); err != nil {
			return spec, err
		}
		grammars.Store(spec.ParameterSchema, grammar)
	}
	if err := grammar.(*strict.Schema).Validate(p.Arguments); err != nil {
		return spec, invalid("the arguments do not fit profile %s: %s", p.Profile, err)
	}
	if p.Cwd != "" {
		spec.Cwd = &p.Cwd
	}
	spec.Argv, err = fill(profile.Argv, p.Arguments)
	return spec, err
}

// maxArgumentBytes is the kernel's limit on one argument.
const maxArgumentBytes = 128<<10 - 1

// fill puts each value in as whole arguments, so none can be split or read by a shell on the way.
func fill(template []string, arguments jsontext.Value) (argv []string, err error) {
	var values map[string]jsontext.Value
	if err := json.Unmarshal(arguments, &values); err != nil {
		return nil, invalid("the arguments are not an object")
	}
	for _, word := range template {
		words := []string{word}
		if name, isSlot := schemas.Slot(word); isSlot {
			switch value := values[name]; {
			case value == nil:
				words = nil
			case json.Unmarshal(value, &words[0]) != nil && json.Unmarshal(value, &words) != nil:
				return nil, invalid("the argument %s must be a string or a list of strings", name)
			}
		}
		argv = append(argv, words...)
	}
	if len(argv) == 0 || slices.ContainsFunc(argv, func(arg string) bool { return len(arg) > maxArgumentBytes || strings.ContainsRune(arg, 0) }) {
		return nil, invalid("a command needs a program, and arguments under 128 KiB with no NUL byte; put long text in a file")
	}
	return argv, nil
}

// limitsOf takes the least of what policy allows and the request asks for.
func (c *call) limitsOf(v *records.View, e schemas.Execution, p schemas.ExecuteCommand) (limits schemas.SandboxLimits, err error) {
	place, _, err := policy.PlacePolicy(v, c.Scope)
	if err != nil {
		return limits, err
	}
	profile, ref, err := policy.Defined[schemas.SandboxProfile](v, schemas.SandboxProfiles, place.Sandbox)
	if err != nil {
		return limits, err
	}
	grant, ceilings, most := c.stack.Effective(), c.Supervisor.Sandbox.Ceilings(), profile.Limits
	wall := cmp.Or(time.Duration(p.WallTimeMs)*time.Millisecond, most.Time.Duration())
	limits = schemas.SandboxLimits{
		ProfileRef: ref, Paths: grant.Paths, WallTimeMs: min(wall, most.MaxTime.Duration()).Milliseconds(),
		ScratchBytes: most.Scratch.Bytes(), OutputBytes: most.Output.Bytes(), Mechanism: ceilings.Mechanism, Credentials: "none", HostControl: "none",
	}
	if len(limits.Paths) == 0 {
		return limits, forbidden("no path in the workspace is granted, so there is nothing for a command to work on")
	}
	if p.ReadOnly {
		limits.Paths = policy.ReadOnly(limits.Paths)
	}
	for _, endpoint := range union(e.Endpoints, p.Endpoints...) {
		if policy.Reaches(grant.Endpoints, schemas.EndpointCeiling(endpoint)) {
			limits.Endpoints = append(limits.Endpoints, endpoint)
		}
	}
	// A waiver covers the profile's ceiling. One that the request itself asks for is enforced or refused.
	ceiling := func(name schemas.Ceiling, enforceable bool, asked, most int64) (*int64, error) {
		if enforceable {
			return new(min(cmp.Or(asked, most), most)), nil
		} else if asked == 0 && slices.Contains(profile.Waive, name) {
			return nil, nil
		}
		return nil, schemas.Refuse(schemas.ReasonUnsupportedCapability,
			"this host cannot enforce a ceiling on %s. %s To go without it, ask for none and list it under waive in policy/sandboxes/%s.yaml.", name, ceilings.Fix, ref.ID)
	}
	var noMemory, noProcesses error
	limits.MemoryBytes, noMemory = ceiling(schemas.MemoryCeiling, ceilings.Memory, p.MemoryBytes, most.Memory.Bytes())
	limits.Processes, noProcesses = ceiling(schemas.ProcessCeiling, ceilings.Processes, p.Processes, most.Processes)
	return limits, cmp.Or(noMemory, noProcesses)
}
