package main

import (
	"errors"
	"io"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/mosaic-agents/mosaic/broker/client"
	"github.com/mosaic-agents/mosaic/internal/checkout"
	"github.com/mosaic-agents/mosaic/schemas"
)

type execFlags struct {
	readOnly           bool
	timeout            time.Duration
	memory, agent, cwd string
	pids               int64
	allowNet           []string
}

func (a *app) execCommand() *cobra.Command {
	var f execFlags
	cmd := a.command("exec -- COMMAND...", "Run a command in the workspace's sandbox, recorded like an agent's",
		"exec --timeout 2m -- go test ./...", inScope(a.workspaceScope, func(scope schemas.Scope, argv []string) error { return a.exec(scope, argv, f) }))
	cmd.Long = cmd.Short + ".\n\nThe workspace is a private copy, made by init, and not your checkout. The command starts at its root.\nThe exit code is its own, 124 at the time limit, or 125 if Mosaic refused or failed. Piped input is passed on."
	flags := cmd.Flags()
	flags.SetInterspersed(false)
	flags.BoolVar(&f.readOnly, "read-only", false, "let it change nothing in the workspace")
	flags.DurationVar(&f.timeout, "timeout", 0, "its time limit, in place of the profile's")
	flags.StringVar(&f.memory, "memory", "", "a lower memory ceiling, such as 512M")
	flags.Int64Var(&f.pids, "pids", 0, "a lower ceiling on processes and threads")
	flags.StringSliceVar(&f.allowNet, "allow-net", nil, allowNetUsage)
	flags.StringVar(&f.agent, "agent", string(defaultAgent), "whose rights bound it, beside your own")
	flags.StringVar(&f.cwd, "cwd", "", "start in this folder of the workspace")
	return cmd
}

func (f execFlags) parameters(argv []string) (p schemas.ExecuteCommand, err error) {
	size := schemas.Size(strings.TrimSuffix(strings.TrimSuffix(strings.ToUpper(f.memory), "B"), "I"))
	p = schemas.ExecuteCommand{
		Profile: schemas.ArgvProfile, Cwd: pathOf(f.cwd), ReadOnly: f.readOnly, WallTimeMs: f.timeout.Milliseconds(), MemoryBytes: size.Bytes(), Processes: f.pids,
	}
	if f.memory != "" && p.MemoryBytes < 1<<20 || f.pids < 0 || f.timeout != 0 && p.WallTimeMs <= 0 {
		return p, usage("--memory takes a size of at least 1M, such as 512M or 2G; --pids and --timeout must be above 0")
	}
	if p.Arguments, err = json.Marshal(map[string][]string{"argv": argv}); err != nil {
		return p, usage("an argument is not UTF-8; pass such bytes on stdin")
	}
	p.Endpoints, err = endpointsOf[schemas.Endpoint](f.allowNet)
	return p, err
}

func (a *app) exec(scope schemas.Scope, argv []string, f execFlags) error {
	p, err := f.parameters(argv)
	if err != nil {
		return err
	}
	execution, err := a.standing(scope, schemas.ID(f.agent))
	if err != nil {
		return err
	}
	if !f.readOnly {
		a.warnOfAuthorship(scope)
	}
	a.warnOfOldBase(scope)
	p.ExecutionID, p.Generation = execution.ID, execution.Generation
	request := under(schemas.OpCommandExecute, *execution.AssignmentRef)
	if err := a.present(&request); err != nil {
		return err
	}
	var stdin io.Reader
	if !term.IsTerminal(int(os.Stdin.Fd())) {
		stdin = os.Stdin
	}
	stdout, stderr := &content{printer: a.out}, &content{printer: a.err}
	if a.json { // stdout is for the report
		stdout = stderr
	}
	report, err := client.Stream[schemas.CommandReport](a.ctx, a.connection(), &request, p, stdin, func(frame schemas.Frame) error {
		_, toOut := stdout.Write(frame.Stdout)
		_, toErr := stderr.Write(frame.Stderr)
		return errors.Join(toOut, toErr)
	})
	stdout.flush()
	stderr.flush()
	if errors.Is(err, client.ErrLost) || errors.Is(err, schemas.ErrUnanswered) {
		return errors.New("the daemon went away, so the command was stopped and will not be run again; `mosaic recover list` shows what it did")
	} else if err != nil {
		return err
	}
	if limits := report.Limits; limits.WallTimeMs < p.WallTimeMs || limits.MemoryBytes != nil && *limits.MemoryBytes < p.MemoryBytes || limits.Processes != nil && *limits.Processes < p.Processes {
		a.err.styled(yellow, "mosaic: it was held to the lower limits in %s.", a.policyFile(schemas.SandboxProfiles, limits.ProfileRef.ID))
	}
	return errors.Join(a.result(report, func() {}), a.exitOf(report))
}

