package cli

import (
	"bufio"
	"io"
	"strings"
	"testing"
)

func TestLongWorkIsNamedOnATerminalAndThenErased(t *testing.T) {
	t.Parallel()
	reader, writer := io.Pipe()
	a, screen := &app{err: &printer{file: writer, terminal: true}}, bufio.NewReader(reader)
	done := a.busy("Pruning")
	a.busy("Something brief")()
	if drawn, _ := screen.ReadString(')'); !strings.HasPrefix(drawn, eraseLine+"Pruning (") {
		t.Errorf("drew %q", drawn)
	}
	go func() { done(); a.err.line("Done."); writer.Close() }()
	if rest, _ := io.ReadAll(screen); !strings.HasSuffix(string(rest), eraseLine+"Done.\n") {
		t.Errorf("then wrote %q", rest)
	}
}

func TestAPipeIsToldOfNoProgress(t *testing.T) {
	a := &app{err: &printer{file: io.Discard}}
	defer a.busy("Pruning")()
	if a.err.status.label != "" {
		t.Error("a status line was begun")
	}
}
