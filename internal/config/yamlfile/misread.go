package yamlfile

import (
	"regexp"
	"strings"

	"go.yaml.in/yaml/v3"
)

// source is a file's text, for finding how a node was typed. The parser keeps no trace of some of what it drops.
type source struct {
	text string
	// offsets has the position in text of each character, and lines the index there of each line's first.
	offsets, lines []int
	// aliased has the nodes that an alias refers to.
	aliased map[*yaml.Node]bool
}

// lineBreaks are the characters that end a line for the parser.
const lineBreaks = "\n\r\u0085\u2028\u2029"

func newSource(text string) *source {
	s := &source{text: text, lines: []int{0}, aliased: map[*yaml.Node]bool{}}
	for offset, character := range text {
		s.offsets = append(s.offsets, offset)
		if strings.ContainsRune(lineBreaks, character) && !strings.HasPrefix(text[offset:], "\r\n") {
			s.lines = append(s.lines, len(s.offsets))
		}
	}
	return s
}

// misread finds the first value that YAML reads as something other than what it looks like.
func misread(text string, root *yaml.Node) *Fault {
	s := newSource(text)
	s.findAliases(root)
	return s.check(root, other)
}

func (s *source) findAliases(node *yaml.Node) {
	if node.Kind == yaml.AliasNode {
		s.aliased[node.Alias] = true
	}
	for _, child := range node.Content {
		s.findAliases(child)
	}
}

// from returns the text from a node's start to the end of the file.
func (s *source) from(node *yaml.Node) string {
	if node.Line > len(s.lines) {
		return ""
	}
	index := s.lines[node.Line-1] + node.Column - 1
	if index >= len(s.offsets) {
		return ""
	}
	return s.text[s.offsets[index]:]
}

// content is what a value holds, which decides how it may be typed.
type content int

const (
	other content = iota
	// prose may be wrapped, since joining its lines changes nothing.
	prose
	// shell is a script, an argument or a variable, where a # belongs to the value more often than not.
	shell
)

var contentOfKey = map[string]content{
	"description": prose,
	"checks":      shell,
	"script":      shell,
	"install":     shell,
	"start":       shell,
	"ready":       shell,
	"argv":        shell,
	"env":         shell,
}

// check looks at a node and all below it.
func (s *source) check(node *yaml.Node, of content) *Fault {
	if problem := s.problemOf(node, of); problem != "" {
		return &Fault{node.Line, problem}
	}
	for i, child := range node.Content {
		below := other
		if of == shell {
			below = shell
		} else if node.Kind == yaml.MappingNode && i%2 == 1 {
			below = contentOfKey[node.Content[i-1].Value]
		}
		if fault := s.check(child, below); fault != nil {
			return fault
		}
	}
	return nil
}

const quoteIt = "put the whole value in single quotes"

// honestProperties are an anchor, and the one tag that leaves a value as it was typed.
var honestProperties = regexp.MustCompile(`^(?:(?:&[\w-]+|!!str)\s+)*`)

func (s *source) problemOf(node *yaml.Node, of content) string {
	typed := s.from(node)
	typed = typed[len(honestProperties.FindString(typed)):]
	switch {
	case node.Anchor != "" && !s.aliased[node]:
		return "YAML takes the & and the word after it for an anchor, and drops them; " + quoteIt
	case strings.HasPrefix(typed, "!"):
		return "YAML takes the ! for a tag, and drops it; " + quoteIt + ", as in '! grep -q TODO README'"
	case node.Kind != yaml.ScalarNode, node.Value == "", node.Style&yaml.LiteralStyle != 0:
		return ""
	case node.Style&yaml.FoldedStyle != 0:
		return foldedProblem(node.Value, typed, of)
	case node.Style&(yaml.SingleQuotedStyle|yaml.DoubleQuotedStyle) != 0:
		return quotedProblem(typed, of)
	}
	return plainProblem(node.Value, typed, of)
}

