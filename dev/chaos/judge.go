package main

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/mosaic-agents/mosaic/dev/harness"
	"github.com/mosaic-agents/mosaic/schemas"
)

// judge checks the promises, once all work has ended.
func (r *round) judge() error {
	j, err := readJournal(r.ask("audit", "export", "--artifacts"))
	if err != nil {
		return err
	}
	broken := []error{
		r.ask("audit", "verify").Err(),
		r.judgeEffects(j),
		r.judgeReceipts(j),
		r.judgeLedger(j),
		r.judgeTasks(),
		r.spread(j.entries),
		r.keeper.verdict(),
	}
	if r.forge != nil {
		broken = append(broken, r.forge.verdict())
	}
	for _, rig := range r.hosts {
		broken = append(broken, rig.Mosaic("daemon", "stop").Err())
	}
	if i := slices.IndexFunc(j.cohorts, alive); i >= 0 {
		broken = append(broken, fmt.Errorf("process %d has survived", j.cohorts[i].PID))
	}
	counts := r.witness.Counts()
	r.work.add("checks", counts.Checks)
	r.work.add("warm checks", counts.WarmChecks)
	return errors.Join(broken...)
}

func (r *round) judgeEffects(j *journal) error {
	var broken []error
	hits := r.witness.Hits()
	permits := map[string]int{}
	for id, a := range j.actions {
		permits[a.key] += a.permits
		if !a.settled {
			broken = append(broken, fmt.Errorf("%s is not settled", id))
		} else if a.succeeded && a.key != "" && hits[a.key] == 0 {
			broken = append(broken, fmt.Errorf("%s succeeded, and the witness never saw %s", id, a.key))
		}
		if a.unknown {
			r.work.add("unknown outcomes", 1)
		}
	}
	for key, n := range hits {
		if n != 1 || permits[key] != 1 {
			broken = append(broken, fmt.Errorf("%s took effect %d times, with %d permits", key, n, permits[key]))
		}
	}
	if len(hits) == 0 || len(r.client.receipts) == 0 {
		broken = append(broken, errors.New("no work was done, so nothing was shown"))
	}
	r.work.add("effects", len(hits))
	return errors.Join(broken...)
}

func (r *round) judgeReceipts(j *journal) error {
	for _, receipt := range r.client.receipts {
		if receipt.Seq > int64(len(j.entries)) || j.entries[receipt.Seq-1].Hash != receipt.Hash {
			return fmt.Errorf("the acknowledged entry %d is lost", receipt.Seq)
		}
	}
	return nil
}

// judgeLedger requires the line of each of the client's commands that was recorded, and no line twice.
func (r *round) judgeLedger(j *journal) error {
	scope := r.client.standing.Scope
	ledger, err := inspect(r.rig, scope.WorkspaceID)
	if err != nil {
		return err
	}
	for id, a := range j.actions {
		if a.scope != scope || a.key == "" {
			continue
		}
		lines := strings.Count(ledger, a.key+"\n")
		if lines > 1 || a.succeeded && a.changed && lines != 1 {
			return fmt.Errorf("the ledger has the line of command %s %d times", id, lines)
		}
	}
	return nil
}

func (r *round) judgeTasks() error {
	tasks, err := list[schemas.TaskView](r.ask("task", "list"))
	broken := []error{err, noDuplicates(tasks)}
	for id := range r.ordered.Range {
		if !slices.ContainsFunc(tasks, func(t schemas.TaskView) bool { return t.ID == id }) {
			broken = append(broken, fmt.Errorf("the acknowledged task %s is lost", id))
		}
	}
	for _, task := range tasks {
		if task.AdHoc {
			continue
		}
		broken = append(broken, completedAtOnce(task))
		if task.Run != nil && !task.Landing.Done() {
			_, err := inspect(cmp.Or(r.hosts[task.Run.Host], r.rig), task.Workspace)
			broken = append(broken, err)
		}
		r.work.add("tasks", 1)
	}
	return errors.Join(broken...)
}

// noDuplicates knows that every order has a purpose of its own, and that no task is forked twice.
func noDuplicates(tasks []schemas.TaskView) error {
	seen := map[string]bool{}
	for _, task := range tasks {
		order := string(task.Purpose) + string(forkOf(task))
		if seen[order] && !task.AdHoc {
			return fmt.Errorf("one order made two tasks: %q", task.Purpose)
		}
		seen[order] = true
	}
	return nil
}

func forkOf(task schemas.TaskView) schemas.ID {
	if task.Run == nil || task.Run.Origin == nil {
		return ""
	}
	return task.Run.Origin.ForkOf
}

// completedAtOnce requires that no fault has cost a run an attempt.
func completedAtOnce(task schemas.TaskView) error {
	run := task.Run
	if run == nil {
		return fmt.Errorf("task %s was left with no run", task.ID)
	}
	if run.Status != schemas.RunCompleted || run.Attempts > 1 {
		return fmt.Errorf("task %s is %s on attempt %d: %s %v", task.ID, run.Status, run.Attempts, run.Note, run.Events)
	}
	return nil
}

// inspect requires that git is sound in a workspace, and that the files equal their last snapshot.
func inspect(rig *harness.Rig, workspace schemas.ID) (ledger string, err error) {
	const script = "git fsck --full --no-dangling && cat ledger"
	result := ask(rig, "exec", "--workspace", string(workspace), "--", "bash", "-c", script)
	reports, err := list[schemas.CommandReport](result)
	if err != nil {
		return "", err
	}
	if reports[0].Accounted.Effects.Changed > 0 {
		return "", fmt.Errorf("the files of %s differ from their snapshot: %v", workspace, reports[0].Files)
	}
	return result.Stderr, nil
}

// alive reports whether a cohort's first process runs: the same pid, started at the same time, and no zombie.
func alive(c schemas.Cohort) bool {
	stat, _ := os.ReadFile(fmt.Sprintf("/proc/%d/stat", c.PID)) // empty if the process has gone
	fields := strings.Fields(string(stat[strings.LastIndexByte(string(stat), ')')+1:]))
	return len(fields) > 19 && fields[0] != "Z" && fields[19] == strconv.FormatInt(c.StartTime, 10)
}
