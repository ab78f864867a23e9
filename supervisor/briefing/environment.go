package briefing

import (
	"fmt"
	"slices"
	"strings"

	"github.com/mosaic-agents/mosaic/records"
	"github.com/mosaic-agents/mosaic/records/policy"
	"github.com/mosaic-agents/mosaic/schemas"
)

// environment gives what the project's policy adds to an agent's commands, or "" if it adds nothing.
func environment(v *records.View, e schemas.Execution, grant schemas.Grant) string {
	projectPolicy := policy.ProjectPolicyOrZero(v.Records, e.Scope)
	profile := policy.DefinedOrZero[schemas.SandboxProfile](v.Records, schemas.SandboxProfiles, projectPolicy.Sandbox)
	var facts []string
	if projectPolicy.Setup != nil {
		facts = append(facts, "The project's dependencies are already installed, by a set-up that may reach registries "+
			"which you cannot. So a step that installs them is done, and what you remove may not come back.")
	}
	if len(projectPolicy.Copy) > 0 {
		const text = "The ignored files that match %s are the user's own. " +
			"They never enter your result, and checks get them as they were, " +
			"so changing them helps nothing. Do not copy what is in them."
		facts = append(facts, fmt.Sprintf(text, projectPolicy.Copy))
	}
	for _, service := range profile.Services {
		const text = "The service %s answers on localhost:%d. It starts empty, and lasts until you end your turn. " +
			"Each check gets a new one. Its log is in /tmp/services. There is no Docker."
		facts = append(facts, fmt.Sprintf(text, service.Name, service.Port))
	}
	for _, forward := range profile.Forwards {
		if policy.Reaches(grant.Endpoints, schemas.EndpointCeiling(forward.To)) {
			const text = "localhost:%d leads to a real server outside the sandbox. " +
				"What you do there lasts, and others may be using it."
			facts = append(facts, fmt.Sprintf(text, forward.Port))
		}
	}
	if facts == nil || !slices.Contains(grant.Operations, schemas.OpCommandExecute) {
		return ""
	}
	return "# The project's environment\n\n- " + strings.Join(facts, "\n- ")
}
