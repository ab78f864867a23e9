package cli

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/mosaic-agents/mosaic/internal/basics/inert"
	"github.com/mosaic-agents/mosaic/schemas"
)

func (a *app) statusCommand() *cobra.Command {
	return a.command("status", "Show what needs you, then what is running, waiting and spent", "status", func([]string) (err error) {
		scope := schemas.System()
		if a.project != "" || a.socket != "" {
			if scope, err = a.widestScope(); err != nil {
				return err
			}
		}
		p := schemas.ReadStatus{Disk: true, Policy: true}
		overview, err := ask[schemas.Overview](a, on(schemas.OpStatusRead, scope), p)
		if err != nil {
			return err
		}
		for _, need := range overview.Needs {
			if need.QuestionID != "" {
				a.saw(schemas.RecordRef{Kind: schemas.KindTask, ID: need.TaskID, Scope: need.Scope}, sight{Question: need.QuestionID})
			}
		}
		return a.result(overview, func() {
			a.printNeeds(overview)
			a.printRuns(overview)
			a.printHost(overview)
		})
	})
}

func (a *app) printNeeds(overview schemas.Overview) {
	if len(overview.Needs) == 0 {
		a.out.styled(green, "Nothing needs you.")
		return
	}
	here, _ := a.workspaceScope()
	a.out.styled(bold, "Needs you")
	for _, need := range overview.Needs {
		a.out.text(yellow, fmt.Sprintf("  %-15s", need.Kind))
		a.out.text(plain, inert.Line(need.Text, 400)+"\n")
		if project := need.Scope.ProjectID; project != "" && project != here.ProjectID {
			need.Next += " --project " + string(project)
		}
		a.out.styled(dim, "  %-15s%s", "", need.Next)
	}
	if overview.MoreNeeds > 0 {
		a.out.line("  and %d more; see `mosaic task list`", overview.MoreNeeds)
	}
}

func (a *app) printRuns(overview schemas.Overview) {
	var counts []string
	for _, status := range slices.Sorted(maps.Keys(overview.Counts)) {
		counts = append(counts, fmt.Sprint(overview.Counts[status], " ", status))
	}
	a.out.styled(bold, "\nRuns: %s", cmp.Or(strings.Join(counts, ", "), "none"))
	for _, run := range overview.Runs[:min(len(overview.Runs), 15)] {
		detail := fmt.Sprint("priority ", run.Priority)
		if run.Heartbeat != "" {
			detail = fmt.Sprintf("%s, heartbeat %s ago, %s", run.Step, time.Since(run.Heartbeat.Time()).Round(time.Second), spending(run.Usage))
		} else if run.NotBefore != "" {
			detail = "until " + clock(run.NotBefore)
		}
		a.out.fitted(fmt.Sprintf("  %s  %-16s %s (%s)", run.TaskID.Short(), run.Status, run.Purpose, detail))
	}
}

func clock(at schemas.Time) string { return at.Time().Local().Format(time.DateTime) }

func (a *app) printHost(overview schemas.Overview) {
	a.out.line("")
	for _, wait := range overview.Waits {
		a.out.field("waiting", fmt.Sprintf("account %s, until %s (%s); `mosaic account resume %[1]s` tries it now", wait.Account, clock(wait.Until), wait.Cause))
	}
	for _, day := range overview.Spend {
		budget := overview.DailyBudget
		a.out.field("today", fmt.Sprintf("$%.2f of $%g, %s of %s tokens, %d of %d turns",
			day.Usage.CostUSD, budget.USD, humanize.Comma(day.Usage.Tokens()), humanize.Comma(budget.Tokens), day.Usage.Turns, budget.Turns))
	}
	for _, worker := range overview.Workers {
		if !worker.Here {
			if worker.Status != schemas.HostWrittenOff {
				a.out.field("worker", fmt.Sprintf("%s, %d of %d slots busy, %s", schemas.Host{ID: worker.Host, Name: worker.Name}, worker.Busy, worker.Slots, worker.Describe()))
			}
			continue
		}
		a.out.field("worker", fmt.Sprintf("%s, %d of %d slots busy, up since %s", schemas.Host{ID: worker.Host, Name: worker.Name}, worker.Busy, worker.Slots, clock(worker.StartedAt)))
		var total int64
		var parts []string
		for _, folder := range slices.Sorted(maps.Keys(worker.UsedBytes)) {
			total += worker.UsedBytes[folder]
			if worker.UsedBytes[folder] >= 1<<20 {
				parts = append(parts, fmt.Sprintf("%s %s", folder, humanize.IBytes(uint64(worker.UsedBytes[folder]))))
			}
		}
		a.out.field("disk", fmt.Sprintf("%s used (%s), %s free", humanize.IBytes(uint64(total)), cmp.Or(strings.Join(parts, ", "), "little"), humanize.IBytes(uint64(worker.FreeBytes))))
	}
}
