// Package mcpjson reads the .mcp.json in which other programs list MCP servers. The file is untrusted. It is not API.
package mcpjson

import (
	"bytes"
	"errors"
	"fmt"
	"maps"
	"net/textproto"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

const (
	// MaxSize bounds a file.
	MaxSize    = 256 << 10
	maxServers = 64
)

// Server is one entry, with its variables filled in wherever they stay secret or are no secrets.
type Server struct {
	Name     string
	Disabled bool
	// Problem says why it cannot be used.
	Problem error

	Command []string
	Env     map[string]string
	// InArguments names those of Env whose ${NAME} still stands in Command.
	InArguments []string

	URL     string
	Headers map[string]string
	// InURL has the value of each ${NAME} that still stands in URL.
	InURL map[string]string

	// Variables names those of the user's that it takes a value from.
	Variables []string
	// Settings are its variables and headers as the file has them, less what looks like a credential.
	Settings []string
	// Ignored are the keys that were not read.
	Ignored []string
}

type entry struct {
	Type     string                    `json:"type"`
	Disabled bool                      `json:"disabled"`
	Command  string                    `json:"command"`
	Args     []jsontext.Value          `json:"args"`
	Env      map[string]jsontext.Value `json:"env"`
	URL      string                    `json:"url"`
	Headers  map[string]jsontext.Value `json:"headers"`
}

var knownKeys = []string{"type", "disabled", "command", "args", "env", "url", "headers", "description"}

// Parse gives a file's servers, by name. Its error goes on from the file's name, and quotes no value.
func Parse(content []byte, here Surroundings) ([]Server, error) {
	var file struct {
		Usual  map[string]jsontext.Value `json:"mcpServers"`
		VSCode map[string]jsontext.Value `json:"servers"`
	}
	content = plainJSON(content)
	err := json.Unmarshal(content, &file)
	if syntax, ok := errors.AsType[*jsontext.SyntacticError](err); ok {
		line := 1 + bytes.Count(content[:min(int(syntax.ByteOffset), len(content))], []byte("\n"))
		return nil, fmt.Errorf("is not JSON, at line %d: %w", line, syntax.Err)
	}
	entries := map[string]jsontext.Value{}
	maps.Copy(entries, file.VSCode)
	maps.Copy(entries, file.Usual)
	switch {
	case err != nil || len(entries) == 0:
		return nil, errors.New(`lists no servers; they belong in an object under "mcpServers" or "servers"`)
	case len(entries) > maxServers:
		return nil, fmt.Errorf("lists more than %d servers; keep those that you need", maxServers)
	}
	var servers []Server
	for _, name := range slices.Sorted(maps.Keys(entries)) {
		server := Server{Name: name}
		server.Problem = server.read(entries[name], here)
		servers = append(servers, server)
	}
	return servers, nil
}

func (s *Server) read(value jsontext.Value, here Surroundings) error {
	var e entry
	var keys map[string]jsontext.Value
	if json.Unmarshal(value, &keys) != nil {
		return errors.New("it is not an object")
	}
	if wrong, ok := errors.AsType[*json.SemanticError](json.Unmarshal(value, &e)); ok {
		return fmt.Errorf("its %q has the wrong type", wrong.JSONPointer.LastToken())
	}
	s.Disabled = e.Disabled
	s.Ignored = slices.DeleteFunc(slices.Sorted(maps.Keys(keys)), func(key string) bool {
		return slices.Contains(knownKeys, key)
	})
	x := &expander{Surroundings: here, server: s}
	switch kind := strings.ToLower(e.Type); {
	case kind == "sse":
		return errors.New(`its type "sse" is the old transport, which Mosaic does not speak; ` +
			`most such servers also have type "http", at /mcp`)
	case e.Command != "" && e.URL != "":
		return errors.New("it has both a command and a url; remove one")
	case e.Command != "" && (kind == "" || kind == "stdio"):
		s.readCommand(e, x)
	case e.URL != "" && slices.Contains([]string{"", "http", "streamable-http", "streamablehttp"}, kind):
		s.readURL(e, x)
	case kind == "" || kind == "stdio" || kind == "http":
		return errors.New("it needs a command for the type stdio, or a url for the type http")
	default:
		return fmt.Errorf("its type %q is neither stdio nor http", e.Type)
	}
	return x.err
}

func (s *Server) readCommand(e entry, x *expander) {
	s.Env = map[string]string{}
	for _, name := range slices.Sorted(maps.Keys(e.Env)) {
		if !variableName().MatchString(name) {
			x.fail("%q is not a variable's name", name)
		}
		s.Env[name] = x.setting(name, e.Env[name])
	}
	s.Command = []string{x.whole(e.Command)}
	for _, argument := range e.Args {
		s.Command = append(s.Command, x.argument(x.text(argument)))
	}
}

func (s *Server) readURL(e entry, x *expander) {
	s.Headers = map[string]string{}
	for _, name := range slices.Sorted(maps.Keys(e.Headers)) {
		s.Headers[textproto.CanonicalMIMEHeaderKey(name)] = x.setting(name, e.Headers[name])
	}
	s.URL = x.url(e.URL)
}

// plainJSON blanks out what editors allow beyond JSON: a byte order mark, comments, and a comma after the last item.
func plainJSON(content []byte) []byte {
	text := bytes.Clone(bytes.TrimPrefix(content, []byte("\uFEFF")))
	comma := -1
	for i := 0; i < len(text); i++ {
		switch c := text[i]; {
		case c == ' ' || c == '\t' || c == '\r' || c == '\n':
			continue
		case bytes.HasPrefix(text[i:], []byte("//")):
			blankUntil(text[i:], "\n")
			continue
		case bytes.HasPrefix(text[i:], []byte("/*")):
			blankUntil(text[i:], "*/")
			continue
		case c == ',':
			comma = i
			continue
		case c == '"':
			i = endOfString(text, i)
		case (c == '}' || c == ']') && comma >= 0:
			text[comma] = ' '
		}
		comma = -1
	}
	return text
}

// blankUntil keeps line feeds, so that an error names the right line.
func blankUntil(comment []byte, end string) {
	if at := bytes.Index(comment[2:], []byte(end)); at >= 0 {
		comment = comment[:2+at+len(end)]
	}
	for i, c := range comment {
		if c != '\n' {
			comment[i] = ' '
		}
	}
}

func endOfString(text []byte, start int) int {
	i := start + 1
	for ; i < len(text) && text[i] != '"'; i++ {
		if text[i] == '\\' {
			i++
		}
	}
	return i
}
