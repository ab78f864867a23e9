package schemas

import "slices"

// Operation is an exact permission name. Each is denied unless a role or a launch grants it, and none
// implies another.
type Operation string

// Operations on records, files, commands and executions.
const (
	OpProjectCreate       Operation = "project.create"
	OpProjectChange       Operation = "project.change"
	OpWorkspaceCreate     Operation = "workspace.create"
	OpWorkspaceChange     Operation = "workspace.change"
	OpWorkspaceRetire     Operation = "workspace.retire"
	OpWorkspaceReopen     Operation = "workspace.reopen"
	OpRegistrationManage  Operation = "registration.manage"
	OpMissionCreate       Operation = "mission.create"
	OpMissionChange       Operation = "mission.change"
	OpMissionAccept       Operation = "mission.accept"
	OpTaskCreate          Operation = "task.create"
	OpTaskChange          Operation = "task.change"
	OpTaskAccept          Operation = "task.accept"
	OpAssignmentChange    Operation = "assignment.change"
	OpDecisionIssue       Operation = "decision.issue"
	OpWorkRead            Operation = "work.read"
	OpWorkPropose         Operation = "work.propose"
	OpResultSubmit        Operation = "result.submit"
	OpFileRead            Operation = "file.read"
	OpFileChange          Operation = "file.change"
	OpCommandExecute      Operation = "command.execute"
	OpConversationRead    Operation = "conversation.read"
	OpConversationObserve Operation = "conversation.observe"
	OpExecutionLaunch     Operation = "execution.launch"
	OpExecutionControl    Operation = "execution.control"
	OpExecutionTransfer   Operation = "execution.transfer"
	OpMessageSend         Operation = "message.send"
	OpAuditRead           Operation = "audit.read"
	OpSessionAdopt        Operation = "session.adopt"
)

// Operations on context, unattended runs, recovery and upkeep.
const (
	OpContextChange   Operation = "context.change"
	OpWorkspaceRebase Operation = "workspace.rebase"
	OpRunOrder        Operation = "run.order"
	OpPlanPropose     Operation = "plan.propose"
	OpPlanApprove     Operation = "plan.approve"
	OpTriggerChange   Operation = "trigger.change"
	OpTriggerFire     Operation = "trigger.fire"
	OpAccountResume   Operation = "account.resume"
	OpConsoleOpen     Operation = "console.open"
	OpRunAsk          Operation = "run.ask"
	OpRunAnswer       Operation = "run.answer"
	OpWorkspaceDiff   Operation = "workspace.diff"
	OpCapabilityRead  Operation = "capability.read"
	OpCapabilityCall  Operation = "capability.call"
	OpApprovalDecide  Operation = "approval.decide"
	OpNoticeResend    Operation = "notice.resend"
	OpNoticeTest      Operation = "notice.test"
	OpStatusRead      Operation = "status.read"
	OpRunSubmit       Operation = "run.submit"
	OpRunCancel       Operation = "run.cancel"
	OpRunRetry        Operation = "run.retry"
	OpRunWatch        Operation = "run.watch"
	OpWorkspaceUndo   Operation = "workspace.undo"
	OpRecoveryRead    Operation = "recovery.read"
	OpRecoveryResolve Operation = "recovery.resolve"
	OpPolicyExplain   Operation = "policy.explain"
	OpConfigApply     Operation = "config.apply"
	OpAuditVerify     Operation = "audit.verify"
	OpStoragePrune    Operation = "storage.prune"
	OpHostChange      Operation = "host.change"
	OpTaskLand        Operation = "task.land"
	OpLandingCheck    Operation = "landing.check"
	OpResultDrop      Operation = "result.drop"
	OpTimelineRead    Operation = "timeline.read"
	OpRunFork         Operation = "run.fork"
	OpWorkspaceRewind Operation = "workspace.rewind"
	OpStorageBackup   Operation = "storage.backup"
)

// Operations on forges.
const (
	OpForgeChange   Operation = "forge.change"
	OpForgeRead     Operation = "forge.read"
	OpIssueRead     Operation = "issue.read"
	OpTaskPublish   Operation = "task.publish"
	OpServerInspect Operation = "server.inspect"
)

// Operations by which a running agent reads or ends what is its own already, or uses the tools that its roles name.
const (
	OpMessageReceive Operation = "message.receive"
	OpSkillRead      Operation = "skill.read"
	OpRunAbandon     Operation = "run.abandon"
	OpProcessControl Operation = "process.control"
	OpToolCall       Operation = "tool.call"
)

// ComesWithLaunch reports whether every running agent holds the operation, whatever its role lists.
// Nobody else can send such an operation.
func (o Operation) ComesWithLaunch() bool {
	return slices.Contains([]Operation{OpMessageReceive, OpSkillRead, OpRunAbandon, OpProcessControl, OpToolCall}, o)
}
