package broker

import (
	"slices"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"

	"github.com/mosaic-agents/mosaic/schemas"
)

func TestTheTableHoldsEveryOperationAndNoOther(t *testing.T) {
	var document struct {
		Defs struct {
			Operation struct {
				Enum []schemas.Operation `json:"enum"`
			}
		} `json:"$defs"`
	}
	check(t, json.Unmarshal([]byte(schemas.Document), &document))
	if all := slices.Sorted(slices.Values(document.Defs.Operation.Enum)); !slices.Equal(all, Operations()) {
		t.Errorf("the schema has %v, and the table %v", all, Operations())
	}
	core := strings.Fields(`assignment.change audit.read command.execute conversation.observe conversation.read decision.issue
		execution.control execution.launch execution.transfer file.change file.read message.send mission.accept mission.change
		mission.create project.change project.create registration.manage result.submit session.adopt task.accept task.change
		task.create work.propose work.read workspace.change workspace.create workspace.reopen workspace.retire`)
	held := slices.DeleteFunc(core, func(name string) bool { return table[schemas.Operation(name)].handler == nil })
	if len(held) != 29 {
		t.Errorf("of the 29 core operations, the table has only %v", held)
	}
}

// samples gives each operation well-formed parameters.
func samples(r *rig) map[schemas.Operation]any {
	ref := schemas.RecordRef{Kind: schemas.KindTask, ID: "absent", Scope: site, Revision: 1}
	project := schemas.CreateProject{Project: latest[schemas.Project](r, shop, "shop").Payload}
	mission := schemas.PutMission{
		ID:      "new",
		Mission: schemas.Mission{Objective: "Launch", Criteria: draft("").Task.Criteria, Status: schemas.WorkProposed},
	}
	run, none := schemas.CancelRun{TaskID: "absent"}, struct{}{}
	return map[schemas.Operation]any{
		"timeline.read":       schemas.ReadTimeline{View: schemas.ViewTimeline, Thread: schemas.Thread{AgentID: "coder"}},
		"server.inspect":      schemas.InspectServer{Server: "absent"},
		"run.fork":            schemas.ForkRun{TaskID: "absent", Step: 1},
		"workspace.rewind":    schemas.RewindWorkspace{Thread: schemas.Thread{AgentID: "coder"}, Step: 1},
		"project.create":      project,
		"project.change":      project,
		"mission.create":      mission,
		"mission.change":      mission,
		"task.create":         draft("new"),
		"task.change":         draft("new"),
		"run.cancel":          run,
		"run.retry":           run,
		"run.watch":           run,
		"workspace.retire":    none,
		"workspace.reopen":    none,
		"workspace.undo":      none,
		"result.submit":       none,
		"recovery.read":       none,
		"config.apply":        none,
		"audit.verify":        none,
		"storage.prune":       none,
		"storage.backup":      schemas.Backup{Dir: "/absent"},
		"workspace.create":    schemas.CreateWorkspace{ID: "new", DisplayName: "New"},
		"workspace.change":    schemas.ChangeWorkspace{DisplayName: "New"},
		"registration.manage": r.registration(shop, "reviewer", "reviewer"),
		"mission.accept":      schemas.AcceptMission{MissionRef: ref, Verdict: schemas.Accept},
		"task.accept":         schemas.AcceptTask{TaskRef: ref, Tree: schemas.DigestOf(nil), Verdict: schemas.Accept},
		"task.land":           schemas.LandTask{TaskRef: ref, Tree: schemas.DigestOf(nil)},
		"landing.check":       combined(emptyTree, emptyTree, "", "true"),
		"result.drop":         schemas.DropResult{TaskID: "absent", Tree: schemas.DigestOf(nil), Undo: true},
		"forge.change":        schemas.ChangeForge{Remove: true},
		"forge.read":          schemas.ReadForge{},
		"issue.read":          schemas.ReadIssue{Number: 1},
		"task.publish":        schemas.PublishTask{TaskID: "absent", Tree: schemas.DigestOf(nil)},
		"assignment.change":   r.assigning("able", "able"),
		"decision.issue":      approval(ref),
		"work.read":           allRecords,
		"work.propose":        schemas.ProposeWork{Proposal: "More"},
		"file.read":           listing,
		"file.change":         put("a.txt"),
		"command.execute": schemas.Shell(schemas.Execution{
			ID: "absent", Launch: schemas.Launch{Generation: 1},
		}, "true"),
		"conversation.read":    schemas.ReadConversation{SessionID: "absent"},
		"conversation.observe": schemas.ObserveConversation{ExecutionID: "absent"},
		"execution.launch":     schemas.LaunchExecution{AgentID: "able", Mode: schemas.LaunchNoEngine},
		"execution.control": schemas.ControlExecution{
			ExecutionID: "absent",
			Generation:  1,
			Action:      schemas.ControlStop,
		},
		"execution.transfer": schemas.TransferExecution{
			ExecutionID:        "absent",
			ToConnectionID:     "absent",
			ExpectedGeneration: 1,
		},
		"message.send": schemas.SendMessage{
			Recipient: schemas.Recipient{AgentID: "able", Scope: site, Routing: schemas.ToCurrentSession},
			Class:     schemas.MessageNotice,
			Text:      "Hello",
			ExpiresAt: "2200-01-01T00:00:00.000Z",
		},
		"audit.read": schemas.ReadAudit{View: schemas.ViewEntries},
		"session.adopt": schemas.AdoptSession{
			AgentID:     "able",
			DecisionRef: ref,
			Snapshot:    schemas.Body{Text: new("")},
		},
		"context.change":   schemas.ChangeContext{ID: "absent", Withdraw: true},
		"workspace.rebase": none,
		"workspace.diff":   none,
		"capability.read":  none,
		"run.ask":          schemas.AskOwner{Question: "Why?"},
		"run.answer":       run,
		"capability.call":  schemas.CallCapability{Capability: "absent"},
		"approval.decide":  schemas.DecideApproval{CallID: "absent", Verdict: schemas.Reject},
		"host.change":      schemas.ChangeHost{HostID: "absent", Status: schemas.HostDraining},
		"notice.resend":    schemas.ResendNotices{Channel: "absent"},
		"notice.test":      schemas.TestNotice{Channel: "absent"},
		"status.read":      none,
		"console.open":     none,
		"account.resume":   schemas.ResumeAccount{Account: "local"},
		"run.order": schemas.OrderRun{Template: schemas.Template{
			Purpose:  "Do",
			Criteria: schemas.Criteria(nil, nil),
			AgentID:  "able",
			Terms:    schemas.Terms{MaxAttempts: 1},
		}},
		"plan.propose": schemas.ProposePlan{
			Objective: "Do", Tasks: []schemas.PlannedTask{{Key: "a", Purpose: "Do"}},
		},
		"plan.approve": schemas.ApprovePlan{
			MissionRef: ref,
			TaskRefs:   []schemas.RecordRef{ref},
			AgentID:    "able",
			Terms:      schemas.Terms{MaxAttempts: 1},
		},
		"trigger.change":   schemas.ChangeTrigger{Name: "absent", Status: schemas.TriggerPaused},
		"trigger.fire":     schemas.FireTrigger{Name: "absent"},
		"run.submit":       schemas.SubmitRun{Terms: schemas.Terms{MaxAttempts: 1}},
		"recovery.resolve": schemas.ResolveRecovery{CommandID: "absent"},
		"policy.explain":   schemas.Explain{AgentID: "able", Operation: schemas.OpFileRead},
	}
}

