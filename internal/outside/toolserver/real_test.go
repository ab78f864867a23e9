//go:build mcp

package toolserver

import (
	"bufio"
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"
)

// node runs one of the programs that dev/tools/install-mcp installs, on loopback, with none of the user's variables.
func node(t *testing.T, program string, args ...string) *exec.Cmd {
	dir := os.Getenv("MOSAIC_TEST_MCP")
	if dir == "" {
		t.Fatal("MOSAIC_TEST_MCP is not set; run `make test-mcp`")
	}
	preload, err := filepath.Abs("testdata/loopback.cjs")
	check(t, err)
	args = append([]string{"--require", preload, filepath.Join(dir, "node_modules/.bin", program)}, args...)
	cmd := exec.CommandContext(t.Context(), filepath.Join(dir, "node"), args...)
	cmd.Dir = t.TempDir()
	cmd.Env = []string{"HOME=" + cmd.Dir, "PATH=/usr/bin:/bin"}
	cmd.WaitDelay = time.Second
	return cmd
}

func start(t *testing.T, cmd *exec.Cmd) {
	check(t, cmd.Start())
	t.Cleanup(func() { _ = cmd.Wait() }) // the test's end kills it
}

func speakTo(t *testing.T, cmd *exec.Cmd, secrets Secrets) *Session {
	to, err := cmd.StdinPipe()
	check(t, err)
	from, err := cmd.StdoutPipe()
	check(t, err)
	start(t, cmd)
	s, err := OverStreams(soon(t), to, from, secrets)
	check(t, err)
	t.Cleanup(s.Close)
	return s
}

func useEverything(t *testing.T, s *Session, server *exec.Cmd) {
	echo := pin(t, s, "echo")
	check(t, s.Check(soon(t), echo))
	equal(t, "echo", call(t, s, "echo", `{"message":"héllo"}`).Text, "Echo: héllo")
	mentions(t, call(t, s, "get-sum", `{"a":2,"b":40}`).Text, "42")
	equal(t, "a bad argument fails", call(t, s, "get-sum", `{"a":"two"}`).Failed, true)
	equal(t, "a missing tool fails", call(t, s, "none", "").Failed, true)
	mentions(t, call(t, s, "get-resource-links", `{"count":1}`).Text, "[link to ")
	mentions(t, call(t, s, "get-resource-reference", "").Text, "[resource ")
	mentions(t, call(t, s, "get-structured-content", `{"location":"Chicago"}`).Text, "temperature")
	pictures := call(t, s, "get-tiny-image", "").Pictures
	equal(t, "there is one PNG", len(pictures) == 1 && bytes.HasPrefix(pictures[0], []byte("\x89PNG")), true)

	// It offers these to a client that says it has them.
	tools, err := s.Tools(soon(t))
	check(t, err)
	for _, tool := range tools {
		for _, feature := range []string{"sampling", "elicitation", "roots"} {
			equal(t, string(tool.Name)+" is offered", strings.Contains(string(tool.Name), feature), false)
		}
	}

	const slow, arguments = "trigger-long-running-operation", `{"duration":60,"steps":60}`
	call(t, s, "toggle-simulated-logging", "")
	_, err = s.Call(within(t, 300*time.Millisecond), slow, []byte(arguments))
	mayHaveRun(t, err, "did not answer in time")
	equal(t, "echo after a timeout", call(t, s, "echo", `{"message":"on"}`).Text, "Echo: on")

	time.AfterFunc(500*time.Millisecond, func() { _ = server.Process.Kill() })
	_, err = s.Call(soon(t), slow, []byte(arguments))
	mayHaveRun(t, err, "the server")
	eventually(t, "it is broken", s.Broken)
}

func TestMCPEverythingOverStdio(t *testing.T) {
	t.Parallel()
	cmd := node(t, "mcp-server-everything", "stdio")
	cmd.Env = append(cmd.Env, "KEY=hunter2-hunter2")
	s := speakTo(t, cmd, Secrets{Env: map[string]string{"KEY": "hunter2-hunter2"}})
	mentions(t, call(t, s, "get-env", "").Text, `"KEY": "[secret]"`)
	useEverything(t, s, cmd)
}

func TestMCPEverythingOverHTTP(t *testing.T) {
	t.Parallel()
	cmd := node(t, "mcp-server-everything", "streamableHttp")
	cmd.Env = append(cmd.Env, "PORT=0")
	log, err := cmd.StderrPipe()
	check(t, err)
	start(t, cmd)
	for lines := bufio.NewScanner(log); lines.Scan(); {
		if port, ok := strings.CutPrefix(lines.Text(), "bound to 127.0.0.1:"); ok {
			useEverything(t, dial(t, "http://127.0.0.1:"+port+"/mcp", stored(t, Secrets{})), cmd)
			return
		}
	}
	t.Fatal("it never listened on loopback")
}

func TestMCPFilesystemOverStdio(t *testing.T) {
	t.Parallel()
	allowed, other := t.TempDir(), t.TempDir()
	s := speakTo(t, node(t, "mcp-server-filesystem", allowed), Secrets{})
	check(t, s.Check(soon(t), pin(t, s, "write_file")))
	path := func(dir string) string { return `"path":` + strconv.Quote(filepath.Join(dir, "note")) }

	text := strings.Repeat("a line ", 1<<17)
	equal(t, "the write failed", call(t, s, "write_file", "{"+path(allowed)+`,"content":"`+text+`"}`).Failed, false)
	written, err := os.ReadFile(filepath.Join(allowed, "note"))
	check(t, err)
	equal(t, "it is written", string(written) == text, true)
	equal(t, "it is read", call(t, s, "read_text_file", "{"+path(allowed)+"}").Text == text, true)

	refused := call(t, s, "write_file", "{"+path(other)+`,"content":"x"}`)
	equal(t, "a write elsewhere failed", refused.Failed, true)
	mentions(t, refused.Text, "Access denied")

	check(t, os.WriteFile(filepath.Join(allowed, "note"), bytes.Repeat([]byte("x"), maxMessage), 0o600))
	_, err = s.Call(soon(t), "read_text_file", []byte("{"+path(allowed)+"}"))
	mayHaveRun(t, err, "over 16 MiB")
}
