package cli

import (
	"github.com/mosaic-agents/mosaic/internal/outside/checkout"
	"github.com/mosaic-agents/mosaic/schemas"
)

// An omitted ID means what this person last started by hand. The daemon's newest task would not do: a schedule,
// a backlog, a webhook or someone else may have started that one.

// latestKey names the note of the last task or plan that was started in a checkout or, with none, in the project.
func latestKey(noun string, project schemas.ID, root string) string {
	return "latest " + noun + " " + string(project) + " " + root
}

// several is noted in place of an ID when a command has started more than one task.
const several schemas.ID = "*"

// started notes a task or plan that a command of this person's has just made or set going.
func (a *app) started(noun string, project, id schemas.ID) {
	a.note(latestKey(noun, project, ""), id)
	if c, err := checkout.Find(a.ctx); err == nil {
		a.note(latestKey(noun, project, c.Root), id)
	}
}

// named returns the ID that was given, or the one that an omitted ID stands for.
func (a *app) named(noun string, args []string) (string, error) {
	if len(args) > 0 {
		return args[0], nil
	}
	scope, err := a.namedScope()
	if err != nil {
		return "", err
	}
	root, where := "", "project "+string(scope.ProjectID)
	if a.project == "" {
		c, err := checkout.Find(a.ctx)
		if err != nil {
			return "", err
		}
		root, where = c.Root, "this checkout"
	}
	id := recall[schemas.ID](a, latestKey(noun, scope.ProjectID, root))
	switch id {
	case several:
		return "", usage("you last started the several tasks of a plan; name one from `mosaic plan show`")
	case "":
		return "", schemas.Refuse(schemas.ReasonMissingState,
			"you have started no %s in %s yet; name one from `mosaic task list`, or start one with `mosaic %s`", noun, where, starters[noun])
	}
	return string(id), nil
}

var starters = map[string]string{"task": "run", "plan": "plan"}
