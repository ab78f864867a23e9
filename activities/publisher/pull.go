package publisher

import (
	"context"
	"slices"

	"github.com/mosaic-agents/mosaic/broker"
	"github.com/mosaic-agents/mosaic/internal/basics/crashpoint"
	"github.com/mosaic-agents/mosaic/internal/formats/forgetext"
	"github.com/mosaic-agents/mosaic/internal/outside/forge"
	"github.com/mosaic-agents/mosaic/records"
	"github.com/mosaic-agents/mosaic/schemas"
)

// openPullRequest knows an earlier attempt by its branch, whose name no other task has.
func openPullRequest(ctx context.Context, s *step) error {
	pull, err := s.findPull(ctx)
	if err != nil {
		return err
	}
	var described schemas.Digest
	if pull.Number == 0 {
		if s.Base != s.WantedBase {
			if err := s.change(ctx, func(p *schemas.Publication) { p.Base = s.WantedBase }); err != nil {
				return err
			}
		}
		crashpoint.At("publish.open.intended")
		body, err := s.body(ctx, "")
		if err != nil {
			return err
		}
		draft := forge.Draft{
			Title:  forgetext.Plain(s.subject()),
			Body:   body,
			Branch: string(s.Branch),
			Base:   string(s.Base),
		}
		if pull, err = s.forge.API.Open(ctx, draft); err != nil {
			return err
		}
		crashpoint.At("publish.open.made")
		described = s.Result.Tree
	}
	return s.change(ctx, func(p *schemas.Publication) {
		p.Status = schemas.PublicationOpen
		p.Number = pull.Number
		p.Base = schemas.Label(pull.Base)
		p.Described = described
		p.OpenedIn = s.Run.AuthorizationRef
	})
}

// findPull also finds one that a person has opened from the branch.
func (s *step) findPull(ctx context.Context) (forge.Pull, error) {
	base := s.Base
	if base == "" {
		base = s.WantedBase
	}
	return s.forge.API.PullFrom(ctx, string(s.Branch), string(base))
}

// body describes the latest result, inside whatever the pull request's body is now.
func (s *step) body(ctx context.Context, now string) (string, error) {
	description := forgetext.Description{
		TaskID:   s.task.ID,
		Issue:    s.Run.Issue,
		Result:   s.Result,
		Baseline: s.Run.Baseline,
		Kind:     s.Address.Kind,
		Scrub:    s.withoutLocalPaths,
	}
	for _, under := range s.under {
		if under.Status == schemas.PublicationOpen {
			description.StackedOn = append(description.StackedOn, under.Number)
		}
	}
	err := s.broker.Journal.Read(ctx, func(v *records.View) error {
		description.Usage = v.Spending.Usage(s.ID)
		for _, round := range v.Tasks.Rounds(s.task.Ref()) {
			description.Accounts = append(description.Accounts, v.Artifacts.Text(round.SummaryRef))
		}
		description.Accounts = slices.Compact(description.Accounts)
		return nil
	})
	return forgetext.WithPart(now, description.Body()), err
}

// editPullRequest needs no intent, since making the same edit again changes nothing.
func editPullRequest(ctx context.Context, s *step) error {
	pull, err := s.openPull(ctx)
	if err != nil {
		return err
	}
	body, base := pull.Body, pull.Base
	described := s.Described
	if s.Current() {
		described = s.Result.Tree
		if body, err = s.body(ctx, pull.Body); err != nil {
			return err
		}
	}
	if s.Base != s.WantedBase {
		base = string(s.WantedBase)
	}
	if body != pull.Body || base != pull.Base {
		if err := s.forge.API.Edit(ctx, s.Number, body, base); err != nil {
			return err
		}
		crashpoint.At("publish.edit.made")
	}
	return s.change(ctx, func(p *schemas.Publication) {
		p.Base = s.WantedBase
		p.Described = described
	})
}

// closePullRequest withdraws the pull request of a task that was given up here. Its branch stays.
func closePullRequest(ctx context.Context, s *step) error {
	if s.Number == 0 { // it was intended, and may have been opened
		pull, err := s.findPull(ctx)
		if err != nil {
			return err
		}
		return s.change(ctx, func(p *schemas.Publication) {
			p.Number = pull.Number
			p.Base = schemas.Label(pull.Base)
		})
	}
	if _, err := s.openPull(ctx); err != nil {
		return err
	}
	if err := s.forge.API.Close(ctx, s.Number); err != nil {
		return err
	}
	return s.change(ctx, func(p *schemas.Publication) { p.Status = schemas.PublicationClosed })
}

func concludeTask(ctx context.Context, s *step) error {
	if s.Ending == nil || s.GivenUp && s.Ending.Commit == "" {
		return s.change(ctx, func(p *schemas.Publication) { p.Status = schemas.PublicationClosed })
	}
	status := schemas.PublicationClosed
	if s.Ending.Commit != "" {
		status = schemas.PublicationMerged
	}
	if s.Pushing != nil && s.Pushing.Commit == s.Ending.Commit {
		if err := s.change(ctx, arrived(*s.Pushing)); err != nil {
			return err
		}
	}
	record := func(tx *records.Tx) {
		tx.Publications.Change(s.ID, func(p *schemas.Publication) {
			p.Status = status
			p.Problem = ""
		})
		if status == schemas.PublicationMerged {
			for _, dependant := range tx.Publications.Dependants(s.task.Ref()) {
				dependant.BaseMoved = true
				tx.Publications.Save(dependant)
			}
		}
	}
	return s.broker.Conclude(ctx, broker.Relay{Publication: s.Publication, Login: s.Ending.By, Record: record})
}
