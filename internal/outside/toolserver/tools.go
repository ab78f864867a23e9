package toolserver

import (
	"context"
	"fmt"
	"slices"
	"time"
	"unicode/utf8"

	"github.com/go-json-experiment/json"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/mosaic-agents/mosaic/schemas"
)

const (
	maxTools = 1000
	maxPages = 200
	// maxListed leaves room for a list, with its quotes escaped, in one frame and in one policy file.
	maxListed = 640 << 10
	// maxListAge bounds how long a change goes unseen at a server that announces none.
	maxListAge = time.Minute
)

// listing is what a server offered at one time.
type listing struct {
	tools []schemas.ServedTool
	size  int
	// It holds until then, and while the session's count of changes is this.
	until   time.Time
	changes int64
}

// Tools asks for all that the server offers now.
func (s *Session) Tools(ctx context.Context) ([]schemas.ServedTool, error) {
	list, err := s.list(ctx)
	if err != nil {
		return nil, s.explain(ctx, err)
	}
	s.listed.Store(list)
	return slices.Clone(list.tools), nil
}

func (s *Session) list(ctx context.Context) (*listing, error) {
	began := time.Now()
	list := &listing{until: began.Add(maxListAge), changes: s.changes.Load()}
	server := s.sdk.InitializeResult()
	params := &mcp.ListToolsParams{}
	for range maxPages {
		var ttl int
		page, err := s.sdk.ListTools(context.WithValue(ctx, ttlKey{}, &ttl), params)
		if answered(err) != nil && (server.Capabilities == nil || server.Capabilities.Tools == nil) {
			return list, nil // it has only prompts or resources
		}
		if err != nil {
			return nil, err
		}
		expiry := began.Add(time.Duration(ttl) * time.Millisecond)
		if server.ProtocolVersion >= statelessRevision && expiry.Before(list.until) {
			list.until = expiry
		}
		for _, tool := range page.Tools {
			if err := list.add(s.served(tool)); err != nil {
				return nil, err
			}
		}
		if page.NextCursor == "" {
			return list, nil
		}
		params = &mcp.ListToolsParams{Cursor: page.NextCursor}
	}
	return nil, faultf("the server's list of tools has not ended after %d pages", maxPages)
}

// uncached keeps the SDK from answering with a page that it has kept, since it hears of no change. It hands on the
// page's time to live, which the SDK's copy loses.
func uncached(next mcp.MethodHandler) mcp.MethodHandler {
	return func(ctx context.Context, method string, request mcp.Request) (mcp.Result, error) {
		result, err := next(ctx, method, request)
		page, isPage := result.(*mcp.ListToolsResult)
		if ttl, wanted := ctx.Value(ttlKey{}).(*int); wanted && isPage && page != nil {
			*ttl = page.TTLMs
			page.TTLMs = 0
		}
		return result, err
	}
}

// maxName is the length of the longest label.
const maxName = 256

type ttlKey struct{}

func (l *listing) add(tool schemas.ServedTool) error {
	l.size += len(tool.Name) + len(tool.Description) + len(tool.Parameters)
	if len(l.tools) == maxTools || l.size > maxListed {
		const text = "the server offers more than %d tools or %d KiB of them; start it with fewer"
		return faultf(text, maxTools, maxListed>>10)
	}
	if length := utf8.RuneCountInString(string(tool.Name)); length == 0 || length > maxName {
		return faultf("the server offers a tool whose name is empty, or over %d characters", maxName)
	}
	if _, twice := Find(l.tools, tool.Name); twice {
		return faultf("the server offers two tools named %q", tool.Name)
	}
	l.tools = append(l.tools, tool)
	return nil
}

// served leaves out a tool's hints, which grant nothing, and any secret, since the rest is shown and pinned.
func (s *Session) served(tool *mcp.Tool) schemas.ServedTool {
	schema := s.hideIn(tool.InputSchema)
	if schema == nil {
		schema = map[string]any{"type": "object"}
	}
	parameters, _ := json.Marshal(schema, json.Deterministic(true)) // it came from JSON
	return schemas.ServedTool{
		Name:        schemas.Label(tool.Name),
		Description: s.hide(tool.Description),
		Parameters:  string(parameters),
	}
}

// hideIn gives a copy of a JSON value with no secret in its strings.
func (s *Session) hideIn(value any) any {
	switch value := value.(type) {
	case string:
		return s.hide(value)
	case []any:
		items := make([]any, len(value))
		for i, item := range value {
			items[i] = s.hideIn(item)
		}
		return items
	case map[string]any:
		members := make(map[string]any, len(value))
		for name, member := range value {
			members[name] = s.hideIn(member)
		}
		return members
	}
	return value
}

// Check gives nil if the server still offers exactly this tool. It asks only if the last list may be out of date.
func (s *Session) Check(ctx context.Context, pinned schemas.ServedTool) error {
	list := s.listed.Load()
	if list == nil || list.changes != s.changes.Load() || !time.Now().Before(list.until) {
		if _, err := s.Tools(ctx); err != nil {
			return err
		}
		list = s.listed.Load()
	}
	const advice = "; it is not called until the owner has run `mosaic mcp add` again"
	offered, ok := Find(list.tools, pinned.Name)
	if !ok {
		return fmt.Errorf("the server no longer offers the tool %q"+advice, pinned.Name)
	}
	if changed := Difference(pinned, offered); changed != "" {
		const text = "the server has changed the %s of the tool %q since it was pinned"
		return fmt.Errorf(text+advice, changed, pinned.Name)
	}
	return nil
}

// Find gives the tool of that name.
func Find(tools []schemas.ServedTool, name schemas.Label) (schemas.ServedTool, bool) {
	i := slices.IndexFunc(tools, func(tool schemas.ServedTool) bool { return tool.Name == name })
	if i < 0 {
		return schemas.ServedTool{}, false
	}
	return tools[i], true
}

// Difference names the parts in which two versions of a tool differ. It quotes neither, and is empty if none does.
func Difference(a, b schemas.ServedTool) string {
	switch {
	case a.Description != b.Description && a.Parameters != b.Parameters:
		return "description and parameters"
	case a.Description != b.Description:
		return "description"
	case a.Parameters != b.Parameters:
		return "parameters"
	}
	return ""
}
