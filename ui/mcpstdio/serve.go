// Package mcpstdio speaks the Model Context Protocol for `mosaic mcp serve`, in a child process. It checks each call
// against its tool's schema, and leaves the work to the parent. It is not API.
package mcpstdio

import (
	"context"
	"encoding/json"

	"github.com/google/jsonschema-go/jsonschema"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/mosaic-agents/mosaic/internal/basics/buildinfo"
	"github.com/mosaic-agents/mosaic/ui/cli/mcpserver"
)

// Serve answers on the standard input and output, until the client or the parent has gone.
func Serve(ctx context.Context) error {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	desk, err := mcpserver.Inherit(stop)
	if err != nil {
		return err
	}
	about := &mcp.Implementation{Name: "mosaic", Title: "Mosaic", Version: buildinfo.Version()}
	server := mcp.NewServer(about, &mcp.ServerOptions{Instructions: mcpserver.Instructions})
	for _, tool := range mcpserver.Tools() {
		described, err := describe(tool)
		if err != nil {
			return err
		}
		pass := func(ctx context.Context, _ *mcp.CallToolRequest, input json.RawMessage) (*mcp.CallToolResult, any, error) {
			output, err := desk.Call(ctx, tool.Name, input)
			return nil, json.RawMessage(output), err
		}
		mcp.AddTool(server, described, pass)
	}
	return server.Run(ctx, &mcp.StdioTransport{})
}

func describe(tool mcpserver.Tool) (*mcp.Tool, error) {
	input, err := jsonschema.ForType(tool.Input, nil)
	if err != nil {
		return nil, err
	}
	output, err := jsonschema.ForType(tool.Output, nil)
	if err != nil {
		return nil, err
	}
	hints := &mcp.ToolAnnotations{DestructiveHint: new(false)}
	if tool.ReadOnly {
		hints = &mcp.ToolAnnotations{ReadOnlyHint: true, OpenWorldHint: new(false)}
	}
	return &mcp.Tool{
		Name:         tool.Name,
		Description:  tool.About,
		Annotations:  hints,
		InputSchema:  input,
		OutputSchema: output,
	}, nil
}
