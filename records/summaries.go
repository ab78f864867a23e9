package records

import (
	"cmp"
	"slices"
	"strings"
	"unicode"

	"github.com/go-json-experiment/json"

	"github.com/mosaic-agents/mosaic/records/policy"
	"github.com/mosaic-agents/mosaic/schemas"
)

// summaries has a row for each task, under its mission. The unsettled ones are those that are not closed.
const summaries table[TaskSummary] = "task-summary"

// searchedCharacters is how much of a task's purpose a search looks at.
const searchedCharacters = 2000

// TaskSummary is enough of a task to find it by.
type TaskSummary struct {
	policy.Outline
	ID        schemas.ID `json:"id"`
	Project   schemas.ID `json:"project"`
	Workspace schemas.ID `json:"workspace,omitzero"`
	// Mission is the one that it serves or, if it Plans, proposes.
	Mission schemas.ID `json:"mission,omitzero"`
	// ClosedAs is its state, if it is closed.
	ClosedAs schemas.WorkState `json:"closedAs,omitzero"`
	// Purpose is the start of the task's.
	Purpose string `json:"purpose"`
	// Seq is the task's place in listings.
	Seq int64 `json:"-"`
}

// Ref names the task, at no revision.
func (s TaskSummary) Ref() schemas.RecordRef {
	ref := schemas.RecordRef{Kind: schemas.KindTask, ID: s.ID, Scope: schemas.InProject(s.Project)}
	if s.Workspace != "" {
		ref.Scope = schemas.InWorkspace(s.Project, s.Workspace)
	}
	return ref
}

// Facts gathers what the journal holds on where a task stands, but for texts. The run is the zero one if it has none.
func (r Tasks) Facts(task schemas.Typed[schemas.Task], run schemas.Run) policy.TaskFacts {
	facts := policy.TaskFacts{
		Outline:   policy.Outline{Status: task.Payload.Status, Run: run.Status, AdHoc: task.Payload.AdHoc},
		ID:        task.ID,
		Step:      run.Step,
		CheckOnly: run.CheckOnly,
		Landed:    r.Landing(task),
	}
	facts.Candidate = run.LeadID != ""
	if result, submitted := r.Result(task.Ref()); submitted {
		facts.Result = &result
		facts.Unchanged = result.FileCount == 0
	}
	facts.Verification = policy.Verify(task.Payload.Criteria, facts.Result)
	if facts.Landed != nil {
		facts.Landing = facts.Landed.Status
	}
	if run.Planning != nil {
		facts.Plans = true
		facts.Mission = run.Planning.MissionID
	} else if mission := task.Payload.MissionRef; mission != nil {
		facts.Mission = mission.ID
	}
	_, _, closed := policy.OpenScope(r.v.Records, cmp.Or(run.Scope, task.Scope))
	facts.Retired = schemas.ReasonOf(closed) == schemas.ReasonRetired
	return facts
}

// summarize brings a task's summary up to date with the other projections.
func summarize(v *View, ref schemas.RecordRef) {
	task, err := policy.Latest[schemas.Task](v.Records, ref)
	if err != nil {
		return
	}
	run, _ := v.Runs.OfTask(ref) // the zero one stands for none
	facts := v.Tasks.Facts(task, run)
	purpose := []rune(task.Payload.Purpose)
	var closedAs schemas.WorkState
	standing := policy.TaskStanding(policy.TaskFacts{Outline: facts.Outline})
	if standing.Awaits == schemas.PartyNobody {
		closedAs = standing.State
	}
	found := row{
		name:      string(taskKey(ref)),
		id:        task.ID,
		scope:     task.Scope,
		parent:    facts.Mission,
		unsettled: closedAs == "",
	}
	summaries.mirror(v, heads.seqOf(v, join(task.Kind, task.Scope, task.ID)), found, TaskSummary{
		Outline:   facts.Outline,
		ID:        task.ID,
		Project:   task.Scope.ProjectID,
		Workspace: task.Scope.WorkspaceID,
		Mission:   facts.Mission,
		ClosedAs:  closedAs,
		Purpose:   string(purpose[:min(len(purpose), searchedCharacters)]),
	})
}