func allBut(operation schemas.Operation) []schemas.Operation {
	return slices.DeleteFunc(Operations(), func(o schemas.Operation) bool { return o == operation })
}

// Each requester holds every other operation, so none can stand in for the missing one.
func TestEachOperationIsRefusedWithoutItsOwnGrant(t *testing.T) {
	r := newRig(t)
	lacking := map[schemas.Operation]asker{}
	for _, operation := range Operations() {
		lacking[operation] = r.invite("without-"+schemas.ID(operation),
			schemas.Role{Grant: grant(allBut(operation)...)}, "shop")
	}
	holder := r.invite("holder", schemas.Role{Grant: grant(Operations()...)}, "shop")
	r.hire("able", "everything")
	assignment, parameters := r.assign("able", "able"), samples(r)

	for _, operation := range slices.DeleteFunc(Operations(), schemas.Operation.ComesWithLaunch) {
		if parameters[operation] == nil {
			t.Fatalf("add a sample of %s", operation)
		}
		scope := map[schemas.ScopeKind]schemas.Scope{
			"system":    schemas.System(),
			"project":   shop,
			"workspace": site,
		}[slices.Max(table[operation].scopes)]
		if slices.Contains(table[operation].scopes, schemas.ProjectScope) {
			scope = shop
		}
		agent := r.owner.on(assignment).channel(schemas.LaunchExecution{
			AgentID:      "able",
			Mode:         schemas.LaunchNoEngine,
			Restrictions: &schemas.Restrictions{Operations: allBut(operation)},
		})
		says := "does not allow " + string(operation)
		if scope == schemas.System() {
			says = "" // nobody but the owner is a member there
		}
		before := r.effects()
		lacking[operation].in(scope).denied(operation, parameters[operation], says)
		agent.in(scope).denied(operation, parameters[operation], says)
		if r.effects() != before {
			t.Errorf("a refused %s had an effect", operation)
		}
		got := holder.in(scope).send(operation, parameters[operation])
		if says != "" && strings.Contains(got.Message, says) {
			t.Errorf("%s is refused to its holder too: %s", operation, got.Message)
		}
	}
}

func TestAServiceHasNoRightsOfItsOwn(t *testing.T) {
	service := newRig(t).owner
	service.Actor = schemas.Actor{Kind: schemas.Service, ID: "owner"}
	service.denied(schemas.OpWorkRead, allRecords, "nothing grants")
}
