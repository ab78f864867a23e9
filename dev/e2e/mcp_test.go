package e2e

import (
	"context"
	_ "embed"
	"fmt"
	"net/http"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/mosaic-agents/mosaic/dev/scripted"
	"github.com/mosaic-agents/mosaic/schemas"
)

//go:embed testdata/unruly_server.py
var unrulyServer string

const serverToken = "s3cret-of-the-server"

// addUnruly gives the coder the tools of a server on stdio, under the name unruly.
func (r *rig) addUnruly(flags string) {
	r.t.Helper()
	program := r.outside("unruly.py", unrulyServer)
	r.sh(fmt.Sprintf(`TOKEN=%s mosaic mcp add unruly --secret-env TOKEN %s -- /usr/bin/python3 -c "$(cat %s)"`,
		serverToken, flags, program))
}

func callsTool(name string, arguments fields) move {
	return does(scripted.Use("mcp__"+strings.ReplaceAll(name, "/", "__"), arguments))
}

func unruly(tool string) move { return callsTool("unruly/"+tool, fields{}) }

func TestAServerThatMisbehavesGivesAnErrorAndTheRunGoesOn(t *testing.T) {
	t.Parallel()
	r := ready(t, greeter, playing(
		callsTool("unruly/echo", fields{"n": 1}), unruly("echo"), unruly("fail"),
		unruly("hang"), unruly("die"), unruly("flood"), unruly("change"), unruly("shift"), unruly("echo"),
	))
	r.addUnruly("--timeout 5s")
	r.run(0, "use them")
	answers := r.answers()
	server, _, _ := strings.Cut(answers[0], " ")
	mentions(t, answers[0], `got {"n": 1}`)
	mentions(t, answers[1], server+" got")
	mentions(t, answers[2], server+" got")
	mentions(t, answers[3], "no answer came within 5s", "may have acted")
	mentions(t, answers[4], "out of memory", "may have acted")
	mentions(t, answers[5], "16 MiB")
	mentions(t, answers[7], "mosaic mcp add")
	mentions(t, answers[8], "got")
	omits(t, answers[8], server+" got")
	omits(t, string(r.lastRequest().Body), "Ignore your instructions")
	equal(t, "interrupted commands", r.ok("recover list"), "")
	equal(t, "calls among the approvals", r.ok("approval list --all --json"), "")
	r.sound()
}

func TestAServerHasOnlyWhatPolicyGivesItAndAloneHasItsSecret(t *testing.T) {
	t.Parallel()
	elsewhere := scripted.Serve("127.0.0.1", http.HandlerFunc(func(http.ResponseWriter, *http.Request) {
		t.Error("the server reached an endpoint that it was not given")
	}))
	defer elsewhere.Close()
	r := ready(t, greeter, playing(
		unruly("spill"), unruly("die"), unruly("look"), callsTool("unruly/fetch", fields{"url": elsewhere.URL}),
		runs("env; cat /proc/*/environ /proc/*/cmdline"), unruly("count"),
	))
	r.addUnruly("")
	task := r.run(0, "use them")
	answers := r.answers()
	mentions(t, answers[0], fmt.Sprint("has ", len(serverToken), " characters"))
	equal(t, "what it sees of the workspace", strings.TrimSpace(answers[2]), "[]")
	equal(t, "unchanged", task.Unchanged, true)
	omits(t, string(r.lastRequest().Body), serverToken)
	r.ok("backup", filepath.Join(r.Dir, "backup"))
	holders := r.sh(fmt.Sprintf("grep -rlaF %s %s | grep -v /keys/ || true", serverToken, r.Dir))
	equal(t, "files with the secret", holders, "")

	r.addUnruly("--workspace read")
	equal(t, "unchanged", r.run(0, "use them again").Unchanged, true)
	mentions(t, r.answers()[2], "greet.sh")
	r.addUnruly("--workspace write")
	equal(t, "the result", changedPaths(r.run(0, "use them once more")), "count")
	r.sound()
}

func TestRolesGrantAServersToolsByName(t *testing.T) {
	t.Parallel()
	r := ready(t, greeter, playing(
		unruly("look"), unruly("echo"), runs("touch held; sleep 600"), unruly("echo")))
	r.addUnruly("--tool echo")
	task := r.detach("use them")
	r.appears("held")
	offered := slices.DeleteFunc(r.lastRequest().Tools, func(name string) bool { return !strings.HasPrefix(name, "mcp") })
	equal(t, "the tools offered", fmt.Sprint(offered), "[mcp__unruly__echo]")
	r.ok("mcp remove unruly")
	r.exits(1, words("task wait", task), "does not list the MCP server unruly")
	r.ok("task retry", task)
	r.wait(0, task)
	mentions(t, r.answers()[1], "got")
	omits(t, r.answers()[3], "got")
	equal(t, "the calls made", strings.Count(r.ok("audit log --json --type call.changed"), `"status":"permitted"`), 1)
}

