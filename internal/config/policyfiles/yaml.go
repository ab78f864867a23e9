package policyfiles

import (
	"errors"
	"fmt"
	"math"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"go.yaml.in/yaml/v3"

	"github.com/mosaic-agents/mosaic/internal/basics/smallfile"
	"github.com/mosaic-agents/mosaic/internal/config/yamlfile"
	"github.com/mosaic-agents/mosaic/schemas"
	"github.com/mosaic-agents/mosaic/schemas/strict"
)

// document is a YAML file as JSON, with the line that each value came from.
type document struct {
	path  string
	json  []byte
	lines map[string]int // by JSON Pointer
}

// locate puts the file and line in front of a *strict.Error.
func (d *document) locate(err error) error {
	fault, ok := errors.AsType[*strict.Error](err)
	if !ok {
		return fmt.Errorf("%s: %w", d.path, err)
	}
	pointer := jsontext.Pointer(fault.Pointer)
	for d.lines[string(pointer)] == 0 && pointer != "" {
		pointer = pointer.Parent()
	}
	return fmt.Errorf("%s:%d: %w", d.path, max(1, d.lines[string(pointer)]), err)
}

func (l Loader) parse(path string) (*document, error) {
	content, err := smallfile.Read(path, smallfile.Usual)
	if err != nil {
		return nil, err
	}
	d := &document{path: path, lines: map[string]int{}}
	root, fault := yamlfile.Parse(content)
	if fault != nil {
		return nil, fmt.Errorf("%s:%d: %s", path, fault.Line, fault.Problem)
	}
	if root == nil {
		return nil, fmt.Errorf("%s is empty; fill it in or remove it", path)
	}
	value, err := l.convert(d, root, "")
	if err == nil {
		d.json, err = json.Marshal(value)
	}
	if err != nil {
		return nil, d.locate(err)
	}
	return d, nil
}

// maxValues bounds what aliases can expand to.
const maxValues = 20000

func (l Loader) convert(d *document, node *yaml.Node, at jsontext.Pointer) (value any, err error) {
	fault := func(problem string) error { return &strict.Error{Pointer: string(at), Problem: problem} }
	if _, seen := d.lines[string(at)]; !seen {
		d.lines[string(at)] = node.Line
	}
	if len(d.lines) > maxValues || len(at) > 1024 {
		return nil, fault("the file is too large or too deep")
	}
	if isScript(at) && (node.Kind == yaml.MappingNode || node.Kind == yaml.SequenceNode) {
		return nil, fault("YAML reads a leading [ or {, or a colon before a space, as structure; " +
			"put the script in single quotes")
	}
	switch node.Kind {
	case yaml.AliasNode:
		return l.convert(d, node.Alias, at)
	case yaml.MappingNode:
		members := map[string]any{}
		for pair := range slices.Chunk(node.Content, 2) {
			key := pair[0].Value
			member := at.AppendToken(key)
			d.lines[string(member)] = pair[0].Line
			if _, twice := members[key]; twice {
				return nil, &strict.Error{Pointer: string(member), Problem: "the key is given twice"}
			}
			members[key], err = l.convert(d, pair[1], member)
			if err != nil {
				return nil, err
			}
		}
		return members, nil
	case yaml.SequenceNode:
		items := []any{}
		for _, child := range node.Content {
			item, err := l.convert(d, child, at.AppendToken(strconv.Itoa(len(items))))
			if err != nil {
				return nil, err
			}
			grant, named := item.(string)
			if !named || grant == schemas.AnyEndpoint || !d.listsEndpoints(at) {
				items = append(items, item)
				continue
			}
			endpoints, err := l.Expand(grant)
			if err != nil {
				return nil, &strict.Error{
					Pointer: string(at.AppendToken(strconv.Itoa(len(items)))),
					Problem: err.Error(),
				}
			}
			for _, endpoint := range endpoints {
				if !slices.Contains(items, any(endpoint)) {
					items = append(items, endpoint)
				}
			}
		}
		return items, nil
	}
	if node.Tag == "!!timestamp" || node.Tag != "!!null" && isText(at) {
		return node.Value, nil
	}
	if node.Tag == "!!null" && isGrantedPath(at) && !strings.EqualFold(node.Value, "null") {
		return nil, fault("names no path; give one inside the workspace, or write null for all of it")
	}
	if octal.MatchString(node.Value) && node.Style == 0 {
		return nil, fault("YAML would read this as octal; leave out the leading zero, or put text in quotes")
	}
	if err := node.Decode(&value); err != nil {
		return nil, fault(err.Error())
	}
	if number, ok := value.(float64); ok && (math.IsNaN(number) || math.IsInf(number, 0)) {
		return nil, fault("must be a finite number")
	}
	return value, nil
}

// isText picks the values that are text even when they look like something else, as in CGO_ENABLED: 0,
// model: 4.5 or projects: [2048].
func isText(at jsontext.Pointer) bool {
	lists := []string{"/env", "/argv", "/projects", "/commands", "/skills", "/command", "/mcp"}
	return slices.Contains(lists, path.Dir(string(at))) ||
		slices.Contains([]jsontext.Pointer{
			"/model", "/displayName", "/description", "/ceiling", "/role", "/settings", "/sandbox", "/account",
		}, at) ||
		isGrantedPath(at) || isScript(at)
}

func isScript(at jsontext.Pointer) bool {
	return path.Dir(string(at)) == "/checks" || at == "/setup/script" || at == "/setup/install" ||
		jsontext.Pointer("/services").Contains(at) && at.LastToken() == "start"
}

func isGrantedPath(at jsontext.Pointer) bool {
	inGrants := jsontext.Pointer("/paths").Contains(at) || jsontext.Pointer("/restrictions/paths").Contains(at)
	return inGrants && at.LastToken() == "path"
}

var octal = regexp.MustCompile(`^0\d+$`)

// listsEndpoints knows that what an MCP server's file calls repeatable are tools.
func (d *document) listsEndpoints(at jsontext.Pointer) bool {
	ofServer := filepath.Base(filepath.Dir(d.path)) == string(schemas.ToolServers)
	return slices.Contains(endpointLists, at) && (!ofServer || at != "/repeatable")
}

// endpointLists may hold hosts and named sets.
var endpointLists = []jsontext.Pointer{"/endpoints", "/repeatable", "/setup/endpoints", "/restrictions/endpoints"}
