package machine

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/mosaic-agents/mosaic/broker/client"
	"github.com/mosaic-agents/mosaic/internal/basics/inert"
	"github.com/mosaic-agents/mosaic/schemas"
	"github.com/mosaic-agents/mosaic/ui/cli/command"
	"github.com/mosaic-agents/mosaic/ui/cli/connect"
	"github.com/mosaic-agents/mosaic/ui/cli/landing"
	"github.com/mosaic-agents/mosaic/ui/cli/lookup"
	"github.com/mosaic-agents/mosaic/ui/cli/output"
	"github.com/mosaic-agents/mosaic/ui/cli/seen"
	"github.com/mosaic-agents/mosaic/ui/flows"
)

type statusOptions struct {
	io     *output.Streams
	now    func() time.Time
	conn   *connect.Connection
	scopes *lookup.Scopes
	notes  seen.Notes
	lander landing.Lander
}

// Status makes the command status.
func Status(f *command.Factory) *cobra.Command {
	o := &statusOptions{io: f.IO, now: f.Now, conn: f.Conn, scopes: f.Scopes, notes: f.Notes, lander: landing.New(f)}
	return command.New(command.Spec{
		Use:     "status",
		Short:   "Show what needs you, then what is running, waiting and spent",
		Example: "status",
		Run:     command.In(o.scope, o.run),
	})
}

// scope is everything, unless a project or someone else's daemon was named.
func (o *statusOptions) scope(ctx context.Context) (schemas.Scope, error) {
	if o.scopes.ProjectFlag == "" && o.conn.Socket == "" {
		return schemas.System(), nil
	}
	return o.scopes.Widest(ctx)
}

func (o *statusOptions) run(ctx context.Context, scope schemas.Scope, _ []string) error {
	read := func() (schemas.Overview, error) {
		return o.conn.API().ReadStatus(ctx, client.In(scope), schemas.ReadStatus{Disk: true, Policy: true})
	}
	overview, err := read()
	if err == nil && o.lander.RecordMerged(ctx, flows.MergeablesAmong(overview.Needs)) {
		overview, err = read()
	}
	if err != nil {
		return err
	}
	for _, need := range overview.Needs {
		if need.QuestionID != "" {
			task := schemas.RecordRef{Kind: schemas.KindTask, ID: need.TaskID, Scope: need.Scope}
			o.notes.Saw(task, seen.Shown{Question: need.QuestionID})
		}
	}
	return o.io.Result(overview, func() {
		o.printNeeds(ctx, overview)
		o.printRuns(overview)
		printSpending(o.io.Out, overview)
		for _, worker := range overview.Workers {
			printWorker(o.io.Out, worker)
		}
	})
}

func (o *statusOptions) printNeeds(ctx context.Context, overview schemas.Overview) {
	if len(overview.Needs) == 0 {
		o.io.Out.Styled(output.Green, "Nothing needs you.")
		return
	}
	here, _ := o.scopes.Workspace(ctx) // outside a project, every need names its own
	o.io.Out.Styled(output.Bold, "Needs you")
	for _, need := range overview.Needs {
		o.io.Out.Text(output.Yellow, fmt.Sprintf("  %-15s", labelOf(need)))
		o.io.Out.Text(output.Plain, inert.Line(need.Text, 400)+"\n")
		if project := need.Scope.ProjectID; project != "" && project != here.ProjectID {
			need.Next += " --project " + string(project)
		}
		o.io.Out.Styled(output.Dim, "  %-15s%s", "", need.Next)
	}
	if overview.MoreNeeds > 0 {
		o.io.Out.Line("  and %d more; see `mosaic task list --state needs-you`", overview.MoreNeeds)
	}
}

// labelOf tells apart the ways in which a task can have ended.
func labelOf(need schemas.Need) string {
	if need.Kind == schemas.NeedRetry || need.State == schemas.StateNoChange {
		return string(need.State)
	}
	return string(need.Kind)
}

func (o *statusOptions) printRuns(overview schemas.Overview) {
	var counts []string
	for _, state := range slices.Sorted(maps.Keys(overview.States)) {
		counts = append(counts, fmt.Sprint(overview.States[state], " ", state))
	}
	o.io.Out.Styled(output.Bold, "\nRuns: %s", cmp.Or(strings.Join(counts, ", "), "none"))
	for _, run := range overview.Runs[:min(len(overview.Runs), 15)] {
		detail := fmt.Sprint("priority ", run.Priority)
		if run.Heartbeat != "" {
			ago := o.now().Sub(run.Heartbeat.Time()).Round(time.Second)
			detail = fmt.Sprintf("%s, heartbeat %s ago, %s", run.Step, ago, output.Spending(run.Usage))
		} else if run.NotBefore != "" {
			detail = "until " + output.Clock(run.NotBefore)
		}
		o.io.Out.Fitted(fmt.Sprintf("  %s  %-16s %s (%s)", run.TaskID.Short(), run.Standing.State, run.Purpose, detail))
	}
}

func printSpending(out *output.Printer, overview schemas.Overview) {
	out.Line("")
	for _, wait := range overview.Waits {
		out.Field("waiting", fmt.Sprintf("%s, until %s (%s); `mosaic account resume %s` tries it now",
			wait.Subject(), output.Clock(wait.Until), wait.Cause, wait.Account))
	}
	budget := overview.DailyBudget
	for _, day := range overview.Spend {
		cost := fmt.Sprintf("$%.2f of $%g", day.Usage.CostUSD, budget.USD)
		tokens := fmt.Sprintf("%s of %s tokens", humanize.Comma(day.Usage.Tokens()), humanize.Comma(budget.Tokens))
		if day.Usage.PlanTokens > 0 {
			tokens += fmt.Sprintf(" (%s on your plan)", humanize.Comma(day.Usage.PlanTokens))
		}
		turns := fmt.Sprintf("%d of %d turns", day.Usage.Turns, budget.Turns)
		out.Field("today", cost+", "+tokens+", "+turns+output.Estimate(day.Usage))
	}
}

func printWorker(out *output.Printer, worker schemas.Worker) {
	host := schemas.Host{ID: worker.Host, Name: worker.Name}
	load := fmt.Sprintf("%s, %d of %d slots busy", host, worker.Busy, worker.Slots)
	if !worker.Here {
		if worker.Status != schemas.HostWrittenOff {
			out.Field("worker", load+", "+worker.Describe())
		}
		return
	}
	out.Field("worker", load+", up since "+output.Clock(worker.StartedAt))
	var total int64
	var large []string
	for _, folder := range slices.Sorted(maps.Keys(worker.UsedBytes)) {
		used := worker.UsedBytes[folder]
		total += used
		if used >= 1<<20 {
			large = append(large, fmt.Sprintf("%s %s", folder, size(used)))
		}
	}
	parts := cmp.Or(strings.Join(large, ", "), "little")
	out.Field("disk", fmt.Sprintf("%s used (%s), %s free", size(total), parts, size(worker.FreeBytes)))
}

func size(bytes int64) string { return humanize.IBytes(uint64(bytes)) }
