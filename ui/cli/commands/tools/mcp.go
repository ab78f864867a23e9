// Package tools has the command mcp. It is not API.
package tools

import (
	"github.com/spf13/cobra"

	"github.com/mosaic-agents/mosaic/ui/cli/command"
)

// MCP makes the command mcp.
func MCP(f *command.Factory) *cobra.Command {
	return command.Group("mcp", "Work with other programs over the Model Context Protocol",
		newAdd(f), newImport(f), newList(f), newRemove(f), newServe(f))
}