const joinsLines = "YAML joins the lines of this value into one; start it with | to keep them apart, or with > to join them"

const dropsComment = "YAML takes the # for the start of a comment, and drops the rest of the line; " + quoteIt

const noBreakSpace = "there is a no-break space, as in text copied from a web page; type a plain one"

// joinedByNoBreak is a key with its value, or an item, which YAML reads as one word.
var joinedByNoBreak = regexp.MustCompile(`^(?:-|[^\s#:]+:)\x{a0}`)

func plainProblem(value, typed string, of content) string {
	if joinedByNoBreak.MatchString(value) {
		return noBreakSpace
	}
	after, oneLine := strings.CutPrefix(typed, value)
	if !oneLine && of == prose {
		return ""
	}
	if !oneLine {
		return joinsLines
	}
	severalWords := strings.ContainsAny(value, " \t")
	if severalWords && tightComma.MatchString(after) {
		return "YAML ends the value at the comma; " + quoteIt +
			", or put a space after the comma if another value starts there"
	}
	comment := trailingComment.FindStringSubmatch(after)
	switch {
	case comment == nil:
		return ""
	case strings.HasSuffix(value, `\`), closes(comment[1], value):
		return dropsComment + ", or put it below a |"
	case (severalWords || of == shell) && startsWord.MatchString(comment[1]):
		return dropsComment + ", or put a space after the # if it is a comment"
	}
	return ""
}

var (
	tightComma      = regexp.MustCompile(`^,[^\s\]}]`)
	trailingComment = regexp.MustCompile(`^[ \t]+#+([^\r\n]*)`)
	startsWord      = regexp.MustCompile(`^\S`)
	closerOf        = map[rune]rune{'\'': '\'', '"': '"', '`': '`', '(': ')', '{': '}', '[': ']'}
)

// closes reports whether a comment ends a quotation or a bracket that the value before it left open.
func closes(comment, value string) bool {
	var awaited []rune
	escaped := false
	for _, character := range value {
		var innermost rune
		if len(awaited) > 0 {
			innermost = awaited[len(awaited)-1]
		}
		switch {
		case escaped:
			escaped = false
		case character == innermost:
			awaited = awaited[:len(awaited)-1]
		case innermost == '\'':
		case character == '\\':
			escaped = true
		case innermost == '"' && character == '\'':
		case closerOf[character] != 0:
			awaited = append(awaited, closerOf[character])
		}
	}
	return strings.ContainsAny(comment, string(awaited))
}

var (
	quotation = regexp.MustCompile(`^(?s:'(?:''|[^'])*'|"(?:\\.|[^"\\])*")`)
	escape    = regexp.MustCompile(`\\(?s:\r\n|.)`)
)

// oddEscapes mean one thing to YAML, and another to a shell or in a pattern.
const oddEscapes = "0abefvLNP_/ "

func quotedProblem(typed string, of content) string {
	quoted := quotation.FindString(typed)
	if strings.HasPrefix(quoted, `"`) {
		for _, sequence := range escape.FindAllString(quoted, -1) {
			if strings.ContainsAny(sequence, oddEscapes) {
				return "between double quotes, YAML replaces a backslash and the character after it; " + quoteIt +
					", or double the backslash"
			}
		}
		quoted = escape.ReplaceAllString(quoted, "")
	}
	if of != prose && strings.ContainsAny(quoted, lineBreaks) {
		return joinsLines
	}
	return ""
}

var shellComment = regexp.MustCompile(`(?:^|[ \t])#[^\n]*`)

// foldedProblem finds a comment that has swallowed the line after it.
func foldedProblem(value, typed string, of content) string {
	if of == prose {
		return ""
	}
	for line := range strings.Lines(value) {
		if !strings.Contains(typed, shellComment.FindString(line)) {
			return "after >, YAML joins lines, so a # turns the lines below it into a comment too; write | in place of >"
		}
	}
	return ""
}
