package records

import "slices"

// Signal tells a workflow what has happened. The workflow then reads the journal, so a signal itself causes nothing.
type Signal string

// The signals.
const (
	// SignalRestart says that the daemon has started again, so an activity that was under way is lost.
	SignalRestart Signal = "restart"
	// SignalRecovery says that a command or a call whose outcome is unknown has been settled.
	SignalRecovery Signal = "recovery"
	// SignalStop says that an execution is to stop, and SignalEngineLost that nothing supervises its engine.
	SignalStop       Signal = "stop"
	SignalEngineLost Signal = "engine-lost"
	// SignalApproval says that a privileged call was decided, and SignalWithdrawal that it was taken back.
	SignalApproval   Signal = "approval"
	SignalWithdrawal Signal = "withdrawal"
	// SignalAnswer says that a person has answered a run's question.
	SignalAnswer Signal = "answer"
	// SignalCancel says that a run was cancelled, and SignalFailure that a request has failed it.
	SignalCancel  Signal = "cancel"
	SignalFailure Signal = "failure"
	// SignalRetry says that a run which had ended is queued again.
	SignalRetry Signal = "retry"
	// SignalResume says that a person has ended the wait for an account, and SignalBudget that the day's has changed.
	SignalResume Signal = "resume"
	SignalBudget Signal = "budget"
	// SignalPrerequisite says that a task which a run waits for has changed.
	SignalPrerequisite Signal = "prerequisite"
	// SignalCandidate says that one of a run's candidates has ended.
	SignalCandidate Signal = "candidate"
	// SignalForge says that something has happened on a forge, and SignalResult that a published task has moved on.
	SignalForge  Signal = "forge"
	SignalResult Signal = "result"
	// SignalHostLost says that a host has gone away, perhaps with signals that it had yet to send.
	SignalHostLost Signal = "host-lost"
	// SignalTransfer says that someone has asked to hand over the control of an execution.
	SignalTransfer Signal = "transfer"
	// SignalMessage says that a message was sent or has ended, and SignalReceiver that an engine started or stopped.
	SignalMessage  Signal = "message"
	SignalReceiver Signal = "receiver"
	// SignalWorkspace says that a workspace's record has changed, and SignalSettlement that work in it has ended.
	SignalWorkspace  Signal = "workspace"
	SignalSettlement Signal = "settlement"
)

// Signals lists them all. The outbox stores a signal as its place here, from 1, so add to the end only.
var Signals = []Signal{
	SignalRestart,
	SignalRecovery,
	SignalStop,
	SignalEngineLost,
	SignalApproval,
	SignalWithdrawal,
	SignalAnswer,
	SignalCancel,
	SignalFailure,
	SignalRetry,
	SignalResume,
	SignalBudget,
	SignalPrerequisite,
	SignalHostLost,
	SignalTransfer,
	SignalMessage,
	SignalReceiver,
	SignalWorkspace,
	SignalSettlement,
	SignalCandidate,
	SignalForge,
	SignalResult,
}

// number is 0 for no signal.
func (s Signal) number() int { return slices.Index(Signals, s) + 1 }

// signalNumbered takes a number that only a later version knows for a restart, which every workflow acts on.
func signalNumbered(number int) Signal {
	switch {
	case number == 0:
		return ""
	case number > len(Signals):
		return SignalRestart
	}
	return Signals[number-1]
}
