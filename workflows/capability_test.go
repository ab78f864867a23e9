package workflows

import (
	"testing"
	"time"

	"github.com/mosaic-agents/mosaic/activities"
	"github.com/mosaic-agents/mosaic/records"
	"github.com/mosaic-agents/mosaic/schemas"
)

func TestACallRunsOnceItIsApprovedAndNeverAgain(t *testing.T) {
	is := func(status schemas.CallStatus, wait schemas.Duration) answer {
		return gives("ExamineCall", activities.Call{Status: status, Wait: wait})
	}
	ready := gives("ExamineCall", activities.Call{Status: schemas.CallApproved, Ready: true})
	exits := func(code *int) answer {
		return gives("RunCall", activities.Call{Status: schemas.CallFinished, ExitCode: code})
	}
	waiting := is(schemas.CallWaiting, "24h")
	const waits = "ExamineCall\nWait for a person's signature (signal approval), up to 1h0m0s\n"
	play(t, Capability, CapabilityInput{Subject: subject}, map[string]scenario{
		"approved": {
			answers: []answer{waiting, ready, exits(new(0))},
			events:  []event{signal(time.Minute, records.SignalApproval)},
			trace:   waits + "1m0s: ExamineCall\nRunCall once\n" + `completed {"status":"finished","exitCode":0}`,
		},
		"denied": {
			answers: []answer{waiting, is(schemas.CallDenied, "")},
			events:  []event{signal(time.Minute, records.SignalApproval)},
			trace:   waits + "1m0s: ExamineCall\nended as denied",
		},
		"withdrawn": {
			answers: []answer{waiting, is(schemas.CallWithdrawn, "")},
			events:  []event{signal(time.Minute, records.SignalWithdrawal)},
			trace:   waits + "1m0s: ExamineCall\ncancelled",
		},
		"expired": {
			answers: []answer{is(schemas.CallWaiting, "5m"), is(schemas.CallExpired, "")},
			trace: `ExamineCall
				Wait for a person's signature (signal approval), up to 5m0s
				5m0s: ExamineCall
				ended as expired`,
		},
		"the helper is down, and the call then fails": {
			answers: []answer{is(schemas.CallApproved, "2s"), ready, exits(new(4))},
			trace: `ExamineCall
				Wait for the helper to answer, up to 2s
				2s: ExamineCall
				RunCall once
				ended as failed: exit 4`,
		},
		"it has no exit code": {
			answers: []answer{ready, exits(nil)},
			trace:   "ExamineCall\nRunCall once\nended as failed",
		},
		"its activity is lost": {
			answers: []answer{
				ready,
				lost("RunCall"),
				is(schemas.CallUnknown, "2s"),
				gives("ExamineCall", activities.Call{Status: schemas.CallUnknown, Proven: true}),
				is(schemas.CallRecovered, ""),
			},
			events: []event{signal(time.Minute, records.SignalRecovery)},
			trace: `ExamineCall
				RunCall once
				ExamineCall
				listed as unknown
				Wait for the proof that it is gone, up to 2s
				2s: ExamineCall
				` + waitsForDecision + `1h0m0s
				1m0s: ExamineCall
				ended as unknown: settled by person`,
		},
		"a restart before its permit": {
			answers: []answer{ready, hangs("RunCall"), is(schemas.CallRefused, "")},
			events:  []event{signal(time.Minute, records.SignalRestart)},
			trace:   "ExamineCall\nRunCall once\n1m0s: ExamineCall\nended as refused",
		},
		"a long wait": {
			answers: []answer{waiting, waiting},
			events:  []event{grow(time.Minute)},
			trace:   waits + "1h0m0s: ExamineCall\n" + `continued on q-home with {"id":"subject","indexed":true}`,
		},
		"cancelled": {
			answers: []answer{waiting},
			events:  []event{cancel(time.Minute)},
			trace:   waits + "1m0s: cancelled",
		},
	})
}

func TestAToolIsCalledAtOnceAndNeverAgain(t *testing.T) {
	play(t, Capability, CapabilityInput{Subject: subject, Tool: true}, map[string]scenario{
		"answered": {
			answers: []answer{gives("RunCall", activities.Call{Status: schemas.CallFinished, Answered: true})},
			trace:   "RunCall once\n" + `completed {"status":"finished","answered":true}`,
		},
		"its activity is lost": {
			answers: []answer{
				lost("RunCall"),
				gives("ExamineCall", activities.Call{Status: schemas.CallUnknown, Proven: true}),
				gives("ExamineCall", activities.Call{Status: schemas.CallRecovered}),
			},
			events: []event{signal(time.Minute, records.SignalRecovery)},
			trace: `RunCall once
				ExamineCall
				listed as unknown
				Wait for a person to settle an unknown outcome (signal recovery), up to 1h0m0s
				1m0s: ExamineCall
				ended as unknown: settled by person`,
		},
	})
}
