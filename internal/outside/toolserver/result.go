package toolserver

import (
	"encoding/json"
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/mosaic-agents/mosaic/internal/basics/inert"
)

// Result is a server's answer to a call. All of it is untrusted.
type Result struct {
	Text string
	// Pictures are what the server says are pictures. Nothing has decoded them.
	Pictures [][]byte
	// Failed means that the server answered with an error.
	Failed bool
}

const needsInput = "The tool stopped to ask for more input, such as a form or a model's reply. " +
	"Mosaic gives none, and did not call it again."

func (s *Session) resultOf(answer *mcp.CallToolResult) Result {
	if answer.NeedsInput() {
		return Result{Text: needsInput, Failed: true}
	}
	result := Result{Failed: answer.IsError}
	var lines []string
	hasText := false
	for _, block := range answer.Content {
		line, picture := render(block)
		if picture != nil {
			result.Pictures = append(result.Pictures, picture)
		}
		if line != "" {
			lines = append(lines, line)
			_, isText := block.(*mcp.TextContent)
			hasText = hasText || isText
		}
	}
	if !hasText && answer.StructuredContent != nil {
		var structured strings.Builder
		encoder := json.NewEncoder(&structured)
		encoder.SetEscapeHTML(false)
		_ = encoder.Encode(answer.StructuredContent) // it came from JSON
		lines = append(lines, strings.TrimSpace(structured.String()))
	}
	result.Text = inert.Valid(s.hide(strings.Join(lines, "\n")))
	return result
}

func render(block mcp.Content) (text string, picture []byte) {
	switch block := block.(type) {
	case *mcp.TextContent:
		return block.Text, nil
	case *mcp.ImageContent:
		return "", block.Data
	case *mcp.AudioContent:
		return fmt.Sprintf("[audio (%s, %d bytes) cannot be shown]", block.MIMEType, len(block.Data)), nil
	case *mcp.ResourceLink:
		return strings.TrimSpace(fmt.Sprintf("[link to %s: %s] %s", block.Name, block.URI, block.Description)), nil
	case *mcp.EmbeddedResource:
		if block.Resource != nil {
			return renderResource(block.Resource)
		}
	}
	return "[a part of the answer cannot be shown]", nil
}

func renderResource(r *mcp.ResourceContents) (text string, picture []byte) {
	heading := "[resource " + r.URI + "]"
	switch {
	case len(r.Blob) == 0:
		return heading + "\n" + r.Text, nil
	case strings.HasPrefix(r.MIMEType, "image/"):
		return heading, r.Blob
	case strings.HasPrefix(r.MIMEType, "text/") && utf8.Valid(r.Blob):
		return heading + "\n" + string(r.Blob), nil
	}
	return fmt.Sprintf("[resource %s (%s, %d bytes) cannot be shown]", r.URI, r.MIMEType, len(r.Blob)), nil
}
