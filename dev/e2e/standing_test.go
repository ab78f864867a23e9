package e2e

import (
	"context"
	"fmt"
	"html"
	"net/url"
	"path"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/mosaic-agents/mosaic/dev/scripted"
	"github.com/mosaic-agents/mosaic/internal/outside/notify"
	"github.com/mosaic-agents/mosaic/schemas"
)

// needed lists the subjects of all that needs a person.
func (r *rig) needed() (subjects []string) {
	r.t.Helper()
	for _, need := range r.overview().Needs {
		subjects = append(subjects, string(need.Subject))
	}
	return subjects
}

var tag = regexp.MustCompile(`<[^>]*>`)

// read gives a page's words, without its markup.
func (v *visitor) read(page string) string {
	v.t.Helper()
	return html.UnescapeString(tag.ReplaceAllString(v.get(200, page).text, ""))
}

func TestStandingIsTheSameInStatusTaskShowTheListAndTheConsole(t *testing.T) {
	t.Parallel()
	r := ready(t, greeter, obedient)
	hook := r.channel(notify.Webhook)
	rejected := r.does(0, "touch Rejected")
	r.ok("task reject --reason", "wrong file", rejected)
	unchanged := string(r.run(0, "the impossible", "--check", "true").ID)
	dead := r.does(1, "touch dead", "--check", "false")
	stopped, givenUp := r.detach(holds+" 一つ目"), r.detach(holds+" 二つ目")
	r.ok("task cancel", stopped)
	r.ok("task cancel --give-up", givenUp)
	r.ok("task create --id unstarted", "nobody's")
	r.hears(hook, "ended with no change")

	v := signIn(t, r.link())
	status, home := r.ok("status"), v.read("")
	for _, want := range []struct {
		task       string
		state      schemas.WorkState
		label, why string
	}{
		{rejected, schemas.StateRejected, "Rejected", "rejected its result: wrong file"},
		{unchanged, schemas.StateNoChange, "No change", "its agent changed no file"},
		{dead, schemas.StateDeadLetter, "Dead letter", "has used all its attempts"},
		{stopped, schemas.StateStopped, "Stopped", "run was cancelled"},
		{"unstarted", schemas.StateProposed, "Proposed", "waits for approval"},
	} {
		short := schemas.ID(want.task).Short()
		equal(t, "the state", r.task(want.task).Standing.State, want.state)
		mentions(t, status, want.why, short)
		mentions(t, home, want.why)
		mentions(t, v.get(200, "").text, `href="tasks/`+want.task+`"`)
		mentions(t, r.ok("task show", short), "needs you", want.why)
		mentions(t, v.read("tasks/"+short), want.label)
		equal(t, "the tasks that are "+string(want.state), fmt.Sprint(r.found("--state", string(want.state))), "["+want.task+"]")
		mentions(t, v.get(200, "tasks?state="+string(want.state)).text, "task-"+want.task)
	}
	omits(t, v.read("tasks/"+unchanged)+status, "checks passed")
	mentions(t, v.read("tasks/"+givenUp), "Given up")
	equal(t, "all that need a person", len(r.found("--state", "needs-you")), 5)
	equal(t, "needs", len(r.needed()), 5)

	for search, want := range map[string]string{"TOUCH rejected": rejected, "二つ目": givenUp, dead[:8]: dead} {
		equal(t, "what "+search+" finds", fmt.Sprint(r.found(strings.Fields(search)...)), "["+want+"]")
		page := v.get(200, "tasks?q="+url.QueryEscape(search)).text
		equal(t, "the rows for "+search, strings.Count(page, `id="task-`), 1)
		mentions(t, page, "task-"+want)
	}
	equal(t, "what a wildcard finds", len(r.found("%")), 0)
	r.exits(2, words("task list --state busy"), "needs-you", "dead_letter")
	mentions(t, v.read("tasks?q="+strings.Repeat("x", 300)), "a fault in the search")
	r.ok("task create --id unstarted-too", "another")
	mentions(t, v.get(400, "tasks/unst").text, "more than one task")
	r.sound()
}

// found lists the tasks that task list finds.
func (r *rig) found(args ...string) (ids []schemas.ID) {
	r.t.Helper()
	for _, task := range lines[schemas.TaskView](r, "task list", args...) {
		ids = append(ids, task.ID)
	}
	return ids
}

