package tools

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/mosaic-agents/mosaic/schemas"
)

// A new process is watched for firstSeconds, since most that fail do so at once. No call waits past longestSeconds.
const (
	firstSeconds   = 2
	longestSeconds = 600
)

func (a *bashArguments) start(ctx context.Context, backend Backend, timeout time.Duration) (Answer, error) {
	id, err := backend.Start(ctx, a.Command, timeout)
	if err != nil {
		return Answer{}, err
	}
	first := processArguments{ID: string(id), Wait: firstSeconds, room: a.room}
	return first.serve(ctx, backend)
}

var processTool = tool{
	name:        "process",
	description: "Get the new output of a script that runs in the background, or stop it.",
	parameters: `{"type": "object", "required": ["id"], "properties": {
			"id": {"type": "string"},
			"wait": {"type": "number", "description": "Seconds to wait for output, or for its end"},
			"stop": {"type": "boolean"}}}`,
	needs:     []schemas.Operation{schemas.OpCommandExecute, schemas.OpProcessControl},
	onlyFor:   func(a Agent) bool { return a.Shell },
	arguments: func() arguments { return new(processArguments) },
}

type processArguments struct {
	ID   string
	Wait float64
	Stop bool
	room int
}

func (a *processArguments) subject() string { return a.ID }
func (a *processArguments) fitTo(room int)  { a.room = room }

func (a *processArguments) serve(ctx context.Context, backend Backend) (Answer, error) {
	process, err := ask[schemas.Process](ctx, backend, schemas.OpProcessControl, schemas.ControlProcess{
		CommandID: schemas.ID(strings.TrimSpace(a.ID)),
		Stop:      a.Stop,
		WaitMs:    int64(1000 * min(max(a.Wait, 0), longestSeconds)),
	})
	if err != nil {
		return Answer{}, err
	}
	report := process.Report
	if report.Result != nil {
		report.Result.Stdout = nil // only what is new is given
	}
	output := outputOf(report)
	state := "has ended: " + cmp.Or(output.Status, "exit 0")
	switch {
	case report.Finished == nil:
		state = "is running"
		output = Output{}
	case a.Stop && report.Finished.Cutoff == schemas.CutoffCancelled:
		state = "is stopped"
		output.Status = ""
	}
	failed := output.Status != ""
	output.Status = ""
	output.Tail = process.Unread
	output.Omitted = process.Skipped
	output.Notes = append([]string{fmt.Sprintf("The background process %s %s.", report.ID.Short(), state)}, output.Notes...)
	answer := answerOf(output, a.room)
	answer.Outcome = report.ID.Short() + " " + state
	answer.IsError = failed
	return answer, nil
}
