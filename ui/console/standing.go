package console

import (
	"context"
	"sync"
	"time"

	"github.com/mosaic-agents/mosaic/internal/outside/checkout"
	"github.com/mosaic-agents/mosaic/schemas"
	"github.com/mosaic-agents/mosaic/ui/flows"
)

const (
	// standingPatience bounds how long a page waits for git.
	standingPatience = 5 * time.Second
	keptStandings    = 4096
)

// remembered keeps what git has said, since a live page is drawn again and again.
type remembered[T any] struct {
	mu    sync.Mutex
	known map[standingKey]T
}

type standingKey struct {
	target checkout.Target
	task   schemas.ID
	tree   schemas.Digest
}

func (s *remembered[T]) get(key standingKey) (T, bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	standing, known := s.known[key]
	return standing, known
}

func (s *remembered[T]) put(key standingKey, standing T) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.known == nil || len(s.known) >= keptStandings {
		s.known = map[standingKey]T{}
	}
	s.known[key] = standing
}

// standingOf compares a result with the first of the project's checkouts that has its base. It is nil if there is none.
func (v *visit) standingOf(task schemas.TaskView) *flows.Standing {
	if !flows.AwaitsLanding(task) || v.console.Repositories == nil {
		return nil
	}
	ctx, cancel := context.WithTimeout(v.r.Context(), standingPatience)
	defer cancel()
	for _, repository := range v.console.Repositories(task.Project) {
		if standing, err := v.standingIn(ctx, repository, task); err == nil {
			return &standing
		}
	}
	return nil
}

func (v *visit) standingIn(ctx context.Context, repository string, task schemas.TaskView) (flows.Standing, error) {
	c, err := checkout.At(ctx, repository)
	if err != nil {
		return flows.Standing{}, err
	}
	target, err := c.Target(ctx)
	key := standingKey{target, task.ID, task.Result.Tree}
	if standing, known := v.console.standings.get(key); known || err != nil {
		return standing, err
	}
	standing, err := flows.StandingOf(ctx, c, target, v.download, task)
	if err == nil {
		v.console.standings.put(key, standing)
	}
	return standing, err
}
