package broker

import (
	"os"
	"path/filepath"

	"github.com/mosaic-agents/mosaic/engine"
	"github.com/mosaic-agents/mosaic/engine/session"
	"github.com/mosaic-agents/mosaic/records"
	"github.com/mosaic-agents/mosaic/schemas"
)

// stepped returns a task whose agent has taken one step, and whose run has been cancelled.
func (r *rig) stepped() schemas.ID {
	runner, run := r.running()
	agent := runner.launch("coder")
	agent.shell("echo one > file")
	e := agent.execution()
	recorded, err := os.ReadFile("../engine/session/testdata/0.84.4.jsonl")
	check(r.t, err)
	conversation, err := session.Import(recorded)
	check(r.t, err)
	dir := r.Supervisor.Disk.SessionDir(e.SessionID)
	check(r.t, os.MkdirAll(dir, 0o700))
	check(r.t, os.WriteFile(filepath.Join(dir, engine.SessionFile), conversation.File, 0o600))
	check(r.t, r.Journal.Write(r.t.Context(), records.Supervisor, func(tx *records.Tx) error {
		prompt := tx.Artifacts.PutText(schemas.ArtifactPrompt, "Work")
		tx.Executions.Append(e, schemas.EntryTurnStarted, schemas.TurnStarted{PromptRef: prompt})
		tx.Executions.Append(e, schemas.EntryModelReplied, schemas.ModelReplied{
			ReplyRef:   tx.Artifacts.PutJSON(schemas.ArtifactReply, schemas.Reply{Text: "Done"}),
			Checkpoint: conversation.At.Recorded(),
		})
		return nil
	}))
	r.proveStopped(e.ID)
	r.owner.succeed(schemas.OpRunCancel, schemas.CancelRun{TaskID: run.TaskRef.ID})
	return run.TaskRef.ID
}

func answerAboutSteps(r *rig) {
	task := schemas.Thread{TaskID: r.stepped()}
	r.owner.succeed(schemas.OpTimelineRead, schemas.ReadTimeline{View: schemas.ViewTimeline, Thread: task})
	r.owner.succeed(schemas.OpRunFork, schemas.ForkRun{TaskID: task.TaskID, Step: 1})
	r.owner.succeed(schemas.OpWorkspaceRewind, schemas.RewindWorkspace{Thread: task, Step: 1})
}