func TestStandingIsLandedOnceABranchHasTheResultByAnyMeans(t *testing.T) {
	t.Parallel()
	r := ready(t, greeter, obedient)
	tasks := r.all([]string{"<<echo 1 > merged>>"}, []string{"<<echo 2 > picked>>"}, []string{"<<echo 3 > applied>>"},
		[]string{"<<echo 4 > squashed>>"}, []string{"<<echo 5 > left>>"})
	branch := func(i int) string { return strings.TrimSpace(r.ok("task branch", tasks[i])) }
	r.merge(tasks[0])
	equal(t, "after a merge", slices.Contains(r.needed(), tasks[0]), false)
	r.sh("git cherry-pick " + branch(1))
	equal(t, "after a cherry-pick", r.task(tasks[1]).Standing.State, schemas.StateLanded)
	r.sh("mosaic task diff " + tasks[2] + " | git apply --index")
	equal(t, "before the commit", slices.Contains(r.needed(), tasks[2]), true)
	r.sh("git commit -qm 'By hand'; git merge -q --squash " + branch(3) + "; git commit -qm Squashed; echo other > left; git add left; git commit -qm Other")
	home := signIn(t, r.link()).read("")
	omits(t, home, "applied", "squashed")
	mentions(t, home, "One thing needs you", "echo 5 > left")
	equal(t, "landed", len(r.found("--state", "landed")), 4)
	r.sound()
}

// proposing has a planner propose a plan, and is obedient as any other agent.
func proposing(plan fields) scripted.Script {
	planner := scripted.Steps(scripted.Use("plan_propose", plan), scripted.Say("Proposed."))
	return func(ctx context.Context, request scripted.Request) scripted.Reply {
		if slices.Contains(request.Tools, "plan_propose") {
			return planner(ctx, request)
		}
		return obedient(ctx, request)
	}
}

func TestStandingOfAMissionThatIsStuckOrDone(t *testing.T) {
	t.Parallel()
	r := ready(t, greeter, proposing(fields{"objective": "One step", "tasks": []fields{
		{"key": "one", "purpose": "anything", "checks": []string{"test -e made"}},
	}}))
	r.ok("plan", "one step")
	task := lines[schemas.TaskView](r, "plan approve --max-attempts 1")[0]
	r.wait(1, string(task.ID))
	v := signIn(t, r.link())
	mentions(t, r.ok("status"), "One step: it cannot finish while its task "+task.ID.Short())
	mentions(t, v.get(200, "").text, "Stuck mission", `href="missions/`+string(task.MissionID))

	r.ok("task retry", string(task.ID), "<<touch made>>")
	r.wait(0, string(task.ID))
	equal(t, "needs while it is under way", fmt.Sprint(r.needed()), fmt.Sprint([]schemas.ID{task.ID}))
	r.ok("task accept", string(task.ID))
	mentions(t, r.ok("status"), "its tasks are done", "mosaic mission accept "+task.MissionID.Short())
	r.ok("mission accept", task.MissionID.Short())
	omits(t, r.ok("status"), "One step")
}

func TestStandingOfRunsThatACrashInterrupted(t *testing.T) {
	t.Parallel()
	r := bare(t, greeter, func(ctx context.Context, _ scripted.Request) scripted.Reply {
		<-ctx.Done()
		return scripted.Say("Too late.")
	})
	r.write("config.yaml", "runs: {concurrency: 2}\n")
	check(t, r.Init(r.model.URL).Err())
	r.detach("one")
	r.detach("two")
	r.eventually("both have asked the model", func() bool { return len(r.model.Requests()) == 2 })
	r.Kill()
	r.write("config.yaml", "runs: {concurrency: 1}\n")
	r.ok("daemon start")
	r.eventually("one has the slot", func() bool { return len(r.model.Requests()) == 3 })
	mentions(t, r.ok("status"), "1 interrupted, 1 running")
	mentions(t, signIn(t, r.link()).read(""), "1 running, 1 interrupted")
}