func (a *app) exitOf(report schemas.CommandReport) error {
	for _, note := range report.Refusals() {
		a.err.styled(yellow, "mosaic: %s", note)
	}
	f, message := report.Finished, ""
	if f.Cutoff != "" || f.ExitCode == nil {
		message = "the command was " + report.Describe()
		if strings.HasPrefix(report.Describe(), "hit") {
			message = "the command " + report.Describe()
		}
	}
	switch {
	case f.Outcome == schemas.CommandSucceeded:
		return nil
	case f.Outcome == schemas.CommandNotStarted && report.Result.NotFound:
		return &exit{127, message}
	case f.Outcome == schemas.CommandNotStarted:
		return &exit{126, message}
	case f.Cutoff == schemas.CutoffWallTime:
		return &exit{exitTimeLimit, message}
	case f.Cutoff == schemas.CutoffCancelled, f.ExitCode != nil && *f.ExitCode == 0:
		return &exit{exitExecFailed, message}
	case f.Signal != nil:
		return &exit{128 + *f.Signal, message}
	}
	return &exit{*f.ExitCode, message}
}

// standing returns the caller's engine-less execution in a workspace. The first use makes it, with an
// ad-hoc task, and later ones only look it up.
func (a *app) standing(scope schemas.Scope, agent schemas.ID) (schemas.Execution, error) {
	work, err := ask[schemas.Work](a, on(schemas.OpWorkRead, scope), schemas.ReadWork{View: schemas.ViewExecutions, Open: true, Page: schemas.Page{Limit: schemas.MaxListItems}})
	if err != nil {
		return schemas.Execution{}, err
	}
	if i := slices.IndexFunc(work.Executions, func(e schemas.Execution) bool {
		return e.Open() && !e.Engine && e.AgentID == agent && e.Launcher == work.Reader && e.RunID == "" && e.CopyOf == "" && e.Restrictions == nil
	}); i >= 0 {
		return work.Executions[i], nil
	}
	assignment, err := a.adHoc(scope, agent)
	if err != nil {
		return schemas.Execution{}, err
	}
	return ask[schemas.Execution](a, under(schemas.OpExecutionLaunch, assignment), schemas.LaunchExecution{AgentID: agent, Mode: schemas.LaunchNoEngine})
}

// adHoc returns an agent's selected ad-hoc assignment in a workspace, making one if there is none.
func (a *app) adHoc(scope schemas.Scope, agent schemas.ID) (ref schemas.RecordRef, err error) {
	if _, err := existing[schemas.Workspace](a, scope, scope.WorkspaceID); err != nil {
		return ref, err
	}
	tasks, err := recordsOf[schemas.Task](a, scope, "")
	if err != nil {
		return ref, err
	}
	assignments, err := recordsOf[schemas.Assignment](a, scope, "")
	if err != nil {
		return ref, err
	}
	for _, assignment := range assignments {
		if p := assignment.Payload; p.AgentID == agent && p.Status == schemas.AssignmentSelected &&
			slices.ContainsFunc(tasks, func(t schemas.Typed[schemas.Task]) bool { return t.Payload.AdHoc && t.ID == p.TaskRef.ID }) {
			return assignment.Ref(), nil
		}
	}
	return a.commission(scope, schemas.NewID(), schemas.Task{
		Purpose: "Ad-hoc work: a person's own commands and conversations", AdHoc: true, Criteria: []schemas.Criterion{{ID: "purpose", Text: schemas.DoesWhatItSays}},
	}, agent)
}

// warnOfOldBase tells a person at a terminal that the checkout's own workspace is not at their HEAD.
func (a *app) warnOfOldBase(scope schemas.Scope) {
	if !a.err.terminal || a.project != "" || a.workspace != "" {
		return
	}
	c, _ := checkout.Find(a.ctx)
	head, _ := c.Head(a.ctx)
	workspace, _ := recordAt[schemas.Workspace](a, scope, scope.WorkspaceID)
	if source := workspace.Payload.Source; source != nil && string(source.Commit) != head {
		a.err.styled(yellow, "mosaic: workspace %s is a copy of %.8s, not of HEAD; `mosaic workspace create NAME` makes a new one.", scope.WorkspaceID, source.Commit)
	}
}

// warnOfAuthorship speaks before someone changes files in a workspace whose task they may want to accept.
func (a *app) warnOfAuthorship(scope schemas.Scope) {
	if a.workspace == "" {
		return // a run never uses the checkout's own workspace
	}
	tasks, _ := recordsOf[schemas.Task](a, scope, "")
	for _, task := range tasks {
		if t := task.Payload; !t.AdHoc && t.Status != schemas.WorkAccepted && t.Status != schemas.WorkCanceled {
			a.err.styled(yellow, "mosaic: if this changes a file you become an author of task %s, and cannot accept its next result.", task.ID.Short())
		}
	}
}
