package cli

import (
	"path/filepath"

	"github.com/go-json-experiment/json"
	"github.com/spf13/cobra"

	"github.com/mosaic-agents/mosaic/schemas"
)

func (a *app) pruneCommand() *cobra.Command {
	var p schemas.Prune
	cmd := a.command("prune [WORKSPACE...]", "Free the disk of workspaces whose tasks are all accepted or canceled", "prune --dry-run",
		inScope(a.workspaceScope, func(scope schemas.Scope, args []string) error {
			if a.workspace != "" {
				args = append(args, a.workspace)
			}
			if len(args) > 0 {
				p.Workspaces = as[schemas.ID](args)
			}
			pruned, err := ask[schemas.Pruned](a, on(schemas.OpStoragePrune, scope.Project()), p)
			if err != nil {
				return err
			}
			err = a.result(pruned, func() {
				for _, id := range pruned.Workspaces {
					a.out.line("%s", id)
				}
				a.err.line("%s %s.", map[bool]string{true: "Would prune", false: "Pruned"}[p.DryRun], count(len(pruned.Workspaces), "workspace"))
			})
			for _, id := range pruned.Kept {
				a.err.styled(yellow, "Kept %[1]s, which has changes that no result holds. `mosaic workspace diff %[1]s` shows them, "+
					"`mosaic workspace branch %[1]s` saves them, and `mosaic prune --discard %[1]s` deletes them.", id)
			}
			if err == nil && len(args) > 0 && len(pruned.Kept) > 0 {
				return &exit{code: exitRefused}
			}
			return err
		}))
	cmd.Long = cmd.Short + ".\n\nTheir files, snapshots and conversation files go. The journal and the results stay, so log, diff and branch still work.\nA workspace that has changes which no result holds is kept, and named."
	cmd.Flags().BoolVar(&p.DryRun, "dry-run", false, "only list them")
	cmd.Flags().BoolVar(&p.Discard, "discard", false, "also prune those that have changes which no result holds")
	return cmd
}

func (a *app) backupCommand() *cobra.Command {
	return a.command("backup DIR", "Copy all but the keys into a new folder, while work goes on", "backup /mnt/backups/mosaic-friday", func(args []string) error {
		dir, err := filepath.Abs(args[0])
		if err != nil {
			return err
		}
		done, err := ask[schemas.BackedUp](a, on(schemas.OpStorageBackup, schemas.System()), schemas.Backup{Dir: schemas.HostPath(dir)})
		if err != nil {
			return err
		}
		for _, what := range done.Damaged {
			a.err.styled(yellow, "Missing or damaged in the data root, and so in the backup: %s", what)
		}
		return a.result(done, func() {
			a.out.line("Backed up through entry %d to %s. Keys and notification channels are not in it.", done.Seq, dir)
		})
	})
}

func (a *app) restoreCommand() *cobra.Command {
	cmd := a.command("restore DIR", "Bring a backup back as a new epoch, while the daemon is stopped", "restore /mnt/backups/mosaic-friday", func(args []string) error {
		restored := a.busy("Verifying and restoring the backup")
		out, err := a.mosaicd("restore", "--", args[0])
		restored()
		var done restoreResult
		if err != nil {
			return err
		} else if err := json.Unmarshal([]byte(out), &done); err != nil {
			return err
		}
		return a.result(done, func() {
			a.out.line("Restored the backup of %s as epoch %s.", done.Backup.Time, done.Epoch)
			a.out.field("set aside", done.SetAside)
			for _, missing := range done.NotRestored {
				a.out.styled(yellow, "Not restored: %s; %s.", missing.What, missing.Next)
			}
			a.err.line("What was unfinished then is not resumed: see `mosaic task list` and `mosaic recover list`.")
		})
	})
	cmd.Long = cmd.Short + ".\n\n" +
		"All that the backup's journal refers to is verified first, and what is in the data root is set\n" +
		"aside, not deleted. What no backup holds, such as keys and notification channels, is named."
	return cmd
}
