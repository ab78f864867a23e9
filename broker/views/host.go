package views

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/mosaic-agents/mosaic/broker/presence"
	"github.com/mosaic-agents/mosaic/internal/basics/diskroom"
	"github.com/mosaic-agents/mosaic/internal/config/policyfiles"
	"github.com/mosaic-agents/mosaic/internal/outside/notify"
	"github.com/mosaic-agents/mosaic/internal/outside/signin"
	"github.com/mosaic-agents/mosaic/records"
	"github.com/mosaic-agents/mosaic/records/policy"
	"github.com/mosaic-agents/mosaic/schemas"
)

// Host is the part of the status that only the owner sees: hosts, settings, channels, accounts and spending.
type Host struct {
	Presence *presence.Host
	Policy   policyfiles.Loader
}

func (host Host) survey(v *records.View, overview *schemas.Overview, p schemas.ReadStatus) {
	here := host.Presence
	worker := here.Now(v).Worker
	if worker.FreeBytes < max(here.Settings.DiskReserve, diskroom.Least) {
		overview.Needs = append(overview.Needs, schemas.Need{
			Kind:  schemas.NeedDisk,
			Scope: schemas.System(),
			Text:  fmt.Sprintf("the disk has only %d MB free, so runs wait", worker.FreeBytes>>20),
			Next:  "mosaic prune",
		})
	}
	if problem := here.TemporalHealth().Problem; problem != "" {
		need := schemas.Need{Kind: schemas.NeedTemporal, Scope: schemas.System(), Text: problem, Next: "mosaic doctor"}
		overview.Needs = append(overview.Needs, need)
	}
	if p.Disk {
		worker.UsedBytes = here.Disk.UsedBytes()
	}
	overview.Needs = append(overview.Needs, settingsNeeds(here.Settings.Live.Now())...)
	if p.Policy {
		overview.Needs = append(overview.Needs, policyNeeds(v, host.Policy)...)
	}
	channels, unsound := notify.Load(here.Home.Channels())
	if unsound != nil {
		overview.Needs = append(overview.Needs, schemas.Need{
			Kind:  schemas.NeedChannel,
			Scope: schemas.System(),
			Text:  unsound.Error(),
			Next:  "mosaic notify list",
		})
	}
	troubles := v.Notices.Troubles()
	for _, channel := range channels {
		if need := needOfChannel(channel.Name, troubles, v.Notices.Undelivered(channel.Name)); need != nil {
			overview.Needs = append(overview.Needs, *need)
		}
	}
	overview.Workers = []schemas.Worker{worker}
	overview.DailyBudget = v.Spending.DayBudget(here.Settings.Live.Now().DayBudget)
	surveyPeers(v, overview)
	for _, wait := range v.Accounts.Waits() {
		closed := wait.Until.Time().After(time.Now())
		if closed {
			overview.Waits = append(overview.Waits, wait)
		}
		// Between two waits it is being tried, unless no run is left to try it.
		isTried := wait.Workspace == "" && overview.Counts[string(schemas.RunWaitingQuota)] > 0
		if wait.Stalled && (closed || isTried) {
			overview.Needs = append(overview.Needs, needOfAccount(v, wait))
		}
	}
	if status, err := signin.Of(here.Home).Status(); err == nil && status.Ended != "" {
		overview.Needs = append(overview.Needs, schemas.Need{
			Kind:  schemas.NeedAccount,
			Scope: schemas.System(),
			Text:  fmt.Sprintf("the sign-in with ChatGPT has ended (%s), so work on the plan fails", status.Ended),
			Next:  signin.Login,
		})
	}
	for ago := cmp.Or(p.Days, 1) - 1; ago >= 0; ago-- {
		day := records.Day(time.Now().UTC().AddDate(0, 0, -ago))
		overview.Spend = append(overview.Spend, schemas.DaySpend{Day: day, Usage: v.Spending.OnDay(day)})
	}
}

// surveyPeers adds the other hosts to this one. One that was drained and stopped with nothing open needs nobody.
func surveyPeers(v *records.View, overview *schemas.Overview) {
	for _, h := range v.Hosts.List() {
		if h.ID != overview.Workers[0].Host {
			overview.Workers = append(overview.Workers, v.Hosts.Presence(h.ID).Worker)
		}
	}
	executions := v.Executions.List(records.Filter{Unsettled: true})
	for i := range overview.Workers {
		w := &overview.Workers[i]
		w.Open = len(v.Runs.OnHost(w.Host))
		for _, e := range executions {
			if e.Host == w.Host && e.RunID == "" && (e.Engine || v.Executions.Busy(e.ID)) {
				w.Open++
			}
		}
		need := schemas.Need{Kind: schemas.NeedHost, Scope: schemas.System(), Subject: w.Host, Next: "mosaic host list"}
		if v.Hosts.Away(w.Host) && (w.Open > 0 || !w.Stopped) {
			need.Text = presence.Absence(v, w.Host)
		} else if w.Unfit != "" && w.Status == schemas.HostActive && !w.Stopped {
			need.Text = fmt.Sprintf("host %s takes no new run: %s", v.Hosts.Get(w.Host), w.Unfit)
		}
		if w.Away || w.Stopped {
			w.Busy = 0
		}
		if need.Text != "" {
			overview.Needs = append(overview.Needs, need)
		}
	}
}

func needOfAccount(v *records.View, wait schemas.AccountWait) schemas.Need {
	trouble := "keeps failing, so its runs wait; check its provider and its base URL"
	onPlan := policy.DefinedOrZero[schemas.Account](v.Records, schemas.Accounts, wait.Account).SignIn
	switch {
	case onPlan && wait.Cause == schemas.TurnQuota:
		trouble = "has reached its plan's limit, so its runs wait; " + signin.UsagePage + " shows when that ends"
	case wait.NoCredit:
		trouble = "is out of credit, so its runs wait; add credit, or raise its spending limit"
	case wait.Cause == schemas.TurnQuota:
		trouble = "stays over its quota, so its runs wait; raise the quota, or list alternatives for the model"
	}
	return schemas.Need{
		Kind:    schemas.NeedAccount,
		Scope:   schemas.System(),
		Subject: wait.Account,
		Text:    fmt.Sprintf("%s %s", wait.Subject(), trouble),
		Next:    "mosaic account resume " + string(wait.Account),
	}
}

// needOfChannel is nil for a channel that has given up no notice, and delivered its last.
func needOfChannel(name string, troubles, undelivered []schemas.Notice) *schemas.Need {
	need := schemas.Need{Kind: schemas.NeedChannel, Scope: schemas.System(), Undelivered: len(undelivered)}
	need.Subject = schemas.ID(name)
	if len(undelivered) > 0 {
		last := undelivered[len(undelivered)-1]
		count := "a notice,"
		if len(undelivered) > 1 {
			count = fmt.Sprint(len(undelivered), " notices, the last")
		}
		need.Text = fmt.Sprintf("channel %s has not delivered %s “%s”: %s", name, count, last.Title, last.Problem)
		need.Next = "mosaic notify resend " + name
		return &need
	}
	i := slices.IndexFunc(troubles, func(n schemas.Notice) bool { return n.Channel == name })
	if i < 0 {
		return nil
	}
	n := troubles[i]
	need.Text = fmt.Sprintf("channel %s has not delivered a notice of %s (%s): %s", name, n.Event, n.Status, n.Problem)
	need.Next = "mosaic notify test " + name
	return &need
}
