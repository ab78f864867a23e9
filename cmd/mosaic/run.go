package main

import (
	"cmp"
	"strings"

	"github.com/spf13/cobra"

	"github.com/mosaic-agents/mosaic/engine/install"
	"github.com/mosaic-agents/mosaic/internal/checkout"
	"github.com/mosaic-agents/mosaic/schemas"
)

type runFlags struct {
	checks, criteria, allowNet []string
	agent, reviewer            string
	priority, maxAttempts      int
	detach                     bool
	limits                     restrictionFlags
}

func (f *runFlags) declare(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.StringSliceVar(&f.allowNet, "allow-net", nil, allowNetUsage)
	flags.StringVar(&f.reviewer, "review", "", "have this agent review the result, and accept it or send it back")
	flags.IntVar(&f.priority, "priority", 2, "0 goes first, 4 last")
	flags.IntVar(&f.maxAttempts, "max-attempts", 3, "how often the agent may submit")
	flags.BoolVar(&f.detach, "detach", false, "queue it and return")
}

func (f *runFlags) parameters() (p schemas.SubmitRun, err error) {
	if f.priority < 0 || f.priority > 4 || f.maxAttempts < 1 || f.maxAttempts > 100 {
		return p, usage("--priority goes from 0 to 4, and --max-attempts from 1 to 100")
	}
	p = schemas.SubmitRun{Priority: f.priority, MaxAttempts: f.maxAttempts, ReviewerID: schemas.ID(f.reviewer)}
	p.Endpoints, err = endpointsOf[schemas.Endpoint](f.allowNet)
	return p, err
}

func (a *app) runCommand() *cobra.Command {
	var f runFlags
	cmd := a.command("run OBJECTIVE", "Have the agent do a task on a private copy of HEAD",
		`run "make the failing test pass" --check "go test ./..."`,
		inScope(a.workspaceScope, func(scope schemas.Scope, args []string) error { return a.run(scope.ProjectID, args[0], f) }))
	cmd.Long = cmd.Short + ".\n\nEach run gets a workspace of its own. Closing the terminal, or Ctrl-C, does not stop it: `mosaic task cancel` does."
	f.declare(cmd)
	f.limits.declare(cmd)
	cmd.Flags().StringArrayVar(&f.checks, "check", nil, "a command that must pass on the result (repeatable)")
	cmd.Flags().StringArrayVar(&f.criteria, "criterion", nil, "a condition for the reviewer to judge (repeatable)")
	cmd.Flags().StringVar(&f.agent, "agent", string(defaultAgent), "the agent that does the work")
	return cmd
}

func (a *app) run(project schemas.ID, objective string, f runFlags) error {
	if strings.TrimSpace(objective) == "" {
		return usage("the objective is empty; say what you want done")
	}
	if a.workspace != "" && a.workspace != string(defaultWorkspace) {
		return usage("a run makes a workspace of its own; to work in %s, use `mosaic task create`, `decision approve`, `assignment create` and `task start`", a.workspace)
	}
	task := schemas.Task{Purpose: schemas.Text(objective)}
	p, err := f.parameters()
	var badCriteria, badLimits error
	task.Criteria, badCriteria = criteriaOf(f.checks, f.criteria)
	task.Restrictions, badLimits = f.limits.restrictions()
	c, noCheckout := checkout.Find(a.ctx)
	if err := cmp.Or(err, badCriteria, badLimits, noCheckout); err != nil {
		return err
	}
	if _, err := install.Find(a.home.Cache); err != nil && a.socket == "" {
		return err
	}
	commit, err := a.startingPoint(c)
	if err != nil {
		return err
	}

	id := schemas.NewID()
	scope := schemas.InWorkspace(project, "task-"+id[:13])
	if _, err := a.createWorkspace(scope, objective, &c, commit); err != nil {
		return err
	}
	if err := a.enrol(scope, schemas.ID(f.agent), ""); err != nil {
		return err
	}
	assignment, err := a.commission(scope, id, task, schemas.ID(f.agent))
	if err != nil {
		return err
	}
	return a.submit(assignment, p, f.detach)
}

// startingPoint returns HEAD, and says what a workspace made from it will lack.
func (a *app) startingPoint(c checkout.Checkout) (string, error) {
	commit, err := c.Head(a.ctx)
	if err != nil {
		return "", err
	}
	uncommitted, err := c.Uncommitted(a.ctx)
	if uncommitted > 0 {
		a.err.styled(yellow, "Starting from commit %.8s, without your %s. Commit whatever belongs to the work.", commit, count(uncommitted, "uncommitted change"))
	}
	for _, limit := range c.Limits(a.ctx) {
		a.err.styled(yellow, "Note: %s.", limit)
	}
	return commit, err
}

func (a *app) submit(assignment schemas.RecordRef, p schemas.SubmitRun, detach bool) error {
	if p.ReviewerID != "" {
		if err := a.enrol(assignment.Scope, p.ReviewerID, "reviewer"); err != nil {
			return err
		}
	}
	view, err := ask[schemas.TaskView](a, under(schemas.OpRunSubmit, assignment), p)
	if err != nil {
		return err
	}
	if detach {
		return a.result(view, func() {
			a.out.line("%s", view.ID)
			a.err.line("Queued. `mosaic task log -f %s` follows it.", view.ID.Short())
		})
	}
	a.err.styled(dim, "Task %s in %s. Ctrl-C leaves it running.", view.ID.Short(), scopeOf(view))
	view, err = a.watch(a.ctx, view, schemas.WatchRun{Follow: true}, (&progress{printer: a.err}).show)
	if err != nil {
		return err
	}
	return a.conclusion(view)
}

func scopeOf(view schemas.TaskView) schemas.Scope {
	if view.Workspace == "" {
		return schemas.InProject(view.Project)
	}
	return schemas.InWorkspace(view.Project, view.Workspace)
}
