package broker

import (
	"cmp"
	"context"
	"slices"

	"github.com/mosaic-agents/mosaic/broker/refuse"
	"github.com/mosaic-agents/mosaic/engine/tools"
	"github.com/mosaic-agents/mosaic/internal/outside/privilege"
	"github.com/mosaic-agents/mosaic/records"
	"github.com/mosaic-agents/mosaic/records/policy"
	"github.com/mosaic-agents/mosaic/schemas"
	"github.com/mosaic-agents/mosaic/supervisor/briefing"
)

// Tools implements [agents.Broker].
func (b *Broker) Tools(v *records.View, e schemas.Execution) (*tools.Set, error) {
	agent, err := b.describeAgent(v, e)
	if err != nil {
		return nil, err
	}
	lent, terms := lend(v, e, agent.Operations)
	agent.Operations = slices.Concat(agent.Operations, lent)
	agent.Delegations = terms
	hasServices := agent.Shell && len(servicesOf(v, e.Scope)) > 0
	return tools.For(agent, func(callID string) tools.Backend {
		caller := Caller{
			Actor:       schemas.Actor{Kind: schemas.Agent, ID: e.AgentID},
			ExecutionID: e.ID,
			ToolCallID:  callID,
		}
		return tools.Requests{Door: agentDoor{b, caller, lent, hasServices}, Execution: e}
	}), nil
}

// describeAgent gathers what decides an execution's tools.
func (b *Broker) describeAgent(v *records.View, e schemas.Execution) (tools.Agent, error) {
	rights := policy.ForAgent(v.Records, policy.BindingOf(e), e.Scope, false)
	definition, _, err := policy.Defined[schemas.AgentPolicy](v.Records, schemas.Agents, e.AgentID)
	if err := cmp.Or(rights.Broken(), err); err != nil {
		return tools.Agent{}, err
	}
	published := policy.FindOrZero[schemas.AgentDefinition](v.Records, schemas.System(), e.AgentID)
	agent := tools.Agent{
		Execution:  e,
		Operations: rights.Effective().Operations,
		Shell:      slices.Contains(definition.Commands, schemas.ShellProfile),
		HasSkills:  len(published.Payload.Skills) > 0,
	}
	for _, folder := range briefing.Guidance(v, e.Scope, rights.Effective()).Folders {
		agent.HasSkills = agent.HasSkills || len(folder.Skills) > 0
	}
	for _, id := range definition.Commands {
		if id == schemas.ShellProfile || id == schemas.ArgvProfile {
			continue
		}
		profile, _, err := policy.Defined[schemas.CommandProfile](v.Records, schemas.CommandProfiles, id)
		if err != nil {
			return agent, err
		}
		agent.Profiles = append(agent.Profiles, tools.Profile{ID: id, CommandProfile: profile})
	}
	agent.Served = servedTo(v, e)
	if run := v.Runs.OrZero(e.RunID); run.AgentID == e.AgentID {
		agent.HasRun = true
		agent.Planning = run.Planning
		agent.Capabilities, err = capabilitiesOf(v, b.Supervisor.Calls.Helper, e, run)
	}
	return agent, err
}

// capabilitiesOf describes those that a run's task names. One that its agent could never have fails the launch.
func capabilitiesOf(
	v *records.View, helper privilege.Client, e schemas.Execution, run schemas.Run,
) (named []schemas.Capability, err error) {
	names := v.Tasks.Known(run.TaskRef).Payload.Capabilities
	if len(names) == 0 {
		return nil, nil
	}
	registry, err := askHelper(context.Background(), helper.List)
	if err != nil {
		return nil, err
	}
	const unusable = "the capability %s is %s; `mosaic capability list` shows the helper's registry"
	for _, name := range names {
		if err := v.Authority.RunMayCall(run, policy.BindingOf(e), name); err != nil {
			return nil, err
		}
		i := slices.IndexFunc(registry.Capabilities, func(c privilege.Capability) bool {
			return c.Name == string(name)
		})
		switch {
		case i < 0:
			return nil, refuse.Forbidden(unusable, name, "unknown")
		case registry.Capabilities[i].Class == privilege.Forbidden:
			return nil, refuse.Forbidden(unusable, name, "forbidden")
		}
		named = append(named, capabilityOf(registry.Capabilities[i]))
	}
	return named, nil
}
