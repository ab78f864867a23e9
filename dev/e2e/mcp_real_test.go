//go:build mcp

package e2e

import (
	"bytes"
	"context"
	"encoding/base64"
	"image/color"
	"image/png"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/mosaic-agents/mosaic/dev/scripted"
)

// addInstalled gives the coder the tools of a server that dev/tools/install-mcp has installed.
func (r *rig) addInstalled(name, flags, program string, args ...string) {
	r.t.Helper()
	root := os.Getenv("MOSAIC_TEST_MCP")
	if root == "" {
		r.t.Fatal("MOSAIC_TEST_MCP is not set; run `make test-mcp`")
	}
	add := words("mcp add "+name+" "+flags, "--mount", root, "--")
	add = append(add, filepath.Join(root, "node"), filepath.Join(root, "node_modules", program))
	r.exits(0, append(add, args...))
}

func TestMCPTheReferenceServersWorkForAnAgent(t *testing.T) {
	t.Parallel()
	r := ready(t, notesRepository, playing(
		callsTool("all/get-sum", fields{"a": 2, "b": 40}),
		callsTool("all/get-sum", fields{"a": "two"}),
		callsTool("all/get-tiny-image", fields{}),
		callsTool("all/trigger-long-running-operation", fields{"duration": 1, "steps": 3}),
		callsTool("disk/read_text_file", fields{"path": "/workspace/notes"}),
		callsTool("disk/write_file", fields{"path": "/workspace/made", "content": "by the server\n"}),
		runs("cat made"),
		callsTool("disk/read_text_file", fields{"path": "/etc/passwd"}),
	))
	r.addInstalled("all", "", "@modelcontextprotocol/server-everything/dist/index.js", "stdio")
	r.addInstalled("disk", "--workspace write", "@modelcontextprotocol/server-filesystem/dist/index.js", "/workspace")
	task := r.run(0, "use them", "--check", "[ -e made ]")
	answers := r.answers()
	for i, want := range []string{"42", "nvalid", "A picture of", "completed", "a\nb\nc", "made", "by the server", "denied"} {
		mentions(t, answers[i], want)
	}
	equal(t, "the pictures", len(seenIn(r.lastRequest())), 1)
	equal(t, "the result", changedPaths(task), "made")
	r.sound()
}

// colourSeen names the colour in the middle of the last picture that a model was shown.
func colourSeen(request scripted.Request) string {
	found := pngInRequest.FindAll(request.Body, -1)
	if found == nil {
		return "nothing"
	}
	shown, err := png.Decode(base64.NewDecoder(base64.StdEncoding, bytes.NewReader(found[len(found)-1])))
	if err != nil {
		return err.Error()
	}
	size := shown.Bounds().Size()
	middle := color.RGBAModel.Convert(shown.At(size.X/2, size.Y/2))
	return map[color.Color]string{color.RGBA{255, 0, 0, 255}: "red", color.RGBA{0, 128, 0, 255}: "green"}[middle]
}

func TestMCPAnAgentSeesItsDevServersPageAndFixesIt(t *testing.T) {
	t.Parallel()
	open := callsTool("browser/browser_navigate", fields{"url": "http://localhost:3000"})
	shoot := callsTool("browser/browser_take_screenshot", fields{"type": "png"})
	look := playing(starts("npm run dev"), runs("curl -s --retry 30 --retry-connrefused --retry-delay 1 localhost:3000"),
		open, shoot, nil, open, shoot)
	r := ready(t, files{
		"package.json": `{"scripts": {"dev": "node server.js", "test": "grep green page.html"}}`,
		"page.html":    `<html><body style="background: red"><h1>Shop</h1>`,
		"server.js": `require('http').createServer((_, response) => {
			response.setHeader('content-type', 'text/html')
			response.end(require('fs').readFileSync('page.html'))
		}).listen(3000, 'localhost', () => console.log('ready'))`,
	}, func(ctx context.Context, request scripted.Request) scripted.Reply {
		// The model knows what to replace only from the screenshot.
		if request.Turn() == 4 {
			return scripted.Bash("sed -i s/" + colourSeen(request) + "/green/ page.html")
		}
		return look(ctx, request)
	})
	r.addInstalled("browser", "", "@playwright/mcp/cli.js",
		strings.Fields("--headless --isolated --no-sandbox --executable-path /usr/bin/chromium")...)
	task := r.run(0, "make the page green", "--check", "npm test")
	mentions(t, r.answers()[2], "localhost:3000")
	equal(t, "the colour that it saw last", colourSeen(r.lastRequest()), "green")
	equal(t, "the result", changedPaths(task), "page.html")
	equal(t, "attempts", task.Run.Attempts, 1)
	equal(t, "interrupted commands", r.ok("recover list"), "")
	r.sound()
}
