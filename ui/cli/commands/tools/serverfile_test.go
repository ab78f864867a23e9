package tools

import (
	"context"
	"os/exec"
	"reflect"
	"strings"
	"testing"

	"github.com/mosaic-agents/mosaic/internal/config/policyfiles"
	"github.com/mosaic-agents/mosaic/schemas"
	"github.com/mosaic-agents/mosaic/ui/cli/local"
)

// A pin that read back otherwise would never match its tool.
func TestWhateverAServerSaysReadsBackFromItsFile(t *testing.T) {
	texts := []string{
		"", " ", "true", "null", "~", "010", "1e3", "2026-01-01", "<<",
		"a: b", "- a", "# a", "a #b", "&a", "*a", "!a", "'", `"`,
		"a\nb\n\n", "  a\n\tb ", "\r\n", `\e \\e \`, "\n" + `\e "\_"`, "\uFEFF", "\U0001F600", "\uFFFE",
		strings.Repeat("long words ", 100) + "end", strings.Repeat("long lines\n", 100),
	}
	for r := rune(1); r <= 0xA0; r++ {
		texts = append(texts, "a"+string(r)+"b")
	}
	texts = append(texts, "a\u2028b\u2029c\u202E")
	server := schemas.ToolServer{Command: append([]string{"serve"}, texts...), Env: map[string]string{"NO": "no"}}
	for i, text := range append(texts, "\x00") {
		name := schemas.Label(text[:min(len(text), 50)] + string(rune('\u0100'+i)))
		tool := schemas.ServedTool{Name: name, Description: text, Parameters: `{"a":"\\d'"}`}
		server.Tools = append(server.Tools, tool)
	}

	e := &edit{folder: folder{policy: local.Policy{Dir: t.TempDir()}}, before: map[definition][]byte{}}
	e.load = func(_ context.Context, name definition) (string, error) {
		return policyfiles.Loader{Dir: e.policy.Dir}.JSON(name.String())
	}
	for _, timeout := range []schemas.Duration{"1m", ""} { // the second time, it edits the file
		server.Timeout = timeout
		if err := e.writeServer("odd", server); err != nil {
			t.Fatal(err)
		}
		got, err := read[schemas.ToolServer](t.Context(), e.folder, schemas.ToolServers, "odd")
		if err != nil || !reflect.DeepEqual(got, server) {
			t.Fatalf("%v\n got %q\nwant %q", err, got, server)
		}
	}
}

func TestTheShellFillsInOnlyTheSecrets(t *testing.T) {
	const literal = "${OTHER} $(echo no) `echo no` \\ \\\" ' * $"
	argv := throughShell([]string{"printf", "%s|", `\${KEY}`, literal, ""}, []string{"KEY"})
	cmd := exec.Command(argv[0], argv[1:]...)
	cmd.Env = []string{`KEY=a "b" $(c)`, "OTHER=no"}
	if got, err := cmd.Output(); string(got) != `\a "b" $(c)|`+literal+"||" {
		t.Errorf("got %s, %v", got, err)
	}
}