func TestANewTaskStartsFromTheCheckoutsBranchAtTheCommitThatWasShown(t *testing.T) {
	t.Parallel()
	r := ready(t, greeter, obedient)
	shown := strings.TrimSpace(r.sh("git switch -qc feature; git commit -q --allow-empty -m Feature; git rev-parse HEAD"))
	r.sh("echo dirty > greet.sh")
	r.run(0, "anything", "--include-dirty")
	v := signIn(t, r.link())
	form := v.get(200, "new")
	mentions(t, form.text, "feature at "+shown[:8])
	agents := regexp.MustCompile(`(?s)name="agent">(.*?)</select>`).FindStringSubmatch(form.text)[1]
	equal(t, "the agents", tag.ReplaceAllString(agents, ""), "coder")

	r.sh("git commit -qam Later")
	for field, fault := range map[string][2]string{
		"checks": {strings.Repeat("x", 300_000), "a check"},
		"agent":  {"No One", "“Agent”"},
		"start":  {"repo/" + strings.Repeat("0", 40) + ":gone", "“Start from”"},
	} {
		_, problem, _ := strings.Cut(v.post(422, "new", form.order("purpose", "faulty", field, fault[0])).text, "did not go through")
		problem, _, _ = strings.Cut(problem, "</p>")
		mentions(t, problem, fault[1])
		omits(t, problem, "/parameters", "--")
	}
	order := form.order("purpose", "<<git branch --show-current > branch>>")
	task := r.wait(0, path.Base(v.post(200, "new", order).url.Path))
	v.post(200, "new", order)
	equal(t, "tasks", len(r.tasks()), 2)
	equal(t, "the commit", string(task.Base), shown)
	mentions(t, r.ok("task diff", string(task.ID)), "+feature")
}

func TestARefusalIsExplainedAndAuditedAsItHappened(t *testing.T) {
	t.Parallel()
	write := scripted.Use("write", map[string]string{"path": "greet.sh", "content": "x"})
	r := ready(t, greeter, scripted.Steps(write, scripted.Bash("echo audited-command"), scripted.Say("Refused.")))
	task := r.run(0, "edit", "--only-write", "docs", "--allow-net", "127.0.0.1:9")
	r.ok("exec -- echo of-no-task")
	mentions(t, r.Mosaic(words("explain file.change --agent coder --path greet.sh --task", string(task.ID))...).Stdout, "by the task")

	v := signIn(t, r.link())
	ask := func(question string) string { return v.read("agents/repo/coder?" + question) }
	mentions(t, ask("path=greet.sh&task="+task.ID.Short()), "Refused by the task")
	mentions(t, ask("path=greet.sh&workspace=main"), "unless its task restricts that")
	mentions(t, ask("operation=command.execute&endpoint=127.0.0.1:7&task="+task.ID.Short()), "Refused by the network grant")
	mentions(t, ask("operation=command.execute&endpoint=127.0.0.1:7&workspace=main"), "Refused by the network grant")
	omits(t, ask("operation=command.execute&endpoint=127.0.0.1:9&task="+task.ID.Short()), "Refused by the network grant")
	mentions(t, ask("path=../x"), "a fault in “Path”")

	summaries := func(query string) string {
		rows := regexp.MustCompile(`<summary>.*</summary>`).FindAllString(v.get(200, "audit?"+query).text, -1)
		return strings.Join(rows, "\n")
	}
	mentions(t, summaries("type=request.refused&task="+task.ID.Short()), "file.change greet.sh not-authorized", "task")
	commands := summaries("type=command&task=" + task.ID.Short())
	mentions(t, commands, "echo audited-command")
	omits(t, commands, "of-no-task")
	kinds := v.get(200, "audit").text
	for _, entry := range r.entries("--system") {
		mentions(t, kinds, "<option>"+string(entry.Type)+"</option>")
	}
}

func TestACancelledCommandIsToldAsCancelledToPeopleAndToTheAgent(t *testing.T) {
	t.Parallel()
	r := ready(t, greeter, obedient)
	task := r.detach("<<touch begun; sleep 600>>")
	r.appears("begun")
	r.ok("task cancel", task)
	r.ok("task retry", task, "go on")
	r.wait(0, task)
	v := signIn(t, r.link())
	for who, told := range map[string]string{
		"the log":          r.ok("task log", task),
		"the conversation": v.read("tasks/" + task + "/conversation"),
		"the commands":     v.read("tasks/" + task + "/commands"),
		"the agent":        fmt.Sprint(r.lastRequest().Messages),
	} {
		mentions(t, who+": "+told, "cancelled by owner")
		omits(t, who+": "+told, "daemon stopped")
	}
}

