package supervisor

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/mosaic-agents/mosaic/records"
	"github.com/mosaic-agents/mosaic/records/policy"
	"github.com/mosaic-agents/mosaic/schemas"
)

// systemPrompt joins the agent's own texts, the facts of its sandbox and the context that its
// workspace may be given. It returns the context sources that it used.
func systemPrompt(v *records.View, e schemas.Execution, agent schemas.AgentDefinition, grant schemas.Grant) (prompt string, used []schemas.RecordRef) {
	parts := []string{v.Text(&agent.SoulRef)}
	for _, instruction := range agent.Instructions {
		parts = append(parts, v.Text(&instruction.ContentRef))
	}
	parts = append(parts, surroundings(e, grant))
	for _, skill := range agent.Skills {
		files := records.Document[map[string]string](v, skill.ContentRef)
		for _, name := range slices.Sorted(maps.Keys(files)) {
			parts = append(parts, fmt.Sprintf("<skill name=%q file=%q>\n%s\n</skill>", skill.ID, name, strings.TrimSpace(files[name])))
		}
	}
	source, err := policy.Find[schemas.ContextSource](v, e.Scope, RepositoryInstructions)
	if err == nil && policy.Covers(grant.Paths, schemas.PathGrant{Path: new(schemas.Path("AGENTS.md")), Access: schemas.ReadAccess}) {
		parts = append(parts, "# The repository's instructions\n\nIts AGENTS.md follows. Follow it where it does not conflict with the task.",
			"<agents_md>\n"+strings.TrimSpace(v.Text(&source.Payload.ContentRef))+"\n</agents_md>")
		used = append(used, source.Ref())
	}
	for i := range parts {
		parts[i] = strings.TrimSpace(parts[i])
	}
	return strings.Join(parts, "\n\n"), used
}

func surroundings(e schemas.Execution, grant schemas.Grant) string {
	facts := []string{"The repository is at /workspace. It is a private copy, and every action in it is recorded."}
	if !slices.Contains(grant.Operations, schemas.OpFileChange) && !slices.Contains(grant.Operations, schemas.OpCommandExecute) {
		facts = append(facts, "You can look, but not change files or run commands.")
	} else if !policy.Covers(grant.Paths, schemas.PathGrant{Access: schemas.WriteAccess}) {
		var paths []string
		for _, path := range grant.Paths {
			paths = append(paths, fmt.Sprintf("%s (%s)", cmp.Or(path.Root(), "everything"), path.Access))
		}
		facts = append(facts, "Your access is limited to: "+strings.Join(paths, ", ")+".")
	}
	if slices.Contains(grant.Operations, schemas.OpCommandExecute) {
		network := "Commands have no network, so use the dependencies that are already here."
		if len(e.Endpoints) > 0 {
			network = "Commands can reach only " + strings.Join(endpointNames(e.Endpoints), ", ") + ", through the proxy in HTTPS_PROXY."
		}
		facts = append(facts, network,
			"Each command starts in /workspace in a new sandbox, with no terminal and no root. Only /workspace and your home folder last between commands.",
			"When a command ends, so does every process that it started. Start a server and use it within one command.")
	}
	return "# Your surroundings\n\n- " + strings.Join(facts, "\n- ")
}