// summarizeWithin does so for each task that lies in a scope, or has its run there.
func summarizeWithin(v *View, scope schemas.Scope) {
	for _, task := range All[schemas.Task](v, Filter{Scope: scope}) {
		summarize(v, task.Ref())
	}
	for _, run := range v.Runs.List(Filter{Scope: scope}) {
		if !scope.Contains(run.TaskRef.Scope) {
			summarize(v, run.TaskRef)
		}
	}
}

// Search narrows a listing of tasks. The zero one does not.
type Search struct {
	// Words must each be in a task's purpose, in any case, or at the start of its ID.
	Words string
	// State leaves out the tasks that are closed in another. That of an open one takes more than its summary to tell.
	State schemas.WorkState
}

// Summaries lists those that a filter and a search pick. Their parent is a mission. Limit and Next count the rows that
// were read, so a short page need not be the last.
func (r Tasks) Summaries(f Filter, search Search) (found []TaskSummary) {
	w := summaries.where(f)
	w.addIf(search.State != "", "(unsettled = 1 OR state LIKE ?)", `%"closedAs":"`+string(search.State)+`"%`)
	words := strings.Fields(strings.ToLower(search.Words))
	for _, word := range words {
		w.add("lower(state) LIKE ?", likePattern(word))
	}
	order := " ORDER BY seq"
	if f.Latest || f.Before > 0 {
		order += " DESC"
	}
	var seq int64
	var text []byte
	read := 0
	query := "SELECT seq, state FROM projections WHERE " + w.String() + order + limit(f.Limit)
	r.v.each(query, w.args, []any{&seq, &text}, func() {
		read++
		summary := TaskSummary{Seq: seq}
		if r.v.check(json.Unmarshal(text, &summary)) && summary.has(words) {
			found = append(found, summary)
		}
	})
	if f.Next != nil {
		*f.Next = 0
		if read == f.Limit {
			*f.Next = seq
		}
	}
	return found
}

func (s TaskSummary) has(words []string) bool {
	if len(words) == 0 {
		return true
	}
	purpose := strings.ToLower(s.Purpose)
	return !slices.ContainsFunc(words, func(word string) bool {
		return !strings.Contains(purpose, word) && !strings.HasPrefix(string(s.ID), word)
	})
}

// likePattern matches at least each stored summary that has a word. A wildcard stands for any character that JSON may
// escape, that means something in a pattern, or whose case the database does not know.
func likePattern(word string) string {
	return "%" + strings.Map(func(r rune) rune {
		foreignCase := r > unicode.MaxASCII && unicode.SimpleFold(r) != r
		if foreignCase || strings.ContainsRune(`"\_`, r) || !unicode.IsPrint(r) {
			return '%'
		}
		return r
	}, word) + "%"
}

// Reviews lists the verdicts on all of a task's results, oldest first.
func (r Tasks) Reviews(task schemas.RecordRef) (reviews []schemas.Review) {
	result, submitted := r.Result(task)
	if !submitted {
		return nil
	}
	for _, decision := range All[schemas.Decision](r.v, Filter{Scope: result.Scope}) {
		d := decision.Payload
		if d.DecisionKind != schemas.DecideAcceptance || !d.Subjects[0].SameObject(task) {
			continue
		}
		basis := Document[schemas.DecisionBasis](r.v, d.BasisRef)
		review := schemas.Review{
			By:      basis.Reviewer,
			Verdict: schemas.Accept,
			Reason:  basis.Reason,
			Tree:    basis.Tree,
			Time:    decision.CreatedAt,
		}
		if d.Outcome == schemas.Rejected {
			review.Verdict = schemas.Reject
		}
		reviews = append(reviews, review)
	}
	return reviews
}
