package cli

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/go-json-experiment/json"
	"github.com/spf13/cobra"

	"github.com/mosaic-agents/mosaic/schemas"
)

func (a *app) hosts() ([]schemas.Worker, error) {
	overview, err := ask[schemas.Overview](a, on(schemas.OpStatusRead, schemas.System()), schemas.ReadStatus{})
	if err == nil && len(overview.Workers) == 0 {
		err = schemas.Refuse(schemas.ReasonNotAuthorized, "only the owner sees the hosts")
	}
	return overview.Workers, err
}

// host finds one by its name or a prefix of its ID. With no argument, it is the one that answers.
func (a *app) host(args []string) (schemas.Worker, error) {
	all, err := a.hosts()
	found := slices.DeleteFunc(all, func(w schemas.Worker) bool {
		if len(args) == 0 {
			return !w.Here
		}
		return !strings.HasPrefix(string(w.Host), args[0]) && (string(w.Name) != args[0] || w.Status == schemas.HostWrittenOff)
	})
	return only("host", strings.Join(args, ""), found, func(w schemas.Worker) schemas.ID { return w.Host }, err)
}

func (a *app) changeHost(args []string, status schemas.HostStatus, note string) (changed schemas.Host, err error) {
	w, err := a.host(args)
	if err != nil {
		return changed, err
	}
	return ask[schemas.Host](a, on(schemas.OpHostChange, schemas.System()), schemas.ChangeHost{HostID: w.Host, Status: status, Note: schemas.Text(note)})
}

func (a *app) hostCommands() *cobra.Command {
	var wait bool
	drain := a.command("drain [HOST]", "Give a host, by default this one, no new run", "host drain --wait", func(args []string) error {
		h, err := a.changeHost(args, schemas.HostDraining, "")
		if err == nil && wait {
			err = a.awaitDrained(h)
		}
		if err != nil {
			return err
		}
		return a.result(h, func() { a.out.line("Host %s takes no new run. `mosaic host resume` undoes that.", h) })
	})
	drain.Flags().BoolVar(&wait, "wait", false, "return only when its runs and conversations have ended")
	var note string
	writeOff := a.command("write-off HOST", "Give up a lost host for ever, with its workspaces", `host write-off 7c1e --note "its disk failed, and it is powered off"`, func(args []string) error {
		if strings.TrimSpace(note) == "" {
			return usage("say with --note how you know that it is gone; a write-off cannot be taken back")
		}
		h, err := a.changeHost(args, schemas.HostWrittenOff, note)
		if err != nil {
			return err
		}
		return a.result(h, func() {
			a.out.line("Host %s is written off. Nothing of its work was started again.", h)
			a.err.line("Settle what `mosaic recover list` shows; `mosaic task retry --fresh TASK` then runs a task on another host.")
		})
	})
	writeOff.Long = writeOff.Short + ".\n\nYour word takes the place of its proof, so make sure that the machine is off. What it was doing stays unknown, and its runs fail."
	writeOff.Flags().StringVar(&note, "note", "", "how you know that it is gone; it is recorded")
	return group("host", "See, drain and write off the hosts that share a journal",
		a.command("list", "List the hosts", "host list", func([]string) error {
			all, err := a.hosts()
			if err != nil {
				return err
			}
			return list(a, all, "ID NAME BUSY OPEN FREE STATE", func(w schemas.Worker) []string {
				return []string{w.Host.Short(), string(w.Name), fmt.Sprintf("%d/%d", w.Busy, w.Slots), fmt.Sprint(w.Open), humanize.IBytes(uint64(w.FreeBytes)), w.Describe()}
			})
		}), drain,
		a.command("resume [HOST]", "Let a draining host take runs again", "host resume", func(args []string) error {
			h, err := a.changeHost(args, schemas.HostActive, "")
			if err != nil {
				return err
			}
			return a.result(h, func() { a.out.line("Host %s takes runs again.", h) })
		}), writeOff)
}

func (a *app) awaitDrained(h schemas.Host) error {
	for told := 0; ; {
		w, err := a.host([]string{string(h.ID)})
		switch {
		case err != nil || w.Open == 0:
			return err
		case w.Away:
			return &exit{exitNeedsPerson, fmt.Sprintf("host %s is %s, so its work cannot end", h, w.Describe())}
		case w.Open != told:
			told = w.Open
			a.err.line("Runs and conversations still open there: %d", told)
		}
		select {
		case <-time.After(time.Second):
		case <-a.ctx.Done():
			return a.ctx.Err()
		}
	}
}

func (a *app) journalCommands() *cobra.Command {
	move := a.command("move", "Take this machine's journal to the PostgreSQL server of journal.url, while the daemon is stopped", "journal move", func([]string) error {
		moved := a.busy("Verifying the journal, copying it and verifying the copy")
		out, err := a.mosaicd("move")
		moved()
		var verdict schemas.Verified
		if err != nil {
			return err
		} else if err := json.Unmarshal([]byte(out), &verdict); err != nil {
			return err
		}
		return a.result(verdict, func() {
			a.out.line("Moved and verified %d entries and %s, up to %s.", verdict.Entries, count(int(verdict.Artifacts), "artifact"), verdict.Head)
		})
	})
	move.Long = move.Short + ".\n\nThe database must be empty. The old file is kept as journal.db.moved, and is never opened again."
	return group("journal", "Move the journal to a server that several hosts share", move)
}
