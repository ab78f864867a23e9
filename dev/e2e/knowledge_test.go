package e2e

import (
	"context"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/mosaic-agents/mosaic/dev/scripted"
	"github.com/mosaic-agents/mosaic/schemas"
)

// token is in no task's words, so it can only come from a command that prints it.
const token = "tok-51f0c2ab9e"

// leaky is a checkout whose check prints the token, and fails until the file "repaired" exists.
var leaky = files{"token": token + "\n", "leaky-test.sh": "cat token\ntest -e repaired\n"}

// quoting is obedient, and ends its turn by quoting what it was told last. It reviews and plans too.
func quoting(ctx context.Context, request scripted.Request) scripted.Reply {
	last := request.Last()
	switch {
	case slices.Contains(request.Tools, "task_accept"):
		return scripted.Say("No verdict.")
	case slices.Contains(request.Tools, "plan_propose"):
		plan := fields{"objective": "One step", "tasks": []fields{{"key": "one", "purpose": "anything"}}}
		return scripted.Steps(scripted.Use("plan_propose", plan), scripted.Say("Proposed."))(ctx, request)
	case strings.Contains(request.Messages[0].Text, "in circles"):
		return scripted.Bash("echo " + token + "; false")
	case last.Role == "user" && strings.Contains(last.Text, "This failed"):
		return scripted.Bash("cat token; touch repaired")
	case last.Role == "user" && scriptInPrompt.MatchString(last.Text):
		return obedient(ctx, request)
	}
	return scripted.Say("I saw: " + last.Text)
}

// learnFromLeaks leaves a lesson, a remediation and a pattern, each of a run that saw the token.
// It returns the task of the lesson.
func (r *rig) learnFromLeaks() schemas.TaskView {
	r.t.Helper()
	failed := r.run(1, "invoice totals <<cat token>>", "--check", "sh leaky-test.sh", "--max-attempts", "1")
	r.run(0, "invoice rounding", "--check", "sh leaky-test.sh")
	r.run(0, "invoice layout <<cat token; touch layout>>")
	return failed
}

// systemPromptsOf runs mosaic, requires that the model is never sent the token, and returns its system prompts.
func (r *rig) systemPromptsOf(line string, more ...string) (prompts []string) {
	r.t.Helper()
	before := len(r.model.Requests())
	r.ok(line, more...)
	for _, request := range r.model.Requests()[before:] {
		omits(r.t, string(request.Body), token)
		prompts = append(prompts, request.System)
	}
	if len(prompts) == 0 {
		r.t.Fatalf("%s never asked the model", line)
	}
	return prompts
}

// exported exports the knowledge, always to the same folder, and returns all that the folder then holds.
func (r *rig) exported() string {
	r.t.Helper()
	return r.sh("mosaic knowledge export ../learned > /dev/null; cat ../learned/*")
}

// sharesNoOutput requires that a coder, a reviewer, a planner and an export get what learnFromLeaks taught,
// and not the token.
func (r *rig) sharesNoOutput(failed schemas.TaskView) {
	r.t.Helper()
	coderAndReviewer := r.systemPromptsOf("run", "invoice", "--review", "reviewer")
	equal(r.t, "requests of the coder and the reviewer", len(coderAndReviewer), 2)
	planner := r.systemPromptsOf("plan", "invoice")
	for _, text := range slices.Concat(coderAndReviewer, planner, []string{r.exported()}) {
		omits(r.t, text, token)
		mentions(r.t, text, "invoice totals", "invoice rounding", "invoice layout")
		mentions(r.t, text, "$ sh leaky-test.sh", "after a test failure", "Run the failing test alone")
		mentions(r.t, text, "/command/"+string(failed.Result.Checks[0].CommandID))
	}
}

func TestKnowledgeCarriesNoOutputToAnotherTaskOrAnExport(t *testing.T) {
	t.Parallel()
	r := ready(t, leaky, quoting)
	failed := r.learnFromLeaks()
	mentions(t, r.ok("task log", string(failed.ID)), "I saw: "+token)
	omits(t, r.sh("for kind in lesson remediation pattern; do mosaic knowledge show $kind; done"), token)
	r.sharesNoOutput(failed)
	mentions(t, r.exported(), "What failed was `sh leaky-test.sh` (exit 1)", "It passed after changes to repaired")
	mentions(t, r.exported(), "Nothing that was tried fixed it")
	r.sound()
}