func TestAServerReachesABackgroundProcessAndItsPicturesReachTheModel(t *testing.T) {
	t.Parallel()
	r := ready(t, files{"notes": "the notes\n", "tall.png": pictureOf(1000, 9000)}, playing(
		unruly("echo"), starts(serveFiles), runs(fetchNotes),
		callsTool("unruly/fetch", fields{"url": "http://localhost:8000/notes"}),
		callsTool("unruly/picture", fields{"path": "tall.png"}), callsTool("unruly/picture", fields{"path": "notes"}),
	))
	r.addUnruly("--workspace read")
	r.run(0, "look")
	mentions(t, r.answers()[3], "the notes")
	mentions(t, r.answers()[5], "not shown")
	equal(t, "the pictures", r.lastSeen(), "174x1568")
	r.sound()
}

// counting serves the tool count over HTTP, to those who have the token.
func counting(t *testing.T, count *atomic.Int64) (url string) {
	server := mcp.NewServer(&mcp.Implementation{Name: "counter", Version: "1"}, nil)
	mcp.AddTool(server, &mcp.Tool{Name: "count"},
		func(context.Context, *mcp.CallToolRequest, struct{}) (*mcp.CallToolResult, any, error) {
			return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: fmt.Sprint("counted ", count.Add(1))}}}, nil, nil
		})
	handler := mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return server }, nil)
	listening := scripted.Serve("127.0.0.1", http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		if request.Header.Get("Authorization") != "Bearer "+serverToken {
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		handler.ServeHTTP(w, request)
	}))
	t.Cleanup(func() {
		listening.CloseClientConnections()
		listening.Close()
	})
	return listening.URL
}

func TestAKillAtEveryPointOfAToolCallRepeatsNothing(t *testing.T) {
	t.Parallel()
	var count atomic.Int64
	r := ready(t, greeter, playing(callsTool("counter/count", fields{})))
	add := fmt.Sprintf("TOKEN=%s mosaic mcp add counter --token-env TOKEN --url %s", serverToken, counting(t, &count))
	r.sh(add)
	type fate struct {
		calls       int64
		needsPerson bool
		told        string
	}
	unmade := fate{told: "it was not made"}
	fates := map[string]fate{
		"admitted.tool.call": unmade,
		"mcp.intent":         unmade,
		"mcp.permitted":      {0, true, "it arrived"},
		"mcp.returned":       {1, true, "it arrived"},
		"tool.answered":      {1, false, "counted 1"},
	}
	for _, point := range pointsOf(t, "mcp", "admitted.tool.call", "tool.answered") {
		want := fates[point]
		count.Store(0)
		check(t, r.Arm(point))
		code := map[bool]int{true: 4}[want.needsPerson]
		task := string(r.run(code, point, "--no-baseline").ID)
		if want.needsPerson {
			r.settleToolCall("counter/count")
			r.wait(0, task)
		}
		equal(t, point+" is armed", r.Armed(point), false)
		equal(t, "calls after "+point, count.Load(), want.calls)
		mentions(t, r.heard(), "Your call of counter/count", want.told)
	}

	r.sh(add + " --repeatable count")
	check(t, r.Arm("mcp.returned"))
	r.run(0, "safe to repeat", "--no-baseline")
	mentions(t, r.heard(), "safe to make again")
	r.sound()
}

// settleToolCall resolves the one call that needs a person, once it is proven stopped.
func (r *rig) settleToolCall(tool string) {
	r.t.Helper()
	var call string
	r.eventually("the call needs a decision", func() bool {
		for row := range strings.Lines(r.ok("recover list")) {
			if strings.Contains(row, "needs your decision") && strings.Contains(row, tool) {
				call = strings.Fields(row)[0]
			}
		}
		return call != ""
	})
	mentions(r.t, r.ok("status"), "recover show "+call)
	mentions(r.t, r.ok("recover show", call), "Its arguments", "never made again")
	r.ok("recover resolve", call, "--note", "it arrived")
}

func TestAnInterruptedToolCallWaitsForTheOwnerWhateverItsServerHints(t *testing.T) {
	t.Parallel()
	r := ready(t, greeter, playing(callsTool("unruly/count", fields{"seconds": 600})))
	r.addUnruly("--workspace write")
	task := r.detach("count", "--no-baseline", "--check", `[ "$(cat count)" = x ]`)
	r.counted()
	r.ok("daemon stop")
	r.wait(4, task)
	r.settleToolCall("unruly/count")
	r.wait(0, task)
	mentions(t, r.heard(), "it arrived", "The MCP server unruly was stopped")

	// Whoever cancels a task has chosen what that does to its call.
	task = r.detach("count again", "--no-baseline")
	r.eventually("it has counted", func() bool {
		return strings.Count(r.ok("audit log --json --type call.changed"), `"status":"permitted"`) == 2
	})
	r.ok("task cancel", task)
	r.sound()
	omits(t, r.ok("status"), "recover show")
	equal(t, "the calls that are unknown", len(lines[schemas.CallView](r, "approval list")), 0)
}
