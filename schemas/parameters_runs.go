package schemas

import "fmt"

// SourceKind says what brought a run about.
type SourceKind string

// The sources of runs.
const (
	FromPerson   SourceKind = "manual"
	FromSchedule SourceKind = "schedule"
	FromWebhook  SourceKind = "webhook"
	FromBacklog  SourceKind = "backlog"
	FromForge    SourceKind = "forge"
	FromPlan     SourceKind = "plan"
	// FromContest marks a candidate for another task.
	FromContest SourceKind = "candidate"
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
//schema:answer TaskView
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
	Capabilities []ID          `json:"capabilities,omitzero" schema:"uniqueItems=true"`
	AgentID      ID            `json:"agentId"`
	Terms
}

// OrderRun makes a workspace in the request's project, registers the agents there, proposes, approves and
// assigns a task, and queues its run. Each step is a request of its own that needs its own grant, and all
// are one transaction. It answers with the TaskView.
//
//schema:parameters run.order
//schema:answer TaskView
//schema:with {"not": {"required": ["source", "sourceOf"]}}
type OrderRun struct {
	Template
	Source *Seed `json:"source,omitzero"`
	// SourceOf names a workspace of the project, whose commit it starts from.
	SourceOf ID `json:"sourceOf,omitzero"`
	// After names the tasks whose results it starts from.
	After []RecordRef `json:"after,omitzero" schema:"uniqueItems=true"`
	// Item marks an item of a backlog. If that was ordered before, the answer is the earlier task.
	Item *BacklogItem `json:"item,omitzero"`
	// Plan has the agent propose a mission and its tasks, under a delegation for just that.
	// An agent that is new to the project is first registered there as a planner.
	Plan bool `json:"plan,omitzero"`
	// BestOf has so many candidates do the work under the task's one budget, each in a workspace of its own. The task
	// goes on from the best. Models, if given, are dealt out to them in turn.
	BestOf int     `json:"bestOf,omitzero" schema:"minimum=2,maximum=8"`
	Models []Label `json:"models,omitzero" schema:"maxItems=8"`
	// Attach has files for the agent.
	Attach []Attach `json:"attach,omitzero" schema:"maxItems=10"`
}

// BacklogItem identifies one item of one file.
type BacklogItem struct {
	File Label `json:"file"`
	Key  Label `json:"key"`
}

// CancelRun stops a run. Its task and files stay.
//
//schema:parameters run.cancel
//schema:answer none
//schema:part
type CancelRun struct {
	TaskID ID `json:"taskId"`
}

// RetryRun queues an ended run again, with its attempts renewed.
//
//schema:parameters run.retry
//schema:answer none
//schema:part
type RetryRun struct {
	TaskID ID `json:"taskId"`
	// Endpoints are granted in addition to those that the run had.
	Endpoints []Endpoint `json:"endpoints,omitzero" schema:"uniqueItems=true"`
	// Budget replaces those of the run's bounds that it sets. What was spent still counts.
	Budget Budget `json:"budget,omitzero"`
	// Text tells the agent what to change.
	Text Text `json:"text,omitzero"`
	// Recheck submits and checks the files as they are, and asks the agent only if that fails. It is
	// ignored unless the agent had finished its work, and has no conflict, rejection, Text or new plan to hear of.
	Recheck bool `json:"recheck,omitzero"`
	// CheckOnly submits and checks the files as they are, and asks no model whatever comes of that. It needs a result.
	CheckOnly bool `json:"checkOnly,omitzero"`
	// Fresh starts a new conversation, on the files as they are.
	Fresh bool `json:"fresh,omitzero"`
	// Attach has files for the agent.
	Attach []Attach `json:"attach,omitzero" schema:"maxItems=10"`
}

// WatchRun streams a run's progress, and answers with its TaskView.
//
//schema:parameters run.watch
//schema:answer TaskView
//schema:stream StreamRun progress
type WatchRun struct {
	TaskID ID    `json:"taskId"`
	After  int64 `json:"after,omitzero" schema:"minimum=0"`
	// Follow waits until the run ends or needs a person.
	Follow bool `json:"follow,omitzero"`
}

// Criteria numbers a task's checks, then the criteria that a reviewer judges. With neither, it has [DoesWhatItSays].
func Criteria(checks, judged []Text) (criteria []Criterion) {
	for i, check := range checks {
		criteria = append(criteria, Criterion{
			ID:    ID(fmt.Sprint("check-", i+1)),
			Text:  "The check passes.",
			Check: check,
		})
	}
	for i, text := range judged {
		criteria = append(criteria, Criterion{ID: ID(fmt.Sprint("criterion-", i+1)), Text: text})
	}
	if criteria == nil {
		criteria = []Criterion{{ID: "purpose", Text: DoesWhatItSays}}
	}
	return criteria
}

// AskOwner has a run wait for a person, once its agent's turn has ended.
//
//schema:parameters run.ask
//schema:answer none
type AskOwner struct {
	// Question says what you need to know, or why you need the endpoints.
	Question Text `json:"question"`
	// Endpoints are HOST:PORT pairs in lower case that your commands need to reach.
	Endpoints []Endpoint `json:"endpoints,omitzero" schema:"maxItems=16,uniqueItems=true"`
}

// AbandonRun fails the run that the sender works on, because it cannot do the task.
//
//schema:parameters run.abandon
//schema:answer none
type AbandonRun struct {
	// Reason says what stands in the way.
	Reason Text `json:"reason"`
}

// AnswerRun answers a run's question, grants it endpoints, or both. The run goes on without using up an attempt.
//
//schema:parameters run.answer
//schema:answer none
type AnswerRun struct {
	TaskID ID `json:"taskId"`
	// QuestionID is the ID, or the start of it, of the question that was read. If that one no longer waits, the answer
	// is refused.
	QuestionID ID         `json:"questionId,omitzero"`
	Text       Text       `json:"text,omitzero"`
	Endpoints  []Endpoint `json:"endpoints,omitzero" schema:"uniqueItems=true"`
	// Attach has files for the agent.
	Attach []Attach `json:"attach,omitzero" schema:"maxItems=10"`
}
