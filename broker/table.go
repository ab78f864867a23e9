package broker

import (
	"maps"
	"slices"

	"github.com/mosaic-agents/mosaic/broker/access"
	"github.com/mosaic-agents/mosaic/broker/views"
	"github.com/mosaic-agents/mosaic/broker/work"
	"github.com/mosaic-agents/mosaic/schemas"
)

// row is all that is particular to an operation. One with no row is refused.
type row struct {
	scopes  []schemas.ScopeKind
	needs   access.Need
	handler handler
}

var (
	ofSystem    = []schemas.ScopeKind{schemas.SystemScope}
	ofProject   = []schemas.ScopeKind{schemas.ProjectScope}
	ofWorkspace = []schemas.ScopeKind{schemas.WorkspaceScope}
	inProject   = []schemas.ScopeKind{schemas.ProjectScope, schemas.WorkspaceScope}
	anywhere    = []schemas.ScopeKind{schemas.SystemScope, schemas.ProjectScope, schemas.WorkspaceScope}
)

// table is filled in by init, since some of its handlers make requests of their own.
var table map[schemas.Operation]row

func init() {
	table = map[schemas.Operation]row{
		schemas.OpProjectCreate:      {ofProject, access.GrantOnly, writes(work.CreateProject)},
		schemas.OpProjectChange:      {ofProject, access.GrantOnly, writes(work.ChangeProject)},
		schemas.OpWorkspaceCreate:    {ofProject, access.OpenScope, changes(createWorkspace)},
		schemas.OpWorkspaceChange:    {ofWorkspace, access.OpenScope, writes(work.ChangeWorkspace)},
		schemas.OpRegistrationManage: {inProject, access.GrantOnly, writes(work.ManageRegistration)},
		schemas.OpMissionCreate:      {inProject, access.OpenScope, writes(work.PutMission)},
		schemas.OpMissionChange:      {inProject, access.OpenScope, writes(work.PutMission)},
		schemas.OpMissionAccept:      {inProject, access.OpenScope, writes(work.AcceptMission)},
		schemas.OpTaskCreate:         {inProject, access.OpenScope, writes(work.PutTask)},
		schemas.OpTaskChange:         {inProject, access.OpenScope, writes(work.PutTask)},
		schemas.OpTaskAccept:         {ofWorkspace, access.OpenScope, writes(work.AcceptTask)},
		schemas.OpAssignmentChange:   {ofWorkspace, access.OpenScope, writes(work.ChangeAssignment)},
		schemas.OpDecisionIssue:      {anywhere, access.GrantOnly, writes(work.IssueDecision)},
		schemas.OpWorkRead:           {anywhere, access.GrantOnly, shows(views.Viewer.Work)},
		schemas.OpWorkPropose:        {inProject, access.OpenScope, writes(work.ProposeWork)},
		schemas.OpResultSubmit:       {ofWorkspace, access.Performer, decoded(submitResult)},
		schemas.OpFileRead:           {ofWorkspace, access.GrantOnly, decoded(readFile)},
		schemas.OpFileChange:         {ofWorkspace, access.Performer, decoded(changeFile)},
		schemas.OpCommandExecute:     {ofWorkspace, access.Performer, decoded(executeCommand)},
		schemas.OpExecutionLaunch:    {ofWorkspace, access.OpenScope, decoded(launchExecution)},
		schemas.OpExecutionControl:   {ofWorkspace, access.GrantOnly, decoded(controlExecution)},
		schemas.OpAuditRead:          {anywhere, access.GrantOnly, decoded(readAudit)},

		schemas.OpWorkspaceRetire:     {ofWorkspace, access.GrantOnly, decoded(retireWorkspace)},
		schemas.OpWorkspaceReopen:     {ofWorkspace, access.GrantOnly, changes(reopenWorkspace)},
		schemas.OpConversationRead:    {ofWorkspace, access.GrantOnly, reads(views.ReadConversation)},
		schemas.OpConversationObserve: {ofWorkspace, access.GrantOnly, decoded(observeConversation)},
		schemas.OpExecutionTransfer:   {ofWorkspace, access.OpenScope, decoded(transferExecution)},
		schemas.OpMessageSend:         {ofWorkspace, access.OpenScope, decoded(sendMessage)},
		schemas.OpSessionAdopt:        {ofWorkspace, access.OpenScope, decoded(adoptSession)},
		schemas.OpContextChange:       {anywhere, access.GrantOnly, changes(changeContext)},
		schemas.OpMessageReceive:      {ofWorkspace, access.GrantOnly, decoded(receiveMessages)},
		schemas.OpProcessControl:      {ofWorkspace, access.GrantOnly, decoded(controlProcess)},
		schemas.OpToolCall:            {ofWorkspace, access.Performer, decoded(callTool)},
		schemas.OpServerInspect:       {ofProject, access.OpenScope, decoded(inspectServer)},
		schemas.OpSkillRead:           {ofWorkspace, access.GrantOnly, reads(views.ReadSkill)},

		schemas.OpWorkspaceRebase: {ofWorkspace, access.OpenScope, decoded(rebaseWorkspace)},
		schemas.OpWorkspaceRewind: {ofWorkspace, access.OpenScope, decoded(rewindWorkspace)},
		schemas.OpRunFork:         {ofWorkspace, access.GrantOnly, decoded(forkRun)},
		schemas.OpTimelineRead:    {ofWorkspace, access.GrantOnly, decoded(readTimeline)},
		schemas.OpRunOrder:        {ofProject, access.OpenScope, decoded(orderRun)},
		schemas.OpPlanPropose:     {ofProject, access.OpenScope, changes(proposePlan)},
		schemas.OpPlanApprove:     {ofProject, access.OpenScope, changes(approvePlan)},
		schemas.OpTriggerChange:   {ofProject, access.GrantOnly, changes(changeTrigger)},
		schemas.OpTriggerFire:     {ofProject, access.GrantOnly, decoded(fireTrigger)},
		schemas.OpAccountResume:   {ofSystem, access.GrantOnly, writes(resumeAccount)},
		schemas.OpConsoleOpen:     {ofSystem, access.GrantOnly, decoded(openConsole)},
		schemas.OpRunAsk:          {ofWorkspace, access.Performer, writes(askOwner)},
		schemas.OpRunAbandon:      {ofWorkspace, access.GrantOnly, writes(abandonRun)},
		schemas.OpRunAnswer:       {ofWorkspace, access.OpenScope, changes(answerRun)},
		schemas.OpWorkspaceDiff:   {ofWorkspace, access.GrantOnly, decoded(diffWorkspace)},
		schemas.OpCapabilityRead:  {anywhere, access.GrantOnly, decoded(readCapabilities)},
		schemas.OpCapabilityCall:  {ofWorkspace, access.OpenScope, decoded(callCapability)},
		schemas.OpApprovalDecide:  {ofWorkspace, access.GrantOnly, decoded(decideApproval)},
		schemas.OpNoticeResend:    {ofSystem, access.GrantOnly, writes(resendNotices)},
		schemas.OpNoticeTest:      {ofSystem, access.GrantOnly, decoded(testNotice)},
		schemas.OpTaskLand:        {ofWorkspace, access.GrantOnly, changes(landTask)},
		schemas.OpLandingCheck:    {ofWorkspace, access.OpenScope, decoded(checkLanding)},
		schemas.OpResultDrop:      {ofWorkspace, access.OpenScope, decoded(dropResult)},
		schemas.OpForgeChange:     {ofProject, access.GrantOnly, decoded(changeForge)},
		schemas.OpForgeRead:       {anywhere, access.GrantOnly, reads(readForges)},
		schemas.OpIssueRead:       {ofProject, access.GrantOnly, decoded(readIssue)},
		schemas.OpTaskPublish:     {ofWorkspace, access.OpenScope, writes(publishTask)},
		schemas.OpStatusRead:      {anywhere, access.GrantOnly, shows(views.Viewer.Status)},
		schemas.OpRunSubmit:       {ofWorkspace, access.OpenScope, decoded(submitRun)},
		schemas.OpRunCancel:       {ofWorkspace, access.GrantOnly, writes(cancelRun)},
		schemas.OpRunRetry:        {ofWorkspace, access.OpenScope, changes(retryRun)},
		schemas.OpRunWatch:        {ofWorkspace, access.GrantOnly, decoded(watchRun)},
		schemas.OpWorkspaceUndo:   {ofWorkspace, access.OpenScope, decoded(undo)},
		schemas.OpRecoveryRead:    {anywhere, access.GrantOnly, shows(views.Viewer.Recovery)},
		schemas.OpRecoveryResolve: {ofWorkspace, access.GrantOnly, decoded(resolveRecovery)},
		schemas.OpPolicyExplain:   {ofWorkspace, access.GrantOnly, reads(views.Explain)},
		schemas.OpConfigApply:     {ofSystem, access.GrantOnly, decoded(applyConfig)},
		schemas.OpAuditVerify:     {ofSystem, access.GrantOnly, decoded(verifyAudit)},
		schemas.OpStoragePrune:    {ofProject, access.GrantOnly, decoded(prune)},
		schemas.OpHostChange:      {ofSystem, access.GrantOnly, changes(changeHost)},
		schemas.OpStorageBackup:   {ofSystem, access.GrantOnly, decoded(backUp)},
	}
}

