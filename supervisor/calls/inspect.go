package calls

import (
	"context"
	"errors"
	"fmt"

	"github.com/mosaic-agents/mosaic/internal/outside/toolserver"
	"github.com/mosaic-agents/mosaic/schemas"
)

// Inspect asks a server for its tools, and calls none. One with a command runs under a profile and limits, on no files.
func (s *Sessions) Inspect(
	ctx context.Context, server Server, profile schemas.SandboxProfile, limits schemas.SandboxLimits,
) (found schemas.Inspected, err error) {
	ctx, cancel := context.WithTimeout(ctx, server.Patience())
	defer cancel()
	list := func(session *toolserver.Session, err error) error {
		if err != nil {
			return err
		}
		defer session.Close()
		found.Tools, err = session.Tools(ctx)
		return err
	}

	var log string
	if server.URL != "" {
		err = list(toolserver.OverHTTP(ctx, server.URL, s.Secrets, server.Ref.ID))
	} else if line, unread := s.lineTo(server); unread != nil {
		return found, unread
	} else {
		log, err = s.Builder.TryServer(ctx, line.server, profile, limits, func() error {
			defer line.hangUp()
			return list(line.connect(ctx))
		})
	}
	found.WantsSignIn = errors.Is(err, toolserver.ErrWantsSignIn)
	if err == nil || found.WantsSignIn {
		return found, nil
	}
	text := fmt.Sprintf("the MCP server %s did not list its tools: %s", server.Ref.ID, server.explain(ctx, err))
	return found, schemas.Refuse(schemas.ReasonMissingState, "%s", withLog(text, log))
}
