package schemas

// Overlap says what a trigger does when its last run has not ended.
type Overlap string

// The policies on overlap.
const (
	OverlapForbid  Overlap = "forbid"
	OverlapReplace Overlap = "replace"
	OverlapAllow   Overlap = "allow"
)

// TriggerStatus is the lifecycle of a trigger.
type TriggerStatus string

// The states of a trigger. It has ended once it has expired, had all its firings or lost its delegation.
const (
	TriggerActive  TriggerStatus = "active"
	TriggerPaused  TriggerStatus = "paused"
	TriggerEnded   TriggerStatus = "ended"
	TriggerRemoved TriggerStatus = "removed"
)

// Timetable is when a schedule fires.
type Timetable struct {
	Cron     Label `json:"cron"`
	Timezone Label `json:"timezone"`
	// CatchUp is how late a firing may be. Of several times that were missed, only the last can fire.
	CatchUp Duration `json:"catchUp"`
}

// StandingOrder is a run to be ordered again and again: by a timetable, by a label or, with neither, by signed
// webhooks.
type StandingOrder struct {
	Template  Template   `json:"template"`
	Timetable *Timetable `json:"timetable,omitzero"`
	Overlap   Overlap    `json:"overlap"`
	// Label has it ordered for each issue on the project's forge that is given that. Ref is then a branch there.
	Label Label `json:"label,omitzero"`
	// Each run starts from the commit that Ref names in Repository when it fires.
	Repository HostPath `json:"repository"`
	Ref        Label    `json:"ref"`
	// ExpiresAt and MaxFirings bound the delegation that it fires under, and the runs that it starts, whoever asks.
	ExpiresAt  Time  `json:"expiresAt"`
	MaxFirings int64 `json:"maxFirings" schema:"minimum=1,maximum=1000000"`
}

// Trigger is a schedule or a webhook of a project. Each change records its whole state.
//
//schema:body trigger.changed
type Trigger struct {
	// ID is the runtime's, and Name the owner's.
	ID    ID    `json:"id"`
	Name  ID    `json:"name"`
	Scope Scope `json:"scope"`
	// Version counts its standing orders. A run keeps the one that it was ordered by.
	Version int64 `json:"version" schema:"minimum=1"`
	StandingOrder
	Status        TriggerStatus `json:"status"`
	Issuer        Actor         `json:"issuer"`
	DelegationRef RecordRef     `json:"delegationRef"`
}

// Kind says whether it is a schedule, a webhook or the watch of a label.
func (o StandingOrder) Kind() SourceKind {
	if o.Label != "" {
		return FromForge
	}
	if o.Timetable == nil {
		return FromWebhook
	}
	return FromSchedule
}

// FiringOutcome is what came of a firing.
type FiringOutcome string

// The outcomes of a firing. It is skipped if its last run has not ended, and missed if it is too late.
const (
	FiringStarted FiringOutcome = "started"
	FiringSkipped FiringOutcome = "skipped"
	FiringMissed  FiringOutcome = "missed"
	FiringFailed  FiringOutcome = "failed"
)

// Firing records one nominal time, delivery or request by hand. None is recorded twice.
//
//schema:body trigger.fired
type Firing struct {
	TriggerID ID            `json:"triggerId"`
	Version   int64         `json:"version" schema:"minimum=1"`
	Key       Label         `json:"key"`
	Nominal   Time          `json:"nominal,omitzero"`
	Outcome   FiringOutcome `json:"outcome"`
	TaskRef   *RecordRef    `json:"taskRef,omitzero"`
	Problem   string        `json:"problem,omitzero"`
	// Ordinal numbers those of its version that started a run, from 1.
	Ordinal int64 `json:"ordinal,omitzero"`
}

// Why says why it started no run, or is empty if it did.
func (f Firing) Why() string {
	switch f.Outcome {
	case FiringSkipped:
		return "its last run had not ended"
	case FiringMissed:
		return "the daemon came to it later than it may catch up"
	}
	return f.Problem
}

// TriggerView is a trigger with its firings so far.
type TriggerView struct {
	Trigger
	// Host was given its standing order, and fires it: the repository and any secret are there.
	Host ID `json:"host"`
	// Mark is the time up to which nothing is left to fire.
	Mark Time    `json:"mark"`
	Last *Firing `json:"last,omitzero"`
	// Started counts the runs that this version has started.
	Started int64 `json:"started,omitzero"`
	// LastTaskRef is the last task that it started.
	LastTaskRef *RecordRef `json:"lastTaskRef,omitzero"`
	Next        Time       `json:"next,omitzero"`
	// EndedBecause is set if it has ended.
	EndedBecause string `json:"endedBecause,omitzero"`
}

// ChangeTrigger gives a trigger of the request's project a status and, if there is one, a new standing order.
//
//schema:parameters trigger.change
//schema:answer TriggerView
type ChangeTrigger struct {
	Name   ID             `json:"name"`
	Status TriggerStatus  `json:"status"`
	Order  *StandingOrder `json:"order,omitzero"`
	// MovedTo is the new place of its repository. Its delegation and its count of firings stay.
	MovedTo HostPath `json:"movedTo,omitzero"`
}

// FireTrigger orders a trigger's run, and answers with the Firing.
//
//schema:parameters trigger.fire
//schema:answer Firing
type FireTrigger struct {
	Name ID `json:"name"`
	// Due fires only a nominal time that has come and has not fired. With none, the answer has no outcome.
	Due bool `json:"due,omitzero"`
	// Key names a webhook's delivery, and Payload is what it carried. The agent is shown that as untrusted.
	Key     Label `json:"key,omitzero"`
	Payload Text  `json:"payload,omitzero"`
}
