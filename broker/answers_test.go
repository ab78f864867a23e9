package broker

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/mosaic-agents/mosaic/broker/client"
	"github.com/mosaic-agents/mosaic/internal/outside/privilege/privilegetest"
	"github.com/mosaic-agents/mosaic/records"
	"github.com/mosaic-agents/mosaic/records/policy"
	"github.com/mosaic-agents/mosaic/schemas"
	"github.com/mosaic-agents/mosaic/supervisor/courier"
)

// declaredAnswer returns the type that the client's method for an operation reads its answer as.
func declaredAnswer(operation schemas.Operation) (reflect.Type, error) {
	noun, verb, _ := strings.Cut(string(operation), ".") // every operation's name has one dot
	name := strings.ToUpper(verb[:1]) + verb[1:] + strings.ToUpper(noun[:1]) + noun[1:]
	method, found := reflect.TypeFor[client.Operations]().MethodByName(name)
	if !found {
		return nil, fmt.Errorf("the client has no method %s; run `make generate`", name)
	}
	if method.Type.NumOut() == 1 {
		return reflect.TypeFor[struct{}](), nil
	}
	return method.Type.Out(0), nil
}

// checkAnswer requires that a response's data is exactly a value of the declared type: it has no other field, and
// lacks none that the type requires.
func checkAnswer(operation schemas.Operation, response schemas.Response) error {
	if response.Data == nil {
		return nil
	}
	declared, err := declaredAnswer(operation)
	if err != nil {
		return err
	}
	lenient := jsontext.AllowInvalidUTF8(true)
	answer := reflect.New(declared).Interface()
	if err := json.Unmarshal(response.Data, answer, json.RejectUnknownMembers(true), lenient); err != nil {
		return fmt.Errorf("the answer is no %s: %w", declared, err)
	}
	again, err := json.Marshal(answer, lenient)
	var got, want any
	err = errors.Join(err, json.Unmarshal(response.Data, &got, lenient), json.Unmarshal(again, &want, lenient))
	if err == nil && !reflect.DeepEqual(got, want) {
		return fmt.Errorf("the answer %s is not the %s that it reads as: %s", response.Data, declared, again)
	}
	return err
}

func TestAnAnswerOfAnotherTypeIsNoticed(t *testing.T) {
	for _, data := range []string{`{"id": "a"}`, `{}`} {
		if checkAnswer(schemas.OpTaskCreate, schemas.Response{Data: []byte(data)}) == nil {
			t.Errorf("%s passed for a revision", data)
		}
	}
}

// The rig checks every answer of every test. This one makes sure that each operation gives one.
func TestEveryOperationAnswersWithItsDeclaredType(t *testing.T) {
	answered := map[schemas.Operation]bool{}
	for name, scene := range map[string]func(*rig){
		"records":       answerAboutRecords,
		"files":         answerAboutFiles,
		"conversations": answerAboutConversations,
		"runs":          answerAboutRuns,
		"giving up":     answerAboutGivingUp,
		"landing":       answerAboutLanding,
		"steps":         answerAboutSteps,
		"forges":        answerAboutForges,
		"plans":         answerAboutPlans,
		"calls":         answerAboutCalls,
		"servers":       answerAboutServers,
		"upkeep":        answerAboutUpkeep,
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			scene(r)
			r.answered.Range(func(operation, _ any) bool {
				answered[operation.(schemas.Operation)] = true
				return true
			})
		})
	}
	for _, operation := range Operations() {
		if !answered[operation] {
			t.Errorf("no scene here gets an answer to %s; add it to one", operation)
		}
	}
}

// succeed makes a request whose answer is only to be checked.
func (a asker) succeed(operation schemas.Operation, parameters any) {
	a.rig.t.Helper()
	get[jsontext.Value](a, operation, parameters)
}

