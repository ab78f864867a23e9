package tools

import (
	"cmp"
	"context"
	"fmt"

	"github.com/mosaic-agents/mosaic/internal/basics/lazy"
	"github.com/mosaic-agents/mosaic/internal/formats/picture"
	"github.com/mosaic-agents/mosaic/schemas"
)

// OfServer is a pinned tool of an MCP server.
type OfServer struct {
	Server schemas.ID
	schemas.ServedTool
}

// Providers take only some characters in a tool's name, and only so many.
var notInName = lazy.Regexp(`[^a-zA-Z0-9_-]`)

const maxNameBytes = 64

// servedTools offers each as mcp__SERVER__TOOL.
func servedTools(a Agent) (all []tool) {
	taken := map[string]bool{}
	for _, served := range a.Served {
		whole := fmt.Sprintf("mcp__%s__%s", served.Server, served.Name)
		name := notInName().ReplaceAllString(whole, "_")
		if len(name) > maxNameBytes || taken[name] {
			name = fmt.Sprintf("%.55s_%.8s", name, schemas.DigestOf([]byte(whole)).Hex())
		}
		taken[name] = true
		all = append(all, tool{
			name:        name,
			description: cmp.Or(served.Description, string(served.Name)),
			parameters:  served.Parameters,
			unjudged:    true,
			arguments:   func() arguments { return &servedArguments{served: served} },
		})
	}
	return all
}

type servedArguments struct {
	verbatim
	served OfServer
	room   int
}

func (a *servedArguments) subject() string { return clip(string(a.raw), 400) }
func (a *servedArguments) fitTo(room int)  { a.room = room }

func (a *servedArguments) serve(ctx context.Context, backend Backend) (Answer, error) {
	call := schemas.CallTool{Server: a.served.Server, Tool: a.served.Name, Arguments: a.raw}
	outcome, err := ask[schemas.ToolOutcome](ctx, backend, schemas.OpToolCall, call)
	if err != nil {
		return Answer{}, err
	}
	answer := answerOf(Output{Head: []byte(outcome.Text)}, a.room)
	answer.Outcome = outcome.Outcome
	answer.IsError = outcome.Failed
	for _, content := range outcome.Pictures {
		answer.Pictures = append(answer.Pictures, picture.Picture{Content: content, Type: picture.TypeOf(content)})
	}
	return answer, nil
}
