package broker

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/mosaic-agents/mosaic/engine"
	"github.com/mosaic-agents/mosaic/engine/tools"
	"github.com/mosaic-agents/mosaic/records"
	"github.com/mosaic-agents/mosaic/schemas"
)

func (a asker) tools() *tools.Set {
	e := a.execution()
	return look(a.rig, func(v *records.View) *tools.Set {
		set, err := a.rig.Tools(v, e)
		check(a.rig.t, err)
		return set
	})
}

func (a asker) use(tool, arguments string) schemas.ToolResult {
	return a.tools().Serve(a.rig.t.Context(), engine.Call{ID: "call", Tool: tool, Arguments: []byte(arguments)}).ToolResult
}

func TestAWorkToolPassesItsArgumentsOn(t *testing.T) {
	agent := newRig(t).worker("coder", "contributor")
	for arguments, works := range map[string]bool{
		`{"view": "tasks"}`:                    true,
		`{"view": "tasks", "inProject": true}`: true,
		`{"view": "tasks", "actor": "owner"}`:  false,
	} {
		if got := agent.use("work_read", arguments); got.IsError == works {
			t.Errorf("%s: got %+v", arguments, got)
		}
	}
}

// admitted lists the operations that an execution has had admitted.
func (r *rig) admitted(execution schemas.ID) (operations []schemas.Operation) {
	for _, entry := range r.entries("request.admitted") {
		var body schemas.RequestAdmitted
		check(r.t, json.Unmarshal(entry.Body, &body))
		if entry.ExecutionID == execution {
			operations = append(operations, body.Operation)
		}
	}
	return operations
}

func TestReceivingAMessageIsARequestThatNoRoleHasToList(t *testing.T) {
	r := newRig(t)
	agent := r.worker("coder", "coder")
	const secret = "the deadline moved"
	get[schemas.Message](r.owner, schemas.OpMessageSend, schemas.SendMessage{
		Recipient: schemas.Recipient{AgentID: "coder", Scope: site, Routing: schemas.ToCurrentSession},
		Class:     schemas.MessageNotice,
		Text:      secret,
		ExpiresAt: schemas.At(time.Now().Add(time.Hour)),
	})
	if got := agent.use("message_receive", `{"waitSeconds": 60}`); !strings.Contains(got.Text, secret) {
		t.Errorf("the first call got %+v", got)
	}
	if got := agent.use("message_receive", `{}`); got.Outcome != "none" {
		t.Errorf("the second call got %+v", got)
	}
	want := []schemas.Operation{schemas.OpMessageReceive, schemas.OpMessageReceive}
	if got := r.admitted(agent.ExecutionID); !slices.Equal(got, want) {
		t.Errorf("admitted: %v", got)
	}
	for _, entry := range r.entries("") {
		if strings.Contains(string(entry.Body), secret) {
			t.Errorf("entry %d (%s) shows the text to whoever may read the journal", entry.Seq, entry.Type)
		}
	}
}

func TestOnlyARunningAgentHoldsWhatComesWithALaunch(t *testing.T) {
	r := newRig(t)
	agent := r.worker("coder", "coder")
	own := map[schemas.Operation]any{
		schemas.OpMessageReceive: schemas.ReceiveMessages{},
		schemas.OpSkillRead:      schemas.ReadSkill{Name: "absent", File: "SKILL.md"},
		schemas.OpRunAbandon:     schemas.AbandonRun{Reason: "It cannot be done"},
		schemas.OpProcessControl: schemas.ControlProcess{CommandID: "absent"},
		schemas.OpToolCall:       greeting("hello"),
	}
	for operation, parameters := range own {
		r.owner.denied(operation, parameters, "only an agent")
		agent.in(nextDoor).denied(operation, parameters, "")
	}
	agent.refused(schemas.OpSkillRead, own[schemas.OpSkillRead], schemas.ReasonMissingState, "no skill named")

	check(t, r.Journal.Write(t.Context(), records.Supervisor, func(tx *records.Tx) error {
		tx.Executions.Stop(tx.Executions.Known(agent.ExecutionID),
			schemas.ExecutionStopping{Reason: schemas.StopRequested})
		return nil
	}))
	for operation, parameters := range own {
		agent.refused(operation, parameters, schemas.ReasonControlConflict, "has been stopped")
	}
}

func TestOnlyTheWorkingAgentOfARunHasTheToolToGiveItUp(t *testing.T) {
	cannot := schemas.AbandonRun{Reason: "It cannot be done"}
	outsider := func(agent asker) {
		t.Helper()
		agent.denied(schemas.OpRunAbandon, cannot, "only the agent that is working")
		if got := agent.use("give_up", `{"reason": "No"}`); !strings.Contains(got.Text, "no tool named") {
			t.Errorf("it was offered: %+v", got)
		}
	}
	outsider(newRig(t).worker("coder", "coder"))

	r := newRig(t)
	runner, run := r.running()
	r.hire("judge", "reviewer")
	unassigned := r.owner
	unassigned.Caller = runner.Caller
	outsider(unassigned.launch("judge"))

	agent := runner.launch("coder")
	agent.succeed(schemas.OpRunAsk, schemas.AskOwner{Question: "Which?"})
	if got := agent.use("give_up", `{"reason": " "}`); !got.IsError {
		t.Errorf("a blank reason got %+v", got)
	}
	if got := agent.use("give_up", `{"reason": "No"}`); got.IsError {
		t.Fatalf("got %+v", got)
	}
	after := look(r, func(v *records.View) schemas.Run { return v.Runs.Known(run.ID) })
	if after.Status != schemas.RunFailed || !after.GaveUp || after.Attempts != run.Attempts {
		t.Errorf("the run is %+v", after)
	}
	agent.refused(schemas.OpFileChange, put("late"), schemas.ReasonControlConflict, "")
	r.owner.succeed(schemas.OpRunRetry, schemas.RetryRun{TaskID: run.TaskRef.ID})
}
