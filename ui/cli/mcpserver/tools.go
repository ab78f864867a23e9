package mcpserver

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/mosaic-agents/mosaic/broker/client"
	"github.com/mosaic-agents/mosaic/internal/basics/inert"
	"github.com/mosaic-agents/mosaic/internal/formats/patchfile"
	"github.com/mosaic-agents/mosaic/schemas"
	"github.com/mosaic-agents/mosaic/ui/flows"
)

type queueInput struct {
	Objective string `json:"objective" jsonschema:"what is to be done; the agent knows nothing of your conversation"`
}

func (d *Desk) queue(ctx context.Context, in queueInput) (report, error) {
	order, err := d.Order(ctx, in.Objective)
	if err != nil {
		return report{}, err
	}
	task, err := d.API.OrderRun(ctx, client.In(d.Project), order)
	return reportOf(task), err
}

type listInput struct {
	Search string `json:"search,omitempty" jsonschema:"words that each task's objective must have"`
	State  string `json:"state,omitempty" jsonschema:"a state such as running or ready-for-review"`
}

type listing struct {
	Tasks []headline `json:"tasks,omitempty"`
}

const maxListed = 50

func (d *Desk) list(ctx context.Context, in listInput) (found listing, err error) {
	p := schemas.ReadWork{Search: schemas.Label(inert.Line(in.Search, 0)), Latest: true}
	p.Limit = maxListed
	if err := flows.FilterByState(&p, in.State); err != nil {
		return found, err
	}
	page, err := d.API.ReadTasks(ctx, client.In(d.Project), p)
	for _, task := range page.Items {
		if !task.AdHoc {
			found.Tasks = append(found.Tasks, headlineOf(task))
		}
	}
	return found, err
}

type taskInput struct {
	Task string `json:"task" jsonschema:"the task's ID, or its start"`
}

// find refuses a task of another project, and one with no run.
func (d *Desk) find(ctx context.Context, in taskInput) (schemas.TaskView, error) {
	task, err := d.Finder.WholeProject().Task(ctx, strings.TrimSpace(in.Task))
	if err == nil && (task.Run == nil || task.Project != d.Project.ProjectID) {
		return schemas.TaskView{}, fmt.Errorf("task %s has no run in this project; list_tasks has those that do", in.Task)
	}
	return task, err
}

func (d *Desk) show(ctx context.Context, in taskInput) (report, error) {
	task, err := d.find(ctx, in)
	return reportOf(task), err
}

type waitInput struct {
	taskInput
	Seconds int `json:"seconds,omitempty" jsonschema:"the longest to wait, up to 3600; by default 50"`
}

// Most clients give up on a call after a minute.
const (
	usualWaitSeconds   = 50
	longestWaitSeconds = 3600
)

func (d *Desk) wait(ctx context.Context, in waitInput) (report, error) {
	if in.Seconds < 0 || in.Seconds > longestWaitSeconds {
		return report{}, fmt.Errorf("seconds goes from 1 to %d", longestWaitSeconds)
	}
	task, err := d.find(ctx, in.taskInput)
	if err != nil {
		return report{}, err
	}
	waiting, stop := context.WithTimeout(ctx, time.Duration(cmp.Or(in.Seconds, usualWaitSeconds))*time.Second)
	defer stop()
	if _, err := d.Runs.Watch(waiting, task, schemas.WatchRun{Follow: true}, nil); err != nil && waiting.Err() == nil {
		return report{}, err
	}
	return d.show(ctx, in.taskInput)
}

type diffInput struct {
	taskInput
	Offset int `json:"offset,omitempty" jsonschema:"the nextOffset of the part before"`
}

type diffPart struct {
	Patch      string `json:"patch"`
	NextOffset int    `json:"nextOffset,omitempty" jsonschema:"absent at the end"`
	Tree       string `json:"tree" jsonschema:"names the result; if it changes between parts, start again"`
}

const (
	maxPatchBytes = 16 << 20
	partBytes     = 48 << 10
)

func (d *Desk) diff(ctx context.Context, in diffInput) (diffPart, error) {
	task, err := d.find(ctx, in.taskInput)
	switch {
	case err != nil:
		return diffPart{}, err
	case task.Result == nil:
		return diffPart{}, errors.New("the task has no result yet; wait_for_task waits for one")
	case task.Result.PatchRef.Bytes > maxPatchBytes:
		return diffPart{}, fmt.Errorf("the patch is over %d MiB; the user can read it with `mosaic task diff`", maxPatchBytes>>20)
	}
	whole, err := d.Transfers.Artifact(ctx, task.Result.Scope, task.Result.PatchRef)
	if err != nil {
		return diffPart{}, err
	}
	text, err := patchfile.Text(bytes.NewReader(whole), maxPatchBytes)
	if err != nil || in.Offset < 0 || in.Offset > len(text) {
		return diffPart{}, cmp.Or(err, fmt.Errorf("offset goes from 0 to %d", len(text)))
	}
	part := diffPart{Patch: text[in.Offset:], Tree: string(task.Result.Tree)}
	if len(part.Patch) > partBytes {
		size := cmp.Or(strings.LastIndexByte(part.Patch[:partBytes], '\n')+1, partBytes)
		part.Patch = part.Patch[:size]
		part.NextOffset = in.Offset + size
	}
	part.Patch = inert.Valid(part.Patch)
	return part, nil
}

type textInput struct {
	taskInput
	Text string `json:"text" jsonschema:"what the agent is told"`
}

type answerInput struct {
	textInput
	QuestionID string `json:"questionId" jsonschema:"that of the question which you read"`
}

// tell sends a text to a task's agent, and says where the task then stands.
func (d *Desk) tell(ctx context.Context, in textInput, send func(*schemas.Request, schemas.ID) error) (report, error) {
	if strings.TrimSpace(in.Text) == "" {
		return report{}, errors.New("the text is empty")
	}
	task, err := d.find(ctx, in.taskInput)
	if err == nil {
		err = send(client.In(flows.ScopeOf(task)), task.ID)
	}
	if err != nil {
		return report{}, err
	}
	return d.show(ctx, in.taskInput)
}

func (d *Desk) answer(ctx context.Context, in answerInput) (report, error) {
	return d.tell(ctx, in.textInput, func(request *schemas.Request, task schemas.ID) error {
		p := schemas.AnswerRun{TaskID: task, QuestionID: schemas.ID(in.QuestionID), Text: schemas.Text(in.Text)}
		return d.API.AnswerRun(ctx, request, p)
	})
}

func (d *Desk) revise(ctx context.Context, in textInput) (report, error) {
	return d.tell(ctx, in, func(request *schemas.Request, task schemas.ID) error {
		return d.API.RetryRun(ctx, request, schemas.RetryRun{TaskID: task, Text: schemas.Text(in.Text)})
	})
}