// proveStopped ends an execution, as the supervisor would once its engine had gone.
func (r *rig) proveStopped(id schemas.ID) {
	r.t.Helper()
	proof := schemas.Proof{Method: schemas.ProofPidfd, ObservedAt: schemas.At(time.Now())}
	check(r.t, r.Journal.Write(r.t.Context(), records.Supervisor, func(tx *records.Tx) error {
		tx.Executions.Stop(tx.Executions.Known(id), schemas.ExecutionStopping{Reason: schemas.StopRequested})
		if tx.Executions.Known(id).Cohort == nil {
			proof.Method = schemas.ProofNeverStarted
		}
		stopped := schemas.ExecutionStopped{Proof: proof}
		tx.Executions.Append(tx.Executions.Known(id), schemas.EntryExecutionStopped, stopped)
		return nil
	}))
}

func answerAboutRecords(r *rig) {
	project := latest[schemas.Project](r, shop, "shop")
	unchanged := schemas.ChangeProject{Project: project.Payload}
	r.owner.in(shop).expecting(project.Ref()).succeed(schemas.OpProjectChange, unchanged)
	current := func() asker {
		return r.owner.in(nextDoor).expecting(latest[schemas.Workspace](r, nextDoor, nextDoor.WorkspaceID).Ref())
	}
	current().succeed(schemas.OpWorkspaceChange, schemas.ChangeWorkspace{DisplayName: "Renamed"})
	current().succeed(schemas.OpWorkspaceRetire, schemas.MoveWorkspace{})
	current().succeed(schemas.OpWorkspaceReopen, schemas.MoveWorkspace{})

	mission := r.mission(shop, "launch", nil)
	r.owner.succeed(schemas.OpTaskAccept, r.worker("able", "everything", under(mission)).submit())
	put := schemas.PutMission{ID: mission.ID, Mission: latest[schemas.Mission](r, shop, mission.ID).Payload}
	put.Mission.Status = schemas.WorkReadyForReview
	ready := r.owner.in(shop).expecting(*mission).publish(schemas.OpMissionChange, put)
	r.owner.in(shop).succeed(schemas.OpMissionAccept, schemas.AcceptMission{MissionRef: ready, Verdict: schemas.Accept})

	r.owner.succeed(schemas.OpWorkPropose, schemas.ProposeWork{Proposal: "More"})
	r.owner.succeed(schemas.OpWorkRead, allRecords)
	r.owner.succeed(schemas.OpAuditRead, schemas.ReadAudit{View: schemas.ViewEntries})
	r.owner.succeed(schemas.OpPolicyExplain, schemas.Explain{AgentID: "coder", Operation: schemas.OpFileRead})
	style := schemas.ContextDraft{
		DisplayName: "Style",
		Category:    schemas.ContextProject,
		Sharing:     schemas.SharingScoped,
		Text:        "Be brief.",
	}
	r.owner.succeed(schemas.OpContextChange, schemas.ChangeContext{ID: "style", Source: &style})
}

func answerAboutFiles(r *rig) {
	agent := r.worker("able", "everything")
	agent.succeed(schemas.OpFileChange, put("a.txt"))
	agent.succeed(schemas.OpFileRead, contents("a.txt"))
	agent.shell("echo two > b.txt")
	r.owner.succeed(schemas.OpWorkspaceUndo, schemas.Undo{})
	r.owner.succeed(schemas.OpWorkspaceDiff, schemas.DiffWorkspace{})
}

