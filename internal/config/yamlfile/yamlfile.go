// Package yamlfile parses the YAML files that people write, and says what is wrong with one in their terms.
// It is not API.
package yamlfile

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Fault is why a file is not one YAML document. It quotes nothing of the file, which may hold a secret.
type Fault struct {
	Line    int
	Problem string
}

func (f *Fault) Error() string { return fmt.Sprintf("line %d: %s", f.Line, f.Problem) }

// Parse returns the top node of a file's one document, or nil if it has none. It refuses a value that YAML
// would read as something other than what it looks like.
func Parse(content []byte) (*yaml.Node, *Fault) {
	content, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), content)
	if err != nil {
		return nil, &Fault{1, "not valid YAML in UTF-8"}
	}
	root, fault := onlyDocument(content)
	if root != nil {
		fault = misread(string(content), root)
	}
	if fault != nil {
		return nil, fault
	}
	return root, nil
}

func onlyDocument(content []byte) (*yaml.Node, *Fault) {
	var root *yaml.Node
	for decoder := yaml.NewDecoder(bytes.NewReader(content)); ; {
		var document yaml.Node
		switch err := decoder.Decode(&document); {
		case errors.Is(err, io.EOF):
			return root, nil
		case err != nil:
			return nil, syntaxFault(content, err)
		case document.Content[0].Tag == "!!null":
		case root != nil:
			return nil, &Fault{
				document.Line,
				"a second document starts here; remove the ---, or move what follows it to a file of its own",
			}
		default:
			root = document.Content[0]
		}
	}
}

var complaint = regexp.MustCompile(`^yaml: (?:line (\d+): )?(?:unknown anchor .*|(.*))`)

// slips are the usual causes of a syntax error. The parser's own words point at none of them, and often
// at a later line.
var slips = []struct {
	pattern *regexp.Regexp
	advice  string
}{
	{regexp.MustCompile("(?m)^\uFEFF?```"), "remove the ``` lines that came with it from Markdown"},
	{regexp.MustCompile(`(?m)^ *(?:-|[^\s#:]+:)?\x{a0}`), noBreakSpace},
	{regexp.MustCompile(`(?m)^ *\t[ \t]*[^\s#]`), "indent with spaces, not tabs"},
	{regexp.MustCompile(`(?m)(?:^ *- |[\[,] ?|: )[*@]`), `write a value that starts with * or @ in quotes, as "*"`},
	{regexp.MustCompile("(?m)(?:^ *- |: )(?:[!&%`]|[>|] *[^\\s#\\d+-])"),
		"put a value that starts with ! & % ` > or | in single quotes"},
	{regexp.MustCompile(`(?m)(?:^ *- |: )(?:"[^"\n]*"|'[^'\n]*'|\[ .* \]) +[^\s#,\]}]`),
		"put the whole value in single quotes, or below a |"},
}

func syntaxFault(content []byte, err error) *Fault {
	fault := &Fault{1, "not valid YAML in UTF-8"}
	if said := complaint.FindStringSubmatch(err.Error()); said != nil {
		line, _ := strconv.Atoi(said[1]) // zero if the complaint names no line
		fault.Line = max(line, 1)
		fault.Problem = strings.TrimSuffix(fault.Problem+": "+said[2], ": ")
	}
	for _, slip := range slips {
		if at := slip.pattern.FindIndex(content); at != nil {
			fault.Problem += fmt.Sprintf("; on line %d, %s", 1+bytes.Count(content[:at[0]], []byte("\n")), slip.advice)
			break
		}
	}
	return fault
}
