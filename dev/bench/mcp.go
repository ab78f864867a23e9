package main

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/mosaic-agents/mosaic/dev/scripted"
)

func echoes(count int) (calls []scripted.Call) {
	for range count {
		calls = append(calls, scripted.Call{Name: "mcp__all__echo", Args: map[string]any{"message": fmt.Sprint(serial.Add(1))}})
	}
	return calls
}

// toolCall sets what Mosaic adds to a call of an MCP server's tool beside a whole `bash true`.
func (b bench) toolCall() error {
	root, err := filepath.Abs(".tools/mcp")
	if err != nil {
		return err
	}
	server := []string{root + "/node", root + "/node_modules/@modelcontextprotocol/server-everything/dist/index.js", "stdio"}
	if _, err := os.Stat(server[1]); err != nil {
		return fmt.Errorf("%w; run dev/tools/install-mcp", err)
	}
	if err := b.Mosaic(append([]string{"mcp", "add", "all", "--mount", root, "--"}, server...)...).Err(); err != nil {
		return err
	}
	ctx := context.Background()
	client := mcp.NewClient(&mcp.Implementation{Name: "bench", Version: "1"}, nil)
	session, err := client.Connect(ctx, &mcp.CommandTransport{Command: exec.Command(server[0], server[1:]...)}, nil)
	if err != nil {
		return err
	}
	defer session.Close()
	if err := b.startTask(); err != nil {
		return err
	}

	count := scale(25, 4)
	direct := repeat(count, func() (time.Duration, error) {
		start := time.Now()
		_, err := session.CallTool(ctx, &mcp.CallToolParams{Name: "echo", Arguments: echoes(1)[0].Args})
		return time.Since(start), err
	})
	sides, err := interleave(scale(8, 1), b.callsBackToBack(count, echoes), direct, b.backToBack("true", count))
	if err != nil {
		return err
	}
	report("an agent's MCP call, result to result", sides[0].times)
	reportFlushes(sides[0], count+1)
	report("the direct call", sides[1].times)
	report("an agent's bash true, beside the server", sides[2].times)
	added := p50(sides[0].times) - p50(sides[1].times)
	compare("what Mosaic adds to a call against bash true, p50", added, p50(sides[2].times), 1)
	return nil
}
