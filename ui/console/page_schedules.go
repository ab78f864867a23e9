package console

import "github.com/mosaic-agents/mosaic/schemas"

func showSchedules(v *visit) page {
	triggers := v.work(schemas.System(), schemas.ReadWork{View: schemas.ViewTriggers, Open: true, Page: schemas.Page{Limit: schemas.MaxListItems}}).Triggers
	return page{Template: "schedules", Title: "Schedules", Section: "schedules", Live: liveIn(schemas.System()), Data: triggers}
}

var scheduleActions = map[string]action{"pause": setTrigger(schemas.TriggerPaused), "resume": setTrigger(schemas.TriggerActive), "fire": fire}

func setTrigger(status schemas.TriggerStatus) action {
	return func(v *visit) string {
		submit[struct{}](v, schemas.OpTriggerChange, v.chosenProject(), schemas.ChangeTrigger{Name: schemas.ID(v.field("name")), Status: status})
		return ""
	}
}

// fire leads to the task that it started. Any other outcome is in the schedule's row.
func fire(v *visit) string {
	firing := submit[schemas.Firing](v, schemas.OpTriggerFire, v.chosenProject(), schemas.FireTrigger{Name: schemas.ID(v.field("name"))})
	if firing.TaskRef == nil {
		return ""
	}
	return "tasks/" + string(firing.TaskRef.ID)
}
