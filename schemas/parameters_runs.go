package schemas

import (
	"cmp"
	"fmt"
)

// Budget bounds what a task, or a day, may spend. A zero field takes the daemon's default.
type Budget struct {
	USD    float64 `json:"usd,omitzero" schema:"exclusiveMinimum=0,maximum=1000000"`
	Tokens int64   `json:"tokens,omitzero" schema:"minimum=1,maximum=9007199254740991"`
	Turns  int64   `json:"turns,omitzero" schema:"minimum=1,maximum=1000000000"`
}

// Or fills in the fields that are zero.
func (b Budget) Or(other Budget) Budget {
	return Budget{USD: cmp.Or(b.USD, other.USD), Tokens: cmp.Or(b.Tokens, other.Tokens), Turns: cmp.Or(b.Turns, other.Turns)}
}

// Spent names the first bound that a usage has reached, by its field, and says how it stands. Both are empty if none has.
func (b Budget) Spent(u Usage) (field, standing string) {
	switch {
	case b.USD > 0 && u.CostUSD >= b.USD:
		return "usd", fmt.Sprintf("$%.4g of $%g", u.CostUSD, b.USD)
	case b.Tokens > 0 && u.Tokens() >= b.Tokens:
		return "tokens", fmt.Sprintf("%d of %d tokens", u.Tokens(), b.Tokens)
	case b.Turns > 0 && u.Turns >= b.Turns:
		return "turns", fmt.Sprintf("%d of %d turns", u.Turns, b.Turns)
	}
	return "", ""
}

// Terms say how a task is to be run.
type Terms struct {
	Priority    int        `json:"priority" schema:"minimum=0,maximum=4"`
	MaxAttempts int        `json:"maxAttempts" schema:"minimum=1,maximum=100"`
	Endpoints   []Endpoint `json:"endpoints,omitzero" schema:"uniqueItems=true"`
	ReviewerID  ID         `json:"reviewerId,omitzero"`
	Budget      Budget     `json:"budget,omitzero"`
	// TimeLimit is how long it works at a stretch, before it is checkpointed and queued again.
	TimeLimit Duration `json:"timeLimit,omitzero"`
}

// SourceKind says what brought a run about.
type SourceKind string

// The sources of runs.
const (
	FromPerson   SourceKind = "manual"
	FromSchedule SourceKind = "schedule"
	FromWebhook  SourceKind = "webhook"
	FromBacklog  SourceKind = "backlog"
	FromPlan     SourceKind = "plan"
)

// RunSource is where a run came from.
type RunSource struct {
	Kind SourceKind `json:"kind"`
	// Name is the trigger, the mission or the file.
	Name Label `json:"name,omitzero"`
	// Key is the nominal time, the delivery or the item. A project has one run for each kind, name and key.
	Key Label `json:"key,omitzero"`
}

// SubmitRun queues the request's assignment for unattended work or, with Deferred, a task that is not assigned yet.
//
//schema:parameters run.submit
type SubmitRun struct {
	Terms
	Deferred *Deferred `json:"deferred,omitzero"`
}

// Deferred is an approved task that its run makes ready and assigns, once its prerequisites have results.
type Deferred struct {
	TaskRef   RecordRef `json:"taskRef"`
	IntentRef RecordRef `json:"intentRef"`
	AgentID   ID        `json:"agentId"`
}

// Template is a task with all that is needed to run it.
type Template struct {
	Purpose      Text          `json:"purpose"`
	Criteria     []Criterion   `json:"criteria" schema:"minItems=1"`
	Restrictions *Restrictions `json:"restrictions,omitzero"`
	AgentID      ID            `json:"agentId"`
	Terms
}

// OrderRun makes a workspace in the request's project, registers the agents there, proposes, approves and
// assigns a task, and queues its run. Each step is a request of its own that needs its own grant, and all
// are one transaction. It answers with the TaskView.
//
//schema:parameters run.order
type OrderRun struct {
	Template
	Source *Seed `json:"source,omitzero"`
	// After names the tasks whose results it starts from.
	After []RecordRef `json:"after,omitzero" schema:"uniqueItems=true"`
	// Item marks an item of a backlog. If that was ordered before, the answer is the earlier task.
	Item *BacklogItem `json:"item,omitzero"`
	// Plan has the agent propose a mission and its tasks, under a delegation for just that.
	Plan bool `json:"plan,omitzero"`
}

// BacklogItem identifies one item of one file.
type BacklogItem struct {
	File Label `json:"file"`
	Key  Label `json:"key"`
}

// CancelRun stops a run. Its task and files stay.
//
//schema:parameters run.cancel
type CancelRun struct {
	TaskID ID `json:"taskId"`
}

// RetryRun queues an ended run again, with its attempts renewed.
//
//schema:parameters run.retry
type RetryRun struct {
	TaskID ID `json:"taskId"`
	// Endpoints are granted in addition to those that the run had.
	Endpoints []Endpoint `json:"endpoints,omitzero" schema:"uniqueItems=true"`
	// Budget replaces those of the run's bounds that it sets. What was spent still counts.
	Budget Budget `json:"budget,omitzero"`
	// Fresh starts a new conversation, on the files as they are.
	Fresh bool `json:"fresh,omitzero"`
}

// WatchRun streams a run's progress, and answers with its TaskView.
//
//schema:parameters run.watch
type WatchRun struct {
	TaskID ID    `json:"taskId"`
	After  int64 `json:"after,omitzero" schema:"minimum=0"`
	// Follow waits until the run ends or needs a person.
	Follow bool `json:"follow,omitzero"`
}

// ProposePlan creates a mission and its tasks as proposed, with the IDs that the request's delegation set aside.
//
//schema:parameters plan.propose
type ProposePlan struct {
	Objective Text `json:"objective"`
	// Criteria say when the whole mission is done.
	Criteria []Text        `json:"criteria,omitzero"`
	Tasks    []PlannedTask `json:"tasks" schema:"minItems=1,maxItems=20"`
}

// PlannedTask is one task of a plan.
type PlannedTask struct {
	// Key is a short name in lower case, by which other tasks of the plan refer to this one.
	Key ID `json:"key"`
	// Purpose is all that the agent who does it will be told.
	Purpose Text `json:"purpose"`
	// Checks are shell commands that must pass on its result.
	Checks []Text `json:"checks,omitzero"`
	// After lists the keys of the tasks whose results it starts from.
	After []ID `json:"after,omitzero" schema:"uniqueItems=true"`
}

// ApprovePlan approves exact revisions of a proposed mission and its tasks, and queues a run for each task.
//
//schema:parameters plan.approve
type ApprovePlan struct {
	MissionRef RecordRef   `json:"missionRef"`
	TaskRefs   []RecordRef `json:"taskRefs" schema:"minItems=1,maxItems=100,uniqueItems=true"`
	AgentID    ID          `json:"agentId"`
	Terms
	Source *Seed `json:"source,omitzero"`
}

// Criteria numbers a task's checks, then the criteria that a reviewer judges. With neither, it has [DoesWhatItSays].
func Criteria(checks, judged []Text) (criteria []Criterion) {
	for i, check := range checks {
		criteria = append(criteria, Criterion{ID: ID(fmt.Sprint("check-", i+1)), Text: "The check passes.", Check: check})
	}
	for i, text := range judged {
		criteria = append(criteria, Criterion{ID: ID(fmt.Sprint("criterion-", i+1)), Text: text})
	}
	if criteria == nil {
		criteria = []Criterion{{ID: "purpose", Text: DoesWhatItSays}}
	}
	return criteria
}
