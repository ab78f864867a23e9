package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/cookiejar"
	"strings"
	"time"

	"github.com/mosaic-agents/mosaic/internal/settings"
	"github.com/mosaic-agents/mosaic/records"
	"github.com/mosaic-agents/mosaic/records/policy"
	"github.com/mosaic-agents/mosaic/schemas"
	"github.com/mosaic-agents/mosaic/workers"
)

const (
	storedTasks = 10000
	homeTarget  = 200 * time.Millisecond
)

// homePage times the console's home page over HTTP, with the journal full of finished work.
func (b bench) homePage() error {
	if err := errors.Join(b.Mosaic("daemon", "stop").Err(), b.storeTasks()); err != nil {
		return err
	}
	link := b.Mosaic("console", "--print-url")
	jar, err := cookiejar.New(nil)
	if err := errors.Join(link.Err(), err); err != nil {
		return err
	}
	browser, address := http.Client{Jar: jar}, strings.TrimSpace(link.Stdout)
	var times []time.Duration
	for range samples + 1 {
		start := time.Now()
		response, err := browser.Get(address)
		if err != nil {
			return err
		}
		page, err := io.ReadAll(response.Body)
		response.Body.Close()
		if !strings.Contains(string(page), fmt.Sprint("Stored task ", storedTasks)) {
			return fmt.Errorf("the home page lacks the newest task: %s: %w", response.Status, err)
		}
		address, times = response.Request.URL.String(), append(times, time.Since(start))
	}
	times = times[1:] // the first also signs in
	if report("the console's home page, with 10,000 tasks stored", times); times[len(times)/2] > homeTarget {
		return fmt.Errorf("the home page takes more than %s", homeTarget)
	}
	return nil
}

// storeTasks writes straight to the journal, since running this many would take hours.
func (b bench) storeTasks() error {
	ctx := context.Background()
	journal, release, err := workers.OpenJournal(ctx, b.Paths(), settings.Settings{})
	if err != nil {
		return err
	}
	defer release()
	const batch = 500
	for first := 1; first <= storedTasks && err == nil; first += batch {
		err = journal.Write(ctx, records.Origin{Actor: policy.Owner, Producer: schemas.ByBroker}, func(tx *records.Tx) error {
			tx.AuthorizationRef = schemas.NewID()
			for n := first; n < first+batch; n++ {
				storeTask(tx, n)
			}
			tx.Append(records.Event{ID: tx.AuthorizationRef, Type: schemas.EntryRequestAdmitted, Scope: schemas.InProject("repo"), Body: schemas.RequestAdmitted{
				RequestID: schemas.RequestID(schemas.NewID()), Operation: schemas.OpRunOrder,
			}})
			return nil
		})
	}
	return errors.Join(err, journal.Delivered(ctx, 1<<62)) // their workflows would have ended long ago
}

// storeTask adds a task with its workspace, run and result. A fifth wait for review, and one in fifty is a dead letter.
func storeTask(tx *records.Tx, n int) {
	id, status, end := schemas.NewID(), schemas.WorkAccepted, schemas.RunCompleted
	if n%5 == 0 {
		status = schemas.WorkReadyForReview
	} else if n%50 == 1 {
		status, end = schemas.WorkBlocked, schemas.RunDeadLetter
	}
	scope := schemas.InWorkspace("repo", "task-"+id[:13])
	tx.Publish(schemas.RecordRef{Kind: schemas.KindWorkspace, ID: scope.WorkspaceID, Scope: scope},
		schemas.Workspace{DisplayName: "Stored", Status: schemas.WorkspaceActive, StorageID: schemas.NewID()})
	task := tx.Publish(schemas.RecordRef{Kind: schemas.KindTask, ID: id, Scope: scope},
		schemas.Task{Purpose: schemas.Text(fmt.Sprint("Stored task ", n)), Criteria: schemas.Criteria(nil, nil), Status: status})
	run := schemas.Run{ID: schemas.NewID(), TaskRef: task, Scope: scope, AgentID: "coder", Requester: policy.Owner, Step: schemas.StepWork, Attempts: 1}
	for _, run.Status = range []schemas.RunStatus{schemas.RunQueued, schemas.RunClaimed, schemas.RunRunning, end} {
		tx.SaveRun(run)
	}
	tx.Append(records.Event{Type: schemas.EntryResultSubmitted, Scope: scope, Body: schemas.Submission{
		TaskRef: task, SubmittedAt: schemas.At(time.Now()), FileCount: 1, Files: []schemas.FileStat{{Path: "src/0.txt", Kind: schemas.Changed, Added: 1, Deleted: 1}},
	}})
}