func answerAboutConversations(r *rig) {
	r.write("agents/able/skills/tidy/SKILL.md", "---\nname: tidy\ndescription: Tidy up\n---\nTidy up.\n")
	r.write("agents/able/agent.yaml", "{ceiling: everything, skills: [tidy]}")
	r.write("agents/able/SOUL.md", "You help.")
	r.apply()
	for _, scope := range []schemas.Scope{shop, site} {
		r.owner.in(scope).succeed(schemas.OpRegistrationManage, r.registration(scope, "able", "everything"))
	}
	content, err := os.ReadFile("../engine/session/testdata/0.84.4.jsonl")
	check(r.t, err)
	decision := approval(latest[schemas.Workspace](r, site, "main").Ref())
	decision.DecisionKind = schemas.DecideAdoption
	decision.Adoption = &schemas.Adoption{AgentID: "able", Snapshot: schemas.DigestOf(content)}
	r.owner.succeed(schemas.OpSessionAdopt, schemas.AdoptSession{
		AgentID:     "able",
		DecisionRef: r.owner.publish(schemas.OpDecisionIssue, decision),
		Snapshot:    schemas.Body{Base64: content},
	})

	agent := r.owner.launch("able")
	e := agent.execution()
	agent.succeed(schemas.OpSkillRead, schemas.ReadSkill{Name: "tidy", File: "SKILL.md"})
	agent.succeed(schemas.OpMessageReceive, schemas.ReceiveMessages{})
	r.owner.succeed(schemas.OpMessageSend, note("able"))
	r.owner.succeed(schemas.OpConversationRead, schemas.ReadConversation{SessionID: e.SessionID})
	observer := r.owner.connect(e.ID)
	go func() {
		for {
			select {
			case <-observer.events:
			case <-r.t.Context().Done():
				return
			}
		}
	}()
	r.owner.succeed(schemas.OpExecutionTransfer, schemas.TransferExecution{
		ExecutionID:        e.ID,
		ToConnectionID:     observer.id,
		ExpectedGeneration: e.Control.Generation,
	})
	r.owner.succeed(schemas.OpExecutionControl, say(e.ID, observer.id, e.Control.Generation+1, "Go on"))
	r.proveStopped(e.ID)
	<-observer.ended
}

func answerAboutRuns(r *rig) {
	runner, run := r.running()
	task := run.TaskRef.ID
	agent := runner.launch("coder")
	agent.succeed(schemas.OpRunAsk, schemas.AskOwner{Question: "Which?"})
	r.owner.succeed(schemas.OpRunAnswer, schemas.AnswerRun{TaskID: task, Text: "That one"})
	r.owner.succeed(schemas.OpRunWatch, schemas.WatchRun{TaskID: task})

	interrupted := r.interrupt(agent.execution(), agent.shell("echo one > file"), nil)
	r.moveTo("there")
	r.writeOff("here")
	r.owner.succeed(schemas.OpRecoveryRead, schemas.ReadRecovery{})
	r.owner.succeed(schemas.OpRecoveryResolve, schemas.ResolveRecovery{CommandID: interrupted})
	r.owner.succeed(schemas.OpRunRetry, schemas.RetryRun{TaskID: task, Fresh: true})
	r.owner.succeed(schemas.OpRunCancel, schemas.CancelRun{TaskID: task})
}

func answerAboutGivingUp(r *rig) {
	runner, _ := r.running()
	runner.launch("coder").succeed(schemas.OpRunAbandon, schemas.AbandonRun{Reason: "It cannot be done"})
}

func answerAboutPlans(r *rig) {
	r.hire("coder", "everything")
	owner := r.owner.in(shop)
	j := job{asker: owner, checkout: r.t.TempDir()}
	template := schemas.Template{Purpose: "Plan", Criteria: schemas.Criteria(nil, nil), AgentID: "coder", Terms: once}
	order := schemas.OrderRun{Template: template, Plan: true, Source: j.commit("git init -q -b main; echo one > file")}
	ordered := get[schemas.TaskView](owner, schemas.OpRunOrder, order)
	planning := r.move(ordered.Ref, schemas.RunClaimed, schemas.RunRunning)
	j.asker = r.owner.in(planning.Scope)

	runner := j.on(latest[schemas.Assignment](r, planning.Scope, planning.AssignmentID).Ref())
	runner.Caller = Caller{
		Actor:      schemas.Actor{Kind: schemas.Service, ID: "run"},
		RunID:      planning.ID,
		OnBehalfOf: &policy.Owner,
	}
	planner := runner.launch("coder").in(shop).expecting(planning.Planning.DelegationRef)
	plan := schemas.ProposePlan{Objective: "Do", Tasks: []schemas.PlannedTask{{Key: "a", Purpose: "Do"}}}
	mission := planner.publish(schemas.OpPlanPropose, plan)
	proposed := get[schemas.Work](owner, schemas.OpWorkRead, schemas.ReadWork{
		View:      schemas.ViewTasks,
		MissionID: mission.ID,
	})
	owner.succeed(schemas.OpPlanApprove, schemas.ApprovePlan{
		MissionRef: mission,
		TaskRefs:   []schemas.RecordRef{proposed.Tasks[0].Ref},
		AgentID:    "coder",
		Terms:      once,
	})

	r.proveStopped(planner.ExecutionID)
	j.succeed(schemas.OpRunCancel, schemas.CancelRun{TaskID: planning.TaskRef.ID})
	j.task = planning.TaskRef
	j.rebase("echo two > file")

	nightly := schemas.StandingOrder{
		Template:   template,
		Timetable:  &schemas.Timetable{Cron: "0 3 * * *", Timezone: "UTC", CatchUp: "1h"},
		Overlap:    schemas.OverlapAllow,
		Repository: schemas.HostPath(j.checkout),
		Ref:        "refs/heads/main",
		ExpiresAt:  schemas.At(time.Now().Add(time.Hour)),
		MaxFirings: 5,
	}
	owner.succeed(schemas.OpTriggerChange, schemas.ChangeTrigger{
		Name:   "nightly",
		Status: schemas.TriggerActive,
		Order:  &nightly,
	})
	owner.succeed(schemas.OpTriggerFire, schemas.FireTrigger{Name: "nightly"})
}

