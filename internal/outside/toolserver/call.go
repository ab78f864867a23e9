package toolserver

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"sync/atomic"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/mosaic-agents/mosaic/schemas"
)

const methodCall = "tools/call"

// Call sends one call, once. Unless its error wraps [ErrNotSent], the tool may have run.
func (s *Session) Call(ctx context.Context, tool schemas.Label, arguments []byte) (Result, error) {
	params := &mcp.CallToolParams{Name: string(tool)}
	arguments = bytes.TrimSpace(arguments)
	if len(arguments) > 0 && string(arguments) != "null" {
		params.Arguments = json.RawMessage(arguments)
	}
	var call attempt
	answer, err := s.send(context.WithValue(ctx, attemptKey{}, &call), params)
	switch {
	case err == nil:
		return s.resultOf(answer), nil
	case call.sent.Load():
		return Result{}, s.explain(ctx, err)
	}
	return Result{}, fmt.Errorf("%w: %w", ErrNotSent, s.explain(ctx, err))
}

func (s *Session) send(ctx context.Context, params *mcp.CallToolParams) (*mcp.CallToolResult, error) {
	if !s.Broken() && ctx.Err() == nil {
		return s.sdk.CallTool(ctx, params)
	}
	if exit := s.exit.Load(); exit != nil {
		return nil, exit
	}
	return nil, errClosed
}

// attempt is how a transport tells Call whether the request may have reached the tool.
type attempt struct{ sent atomic.Bool }

type attemptKey struct{}

// attemptAt gives nil unless the message is a call of a tool. The notice that cancels one has the same context.
func attemptAt(ctx context.Context, message jsonrpc.Message) *attempt {
	if request, ok := message.(*jsonrpc.Request); !ok || request.Method != methodCall {
		return nil
	}
	call, _ := ctx.Value(attemptKey{}).(*attempt)
	return call
}

func (a *attempt) mark(sent bool) {
	if a != nil {
		a.sent.Store(sent)
	}
}

// errorsAsResults makes a server's error the result of a call. The SDK would answer one of them by calling again.
func errorsAsResults(next mcp.MethodHandler) mcp.MethodHandler {
	return func(ctx context.Context, method string, request mcp.Request) (mcp.Result, error) {
		result, err := next(ctx, method, request)
		refusal := answered(err)
		if method != methodCall || refusal == nil {
			return result, err
		}
		text := fmt.Sprintf("The server answered with error %d: %s", refusal.Code, refusal.Message)
		if len(refusal.Data) > 0 {
			text += "\n" + string(refusal.Data)
		}
		return &mcp.CallToolResult{IsError: true, Content: []mcp.Content{&mcp.TextContent{Text: text}}}, nil
	}
}

// answered gives the error with which a server answered, or nil if err is of another kind.
func answered(err error) *jsonrpc.Error {
	// The SDK reports its own failures in the same type, with these codes.
	const closing, rejected = -32004, -32005
	refusal, ok := errors.AsType[*jsonrpc.Error](err)
	if !ok || refusal.Code == closing || refusal.Code == rejected && refusal.Message == "rejected by transport" {
		return nil
	}
	return refusal
}
