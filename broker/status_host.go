package broker

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/mosaic-agents/mosaic/internal/notify"
	"github.com/mosaic-agents/mosaic/records"
	"github.com/mosaic-agents/mosaic/schemas"
)

func (c *call) surveyHost(v *records.View, overview *schemas.Overview, p schemas.ReadStatus) {
	worker := schemas.Worker{Host: c.Journal.Host(), StartedAt: schemas.At(c.StartedAt), Slots: c.Settings.Concurrency, FreeBytes: c.Supervisor.FreeBytes()}
	for range c.Heartbeats.Range {
		worker.Busy++
	}
	if worker.FreeBytes < c.Settings.DiskReserve {
		overview.Needs = append(overview.Needs, schemas.Need{
			Kind: schemas.NeedDisk, Scope: schemas.System(), Text: fmt.Sprintf("the disk has only %d MB free, so runs wait", worker.FreeBytes>>20), Next: "mosaic prune",
		})
	}
	if p.Disk {
		worker.UsedBytes = c.Supervisor.UsedBytes()
	}
	channels, unsound := notify.Load(c.Home.Channels())
	if unsound != nil {
		overview.Needs = append(overview.Needs, schemas.Need{Kind: schemas.NeedChannel, Scope: schemas.System(), Text: unsound.Error(), Next: "mosaic notify list"})
	}
	for _, n := range v.Troubles() {
		if slices.ContainsFunc(channels, func(channel notify.Channel) bool { return channel.Name == n.Channel }) {
			overview.Needs = append(overview.Needs, schemas.Need{
				Kind: schemas.NeedChannel, Scope: schemas.System(), Next: "mosaic notify test " + n.Channel,
				Text: fmt.Sprintf("channel %s has not delivered a notice of %s (%s): %s", n.Channel, n.Event, n.Status, n.Problem),
			})
		}
	}
	overview.Workers, overview.DailyBudget = []schemas.Worker{worker}, c.Settings.DayBudget
	for _, wait := range v.AccountWaits() {
		closed := wait.Until.Time().After(time.Now())
		if closed {
			overview.Waits = append(overview.Waits, wait)
		}
		// Between two waits it is being tried, unless no run is left to try it.
		if wait.Stalled && (closed || overview.Counts[string(schemas.RunWaitingQuota)] > 0) {
			overview.Needs = append(overview.Needs, needOfAccount(wait))
		}
	}
	for ago := cmp.Or(p.Days, 1) - 1; ago >= 0; ago-- {
		day := records.Day(time.Now().UTC().AddDate(0, 0, -ago))
		overview.Spend = append(overview.Spend, schemas.DaySpend{Day: day, Usage: v.SpentOn(day)})
	}
}

func needOfAccount(wait schemas.AccountWait) schemas.Need {
	trouble := "keeps failing, so its runs wait; check its provider and its base URL"
	if wait.NoCredit {
		trouble = "is out of credit, so its runs wait; add credit, or raise its spending limit"
	} else if wait.Cause == schemas.TurnQuota {
		trouble = "stays over its quota, so its runs wait; raise the quota, or list alternatives for the model"
	}
	return schemas.Need{
		Kind: schemas.NeedAccount, Scope: schemas.System(), Subject: wait.Account,
		Text: fmt.Sprintf("account %s %s", wait.Account, trouble), Next: "mosaic account resume " + string(wait.Account),
	}
}