// helperProgram returns the mosaic-priv in $MOSAIC_TEST_BIN if that is set, or else one built from this tree.
func helperProgram(t testing.TB) string {
	dir := os.Getenv("MOSAIC_TEST_BIN")
	if dir == "" {
		dir = t.TempDir()
		if out, err := exec.Command("go", "build", "-o", dir, "../cmd/mosaic-priv").CombinedOutput(); err != nil {
			t.Fatalf("%v: %s", err, out)
		}
	}
	return filepath.Join(dir, "mosaic-priv")
}

func answerAboutCalls(r *rig) {
	const registry = `nothing: {description: Nothing, approvalClass: human_approval_required, argv: [/bin/true], user: "$UID"}`
	r.Supervisor.Calls.Helper = privilegetest.Start(r.t, helperProgram(r.t), registry).Client
	r.Settings.ApprovalTimeout = time.Hour
	r.owner.succeed(schemas.OpCapabilityRead, schemas.ReadCapabilities{})
	call := get[schemas.CallView](r.owner, schemas.OpCapabilityCall, schemas.CallCapability{Capability: "nothing"})
	r.owner.succeed(schemas.OpApprovalDecide, schemas.DecideApproval{CallID: call.ID, Verdict: schemas.Reject})
}

func answerAboutUpkeep(r *rig) {
	r.Courier = &courier.Courier{Journal: r.Journal, Dir: r.t.TempDir()}
	r.SignIn = func(schemas.Actor, string) (schemas.ConsoleLink, error) {
		return schemas.ConsoleLink{URL: "http://127.0.0.1:1", ExpiresAt: schemas.At(time.Now())}, nil
	}
	admin := r.admin()
	admin.succeed(schemas.OpConsoleOpen, schemas.OpenConsole{})
	admin.succeed(schemas.OpNoticeResend, schemas.ResendNotices{Channel: "absent"})
	admin.succeed(schemas.OpNoticeTest, schemas.TestNotice{Channel: "absent"})
	admin.succeed(schemas.OpAccountResume, schemas.ResumeAccount{Account: "local"})
	admin.succeed(schemas.OpStatusRead, schemas.ReadStatus{})
	admin.succeed(schemas.OpAuditVerify, schemas.VerifyAudit{})
	admin.succeed(schemas.OpStorageBackup, schemas.Backup{
		Dir: schemas.HostPath(filepath.Join(r.t.TempDir(), "backup")),
	})
	r.owner.in(shop).succeed(schemas.OpStoragePrune, schemas.Prune{DryRun: true})
}

func TestABatchTakesTheOperationsThatMayGoFirst(t *testing.T) {
	var batched []schemas.Operation
	for method, add := range reflect.ValueOf(&client.Batch{}).Methods() {
		if method.Type.NumOut() == 0 {
			request := client.In(shop)
			add.Call([]reflect.Value{reflect.ValueOf(request), reflect.Zero(add.Type().In(1))})
			batched = append(batched, request.Operation)
		}
	}
	slices.Sort(batched)
	if want := slices.Sorted(slices.Values(joinable)); !slices.Equal(batched, want) {
		t.Errorf("a batch takes %v, and the broker %v", batched, want)
	}
}
