// Package witness is the world outside a chaos run, where no crash reaches: the scripted model, the servers on which
// effects arrive, and a model of the files that each task should hold. It is not API.
package witness

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"regexp"
	"sync"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/mosaic-agents/mosaic/dev/harness"
	"github.com/mosaic-agents/mosaic/dev/scripted"
)

// Witness is safe for concurrent use.
type Witness struct {
	// Policy marks only Repeatable so, and both ways of settling a command are used. Tools is an MCP server.
	Model, Repeatable, Guarded, Tools *httptest.Server

	accuse func(error)

	mu     sync.Mutex
	keys   int
	hits   map[string]int
	parts  []Part
	heard  map[int]bool
	checks map[string]bool
	counts Counts
	// modelFault answers the next request in the model's place.
	modelFault *scripted.Reply
}

// Counts says how much has happened.
type Counts struct{ Requests, Checks, WarmChecks int }

// EffectKey matches the key that each effect carries.
var EffectKey = regexp.MustCompile(`effect-\d+-`)

// Start serves on an address of this machine. It calls accuse as soon as it sees a promise broken.
func Start(ip string, accuse func(error)) *Witness {
	w := &Witness{accuse: accuse, hits: map[string]int{}, heard: map[int]bool{}, checks: map[string]bool{}}
	routes := http.NewServeMux()
	routes.HandleFunc("/effect/{key}", func(_ http.ResponseWriter, r *http.Request) { w.hit(r.PathValue("key")) })
	routes.HandleFunc("/checked/{start}/{digest}", w.noteCheck)
	routes.HandleFunc("/overlap", func(http.ResponseWriter, *http.Request) {
		accuse(errors.New("a lease was released too soon: a command began while a process of the last was alive"))
	})
	w.Model = scripted.Serve(ip, scripted.Handler(w.agent))
	w.Repeatable = scripted.Serve(ip, routes)
	w.Guarded = scripted.Serve(ip, routes)
	w.Tools = scripted.Serve(ip, w.toolServer())
	return w
}

// Close stops the servers.
func (w *Witness) Close() {
	for _, server := range []*httptest.Server{w.Model, w.Repeatable, w.Guarded, w.Tools} {
		server.CloseClientConnections()
		server.Close()
	}
}

type toolInput struct {
	Key string `json:"key"`
}

func (w *Witness) toolServer() http.Handler {
	server := mcp.NewServer(&mcp.Implementation{Name: "witness", Version: "1"}, nil)
	mcp.AddTool(server, &mcp.Tool{Name: "effect"},
		func(_ context.Context, _ *mcp.CallToolRequest, input toolInput) (*mcp.CallToolResult, any, error) {
			w.hit(input.Key)
			return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: "Seen."}}}, nil, nil
		})
	return mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return server }, nil)
}

func (w *Witness) hit(key string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.hits[key]++
	if w.hits[key] > 1 {
		w.accuse(fmt.Errorf("%s took effect twice", key))
	}
}

func (w *Witness) noteCheck(_ http.ResponseWriter, r *http.Request) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.checks[r.PathValue("digest")] = true
	w.counts.Checks++
	if r.PathValue("start") == "warm" {
		w.counts.WarmChecks++
	}
}

// Hits returns how often each effect has arrived, by its key.
func (w *Witness) Hits() map[string]int {
	w.mu.Lock()
	defer w.mu.Unlock()
	return maps.Clone(w.hits)
}

// Counts returns them as they are now.
func (w *Witness) Counts() Counts {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.counts
}

// Checked reports whether a check has built exactly this tree.
func (w *Witness) Checked(tree Tree) bool {
	digest := tree.built()
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.checks[digest]
}

// The project's set-up, in its two stages. The check and the agent's commands fail without it.
const (
	Install    = "mkdir -p deps && echo installed > deps/package"
	Prepare    = "cp deps/package deps/ready"
	needsSetUp = "grep -q installed deps/ready"
)

// Check is every task's check. It builds, and tells the witness what came of that.
func (w *Witness) Check() string {
	return "set -e; " + needsSetUp + "; start=cold; [ ! -d out ] || start=warm; make -s; " +
		call(w.Repeatable, `/checked/'"$start/$(sha256sum < out/listing | head -c 64)"'`)
}

// call is a script that fails unless the server has answered.
func call(server *httptest.Server, path string) string {
	return "{ " + harness.Fetch(server.URL+path) + "; } | grep ' 200 '"
}

// alone begins a script that holds the lease. It locks the workspace, and leaves a child that keeps the lock until
// the sandbox is gone.
func (w *Witness) alone() string {
	return "set -e; exec 8<.; flock -n 8 || " + call(w.Repeatable, "/overlap") + "; sleep 600 >&- 2>&- & "
}

// commit first removes the locks that a killed git leaves, as anyone would.
const commit = "find .git -name '*.lock' -delete; git add -A; git commit -q --allow-empty -m more"

// newEffect returns a key that nothing has had, and a script that delivers it.
func (w *Witness) newEffect() (key, script string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.keys++
	server := w.Repeatable
	if w.keys%5 == 0 {
		server = w.Guarded
	}
	key = fmt.Sprintf("effect-%d-", w.keys)
	return key, call(server, "/effect/"+key)
}

// LedgerScript makes a command that has a new effect, notes its key in the ledger, and commits.
func (w *Witness) LedgerScript() string {
	key, effect := w.newEffect()
	return fmt.Sprintf("%s%s; sleep 0.1; echo %s >> ledger; %s; sleep 0.1", w.alone(), effect, key, commit)
}
