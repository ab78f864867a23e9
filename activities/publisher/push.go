package publisher

import (
	"cmp"
	"context"
	"errors"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/mosaic-agents/mosaic/internal/basics/crashpoint"
	"github.com/mosaic-agents/mosaic/internal/basics/inert"
	"github.com/mosaic-agents/mosaic/internal/formats/commitmessage"
	"github.com/mosaic-agents/mosaic/internal/formats/forgetext"
	"github.com/mosaic-agents/mosaic/internal/outside/checkout"
	"github.com/mosaic-agents/mosaic/records"
	"github.com/mosaic-agents/mosaic/schemas"
)

// pushBranch adds the latest result to the branch as one commit, with exactly the tree that was checked. If anyone else
// has pushed, their commits must be taken into the workspace and checked first.
func pushBranch(ctx context.Context, s *step) error {
	branches, err := s.forge.Fetch(ctx)
	if err != nil {
		return err
	}
	if s.Branch == "" {
		if err := s.change(ctx, s.naming(ctx, branches)); err != nil {
			return err
		}
	}
	head := branches[string(s.Branch)]
	if s.Pushing != nil && s.forge.Mirror.Contains(ctx, head, string(s.Pushing.Commit)) {
		return s.change(ctx, arrived(*s.Pushing))
	}
	if moved := head != "" && head != string(s.TakenIn); moved || !s.Publishable() || s.Held() {
		return s.change(ctx, func(p *schemas.Publication) {
			p.Pushing = nil
			p.Behind = moved
		})
	}
	if s.Number != 0 { // a push would bring back a branch that was deleted at its merge
		if _, err := s.openPull(ctx); err != nil {
			return err
		}
	}
	commit, hold, err := s.commit(ctx, head)
	if err != nil {
		return err
	} else if hold != nil {
		return s.change(ctx, func(p *schemas.Publication) {
			p.Pushing = nil
			p.Hold = hold
		})
	}
	push := schemas.Push{Commit: schemas.GitObject(commit), Tree: s.Result.Tree, GitTree: s.Result.GitTree}
	if commit == head {
		return s.change(ctx, arrived(push))
	}
	push.Round = s.Run.AuthorizationRef
	if s.Pushing == nil || *s.Pushing != push {
		if err := s.change(ctx, func(p *schemas.Publication) { p.Pushing = &push }); err != nil {
			return err
		}
	}
	crashpoint.At("publish.push.intended")
	if err := s.forge.Push(ctx, commit, string(s.Branch)); errors.Is(err, checkout.ErrBranchMoved) {
		return nil // the step is still due, and will find those commits
	} else if err != nil {
		return err
	}
	crashpoint.At("publish.push.made")
	return s.change(ctx, arrived(push))
}

func arrived(push schemas.Push) func(*schemas.Publication) {
	return func(p *schemas.Publication) {
		if p.CI != nil && p.CI.Commit != push.Commit {
			p.CI = nil
		}
		p.Pushing = nil
		p.Pushed = &push
		p.TakenIn = push.Commit
		p.Hold = nil
	}
}

// naming chooses the branch and its target. That is the branch which the task started from, if the forge has it.
func (s *step) naming(ctx context.Context, branches checkout.Branches) func(*schemas.Publication) {
	prefix := "mosaic/"
	if branches["mosaic"] != "" {
		prefix = "mosaic-" // git has no room for a branch below another
	}
	source := s.workspace.Payload.Source
	start := string(cmp.Or(source.Head, source.Commit))
	target := string(source.Branch)
	if branches[target] == "" {
		target = string(s.record.DefaultBranch)
	}
	if !s.forge.Mirror.Contains(ctx, branches[target], start) { // as after --from origin/release
		names := slices.Sorted(maps.Keys(branches))
		if i := slices.IndexFunc(names, func(name string) bool { return branches[name] == start }); i >= 0 {
			target = names[i]
		}
	}
	return func(p *schemas.Publication) {
		p.Branch = schemas.Label(prefix + forgetext.BranchName(s.subject(), s.Run.Issue, s.task.ID))
		p.Target = schemas.Label(target)
	}
}

