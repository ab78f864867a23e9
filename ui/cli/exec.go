package cli

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/mosaic-agents/mosaic/broker/client"
	"github.com/mosaic-agents/mosaic/schemas"
)

type execFlags struct {
	setup, noSetup           bool
	readOnly                 bool
	timeout                  time.Duration
	memory, agent, cwd, task string
	pids                     int64
	allowNet                 []string
}

func (a *app) execCommand() *cobra.Command {
	var f execFlags
	cmd := a.command("exec -- COMMAND...", "Run a command in the workspace's sandbox, recorded like an agent's",
		"exec --timeout 2m -- go test ./...", inScope(a.workspaceScope, func(scope schemas.Scope, argv []string) error { return a.exec(scope, argv, f) }))
	cmd.Long = cmd.Short + ".\n\nThe workspace is a private copy, made by init, and not your checkout. The command starts at its root.\nThe exit code is its own, 124 at the time limit, or 125 if Mosaic refused or failed. Piped input is passed on."
	flags := cmd.Flags()
	flags.SetInterspersed(false)
	flags.BoolVar(&f.readOnly, "read-only", false, "let it change nothing in the workspace")
	flags.BoolVar(&f.setup, "setup", false, "run the project's set-up first, even if the workspace has had it")
	flags.BoolVar(&f.noSetup, "no-setup", false, "do not run the project's set-up first, even if it is due")
	flags.DurationVar(&f.timeout, "timeout", 0, "its time limit, in place of the profile's")
	flags.StringVar(&f.memory, "memory", "", "a lower memory ceiling, such as 512M")
	flags.Int64Var(&f.pids, "pids", 0, "a lower ceiling on processes and threads")
	flags.StringSliceVar(&f.allowNet, "allow-net", nil, allowNetUsage)
	flags.StringVar(&f.agent, "agent", string(defaultAgent), "whose rights bound it, beside your own")
	flags.StringVar(&f.task, "task", "", "run it in the workspace of this task")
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
	if f.setup && (f.noSetup || f.readOnly) {
		return p, usage("--setup writes to the workspace, so it does not go with --no-setup or --read-only")
	} else if f.setup {
		p.Setup = schemas.SetupAgain
	} else if f.noSetup {
		p.Setup = schemas.SetupSkip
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
	if f.task != "" {
		view, err := a.task([]string{f.task})
		scope, a.workspace = scopeOf(view), string(view.Workspace)
		if err != nil || view.Workspace == "" {
			return cmp.Or(err, schemas.Refuse(schemas.ReasonMissingState, "task %s has no workspace yet", view.ID.Short()))
		}
	}
	execution, err := a.standing(scope, schemas.ID(f.agent))
	if err != nil {
		return err
	}
	if !f.readOnly {
		a.warnOfAuthorship(scope)
	}
	// It is looked up while the command runs, so that it delays nothing.
	told := make(chan func(), 1)
	go func(aside *app) {
		note, moved := aside.baseNote(scope)
		told <- func() { a.tellBase(note, moved) }
	}(a.within(a.ctx))
	defer func() { (<-told)() }()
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
	if message != "" && len(report.Contacted) > 0 {
		message += "; it had contacted " + strings.Trim(fmt.Sprint(report.Contacted), "[]")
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