// concerns lists the kinds of record that an operation has to name, in its own scope or its project's.
// Its holder can learn whether those exist; any other reference needs work.read.
var concerns = map[schemas.Operation][]schemas.RecordKind{
	schemas.OpProjectChange:      {schemas.KindProject},
	schemas.OpWorkspaceCreate:    {schemas.KindProject},
	schemas.OpWorkspaceChange:    {schemas.KindWorkspace},
	schemas.OpWorkspaceRebase:    {schemas.KindWorkspace},
	schemas.OpWorkspaceRetire:    {schemas.KindWorkspace},
	schemas.OpWorkspaceReopen:    {schemas.KindWorkspace},
	schemas.OpRegistrationManage: {schemas.KindRegistration},
	schemas.OpMissionCreate:      {schemas.KindMission, schemas.KindDecision},
	schemas.OpMissionChange:      {schemas.KindMission, schemas.KindDecision},
	schemas.OpMissionAccept:      {schemas.KindMission},
	schemas.OpTaskCreate:         {schemas.KindTask, schemas.KindMission, schemas.KindDecision},
	schemas.OpTaskChange:         {schemas.KindTask, schemas.KindMission, schemas.KindDecision},
	schemas.OpTaskAccept:         {schemas.KindTask},
	schemas.OpTaskLand:           {schemas.KindTask},
	schemas.OpLandingCheck:       {schemas.KindAssignment},
	schemas.OpAssignmentChange:   {schemas.KindAssignment, schemas.KindTask, schemas.KindDecision},
	schemas.OpDecisionIssue:      {schemas.KindDecision, schemas.KindTask, schemas.KindMission},
	schemas.OpResultSubmit:       {schemas.KindAssignment},
	schemas.OpFileChange:         {schemas.KindAssignment},
	schemas.OpCommandExecute:     {schemas.KindAssignment},
	schemas.OpToolCall:           {schemas.KindAssignment},
	schemas.OpExecutionLaunch:    {schemas.KindAssignment},
	schemas.OpExecutionControl:   {schemas.KindAssignment},
	schemas.OpRunSubmit:          {schemas.KindAssignment},
	schemas.OpSessionAdopt:       {schemas.KindDecision},
}

// Operations lists the table's operations.
func Operations() []schemas.Operation { return slices.Sorted(maps.Keys(table)) }
