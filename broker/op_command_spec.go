package broker

import (
	"cmp"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/mosaic-agents/mosaic/broker/access"
	"github.com/mosaic-agents/mosaic/broker/refuse"
	"github.com/mosaic-agents/mosaic/internal/basics/values"
	"github.com/mosaic-agents/mosaic/records"
	"github.com/mosaic-agents/mosaic/records/policy"
	"github.com/mosaic-agents/mosaic/sandbox"
	"github.com/mosaic-agents/mosaic/schemas"
	"github.com/mosaic-agents/mosaic/schemas/strict"
)

// grammars holds the compiled parameter schemas, by digest.
var grammars sync.Map

// specOf fills a reviewed profile's slots with arguments that satisfy the profile's own schema.
func specOf(v *records.View, e schemas.Execution, p schemas.ExecuteCommand) (spec schemas.CommandSpec, err error) {
	agent, _, err := policy.Defined[schemas.AgentPolicy](v.Records, schemas.Agents, e.AgentID)
	if err != nil || !slices.Contains(agent.Commands, p.Profile) {
		return spec, cmp.Or(err, refuse.Forbidden("agent %s may not use the command profile %s", e.AgentID, p.Profile))
	}
	profile, ref, err := policy.Defined[schemas.CommandProfile](v.Records, schemas.CommandProfiles, p.Profile)
	if err != nil {
		return spec, err
	}
	spec = schemas.CommandSpec{ProfileRef: ref, Parameters: p.Arguments}
	if spec.ParameterSchema, err = schemas.Fingerprint(profile.Parameters); err != nil {
		return spec, err
	} else if p.ParameterSchema != "" && p.ParameterSchema != spec.ParameterSchema {
		const text = "the parameter schema of profile %s is %s, and no other can stand in for it"
		return spec, refuse.Forbidden(text, p.Profile, spec.ParameterSchema)
	}
	grammar, ok := grammars.Load(spec.ParameterSchema)
	if !ok {
		if grammar, err = strict.Compile(profile.Parameters); err != nil {
			return spec, err
		}
		grammars.Store(spec.ParameterSchema, grammar)
	}
	if err := grammar.(*strict.Schema).Validate(p.Arguments); err != nil {
		return spec, refuse.Invalid("the arguments do not fit profile %s: %s", p.Profile, err)
	}
	if p.Cwd != "" {
		spec.Cwd = &p.Cwd
	}
	if spec.Argv, err = fill(profile.Argv, p.Arguments); err != nil {
		return spec, err
	}
	return spec, checkArguments(spec)
}

// maxArgumentBytes is the kernel's limit on one argument.
const maxArgumentBytes = 128<<10 - 1

// fill puts each value in as whole arguments, so none can be split or read by a shell on the way.
func fill(template []string, arguments jsontext.Value) (argv []string, err error) {
	var values map[string]jsontext.Value
	if err := json.Unmarshal(arguments, &values); err != nil {
		return nil, refuse.Invalid("the arguments are not an object")
	}
	for _, word := range template {
		words := []string{word}
		if name, isSlot := schemas.Slot(word); isSlot {
			switch value := values[name]; {
			case value == nil:
				words = nil
			case json.Unmarshal(value, &words[0]) != nil && json.Unmarshal(value, &words) != nil:
				return nil, refuse.Invalid("the argument %s must be a string or a list of strings", name)
			}
		}
		argv = append(argv, words...)
	}
	return argv, nil
}

// checkArguments refuses what the kernel would. A script may be longer, since it reaches bash in a file.
func checkArguments(spec schemas.CommandSpec) error {
	passed := spec.Argv
	if _, isScript := spec.BashScript(); isScript {
		passed = passed[:len(passed)-1]
	}
	tooLong := slices.ContainsFunc(passed, func(arg string) bool { return len(arg) > maxArgumentBytes })
	hasNUL := slices.ContainsFunc(spec.Argv, func(arg string) bool { return strings.ContainsRune(arg, 0) })
	if len(passed) == 0 || tooLong || hasNUL {
		const text = "a command needs a program, and arguments under 128 KiB with no NUL byte; " +
			"put long text in a file"
		return refuse.Invalid(text)
	}
	return nil
}

