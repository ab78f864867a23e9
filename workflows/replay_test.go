package workflows

import (
	"log/slog"
	"path/filepath"
	"testing"

	"go.temporal.io/sdk/worker"
	"go.temporal.io/sdk/workflow"
)

var silent = slog.New(slog.DiscardHandler)

func histories(t *testing.T, pattern string) []string {
	files, err := filepath.Glob("../fixtures/histories/" + pattern)
	if err != nil || len(files) == 0 {
		t.Fatalf("no history matches %s: %v", pattern, err)
	}
	return files
}

func TestRecordedHistoriesReplay(t *testing.T) {
	replayer := worker.NewWorkflowReplayer()
	for pattern, definition := range map[string]any{"command-*": Command, "launch-*": Launch, "run-*": Run} {
		replayer.RegisterWorkflow(definition)
		for _, file := range histories(t, pattern) {
			if err := replayer.ReplayWorkflowHistoryFromJSONFile(silent, file); err != nil {
				t.Errorf("%s: %v", file, err)
			}
		}
	}
}

func TestReplayNoticesAChangedWorkflow(t *testing.T) {
	replayer := worker.NewWorkflowReplayer()
	replayer.RegisterWorkflowWithOptions(func(ctx workflow.Context, in CommandInput) error {
		return newWaker(ctx).reconcile(ctx, a.ReconcileCommand, in.CommandID)
	}, workflow.RegisterOptions{Name: "Command"})
	if replayer.ReplayWorkflowHistoryFromJSONFile(silent, histories(t, "command-*")[0]) == nil {
		t.Error("a Command that skips its first activity replayed")
	}
}
