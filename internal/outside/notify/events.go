package notify

// Events lists what a channel can ask for, and whether one with no filter gets it.
var Events = map[string]bool{
	"task.queued":             false,
	"task.claimed":            false,
	"task.waiting_quota":      false,
	"task.recovered":          false,
	"task.completed":          true,
	"task.failed":             true,
	"task.dead_lettered":      true,
	"task.waiting_approval":   true,
	"task.waiting_answer":     true,
	"audit.privileged_called": false,
	"worker.started":          false,
	"worker.recovered":        false,
	"worker.crashed":          true,
	"worker.silent":           true,
	"effect.unknown":          true,
	"budget.spent":            true,
	"account.stalled":         true,
	"disk.low":                true,
	"trigger.ended":           true,
	"task.published":          true,
	"forge.stalled":           true,
	"trigger.failed":          true,
	"message.hop_limit":       true,
}