// limitsOf takes the least of what policy allows and the request asks for.
func limitsOf(
	req *access.Request,
	step *schemas.SetupStep,
	ceilings sandbox.Ceilings,
	v *records.View,
	e schemas.Execution,
	p schemas.ExecuteCommand,
) (schemas.SandboxLimits, error) {
	profile, limits, err := projectLimits(v, req.Scope, ceilings, p)
	if err != nil {
		return limits, err
	}
	grant := req.Stack.Effective()
	limits.Paths = grant.Paths
	if len(limits.Paths) == 0 {
		const text = "no path in the workspace is granted, so there is nothing for a command to work on"
		return limits, refuse.Forbidden(text)
	}
	// Checks build in the tree, and nothing comes back from a copy that is thrown away.
	if e.CopyOf != "" && policy.Covers(limits.Paths, schemas.PathGrant{Access: schemas.ReadAccess}) {
		limits.Paths = []schemas.PathGrant{{Access: schemas.WriteAccess}}
	}
	if p.ReadOnly {
		limits.Paths = policy.ReadOnly(limits.Paths)
	}
	endpoints := values.Union(e.Endpoints, p.Endpoints...)
	if step == nil || step.Stage == schemas.SetupScript {
		endpoints = policy.WithForwards(profile, endpoints)
	}
	for _, endpoint := range endpoints {
		if policy.Reaches(grant.Endpoints, schemas.EndpointCeiling(endpoint)) {
			limits.Endpoints = append(limits.Endpoints, endpoint)
		}
	}
	return limits, nil
}

// projectLimits holds a command to its project's sandbox profile. It has no path or endpoint yet.
func projectLimits(
	v *records.View, scope schemas.Scope, ceilings sandbox.Ceilings, p schemas.ExecuteCommand,
) (profile schemas.SandboxProfile, limits schemas.SandboxLimits, err error) {
	project, policyRef, err := policy.ProjectPolicy(v.Records, scope)
	if err != nil {
		return profile, limits, err
	}
	profile, ref, err := policy.Defined[schemas.SandboxProfile](v.Records, schemas.SandboxProfiles, project.Sandbox)
	if err != nil {
		return profile, limits, err
	}
	most := profile.Limits
	wall := cmp.Or(time.Duration(p.WallTimeMs)*time.Millisecond, most.Time.Duration())
	if p.Background && p.WallTimeMs == 0 {
		wall = most.MaxTime.Duration()
	}
	limits = schemas.SandboxLimits{
		ProfileRef:   ref,
		PolicyRef:    &policyRef,
		WallTimeMs:   min(wall, most.MaxTime.Duration()).Milliseconds(),
		ScratchBytes: most.Scratch.Bytes(),
		OutputBytes:  most.Output.Bytes(),
		DiskBytes:    most.DiskBytes(),
		Mechanism:    ceilings.Mechanism,
		Credentials:  "none",
		HostControl:  "none",
	}
	err = setCeilings(&limits, ceilings, profile, p)
	return profile, limits, err
}

func setCeilings(
	limits *schemas.SandboxLimits, ceilings sandbox.Ceilings, profile schemas.SandboxProfile, p schemas.ExecuteCommand,
) error {
	most := profile.Limits
	// A waiver covers the profile's ceiling. One that the request itself asks for is enforced or refused.
	ceiling := func(name schemas.Ceiling, enforceable bool, asked, most int64) (*int64, error) {
		if enforceable {
			return new(min(cmp.Or(asked, most), most)), nil
		} else if asked == 0 && slices.Contains(profile.Waive, name) {
			return nil, nil
		}
		const text = "this host cannot enforce a ceiling on %s; " +
			"fix: %s. To go without it, ask for none and list it under waive in policy/sandboxes/%s.yaml."
		return nil, schemas.Refuse(schemas.ReasonUnsupportedCapability, text, name, ceilings.Fix, limits.ProfileRef.ID)
	}
	var noMemory, noProcesses error
	limits.MemoryBytes, noMemory = ceiling(schemas.MemoryCeiling, ceilings.Memory, p.MemoryBytes, most.Memory.Bytes())
	limits.Processes, noProcesses = ceiling(schemas.ProcessCeiling, ceilings.Processes, p.Processes, most.Processes)
	return cmp.Or(noMemory, noProcesses)
}
