package schemas

// AccountWait closes an account to model requests, or to some of them. Once its time has come, one request tries
// it first.
//
//schema:body account.changed
type AccountWait struct {
	Account ID `json:"account"`
	// Model, if set, is the only one that waits. Workspace, if set, is the only one whose requests wait.
	Model     Label `json:"model,omitzero"`
	Workspace ID    `json:"workspace,omitzero"`
	// Until is absent once the account is open again.
	Until Time    `json:"until,omitzero"`
	Cause TurnEnd `json:"cause,omitzero"`
	// Strikes counts the waits in a row.
	Strikes int `json:"strikes,omitzero"`
	// Seconds is what those waits add up to, this one included.
	Seconds int64 `json:"seconds,omitzero"`
	// NoCredit means that the provider asks for money, and Stalled that waiting is unlikely to be enough.
	NoCredit bool `json:"noCredit,omitzero"`
	Stalled  bool `json:"stalled,omitzero"`
}

// Ended returns the wait for the same requests that has no time, and so holds up none.
func (w AccountWait) Ended() AccountWait {
	return AccountWait{Account: w.Account, Model: w.Model, Workspace: w.Workspace}
}

// Subject says in words what waits.
func (w AccountWait) Subject() string {
	subject := "account " + string(w.Account)
	if w.Model != "" {
		subject += " for model " + string(w.Model)
	}
	if w.Workspace != "" {
		subject += " in workspace " + w.Workspace.Short()
	}
	return subject
}

// AccountReached records the first time that an account's provider answered at an address.
//
//schema:body account.reached
type AccountReached struct {
	Account ID     `json:"account"`
	BaseURL string `json:"baseUrl"`
}

// ResumeAccount ends an account's wait, as after buying credit.
//
//schema:parameters account.resume
//schema:answer none
type ResumeAccount struct {
	Account ID `json:"account"`
}

// ReadStatus asks for the Overview of the request's scope.
//
//schema:parameters status.read
//schema:answer Overview
type ReadStatus struct {
	// Days is how many days of spending to give, today included.
	Days int `json:"days,omitzero" schema:"minimum=1,maximum=366"`
	// Disk measures what the data takes up, which reads every folder of it.
	Disk bool `json:"disk,omitzero"`
	// Policy compares the policy folder with what is in force, which reads every file of it.
	Policy bool `json:"policy,omitzero"`
	// Each is how many tasks of each kind of need to list, of those that have no run under way. The default is 50.
	Each int `json:"each,omitzero" schema:"minimum=1,maximum=200"`
}

// NeedKind says why a person is needed.
type NeedKind string

// The kinds of need, most urgent first.
const (
	NeedApproval     NeedKind = "approval"
	NeedRecovery     NeedKind = "unknown-effect"
	NeedHost         NeedKind = "host"
	NeedTemporal     NeedKind = "temporal"
	NeedAnswer       NeedKind = "question"
	NeedDisk         NeedKind = "disk"
	NeedAccount      NeedKind = "account"
	NeedConfig       NeedKind = "config"
	NeedRetry        NeedKind = "failed"
	NeedPrerequisite NeedKind = "blocked"
	NeedTrigger      NeedKind = "trigger"
	NeedForge        NeedKind = "forge"
	NeedChannel      NeedKind = "notification"
	NeedPlan         NeedKind = "plan"
	NeedReview       NeedKind = "review"
	NeedLanding      NeedKind = "landing"
	NeedMission      NeedKind = "mission"
	NeedStart        NeedKind = "not-started"
)

// Need is something that only a person can do. Its text is untrusted.
type Need struct {
	Kind  NeedKind `json:"kind"`
	Scope Scope    `json:"scope"`
	// Subject is the task, mission, command, call, host, account, trigger or channel.
	Subject ID     `json:"subject,omitzero"`
	TaskID  ID     `json:"taskId,omitzero"`
	Text    string `json:"text"`
	// Title and Why are the two parts of the text, if it is about something that has a title.
	Title string `json:"title,omitzero"`
	Why   string `json:"why,omitzero"`
	// State is that of its task or mission.
	State WorkState `json:"state,omitzero"`
	// MissionID is the mission that it is about, or that its task proposes.
	MissionID ID `json:"missionId,omitzero"`
	// Result is set if merging that would meet the need.
	Result *Mergeable `json:"result,omitzero"`
	// Undelivered counts the notices that its channel refused.
	Undelivered int `json:"undelivered,omitzero"`
	// QuestionID is what an answer names.
	QuestionID ID `json:"questionId,omitzero"`
	// Next is the command to type.
	Next string `json:"next"`
}

// ActiveRun is a run that has not ended.
type ActiveRun struct {
	TaskID    ID        `json:"taskId"`
	Scope     Scope     `json:"scope"`
	Purpose   string    `json:"purpose"`
	Status    RunStatus `json:"status"`
	Step      RunStep   `json:"step"`
	Priority  int       `json:"priority"`
	NotBefore Time      `json:"notBefore,omitzero"`
	Usage     Usage     `json:"usage"`
	// Standing is that of its task.
	Standing WorkStanding `json:"standing"`
	// Heartbeat is the last from the worker that has it.
	Heartbeat Time `json:"heartbeat,omitzero"`
}

// DaySpend is what was spent on one day, in UTC.
type DaySpend struct {
	Day   string `json:"day"`
	Usage Usage  `json:"usage"`
}

// Overview answers status.read. Only the owner is told of workers, accounts and spending, which cover all projects.
type Overview struct {
	// Needs has the latest of each kind, and MoreNeeds counts the rest.
	Needs     []Need `json:"needs"`
	MoreNeeds int    `json:"moreNeeds,omitzero"`
	// Runs has the first that will work. Counts has all that have not ended, by status, and States by their tasks' states.
	States      map[string]int `json:"states"`
	Runs        []ActiveRun    `json:"runs"`
	Counts      map[string]int `json:"counts"`
	Workers     []Worker       `json:"workers,omitzero"`
	Waits       []AccountWait  `json:"waits,omitzero"`
	Spend       []DaySpend     `json:"spend,omitzero"`
	DailyBudget Budget         `json:"dailyBudget,omitzero"`
}

// OpenConsole mints a link that signs one browser in as the caller, once.
//
//schema:parameters console.open
//schema:answer ConsoleLink
type OpenConsole struct {
	// Page is where the link leads, such as /tasks/ID.
	Page string `json:"page,omitzero" schema:"maxLength=512,pattern=^(/[a-z0-9._-]+)*$"`
}

// ConsoleLink answers console.open.
type ConsoleLink struct {
	URL       string `json:"url"`
	ExpiresAt Time   `json:"expiresAt"`
}
