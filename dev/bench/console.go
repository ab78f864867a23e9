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

	"github.com/mosaic-agents/mosaic/internal/config/settings"
	"github.com/mosaic-agents/mosaic/records"
	"github.com/mosaic-agents/mosaic/records/policy"
	"github.com/mosaic-agents/mosaic/schemas"
	"github.com/mosaic-agents/mosaic/workers"
)

const pageTarget = 100 * time.Millisecond

// consolePages times the console's home page and its searches over HTTP, with the journal full of finished work.
func (b bench) consolePages() error {
	stored := scale(10000, 100)
	// The branch moves on, so that the results have to be looked for in it.
	base := b.Shell("git rev-parse HEAD; git commit -q --allow-empty -m Later")
	if err := errors.Join(base.Err(), b.Mosaic("daemon", "stop").Err()); err != nil {
		return err
	}
	if err := b.storeTasks(stored, schemas.GitObject(strings.TrimSpace(base.Stdout))); err != nil {
		return err
	}
	browser, home, err := b.signIn()
	if err != nil {
		return err
	}
	newest := fmt.Sprint("Stored task ", stored)
	for _, page := range []struct{ name, path, shows string }{
		{"home page", "", newest},
		{"search that finds the oldest task alone", "tasks?q=oldest", "Stored task 1,"},
		{"search that finds every task", "tasks?q=stored+task", newest},
		{"filter for a state that 2% have", "tasks?state=dead_letter", "Dead letter</span>"},
		{"filter for a closed state that none has", "tasks?state=given-up", "No task matches"},
	} {
		times, failed := timePage(browser, home+page.path, page.shows)
		if failed != nil {
			return failed
		}
		report(fmt.Sprintf("the console's %s, with %d tasks stored", page.name, stored), times)
		if !*quick && p50(times) > pageTarget {
			err = errors.Join(err, fmt.Errorf("the %s takes more than %s", page.name, pageTarget))
		}
	}
	return err
}

func (b bench) signIn() (browser *http.Client, home string, err error) {
	link := b.Mosaic("console", "--print-url")
	jar, err := cookiejar.New(nil)
	if err := errors.Join(link.Err(), err); err != nil {
		return nil, "", err
	}
	browser = &http.Client{Jar: jar}
	response, err := browser.Get(strings.TrimSpace(link.Stdout))
	if err != nil {
		return nil, "", err
	}
	return browser, response.Request.URL.String(), response.Body.Close()
}

func timePage(browser *http.Client, address, shows string) (times []time.Duration, err error) {
	for range scale(100, 5) {
		start := time.Now()
		response, err := browser.Get(address)
		if err != nil {
			return nil, err
		}
		page, err := io.ReadAll(response.Body)
		response.Body.Close()
		times = append(times, time.Since(start))
		if err != nil || !strings.Contains(string(page), shows) {
			return nil, errors.Join(err, fmt.Errorf("%s lacks %q: %s", address, shows, response.Status))
		}
	}
	return times, nil
}

// store writes straight to a stopped daemon's journal, since doing so much work would take hours. It calls fill,
// in a transaction each time, for as long as that says there is more.
func (b bench) store(fill func(*records.Tx) (more bool)) error {
	ctx := context.Background()
	journal, release, err := workers.OpenJournal(ctx, b.Paths(), settings.Settings{})
	if err != nil {
		return err
	}
	defer release()
	for more := true; more && err == nil; {
		err = journal.Write(ctx, records.Origin{
			Actor:    policy.Owner,
			Producer: schemas.ByBroker,
		}, func(tx *records.Tx) error {
			more = fill(tx)
			return nil
		})
		err = errors.Join(err, journal.Delivered(ctx, 1<<62)) // their workflows would have ended long ago
	}
	return err
}

func (b bench) storeTasks(count int, base schemas.GitObject) error {
	stored := 0
	return b.store(func(tx *records.Tx) bool {
		tx.AuthorizationRef = schemas.NewID()
		for range min(500, count-stored) {
			stored++
			storeTask(tx, stored, base)
		}
		tx.Append(records.Event{
			ID:    tx.AuthorizationRef,
			Type:  schemas.EntryRequestAdmitted,
			Scope: schemas.InProject("repo"),
			Body: schemas.RequestAdmitted{
				RequestID: schemas.RequestID(schemas.NewID()), Operation: schemas.OpRunOrder,
			},
		})
		return stored < count
	})
}

// storeTask adds a task with its workspace, run and result. A fifth wait for review, and one in fifty is a dead letter.
func storeTask(tx *records.Tx, n int, base schemas.GitObject) {
	id := schemas.NewID()
	status := schemas.WorkAccepted
	end := schemas.RunCompleted
	if n%5 == 0 {
		status = schemas.WorkReadyForReview
	} else if n%50 == 1 {
		status = schemas.WorkBlocked
		end = schemas.RunDeadLetter
	}
	purpose := fmt.Sprint("Stored task ", n)
	if n == 1 {
		purpose += ", the oldest"
	}
	purpose += "\n\n" + strings.Repeat("It says at some length what is to be done. ", 10)
	scope := schemas.InWorkspace("repo", "task-"+id[:13])
	tx.Records.Publish(schemas.RecordRef{Kind: schemas.KindWorkspace, ID: scope.WorkspaceID, Scope: scope},
		schemas.Workspace{DisplayName: "Stored", Status: schemas.WorkspaceActive, StorageID: schemas.NewID()})
	task := tx.Records.Publish(schemas.RecordRef{Kind: schemas.KindTask, ID: id, Scope: scope},
		schemas.Task{
			Purpose:  schemas.Text(purpose),
			Criteria: schemas.Criteria(nil, nil),
			Status:   status,
		})
	run := schemas.Run{
		ID:        schemas.NewID(),
		TaskRef:   task,
		Scope:     scope,
		AgentID:   "coder",
		Requester: policy.Owner,
		Step:      schemas.StepWork,
		Attempts:  1,
	}
	for _, run.Status = range []schemas.RunStatus{schemas.RunQueued, schemas.RunClaimed, schemas.RunRunning, end} {
		tx.Append(records.Event{Type: schemas.EntryRunChanged, Scope: run.Scope, Body: run})
	}
	tx.Append(records.Event{Type: schemas.EntryResultSubmitted, Scope: scope, Body: schemas.Submission{
		TaskRef:     task,
		SubmittedAt: schemas.At(time.Now()),
		Base:        base,
		FileCount:   1,
		Files:       []schemas.FileStat{{Path: "src/0.txt", Kind: schemas.Changed, Added: 1, Deleted: 1}},
	}})
}
