package console

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/mosaic-agents/mosaic/broker"
	"github.com/mosaic-agents/mosaic/schemas"
)

type check struct {
	schemas.Criterion
	// Before is how it went before any work.
	Before, Result *schemas.CheckResult
	Output         string
}

func (v *visit) readResult(t *taskPage) {
	result := cmp.Or(t.Result, &schemas.Result{})
	for _, criterion := range t.Criteria {
		c := check{Criterion: criterion}
		if i := slices.IndexFunc(result.Checks, func(r schemas.CheckResult) bool { return r.CriterionID == criterion.ID }); i >= 0 {
			c.Result = &result.Checks[i]
			if !c.Result.Passed {
				c.Output = v.command(result.Scope, c.Result.CommandID).Text
			}
		}
		if t.Run != nil && t.Run.Baseline != nil {
			if i := slices.IndexFunc(t.Run.Baseline.Checks, func(r schemas.CheckResult) bool { return r.Script == criterion.Check }); i >= 0 {
				c.Before = &t.Run.Baseline.Checks[i]
			}
		}
		if criterion.Text != schemas.DoesWhatItSays {
			t.Checks = append(t.Checks, c)
		}
	}
	if t.Result == nil {
		return
	}
	if result.SummaryRef != nil {
		t.Summary = string(v.artifact(result.Scope, *result.SummaryRef))
	}
	if result.PatchRef.Bytes > maxPatch {
		t.Unshown = fmt.Sprintf("The patch has %s, which is too much to show.", bytesOf(result.PatchRef.Bytes))
	} else {
		t.Diff = parseDiff(string(v.artifact(result.Scope, result.PatchRef)))
	}
}

func (v *visit) artifact(scope schemas.Scope, ref schemas.ArtifactRef) []byte {
	return ask[schemas.Audit](v, schemas.OpAuditRead, scope, schemas.ReadAudit{View: schemas.ViewArtifact, Artifact: &ref}).Content
}

// sendPatch gives a result's exact bytes, as a download that no browser will render.
func sendPatch(v *visit) {
	task := v.task()
	if task.Result == nil {
		v.fail(absent("task %s has no result yet", task.ID.Short()))
	}
	begun := false
	begin := func() {
		v.w.Header().Set("Content-Type", "application/octet-stream")
		v.w.Header().Set("Content-Disposition", fmt.Sprintf(`attachment; filename="%s.patch"`, task.ID.Short()))
		// A download that breaks off then shows as failed.
		v.w.Header().Set("Content-Length", fmt.Sprint(task.Result.PatchRef.Bytes))
		begun = true
	}
	if v.err == nil {
		caller := broker.Caller{Actor: v.actor, Emit: func(frame schemas.Frame) error {
			begin()
			_, err := v.w.Write(frame.Stdout)
			return err
		}}
		request := schemas.Request{Operation: schemas.OpAuditRead, Scope: task.Result.Scope}
		_, err := broker.Ask[schemas.Audit](v.r.Context(), v.Broker, caller, request, schemas.ReadAudit{View: schemas.ViewArtifact, Artifact: &task.Result.PatchRef})
		v.fail(err)
	}
	if v.err == nil {
		begin()
	} else if !begun {
		v.show(func(*visit) page { return page{} }, nil)
	}
}
