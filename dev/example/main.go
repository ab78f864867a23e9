// Example orders a task through the Go client, follows it, and prints its patch. It imports only the two
// packages that are API. In a checkout that `mosaic init` has set up:
//
//	example SOCKET PROJECT "make the failing test pass" "make test"
//
// `mosaic daemon start` prints the socket, and `mosaic project list` the project.
package main

import (
	"context"
	"fmt"
	"io"
	"log"
	"os"

	"github.com/mosaic-agents/mosaic/broker/client"
	"github.com/mosaic-agents/mosaic/schemas"
)

func main() {
	log.SetFlags(0)
	if len(os.Args) != 5 {
		log.Fatal("usage: example SOCKET PROJECT OBJECTIVE CHECK")
	}
	if err := run(context.Background(), os.Stdout, os.Args[1], schemas.ID(os.Args[2]), schemas.Text(os.Args[3]), schemas.Text(os.Args[4])); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context, out io.Writer, socket string, project schemas.ID, objective, check schemas.Text) error {
	daemon := client.New(socket)
	defer daemon.Close()

	// After client.ErrLost, sending the same Request again is safe: it keeps the ID that Do gave it.
	order := schemas.Request{Operation: schemas.OpRunOrder, Scope: schemas.InProject(project)}
	task, err := client.Do[schemas.TaskView](ctx, daemon, &order, schemas.OrderRun{
		SourceOf: "main",
		Template: schemas.Template{
			Purpose: objective, Criteria: schemas.Criteria([]schemas.Text{check}, nil), AgentID: "coder",
			Terms: schemas.Terms{Priority: 2, MaxAttempts: 3},
		},
	})
	if err != nil {
		return fmt.Errorf("order the task: %w", err)
	}

	scope := schemas.InWorkspace(task.Project, task.Workspace)
	watch := schemas.Request{Operation: schemas.OpRunWatch, Scope: scope}
	task, err = client.Stream[schemas.TaskView](ctx, daemon, &watch, schemas.WatchRun{TaskID: task.ID, Follow: true}, nil, func(frame schemas.Frame) error {
		if step := frame.Progress; step.Kind == schemas.ProgressCall {
			log.Printf("%s %q", step.Tool, step.Subject) // quoted, since the agent wrote it
		}
		return nil
	})
	if err != nil {
		return fmt.Errorf("follow the task: %w", err)
	} else if task.Run.Status != schemas.RunCompleted {
		return fmt.Errorf("the run is %s: %q", task.Run.Status, task.Run.Note)
	}

	read := schemas.Request{Operation: schemas.OpAuditRead, Scope: scope}
	patch, err := client.Do[schemas.Audit](ctx, daemon, &read, schemas.ReadAudit{View: schemas.ViewArtifact, Artifact: &task.Result.PatchRef})
	if err != nil {
		return fmt.Errorf("read the patch: %w", err)
	}
	_, err = out.Write(patch.Content)
	return err
}
