package cli

import (
	"cmp"
	"time"

	"github.com/spf13/cobra"

	"github.com/mosaic-agents/mosaic/internal/formats/calendar"
	"github.com/mosaic-agents/mosaic/schemas"
)

type calendarFlags struct{ cron, zone string }

func (f *calendarFlags) declare(cmd *cobra.Command) {
	cmd.Flags().StringVar(&f.cron, "cron", "", `minute, hour, day, month and weekday, such as "0 9 * * 1-5"`)
	cmd.Flags().StringVar(&f.zone, "timezone", "", "an IANA zone such as Europe/Berlin, in place of this machine's")
}

func (f *calendarFlags) calendar() (calendar.Calendar, error) {
	if f.cron == "" {
		return calendar.Calendar{}, usage(`say when with --cron, such as --cron "0 3 * * *"`)
	}
	times, err := calendar.Parse(f.cron, cmp.Or(f.zone, calendar.LocalZone()))
	if err != nil {
		return times, usage("%s", err)
	}
	return times, nil
}

func (a *app) scheduleCommands() *cobra.Command {
	var f triggerFlags
	var when calendarFlags
	var catchUp time.Duration
	add := a.command("add ID OBJECTIVE", "Queue a task at set times, or give a schedule a new version", `schedule add nightly --cron "0 3 * * *" "fix the flakiest test" --check "go test ./..."`,
		inScope(a.projectScope, func(project schemas.Scope, args []string) error {
			times, err := when.calendar()
			if err != nil || catchUp < time.Minute {
				return cmp.Or(err, usage("--catch-up must be at least 1m"))
			}
			t, err := a.addTrigger(project, args, &f, &schemas.Timetable{Cron: schemas.Label(times.String()), Timezone: schemas.Label(times.Zone()), CatchUp: schemas.DurationOf(catchUp)})
			if err != nil {
				return err
			}
			return a.result(t, func() {
				a.out.line("Schedule %s (version %d) starts from %s. It next fires at %s, and expires on %.10s.", t.Name, t.Version, t.Ref, triggerRow(t)[3], t.ExpiresAt)
				a.err.line("It fires only while the daemon runs; `mosaic service install` keeps that running.")
			})
		}))
	when.declare(add)
	f.declare(add, schemas.OverlapForbid)
	add.Flags().DurationVar(&catchUp, "catch-up", 12*time.Hour, "how late the last missed time may still fire")
	return group("schedule", "Queue tasks at set times", append(a.triggerCommands(schemas.FromSchedule), add, a.fireCommand(), a.nextCommand(), a.exportCommand())...)
}

func (a *app) fireCommand() *cobra.Command {
	var due bool
	cmd := a.command("fire SCHEDULE", "Fire a schedule now", "schedule fire nightly", inScope(a.projectScope, func(project schemas.Scope, args []string) error {
		firing, err := ask[schemas.Firing](a, on(schemas.OpTriggerFire, project), schemas.FireTrigger{Name: schemas.ID(args[0]), Due: due})
		if err == nil {
			err = a.result(firing, func() {
				switch firing.Outcome {
				case schemas.FiringStarted:
					a.out.line("%s", firing.TaskRef.ID)
				case schemas.FiringSkipped:
					a.err.line("Skipped: its last run has not ended.")
				case schemas.FiringMissed:
					a.err.line("Missed: %s is longer ago than it may catch up.", clock(firing.Nominal))
				}
			})
		}
		if err == nil && firing.Outcome == schemas.FiringFailed {
			return &exit{exitFailed, "it failed to fire: " + firing.Problem}
		}
		return err
	}))
	cmd.Flags().BoolVar(&due, "due", false, "only if one of its times has come and has not fired")
	return cmd
}

func (a *app) nextCommand() *cobra.Command {
	var when calendarFlags
	var from string
	var n int
	cmd := a.command("next", "Print the times at which a cron line fires", `schedule next --cron "0 9 * * 1-5" --timezone Europe/Berlin -n 3`, func([]string) error {
		times, err := when.calendar()
		at, badTime := time.Parse(time.RFC3339, cmp.Or(from, time.Now().Format(time.RFC3339)))
		if err != nil || badTime != nil || n < 1 || n > 10000 {
			return cmp.Or(err, usage("--from takes a time such as 2027-01-31T09:00:00Z, and -n a number from 1 to 10000"))
		}
		for range n {
			at = times.Next(at)
			instant := instantResult{at.UTC().Format(time.RFC3339), at.Format(time.RFC3339)}
			if err := a.result(instant, func() { a.out.line("%s", instant.Time) }); err != nil {
				return err
			}
		}
		return nil
	})
	when.declare(cmd)
	cmd.Flags().StringVar(&from, "from", "", "list those after this RFC 3339 time, in place of now")
	cmd.Flags().IntVarP(&n, "count", "n", 5, "how many")
	return cmd
}
