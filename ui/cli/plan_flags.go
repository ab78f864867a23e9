package cli

import (
	"cmp"
	"reflect"
	"slices"

	"github.com/spf13/cobra"

	"github.com/mosaic-agents/mosaic/schemas"
)

// planFlags describe a task or a mission.
type planFlags struct {
	id, text, status, mission string
	checks, criteria, after   []string
	limits                    restrictionFlags
}

func (f *planFlags) declare(cmd *cobra.Command, kind schemas.RecordKind) *cobra.Command {
	flags := cmd.Flags()
	f.limits.declare(cmd)
	flags.StringArrayVar(&f.criteria, "criterion", nil, "a condition for the reviewer to judge (repeatable)")
	if kind == schemas.KindTask {
		flags.StringArrayVar(&f.checks, "check", nil, "a command that must pass on the result (repeatable)")
		flags.StringArrayVar(&f.after, "after", nil, "a task that must have a result first (repeatable)")
	}
	if cmd.Name() == "create" {
		flags.StringVar(&f.id, "id", "", "its ID, in place of a new UUID")
		flags.StringVar(&f.mission, "mission", "", "the mission that it serves")
	} else {
		flags.StringVar(&f.text, "text", "", "its new purpose or objective")
		flags.StringVar(&f.status, "status", "", "its new status; a changed plan goes back to proposed by default")
	}
	return cmd
}

// apply overwrites the parts of a plan that flags were given for.
func (f *planFlags) apply(a *app, text *schemas.Text, criteria *[]schemas.Criterion, limits **schemas.Restrictions, mission **schemas.RecordRef) (err error) {
	*text = cmp.Or(schemas.Text(f.text), *text)
	if *criteria, err = f.criteriaOver(*criteria); err != nil {
		return err
	}
	if *limits, err = f.limits.over(*limits); err == nil && f.mission != "" {
		var scope schemas.Scope
		var missions []schemas.Typed[schemas.Mission]
		if scope, err = a.workspaceScope(); err == nil {
			missions, err = recordsOf[schemas.Mission](a, scope.Project(), f.mission)
		}
		parent, err := only("mission", f.mission, missions, func(m schemas.Typed[schemas.Mission]) schemas.ID { return m.ID }, err)
		*mission = new(parent.Ref())
		return err
	}
	return err
}

// criteriaOver replaces the checks or the judged criteria, whichever were given, and keeps the others.
func (f *planFlags) criteriaOver(before []schemas.Criterion) ([]schemas.Criterion, error) {
	if f.checks == nil && f.criteria == nil && before != nil {
		return before, nil
	}
	given, err := criteriaOf(f.checks, f.criteria)
	kept := slices.DeleteFunc(slices.Clone(before), func(c schemas.Criterion) bool {
		if c.Check != "" {
			return f.checks != nil
		}
		return f.criteria != nil || c.Text == schemas.DoesWhatItSays
	})
	if f.checks != nil {
		return slices.Concat(given, kept), err
	}
	return slices.Concat(kept, given), err
}

func (f *planFlags) statusOf(before schemas.WorkStatus, samePlan bool) schemas.WorkStatus {
	if !samePlan {
		before = schemas.WorkProposed
	}
	return cmp.Or(schemas.WorkStatus(f.status), before)
}

func (f *planFlags) task(a *app, before schemas.Task) (schemas.Task, error) {
	t := before
	if err := f.apply(a, &t.Purpose, &t.Criteria, &t.Restrictions, &t.MissionRef); err != nil {
		return t, err
	}
	for _, prefix := range f.after {
		prerequisite, err := a.task([]string{prefix})
		t.Dependencies = append(slices.Clip(t.Dependencies), prerequisite.Ref)
		if err != nil {
			return t, err
		}
	}
	t.Status = f.statusOf(before.Status, reflect.DeepEqual(t, before))
	return t, nil
}