// subject is the title of the task's issue, or else its own first line. No more of a task's text is ever published.
func (s *step) subject() string {
	if s.Run.Issue != nil {
		return string(s.Run.Issue.Title)
	}
	first, _, _ := strings.Cut(strings.TrimSpace(string(s.task.Payload.Purpose)), "\n")
	return inert.Line(s.withoutLocalPaths(first), maxSubject)
}

const (
	maxSubject = 72
	// styleSample is how many of the latest commits show a repository's style.
	styleSample = 50
)

// commit makes the result's commit in the mirror, unless there is cause to hold it.
func (s *step) commit(ctx context.Context, head string) (commit string, hold *schemas.Hold, err error) {
	mirror := s.forge.Mirror
	change := checkout.Change{
		Owner: checkout.TaskOwner(s.task.ID),
		At:    s.Result.SubmittedAt.Time(),
		Base:  s.Result.Base,
		Tree:  s.Result.GitTree,
		Patch: func(w io.Writer) error { return s.copyPatch(ctx, w) },
	}
	if err := mirror.Borrow(ctx, string(change.Base)); err != nil {
		return "", nil, err
	} else if err := mirror.TakeIn(ctx, change); err != nil {
		return "", nil, err
	}
	source := s.workspace.Payload.Source
	start := string(cmp.Or(source.Head, source.Commit))
	parents := s.parents(head, start)
	tree := string(change.Tree)
	if s.Hold == nil || s.Hold.Tree != s.Result.Tree {
		if hold, err := s.examine(ctx, parents); hold != nil || err != nil {
			return "", hold, err
		}
	} else if theirs := string(s.Hold.Commit); theirs != "" {
		if err := mirror.Borrow(ctx, theirs); err != nil || len(parents) == 1 {
			return theirs, nil, err
		}
		if tree, err = mirror.TreeOf(ctx, theirs); err != nil {
			return "", nil, err
		}
	}
	if change.Message, err = s.message(ctx, start); err != nil {
		return "", nil, err
	}
	author := checkout.Author{Name: string(source.AuthorName), Email: string(source.AuthorEmail)}
	commit, err = mirror.Commit(ctx, change, tree, parents, author)
	return commit, nil, err
}

// parents has the branch's head, if there is one, the commits of the results that this one holds, and its start.
func (s *step) parents(head, start string) (parents []string) {
	if head != "" {
		parents = append(parents, head)
	}
	for _, under := range s.under {
		if under.Pushed.GitTree == under.layer.GitTree {
			parents = append(parents, string(under.Pushed.Commit))
		}
	}
	return append(parents, start)
}

func (s *step) copyPatch(ctx context.Context, w io.Writer) error {
	patch, err := s.broker.Journal.Open(ctx, s.Result.PatchRef)
	if err != nil {
		return err
	}
	defer patch.Close()
	_, err = io.Copy(w, patch)
	return err
}

func (s *step) message(ctx context.Context, start string) (string, error) {
	if s.Pushed != nil {
		cause, err := records.Get(ctx, s.broker.Journal, func(v *records.View) (*schemas.ForgeCause, error) {
			return v.Publications.CauseOf(s.Run), nil
		})
		if err != nil {
			return "", err
		}
		if cause != nil && (cause.Kind == schemas.CausedByBase || cause.Kind == schemas.CausedByPrerequisite) {
			return forgetext.Plain("Merge " + string(s.WantedBase) + " into " + string(s.Branch)), nil
		}
	}
	change := commitmessage.Change{Purpose: s.subject(), Accounts: []string{s.summary}}
	for _, file := range s.Result.Files {
		change.Paths = append(change.Paths, file.Path)
	}
	style := commitmessage.StyleOf(s.forge.Mirror.Messages(ctx, start, styleSample))
	return forgetext.Plain(style.Compose(change)), nil
}