func TestAnAgentActsUnderADelegation(t *testing.T) {
	t.Parallel()
	r := ready(t, greeter, func(_ context.Context, request scripted.Request) scripted.Reply {
		if !slices.Contains(request.Tools, "task_create") || request.Last().Role != "user" {
			return scripted.Say("Nothing more.")
		}
		task := schemas.Task{Purpose: "Write the guide", Criteria: schemas.Criteria(nil, nil), Status: schemas.WorkProposed}
		task.Dependencies = []schemas.RecordRef{}
		named := strings.Fields(request.Last().Text)
		return scripted.Use("task_create", fields{"id": named[len(named)-1], "task": task, "inProject": true})
	})
	r.ok("registration grant coordinator --role reader")
	r.ok("registration grant coordinator --role reader --workspace main")
	r.exits(3, words("decision delegate agent:coder --operations task.create --for 1h --uses 1"), "ceiling", "choose another agent")
	r.ok("decision delegate agent:coordinator --operations task.create --ids docs-1,docs-2 --for 2h --uses 2")
	r.ok("agent resume coordinator --write -p docs-1")
	equal(t, "tasks", fmt.Sprint(r.found("guide")), "[docs-1]")
	r.ok("agent resume coordinator --write -p other")
	mentions(t, r.lastRequest().Last().Text, "delegation")
	equal(t, "tasks after one beyond its bounds", fmt.Sprint(r.found("guide")), "[docs-1]")
	r.sound()
}

func TestACallThatTheRegistryOvertakesEndsAndSaysWhy(t *testing.T) {
	t.Parallel()
	r := withHelper(t, scripted.Steps(addNote("a", "why not"), scripted.Say("Waiting."), scripted.Say("Then not.")))
	mentions(t, r.Mosaic("doctor").Stdout, "answers, with version")
	task := r.detach("take a note", "--capability", "note.add")
	call := r.pending(task)
	v := signIn(t, r.link())
	for _, shown := range []string{r.ok("status"), v.read(""), v.read("calls")} {
		mentions(t, shown, "note.add word=a")
	}

	r.helper.SetCapabilities(strings.Replace(capabilities, `"{word}"]`, `"{word}", more]`, 1))
	r.exits(3, words("approval approve --key", r.helper.KeyFile, call), "withdrawn", "registry changed")
	r.wait(0, task)
	mentions(t, fmt.Sprint(r.prompts()), "registry changed")
	mentions(t, v.read("calls/"+call[:8]), "Withdrawn", "registry changed")
	equal(t, "notes", r.notes(), "")

	r.helper.Kill()
	r.exits(1, words("doctor"), "mosaic-priv.socket")
}

func TestARefusedNoticeStaysInViewUntilItIsSentAgain(t *testing.T) {
	t.Parallel()
	r := ready(t, greeter, obedient)
	server := r.channel(notify.Telegram)
	name := server.Channel.Name
	useSecret := func(secret string) {
		channel := server.Channel
		channel.Secret = secret
		check(t, notify.Save(r.Paths().Channels(), channel))
	}
	useSecret("1234:revoked")
	first, second := r.does(0, "touch one"), r.does(0, "touch two")
	r.eventually("both are given up", func() bool { return strings.Contains(r.ok("status"), "not delivered 2 notices") })
	useSecret(server.Channel.Secret)
	r.ok("notify test", name)
	mentions(t, r.ok("status"), "mosaic notify resend "+name)

	v := signIn(t, r.link())
	v.post(200, "", v.get(200, "").form("do", "resend"))
	r.hears(server, first[:8])
	r.hears(server, second[:8])
	omits(t, r.ok("status"), "not delivered")

	useSecret("1234:revoked")
	r.does(0, "touch three")
	r.eventually("it is given up", func() bool { return strings.Contains(r.ok("status"), "notify resend") })
	mentions(t, r.ok("notify resend --discard", name), "1 notice")
	omits(t, r.ok("status"), "not delivered")
	r.sound()
}

func TestAScheduleThatHasHadItsFiringsEndsAndSaysSoOnce(t *testing.T) {
	t.Parallel()
	r := ready(t, greeter, obedient)
	hook := r.channel(notify.Webhook)
	r.ok("schedule add rare anything --max-firings 1 --cron", "0 0 29 2 *")
	r.ok("schedule fire rare")
	mentions(t, signIn(t, r.link()).read("schedules"), "Ended", "all of its firings")
	mentions(t, r.ok("schedule list"), "ended")
	r.exits(3, words("schedule resume rare"), "has ended")
	for range 2 { // a daemon looks for what has lapsed as it starts
		r.ok("daemon stop")
		r.ok("daemon start")
		r.hears(hook, "trigger.ended")
	}
	ends := slices.DeleteFunc(r.entries("--type trigger.changed"), func(e schemas.Entry) bool {
		return !strings.Contains(string(e.Body), `"ended"`)
	})
	equal(t, "how often it ended", len(ends), 1)
	r.sound()
}
