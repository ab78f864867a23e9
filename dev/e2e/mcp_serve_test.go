package e2e

import (
	"strings"
	"testing"

	"github.com/go-json-experiment/json"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/mosaic-agents/mosaic/dev/scripted"
	"github.com/mosaic-agents/mosaic/schemas"
)

func TestAnEditorQueuesFollowsAndAnswersOverMCPAndGrantsNothing(t *testing.T) {
	t.Parallel()
	r := ready(t, greeter, scripted.Steps(
		scripted.Use("ask_owner", fields{"question": "May I?", "endpoints": []string{"registry.invalid:443"}}),
		scripted.Say("Waiting."),
		scripted.Bash("echo echo Hello > greet.sh; seq 20000 > long"),
		scripted.Say("Mended.")))
	server := &mcp.CommandTransport{Command: r.CLI("mcp", "serve", "--check", "sh test.sh", "--budget-usd", "2")}
	editor, err := mcp.NewClient(&mcp.Implementation{Name: "editor"}, nil).Connect(t.Context(), server, nil)
	check(t, err)
	defer editor.Close()
	var names []string
	for tool, err := range editor.Tools(t.Context(), nil) {
		check(t, err)
		names = append(names, tool.Name)
	}
	equal(t, "the tools", strings.Join(names, " "),
		"answer_question list_tasks queue_task read_diff revise_task show_task wait_for_task")
	type answer struct {
		Task, State, Awaits, Summary, Patch string
		Checks                              []string
		NextOffset                          int
		Question                            struct{ QuestionID, Text string }
		Tasks                               []any
	}
	call := func(tool string, arguments fields) (got answer, problem string) {
		result, err := editor.CallTool(t.Context(), &mcp.CallToolParams{Name: tool, Arguments: arguments})
		check(t, err)
		text := result.Content[0].(*mcp.TextContent).Text
		if result.IsError {
			return got, text
		}
		check(t, json.Unmarshal([]byte(text), &got, json.MatchCaseInsensitiveNames(true)))
		return got, ""
	}
	ok := func(tool string, arguments fields) answer {
		got, problem := call(tool, arguments)
		equal(t, "the problem of "+tool, problem, "")
		return got
	}
	refused := func(tool string, arguments fields, says string) {
		_, problem := call(tool, arguments)
		mentions(t, problem, says)
	}

	refused("queue_task", fields{"objective": " "}, "empty")
	refused("queue_task", fields{"objective": "work", "allowNet": []string{"*"}}, "allowNet")
	refused("show_task", fields{"task": "ffff"}, "no task")
	r.sh("git commit -q --allow-empty -m 'After the server started'")
	id := ok("queue_task", fields{"objective": "Greet properly"}).Task
	asked := ok("wait_for_task", fields{"task": id[:8], "seconds": 100})
	equal(t, "the question", asked.Awaits+" "+asked.Question.Text, "person May I?")
	refused("read_diff", fields{"task": id}, "no result yet")
	refused("answer_question", fields{"task": id, "questionId": "ffff", "text": "Yes."}, "answered or withdrawn")
	ok("answer_question", fields{"task": id, "questionId": asked.Question.QuestionID, "text": "Yes, allow it."})
	done := ok("wait_for_task", fields{"task": id, "seconds": 100})
	equal(t, "the end", done.State+", "+done.Summary+" "+done.Checks[0], "ready-for-review, Mended. passed: sh test.sh")

	part := ok("read_diff", fields{"task": id})
	patch := part.Patch
	for parts := 1; part.NextOffset > 0 || parts == 1; parts++ {
		part = ok("read_diff", fields{"task": id, "offset": part.NextOffset})
		patch += part.Patch
	}
	equal(t, "the parts make the patch", patch == r.ok("task diff", id), true)
	equal(t, "the tasks found", len(ok("list_tasks", fields{"search": "properly"}).Tasks), 1)
	task := decode[schemas.TaskView](t, r.ok("task show --json", id))
	equal(t, "the endpoints", len(task.Run.Endpoints), 0)
	equal(t, "the budget", task.Run.Budget.USD, 2)
	equal(t, "the base", string(task.Base)+"\n", r.sh("git rev-parse HEAD"))
	ok("revise_task", fields{"task": id, "text": "Once more."})
	r.wait(0, id)
	mentions(t, r.heard(), "Once more.")
}

func TestTheMCPServerEndsWithItsClientAndLeavesNoChildWhenKilled(t *testing.T) {
	t.Parallel()
	r := ready(t, greeter, nil)
	connect := func(server mcp.Transport) *mcp.ClientSession {
		editor, err := mcp.NewClient(&mcp.Implementation{Name: "editor"}, nil).Connect(t.Context(), server, nil)
		check(t, err)
		listed, err := editor.CallTool(t.Context(), &mcp.CallToolParams{Name: "list_tasks"})
		check(t, err)
		equal(t, "a call with no arguments failed", listed.IsError, false)
		return editor
	}
	check(t, connect(&mcp.CommandTransport{Command: r.CLI("mcp", "serve")}).Close())

	server := r.CLI("mcp", "serve")
	input, err := server.StdinPipe()
	check(t, err)
	output, err := server.StdoutPipe()
	check(t, err)
	check(t, server.Start())
	editor := connect(&mcp.IOTransport{Reader: output, Writer: input})
	check(t, server.Process.Kill())
	_ = editor.Wait() // it returns once no process holds the output open
	_ = server.Wait() // it was killed
}
