package backup

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/mosaic-agents/mosaic/internal/config/home"
	"github.com/mosaic-agents/mosaic/internal/outside/notify"
	"github.com/mosaic-agents/mosaic/internal/outside/signin"
	"github.com/mosaic-agents/mosaic/records"
	"github.com/mosaic-agents/mosaic/records/policy"
	"github.com/mosaic-agents/mosaic/schemas"
)

// channel is what a backup keeps of a notification channel. The rest, its URL included, may be secret.
type channel struct {
	Name string      `json:"name"`
	Kind notify.Kind `json:"kind"`
}

func channelsOf(h home.Home) []channel {
	channels := []channel{}
	loaded, _ := notify.Load(h.Channels()) // status names a file that is no channel
	for _, c := range loaded {
		channels = append(channels, channel{c.Name, c.Kind})
	}
	return channels
}

func missingChannels(h home.Home, backedUp []channel) (missing []schemas.NotRestored) {
	present := channelsOf(h)
	if backedUp == nil && len(present) == 0 { // a backup in format 1 does not list them
		return []schemas.NotRestored{{
			What: "any notification channels", Next: "add each again with `mosaic notify add`",
		}}
	}
	for _, c := range backedUp {
		if !slices.ContainsFunc(present, func(other channel) bool { return other.Name == c.Name }) {
			missing = append(missing, schemas.NotRestored{
				What: "the notification channel " + c.Name,
				Next: fmt.Sprintf("add it again with `mosaic notify add %s %s` and its flags", c.Kind, c.Name),
			})
		}
	}
	return missing
}

// missingFromJournal names what the journal relies on, and no backup holds. It is read before the new epoch
// pauses the triggers.
func missingFromJournal(v *records.View, h home.Home, host schemas.ID) (missing []schemas.NotRestored) {
	add := func(what, next string) { missing = append(missing, schemas.NotRestored{What: what, Next: next}) }
	for _, d := range v.Records.Definitions(schemas.Accounts) {
		account := policy.DefinedOrZero[schemas.Account](v.Records, schemas.Accounts, d.Ref.ID)
		if lack := signin.LackOf(h, d.Ref.ID, account); lack != nil {
			add(fmt.Sprintf("the %s of account %s", lack.What, d.Ref.ID), "run `"+lack.Mend+"`")
		}
	}
	for _, f := range v.Forges.Connected(schemas.System()) {
		if _, err := h.Key(home.ForgeKey(f.ID)); err != nil {
			add("the token for "+f.Page(), "run `mosaic forge add --token-env VAR` in its checkout")
		}
	}
	for _, t := range v.Triggers.List(records.Filter{Unsettled: true}) {
		which := fmt.Sprintf("%s --project %s", t.Name, t.Scope.ProjectID)
		if _, err := h.Key(home.WebhookKey(t.ID)); err != nil && t.Kind() == schemas.FromWebhook {
			add(fmt.Sprint("the secret of webhook ", t.Name),
				"`mosaic webhook add "+which+"`, with its task, makes a new one")
		} else if t.Status == schemas.TriggerActive && t.Label != "" {
			add(fmt.Sprintf("the watch of the label %q, which is paused", t.Label), "run `mosaic forge watch` again")
		} else if t.Status == schemas.TriggerActive {
			add(fmt.Sprintf("the firing of %s %s, which is paused", t.Kind(), t.Name),
				fmt.Sprintf("run `mosaic %s resume %s`", t.Kind(), which))
		}
	}
	for _, other := range v.Hosts.List() {
		if other.ID != host && other.Status != schemas.HostWrittenOff {
			add(fmt.Sprint("the workspaces and conversations of host ", other),
				"they are on that host; see `mosaic host list`")
		}
	}
	if slices.ContainsFunc(v.Storages.In(schemas.System()), func(s records.Storage) bool { return !s.Pruned }) {
		add("the ignored files and home folders of workspaces", "the set-up and the project's `copy` make theirs again")
	}
	return missing
}

// restoreConfig copies the configuration files that the home lacks, and names those that it has in another form.
func restoreConfig(ctx context.Context, from string, h home.Home) (kept []schemas.NotRestored, err error) {
	err = eachFile(ctx, from, configFiles, func(name string) error {
		source := filepath.Join(from, name)
		target := filepath.Join(h.Config, name)
		if slices.Contains(settingsFiles, name) {
			target = settingsFileOf(h, name)
		}
		present, err := os.ReadFile(target)
		if os.IsNotExist(err) {
			return copyFile(source, target)
		}
		backedUp, err := os.ReadFile(source)
		if err == nil && !bytes.Equal(present, backedUp) {
			kept = append(kept, schemas.NotRestored{
				What: target + ", which was kept as it is",
				Next: "the backup's is " + source,
			})
		}
		return err
	})
	return kept, err
}

// missingConfig names the configuration files that were backed up, and that neither the backup nor the home has now.
func missingConfig(h home.Home, backedUp []string) (missing []schemas.NotRestored) {
	for _, name := range backedUp {
		target := filepath.Join(h.Config, name)
		if slices.Contains(settingsFiles, name) {
			target = settingsFileOf(h, name)
		}
		next := "it is gone from the backup; copy it from another, or write it anew"
		if filepath.Dir(name) == "checkouts" {
			next = "it is gone from the backup; run `mosaic init --project ID` in the checkout that it was for"
		}
		if _, err := os.Stat(target); err != nil {
			missing = append(missing, schemas.NotRestored{What: target, Next: next})
		}
	}
	return missing
}

// settingsFileOf gives the settings file that a home has, or else the one called name, so that it never gets two.
func settingsFileOf(h home.Home, name string) string {
	for _, present := range settingsFiles {
		if _, err := os.Lstat(filepath.Join(h.Config, present)); err == nil {
			name = present
		}
	}
	return filepath.Join(h.Config, name)
}
