//go:build browser

package e2e

import (
	"bytes"
	"context"
	"io"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"testing"

	"github.com/mosaic-agents/mosaic/dev/scripted"
	"github.com/mosaic-agents/mosaic/schemas"
)

func TestBrowserTakesControlOfAConversation(t *testing.T) {
	t.Parallel()
	r := bare(t, greeter, func(_ context.Context, request scripted.Request) scripted.Reply {
		return scripted.Say("You said " + request.Last().Text)
	})
	check(t, r.Init(unfinished(t, r.model.URL, "ponder")).Err())
	r.launchIdle()
	b := launch(t)
	b.open(r.link())
	b.click("#conversations a")
	b.shows("#take", "You are observing", "Nobody is in control")
	b.shows("#talk", "first conversation")
	b.shows("#link", "Live")
	b.click("[value=take]")
	b.fill("#say textarea", "hello")
	b.click("[value=say]")
	b.shows("#talk", "You said hello")
	b.fill("#say textarea", "ponder")
	b.click("[value=say]")
	b.shows("#draft", "You said ponder")
	b.inspect("control")
	b.fill("#say textarea", "<<touch begun; sleep 600>>")
	b.click("[value=interrupt]")
	b.shows("#talk", "The turn ended: interrupted")
	b.shows("[value=say]", "Send")
	b.settle()
	equal(t, "the prompt after an interrupt", b.value("#say textarea"), "<<touch begun; sleep 600>>")
	b.click("[value=stop]")
	b.shows("#standing", "Stopped", "proof:")
}

// unfinished stands before a model, and never ends its reply to a request that has a word in it.
func unfinished(t *testing.T, model, word string) string {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		body, _ := io.ReadAll(request.Body)
		response, err := http.Post(model+request.URL.Path, "application/json", bytes.NewReader(body))
		if err != nil {
			t.Error(err)
			return
		}
		defer response.Body.Close()
		reply, _ := io.ReadAll(response.Body)
		w.Header().Set("Content-Type", response.Header.Get("Content-Type"))
		if !bytes.Contains(body, []byte(`"`+word+`"`)) {
			_, _ = w.Write(reply)
			return
		}
		_, _ = w.Write(reply[:bytes.Index(reply, []byte("event: content_block_stop"))])
		w.(http.Flusher).Flush()
		<-request.Context().Done()
	}))
	t.Cleanup(func() { server.CloseClientConnections(); server.Close() })
	return server.URL
}

// launchIdle starts an engine that nobody is connected to.
func (r *rig) launchIdle() {
	r.t.Helper()
	r.write("launch.json", `{"requestVersion": 1, "requestId": "`+string(schemas.NewID())+`", "operation": "execution.launch", "expectedRefs": [], "assignmentRef": null,
		"scope": {"kind": "workspace", "projectId": "repo", "workspaceId": "main"}, "parameters": {"agentId": "coder", "mode": "resume"}}`)
	r.ok("request", filepath.Join(r.Home, "launch.json"))
}