func TestKnowledgeCarriesNoNoteOfARun(t *testing.T) {
	t.Parallel()
	r := ready(t, leaky, quoting)
	mentions(t, r.run(1, "payroll in circles").Run.Note, token)
	mentions(t, r.systemPromptsOf("run", "payroll")[0], "payroll in circles", "after a runtime failure")
	omits(t, r.exported(), token)
}

// knows requires that a later task's prompt, the list and the export all have, or all lack, an entry of a task
// whose purpose begins with "TOPIC work".
func (r *rig) knows(topic string, want bool) {
	r.t.Helper()
	for where, text := range map[string]string{
		"the prompt": r.systemPromptsOf("run", topic)[0],
		"the list":   r.ok("knowledge list"),
		"the export": r.exported(),
	} {
		equal(r.t, where+" has "+topic, strings.Contains(text, topic+" work"), want)
	}
}

func TestAResultThatIsRejectedOrGivenUpTeachesNothing(t *testing.T) {
	t.Parallel()
	r := ready(t, leaky, quoting)
	rejected := string(r.run(0, "apple work <<touch apple>>").ID)
	givenUp := string(r.run(0, "banana work", "--check", "sh leaky-test.sh").ID)
	mentions(t, r.ok("knowledge list"), "Pattern: apple", "Remediation: banana")
	r.knows("apple", true)
	r.knows("banana", true)

	r.ok("task reject --reason wrong", rejected)
	r.knows("apple", false)
	r.knows("banana", true)
	r.ok("task revise --detach", givenUp, holds)
	r.appears("held")
	r.ok("task cancel --give-up", givenUp)
	equal(t, "the task", r.task(givenUp).Status, schemas.WorkCanceled)
	r.knows("banana", false)
	mentions(t, r.ok("knowledge show remediation"), "banana work")

	r.ok("task retry", rejected)
	equal(t, "the same files, submitted again", r.wait(0, rejected).Status, schemas.WorkReadyForReview)
	r.knows("apple", false)
	r.ok("task accept", rejected)
	r.knows("apple", true)
	r.sound()
}

func TestARevisionReplacesWhatItsTaskTaught(t *testing.T) {
	t.Parallel()
	r := ready(t, leaky, quoting)
	task := string(r.run(0, "cherry work <<touch first-$((1+1))>>").ID)
	mentions(t, r.exported(), "first-2")

	r.ok("task revise --detach", task, holds)
	r.appears("held")
	r.knows("cherry", false)
	r.release()
	r.wait(0, task)
	r.ok("task revise", task, "<<rm first-*; touch second-try>>")
	equal(t, "entries", strings.Count(r.ok("knowledge list"), "cherry work"), 1)
	for _, text := range []string{r.systemPromptsOf("run", "cherry")[0], r.exported()} {
		mentions(t, text, "second-try")
		omits(t, text, "first-2")
	}
}

func TestAResultThatAReviewingAgentRejectsTeachesNothing(t *testing.T) {
	t.Parallel()
	var strict atomic.Bool
	r := ready(t, leaky, func(ctx context.Context, request scripted.Request) scripted.Reply {
		if !strict.Load() || !slices.Contains(request.Tools, "task_accept") || request.Turn() > 0 {
			return quoting(ctx, request)
		}
		prompt := request.Messages[0].Text
		verdict := decode[fields](t, prompt[strings.LastIndex(prompt, "\n"):])
		verdict["verdict"], verdict["reason"] = "reject", "wrong"
		return scripted.Use("task_accept", verdict)
	})
	task := string(r.run(0, "damson work <<touch damson>>", "--review", "reviewer", "--max-attempts", "1").ID)
	r.knows("damson", true)

	strict.Store(true)
	r.ok("task retry", task)
	mentions(t, r.wait(1, task).Run.Note, "the review sent it back")
	r.knows("damson", false)
}
