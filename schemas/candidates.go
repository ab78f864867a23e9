package schemas

// MaxCandidates bounds the runs that compete for one task.
const MaxCandidates = 8

// Contest marks a run that does not begin the work itself, but goes on from the best of several others.
type Contest struct {
	// Candidates are those runs, and Winner the one that it last took up.
	Candidates []ID `json:"candidates" schema:"minItems=2,maxItems=8,uniqueItems=true"`
	Winner     ID   `json:"winner,omitzero"`
}

// Undecided reports whether a run has a contest, and has yet to take up a candidate.
func (c *Contest) Undecided() bool { return c != nil && c.Winner == "" }

// Candidate is one of the runs that compete for a task, with all that they are compared by.
type Candidate struct {
	// Candidate counts them from 1 in the order in which they were queued.
	Candidate int `json:"candidate"`
	// Rank is 1 for the best. It is absent while it works, and if it has no result or one that changes nothing.
	Rank int `json:"rank,omitzero"`
	// Chosen means that the task has gone on from it.
	Chosen       bool         `json:"chosen,omitzero"`
	TaskID       ID           `json:"taskId"`
	Model        Label        `json:"model,omitzero"`
	Status       RunStatus    `json:"status"`
	Note         string       `json:"note,omitzero"`
	Verification Verification `json:"verification"`
	// Verdict is the reviewer's, if it has given one on this result.
	Verdict Judgement `json:"verdict,omitzero"`
	Tests   *Tests    `json:"tests,omitzero"`
	Flags   int       `json:"flags"`
	// Files, Added and Deleted measure its result. Files is 0 if it has none, or one that changes nothing.
	Files      int   `json:"files"`
	Added      int   `json:"added"`
	Deleted    int   `json:"deleted"`
	Usage      Usage `json:"usage"`
	DurationMs int64 `json:"durationMs"`
}
