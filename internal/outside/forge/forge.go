// Package forge is what GitHub, GitLab and Gitea have in common: their issues, pull requests and jobs in one form, and
// the transport that paces and classifies their answers. The packages below it hold the clients, which only the daemon
// imports. It is not API.
package forge

import (
	"context"
	"slices"
	"time"

	"github.com/mosaic-agents/mosaic/schemas"
)

// Client is one repository on a forge. A failure that the forge or the network caused is an [*Error]. All the text
// that it returns is untrusted.
type Client interface {
	// Check finds out whose the token is, and fails unless it has all the rights that are needed. It changes nothing.
	Check(ctx context.Context) (Access, error)
	// Writes reports whether a person may push to the repository.
	Writes(ctx context.Context, who Person) (bool, error)

	Issue(ctx context.Context, number int64) (Issue, error)
	// Labelled lists the open issues that have a label, and Labellings each time that an issue was given any.
	Labelled(ctx context.Context, label string) ([]Issue, error)
	Labellings(ctx context.Context, issue int64) ([]Labelling, error)

	Pull(ctx context.Context, number int64) (Pull, error)
	// PullFrom finds the pull request, in any state, from a branch that is no fork's. With none, it has no number.
	PullFrom(ctx context.Context, branch, base string) (Pull, error)
	// Recent lists pull requests, the latest to change first. It has one page, and all that changed after since.
	Recent(ctx context.Context, since time.Time) ([]Pull, error)
	// Open opens a draft.
	Open(ctx context.Context, draft Draft) (Pull, error)
	Edit(ctx context.Context, number int64, body, base string) error
	Close(ctx context.Context, number int64) error

	// Posts lists what was written in a thread.
	Posts(ctx context.Context, in Thread) ([]Post, error)
	Comment(ctx context.Context, in Thread, body string) error

	// Jobs lists what CI has done with the head of a pull request, and Log fetches the end of one job's output, if any.
	Jobs(ctx context.Context, pull int64, commit string) ([]Job, error)
	Log(ctx context.Context, commit string, job Job) (string, error)
}

// Access is what a token was found to have.
type Access struct{ Login, DefaultBranch string }

// Person is an account. Only GitLab needs the ID.
type Person struct {
	Login string
	ID    int64
}

// Issue is an issue or, with IsPull, a pull request that was asked for as one.
type Issue struct {
	Number         int64
	Title, Body    string
	Author         Person
	Closed, IsPull bool
	UpdatedAt      time.Time
}

// Labelling is one occasion on which a person put a label on an issue.
type Labelling struct {
	ID    int64
	Label string
	By    Person
	At    time.Time
}

// Pull is a pull request. A listing may leave out who ended it.
type Pull struct {
	Number           int64
	Body, Base, Head string
	Closed, Merged   bool
	EndedBy          string
	UpdatedAt        time.Time
}

// Draft is a pull request to open.
type Draft struct{ Title, Body, Branch, Base string }

// Thread is the conversation of an issue or a pull request.
type Thread struct {
	Number int64
	IsPull bool
}

// Post is a comment, a review, or a comment on a line.
type Post struct {
	// Key is unique in its thread.
	Key    string
	Author Person
	Body   string
	At     time.Time
	// RequestsChanges is set for a review that does, and Review is the key of the review that a comment is part of.
	RequestsChanges bool
	Review          string
	// Line is in the new file or, if it is negative, in the old. Hunk is the diff that leads up to it.
	Path string
	Line int64
	Hunk string
}

// Job is a job of CI, or a status that an outside service has set.
type Job struct {
	// ID is 0 unless the forge keeps its log under that.
	ID                 int64
	Name, Summary, URL string
	// State is none for one that was skipped or cancelled, or that is allowed to fail.
	State schemas.CIState
}

// StateOf sums up some jobs.
func StateOf(jobs []Job) schemas.CIState {
	for _, state := range []schemas.CIState{schemas.CIFailed, schemas.CIRunning, schemas.CIPassed} {
		if slices.ContainsFunc(jobs, func(job Job) bool { return job.State == state }) {
			return state
		}
	}
	return schemas.CINone
}

// StateOfStatus reads the state of a commit status, which GitHub and Gitea spell alike.
func StateOfStatus(state string) schemas.CIState {
	switch state {
	case "pending":
		return schemas.CIRunning
	case "success", "warning":
		return schemas.CIPassed
	case "failure", "error":
		return schemas.CIFailed
	}
	return schemas.CINone
}

// maxPages bounds a listing.
const maxPages = 100

// Pages joins the pages of a listing, which are numbered from 1. Each says whether another is wanted.
func Pages[T any](page func(number int) (items []T, more bool, err error)) (all []T, err error) {
	for number := 1; number <= maxPages; number++ {
		items, more, err := page(number)
		if err != nil {
			return nil, err
		}
		all = append(all, items...)
		if !more {
			return all, nil
		}
	}
	return nil, Refusal("a listing has more than %d pages, which is more than Mosaic reads", maxPages)
}

// ReachesBack reports whether a page of [Client.Recent] is the last that is needed. With no time, the first is.
func ReachesBack(page []Pull, since time.Time) bool {
	return len(page) == 0 || since.IsZero() || page[len(page)-1].UpdatedAt.Before(since)
}
