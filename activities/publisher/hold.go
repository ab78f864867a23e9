package publisher

import (
	"context"
	"slices"

	"github.com/mosaic-agents/mosaic/internal/basics/inert"
	"github.com/mosaic-agents/mosaic/internal/basics/lazy"
	"github.com/mosaic-agents/mosaic/internal/basics/values"
	"github.com/mosaic-agents/mosaic/schemas"
)

// ciFile matches what tells a forge, or a service that it calls, which jobs to run. A folder's own name matches too,
// since it could be made a link.
var ciFile = lazy.Regexp(`(?i)` +
	`^\.(github|gitea|forgejo)($|/(workflows|actions)($|/))` +
	`|^\.(gitlab($|/ci($|/)|/.*\.ya?ml$)|(ci|circleci|buildkite|woodpecker|semaphore|teamcity|tekton|builds)($|/))` +
	`|(^|/)(action\.ya?ml|Jenkinsfile[^/]*|[^/]*\.gitlab-ci\.ya?ml)$` +
	`|^\.?(travis|drone|woodpecker|cirrus|appveyor|build|cloudbuild|buildspec` +
	`|azure-pipelines[^/]*|bitbucket-pipelines)\.(ya?ml|star|jsonnet)$`)

// maxHeldPaths bounds the files that a hold names.
const maxHeldPaths = 20

// examine says why the result must wait for the owner, or nil. What its parents have is on the forge already.
func (s *step) examine(ctx context.Context, parents []string) (*schemas.Hold, error) {
	mirror := s.forge.Mirror
	hold := &schemas.Hold{Tree: s.Result.Tree}
	add := func(reason schemas.HoldReason, applies bool, paths ...string) {
		if applies {
			hold.Reasons = values.Union(hold.Reasons, reason)
		}
		for _, path := range paths[:min(len(paths), maxHeldPaths)] {
			hold.Paths = values.Union(hold.Paths, inert.Printable(path))
		}
	}
	novel, err := mirror.Novel(ctx, string(s.Result.GitTree), parents)
	if err != nil {
		return nil, err
	}
	ofCI := slices.DeleteFunc(slices.Clone(novel), func(path string) bool { return !ciFile().MatchString(path) })
	add(schemas.HeldForCI, len(ofCI) > 0, ofCI...)

	filtered, err := mirror.Filtered(ctx, s.Result.Base, s.Result.GitTree)
	if err != nil {
		return nil, err
	}
	filtered = slices.DeleteFunc(filtered, func(path string) bool { return !slices.Contains(novel, path) })
	add(schemas.HeldForFilter, len(filtered) > 0, filtered...)

	origins := []schemas.Origin{s.workspace.Payload.Source.Origin}
	for _, layer := range s.Result.BuildsOn {
		origins = append(origins, layer.Source.Origin)
	}
	for _, origin := range origins {
		start := origin.Commit
		if origin.Head != "" {
			start = origin.Head
			add(schemas.HeldForUncommitted, true)
		}
		if err := mirror.Borrow(ctx, string(start)); err != nil {
			return nil, err
		}
		unpushed, err := mirror.Unpushed(ctx, string(start))
		if err != nil {
			return nil, err
		}
		add(schemas.HeldForUnpushed, unpushed)
	}
	if hold.Reasons == nil {
		return nil, nil
	}
	return hold, nil
}
