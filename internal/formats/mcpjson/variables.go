package mcpjson

import (
	"fmt"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/mosaic-agents/mosaic/internal/basics/lazy"
)

// Surroundings are what a file's ${...} can stand for.
type Surroundings struct {
	// Lookup reads the user's variables.
	Lookup func(name string) (string, bool)
	// Folder is the checkout.
	Folder string
}

var (
	reference      = lazy.Regexp(`\$\{[^}]*\}`)
	variableName   = lazy.Regexp(`^[A-Za-z_][A-Za-z0-9_]*$`)
	credentialName = lazy.Regexp(`(?i)key|token|secret|pass|auth|credential|cookie|(^|[_-])pat$`)
	// pastHost matches the start of a URL once its path or query has begun.
	pastHost = lazy.Regexp(`^[^/]*//[^/?]*[/?]`)
)

// expander fills in one server's references, and keeps the first fault.
type expander struct {
	Surroundings
	server *Server
	err    error
}

func (x *expander) fail(format string, args ...any) {
	if x.err == nil {
		x.err = fmt.Errorf(format, args...)
	}
}

// text takes a number or a boolean as it is written.
func (x *expander) text(value jsontext.Value) (text string) {
	switch value.Kind() {
	case '"':
		_ = json.Unmarshal(value, &text) // it is a valid string
	case '0', 't', 'f':
		text = string(value)
	default:
		x.fail("an argument, a variable or a header is not text")
	}
	if strings.ContainsRune(text, 0) {
		x.fail("an argument, a variable or a header has a NUL")
	}
	return text
}

// resolve gives a reference's value, and the name of the user's variable if it came from one.
func (x *expander) resolve(written string) (value, variable string) {
	inner := strings.TrimPrefix(written[len("${"):len(written)-1], "env:")
	name, fallback, hasFallback := strings.Cut(inner, ":-")
	switch name {
	case "workspaceFolder":
		return x.Folder, ""
	case "userHome":
		name = "HOME"
	}
	if !variableName().MatchString(name) {
		x.fail("%q is not a variable; write ${NAME} there, and export NAME", written)
		return written, ""
	}
	value, isSet := x.Lookup(name)
	if value == "" && hasFallback {
		return fallback, ""
	}
	if !slices.Contains(x.server.Variables, name) {
		x.server.Variables = append(x.server.Variables, name)
	}
	if !isSet {
		x.fail("it needs the variable %s, which is not set; export it", name)
		return written, ""
	}
	return value, name
}

// expand leaves ${NAME} standing wherever keep says so. Keep is told what has come before.
func (x *expander) expand(text string, keep func(before, variable, value string) bool) string {
	var out strings.Builder
	done := 0
	for _, at := range reference().FindAllStringIndex(text, -1) {
		out.WriteString(text[done:at[0]])
		value, variable := x.resolve(text[at[0]:at[1]])
		if variable != "" && keep(out.String(), variable, value) {
			value = "${" + variable + "}"
		}
		out.WriteString(value)
		done = at[1]
	}
	return out.String() + text[done:]
}

func (x *expander) whole(text string) string {
	return x.expand(text, func(_, _, _ string) bool { return false })
}

// setting gives the value of a variable or a header, and notes how it was written.
func (x *expander) setting(name string, value jsontext.Value) string {
	written := x.text(value)
	shown := written
	if credentialName().MatchString(name) && !reference().MatchString(written) {
		shown = "(a value in the file)"
	}
	x.server.Settings = append(x.server.Settings, name+"="+shown)
	return x.whole(written)
}

// argument fills in only paths. Any other value may be a secret, and a command line is recorded.
func (x *expander) argument(text string) string {
	s := x.server
	return x.expand(text, func(_, variable, value string) bool {
		if strings.HasPrefix(value, "/") && !credentialName().MatchString(variable) {
			return false
		}
		if own, has := s.Env[variable]; has && own != value {
			x.fail("its env gives %s another value than its arguments get; rename one", variable)
		}
		s.Env[variable] = value
		if !slices.Contains(s.InArguments, variable) {
			s.InArguments = append(s.InArguments, variable)
		}
		return true
	})
}

// url fills in only what says where the server is. A value in the path or the query may be a secret.
func (x *expander) url(text string) string {
	x.server.InURL = map[string]string{}
	return x.expand(text, func(before, variable, value string) bool {
		if !pastHost().MatchString(before) {
			return false
		}
		x.server.InURL[variable] = value
		return true
	})
}
