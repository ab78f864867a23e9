package broker

import (
	"context"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"

	"github.com/go-json-experiment/json"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/mosaic-agents/mosaic/records"
	"github.com/mosaic-agents/mosaic/schemas"
)

func greeting(tool schemas.Label) schemas.CallTool {
	return schemas.CallTool{Server: "greeter", Tool: tool, Arguments: []byte("{}")}
}

// serveGreeter pins a server with the tools hello and goodbye, and lists it in the project. It counts their calls.
func (r *rig) serveGreeter() *atomic.Int64 {
	var calls atomic.Int64
	server := mcp.NewServer(&mcp.Implementation{Name: "greeter", Version: "1"}, nil)
	for _, name := range []string{"hello", "goodbye"} {
		greet := func(context.Context, *mcp.CallToolRequest, struct{}) (*mcp.CallToolResult, any, error) {
			calls.Add(1)
			return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: name}}}, nil, nil
		}
		mcp.AddTool(server, &mcp.Tool{Name: name}, greet)
	}
	stateless := &mcp.StreamableHTTPOptions{Stateless: true}
	listening := httptest.NewServer(mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return server }, stateless))
	r.t.Cleanup(func() {
		listening.CloseClientConnections()
		listening.Close()
	})

	r.write("mcp/greeter.yaml", "url: "+listening.URL)
	found := get[schemas.Inspected](r.owner.in(shop), schemas.OpServerInspect, schemas.InspectServer{Server: "greeter"})
	pinned, err := json.Marshal(schemas.ToolServer{URL: listening.URL, Tools: found.Tools})
	check(r.t, err)
	r.write("mcp/greeter.yaml", string(pinned))
	r.write("projects/shop.yaml", "{sandbox: plain, settings: small, mcp: [greeter]}")
	r.role("greeting", schemas.Role{Grant: grant(Operations()...), Tools: []schemas.Label{"greeter/hello"}})
	r.apply()
	return &calls
}

func (r *rig) callsATool(call schemas.ID) bool {
	return look(r, func(v *records.View) bool { return v.Calls.OrZero(call).Tool != nil })
}

func answerAboutServers(r *rig) {
	r.serveGreeter()
	agent := r.worker("able", "greeting")
	agent.succeed(schemas.OpToolCall, greeting("hello"))
	sleep := schemas.Shell(agent.execution(), "sleep 600")
	sleep.Background = true
	started := get[schemas.CommandReport](agent, schemas.OpCommandExecute, sleep)
	agent.succeed(schemas.OpProcessControl, schemas.ControlProcess{CommandID: started.ID, Stop: true})
}

func TestAServersToolIsCalledOnlyByAnAgentWhoseRoleNamesIt(t *testing.T) {
	r := newRig(t)
	calls := r.serveGreeter()
	agent := r.worker("able", "greeting")
	if got := get[schemas.ToolOutcome](agent, schemas.OpToolCall, greeting("hello")); got.Text != "hello" || got.Failed {
		t.Errorf("it answered %+v", got)
	}
	agent.denied(schemas.OpToolCall, greeting("goodbye"), "does not name the tool greeter/goodbye")
	agent.denied(schemas.OpToolCall, greeting("unpinned"), "no pinned tool")
	agent.in(shop).denied(schemas.OpServerInspect, schemas.InspectServer{Server: "greeter"}, "")
	r.worker("other", "everything").denied(schemas.OpToolCall, greeting("hello"), "does not name the tool")

	r.write("projects/shop.yaml", "{sandbox: plain, settings: small}")
	r.apply()
	agent.denied(schemas.OpToolCall, greeting("hello"), "does not list the MCP server")
	if calls.Load() != 1 {
		t.Errorf("the server had %d calls", calls.Load())
	}
}

func TestAnAgentControlsOnlyItsOwnBackgroundProcesses(t *testing.T) {
	r := newRig(t)
	agent := r.worker("able", "everything")
	sleep := schemas.Shell(agent.execution(), "sleep 600")
	sleep.Background = true
	stop := schemas.ControlProcess{CommandID: get[schemas.CommandReport](agent, schemas.OpCommandExecute, sleep).ID, Stop: true}
	r.worker("other", "everything").refused(schemas.OpProcessControl, stop, schemas.ReasonMissingState, "names no background")
	if report := get[schemas.Process](agent, schemas.OpProcessControl, stop).Report; report.Accounted == nil {
		t.Errorf("it is not proven gone: %+v", report)
	}
}
