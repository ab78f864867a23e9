package scripted_test

import (
	"context"
	"io"
	"net/http"
	"reflect"
	"strings"
	"testing"

	"go.uber.org/goleak"

	"github.com/mosaic-agents/mosaic/dev/scripted"
)

// The engine's tests prove that real clients can read the streams.

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func post(url, body string) (status int, text string) {
	response, err := http.Post(url, "application/json", strings.NewReader(body))
	if err != nil {
		return 0, err.Error()
	}
	defer response.Body.Close()
	content, _ := io.ReadAll(response.Body)
	return response.StatusCode, string(content)
}

func TestOneConversationReadsTheSameInEveryFormat(t *testing.T) {
	server := scripted.Start(scripted.Steps(scripted.Say("first"), scripted.Say("second")))
	defer server.Close()
	want := []scripted.Message{
		{Role: "user", Text: "hi"},
		{Role: "assistant", Text: "look", Calls: []scripted.Call{{Name: "ls", Args: map[string]any{"path": "."}}}},
		{Role: "tool", Text: "a.go"},
	}
	for route, body := range map[string]string{
		"/v1/messages": `{"system":"s","messages":[{"role":"user","content":"hi"},
			{"role":"assistant","content":[{"type":"text","text":"look"},{"type":"tool_use","name":"ls","input":{"path":"."}}]},
			{"role":"user","content":[{"type":"tool_result","content":"a.go"}]}]}`,
		"/v1/chat/completions": `{"messages":[{"role":"system","content":"s"},{"role":"user","content":"hi"},
			{"role":"assistant","content":"look","tool_calls":[{"function":{"name":"ls","arguments":"{\"path\":\".\"}"}}]},
			{"role":"tool","content":"a.go"}]}`,
		"/v1/responses": `{"input":[{"role":"developer","content":"s"},{"role":"user","content":"hi"},
			{"role":"assistant","content":[{"type":"output_text","text":"look"}]},
			{"type":"function_call","name":"ls","arguments":"{\"path\":\".\"}"},{"type":"function_call_output","output":"a.go"}]}`,
	} {
		if status, text := post(server.URL+route, body); status != http.StatusOK || !strings.Contains(text, `"second"`) {
			t.Fatalf("%s: %d %s", route, status, text)
		}
		requests := server.Requests()
		if got := requests[len(requests)-1]; got.System != "s" || !reflect.DeepEqual(got.Messages, want) {
			t.Errorf("%s: %q, %+v", route, got.System, got.Messages)
		}
		if status, _ := post(server.URL+route, "{"); status != http.StatusBadRequest {
			t.Errorf("%s took a malformed request: %d", route, status)
		}
	}
}

func TestStepsNeverRepeatsACallPastItsEnd(t *testing.T) {
	last := scripted.Bash("true")
	last.Text = "bye"
	later := scripted.Request{Messages: []scripted.Message{{Role: "assistant"}}}
	if got := scripted.Steps(last)(t.Context(), later); !reflect.DeepEqual(got, scripted.Say("bye")) {
		t.Errorf("got %+v", got)
	}
}

func TestCloseReleasesABlockedScript(t *testing.T) {
	entered, answered := make(chan struct{}), make(chan int)
	server := scripted.Start(func(ctx context.Context, _ scripted.Request) scripted.Reply {
		close(entered)
		<-ctx.Done()
		return scripted.Say("too late")
	})
	go func() {
		status, _ := post(server.URL+"/v1/messages", "{}")
		answered <- status
	}()
	<-entered
	server.Close()
	if status := <-answered; status != 0 {
		t.Errorf("got %d", status)
	}
}
