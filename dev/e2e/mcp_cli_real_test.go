//go:build mcp

package e2e

import (
	"os"
	"path/filepath"
	"testing"
)

func TestMCPRealServersAreAddedAsUsersTypeThem(t *testing.T) {
	t.Parallel()
	installed := os.Getenv("MOSAIC_TEST_MCP")
	if installed == "" {
		t.Fatal("MOSAIC_TEST_MCP is not set; run `make test-mcp`")
	}
	node := filepath.Join(installed, "node")
	modules := filepath.Join(installed, "node_modules")
	filesystem := filepath.Join(modules, "@modelcontextprotocol/server-filesystem/dist/index.js")
	r := ready(t, greeter, nil)
	r.Env = append(r.Env, "PATH="+modules+"/.bin:"+installed+"/conda/bin:"+os.Getenv("PATH"))

	r.exits(0, words("mcp add everything -- mcp-server-everything"), "get-sum", modules)
	r.exits(0, words("mcp add files --workspace read -- node", filesystem, "/workspace"), "read_text_file")
	documents := t.TempDir()
	r.exits(1, words("mcp add documents --", node, filesystem, documents), "add --mount '"+documents)
	r.exits(0, words("mcp add documents --mount", documents, "--", node, filesystem, documents), "read_text_file")
	for _, server := range lines[shownServer](r, "mcp list") {
		r.exits(0, words("mcp add", string(server.Name)), "No tool has changed")
	}
	r.allIsPublished()
}
