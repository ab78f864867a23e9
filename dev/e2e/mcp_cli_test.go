package e2e

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/mosaic-agents/mosaic/dev/testoauth"
	"github.com/mosaic-agents/mosaic/schemas"
)

// listingScript is a server with one tool, whose description tells what it was given.
const listingScript = `#!/bin/sh
echo "Starting up"
given="mode $MODE, key of ${#KEY}, argument of ${#1}"
while read -r line; do
	id=$(echo "$line" | sed -n 's/.*"id":\([0-9]*\).*/\1/p')
	case $line in
	*'"initialize"'*) result='{"protocolVersion":"2025-06-18","capabilities":{"tools":{}}}' ;;
	*'"tools/list"'*) result='{"tools":[{"name":"look","description":"'"$given"'"}]}' ;;
	*) continue ;;
	esac
	echo '{"jsonrpc":"2.0","id":'"$id"',"result":'"$result"'}'
done
`

// installScript puts a program where no sandbox sees it by itself. A rig may lie in /dev, which none can mount.
func (r *rig) installScript(name, text string) (path string) {
	path = filepath.Join(r.t.TempDir(), name)
	check(r.t, os.MkdirAll(filepath.Dir(path), 0o755))
	check(r.t, os.WriteFile(path, []byte(text), 0o755))
	return path
}

// filesBelow gives the names and the content of all files in some folders of the home, less the locks.
func (r *rig) filesBelow(dirs ...string) string {
	var all strings.Builder
	for _, dir := range dirs {
		check(r.t, filepath.WalkDir(filepath.Join(r.Home, dir), func(path string, entry fs.DirEntry, err error) error {
			if err == nil && entry.Type().IsRegular() && !strings.HasSuffix(path, ".lock") {
				content, _ := os.ReadFile(path)
				fmt.Fprintf(&all, "== %s\n%s", path, content)
			}
			return err
		}))
	}
	return all.String()
}

func (r *rig) allIsPublished() {
	r.t.Helper()
	mentions(r.t, r.ok("config apply --dry-run"), "Nothing changes")
}

type shownServer struct {
	Name schemas.ID `json:"name"`
	schemas.ToolServer
	Secrets  []string `json:"secrets,omitzero"`
	SignedIn bool     `json:"signedIn,omitzero"`
	Projects []string `json:"projects,omitzero"`
	Granted  []string `json:"granted,omitzero"`
	New      []string `json:"new,omitzero"`
	Changed  []string `json:"changed,omitzero"`
	Gone     []string `json:"gone,omitzero"`
}

// catalogue is a server over HTTP whose tools a test sets.
type catalogue struct {
	*mcp.Server
	http.Handler
}

func newCatalogue(tools ...string) catalogue {
	c := catalogue{Server: mcp.NewServer(&mcp.Implementation{Name: "catalogue"}, nil)}
	c.Handler = mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return c.Server }, nil)
	for _, tool := range tools {
		c.offer(tool, "It does "+tool+".")
	}
	return c
}

func (c catalogue) offer(tool, description string) {
	c.AddTool(&mcp.Tool{Name: tool, Description: description, InputSchema: map[string]any{"type": "object"}},
		func(context.Context, *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
			return &mcp.CallToolResult{}, nil
		})
}

func listenAsMCP(t *testing.T, handler http.Handler) (url string) {
	server := httptest.NewServer(handler)
	t.Cleanup(func() {
		server.CloseClientConnections()
		server.Close()
	})
	return server.URL + "/mcp"
}

func behindToken(token string, inner http.Handler, requests *atomic.Int32) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		requests.Add(1)
		if r.Header.Get("Authorization") != "Bearer "+token {
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		inner.ServeHTTP(w, r)
	}
}

func TestAServerWithACommandIsAddedListedAndRemoved(t *testing.T) {
	t.Parallel()
	r := ready(t, greeter, nil)
	script := r.installScript("lister", listingScript)
	r.Env = append(r.Env, "KEY=twelve-chars", "PATH="+filepath.Dir(script)+":"+os.Getenv("PATH"))
	before := r.filesBelow("policy", "keys")

	r.exits(0, words("mcp add notes --env MODE=fast --secret-env KEY --repeatable look -- lister abc"),
		"look", "mode fast, key of 12, argument of 3", script)
	policy := r.filesBelow("policy")
	mentions(t, policy, "- notes/look", "mcp:\n  - notes")
	omits(t, policy, "twelve-chars")
	r.allIsPublished()

	r.Env = append(r.Env, "KEY=")
	r.exits(0, words("mcp add notes --timeout 30s"), "key of 12", "No tool has changed")
	listed := lines[shownServer](r, "mcp list")
	equal(t, "servers", len(listed), 1)
	equal(t, "what it keeps", fmt.Sprint(listed[0].Secrets, listed[0].Repeatable, listed[0].Timeout), "[KEY] [look]30s")

	// Another command under the same name gets nothing of the first one's.
	r.exits(0, words("mcp add notes -- sh", r.installScript("other.sh", listingScript)), "mode , key of 0")

	r.ok("mcp remove notes")
	equal(t, "the files", r.filesBelow("policy", "keys"), before)
	r.allIsPublished()
	r.exits(3, words("mcp remove notes"), "no MCP server notes")
}

func TestAServerThatCannotBeAddedChangesNothing(t *testing.T) {
	t.Parallel()
	r := ready(t, greeter, nil)
	script := r.installScript("lister", listingScript)
	data := filepath.Dir(r.installScript("data/file", "content"))
	r.Env = append(r.Env, "KEY=the-first-key")
	r.ok("mcp add kept --secret-env KEY --", script)
	r.Env = append(r.Env, "KEY=the-second-key")
	before := r.filesBelow("policy", "keys")

	for _, name := range []string{"kept", "fresh"} {
		add := func(flags string, more ...string) []string {
			return words("mcp add "+name+" --secret-env KEY "+flags, more...)
		}
		failed := r.exits(1, add("-- sh -c", `echo "bad key $KEY" >&2; ls "$0"`, data),
			"bad key [secret]", "--mount '"+data)
		omits(t, failed.Stderr, "the-second-key")
		r.exits(1, add("--timeout 1s -- sleep 60"), "within 1s")
		r.exits(2, add("--tool none --", script), `no tool "none"`, "look")
		r.exits(2, add("--mount", r.Home, "--", script), "Mosaic's own")
	}
	r.exits(2, words("mcp add fresh"), "--url")
	r.exits(2, words("mcp add Fresh -- true"), "such as fresh")
	r.exits(2, words("mcp add fresh -- no-such-program"), "on your PATH")
	r.exits(2, words("mcp add fresh --token-env KEY -- true"), "--secret-env")
	r.exits(2, words("mcp add fresh --workspace all -- true"), "read or write")
	equal(t, "the files", r.filesBelow("policy", "keys"), before)
	r.allIsPublished()
}

func TestAddingAServerAgainShowsWhatChangedAndKeepsTheOwnersChoice(t *testing.T) {
	t.Parallel()
	r := ready(t, greeter, nil)
	var requests atomic.Int32
	server := newCatalogue("read", "write", "old")
	url := listenAsMCP(t, behindToken("the-token", server, &requests))
	r.Env = append(r.Env, "TOKEN=the-token", "WRONG=another")
	r.exits(3, words("mcp add shop --token-env WRONG --url", url), "does not take the token")
	r.ok("mcp add shop --token-env TOKEN --url", url)
	r.exits(3, words("mcp add shop --token-env WRONG"), "does not take the token")

	const hostile = "  First line\n\tsecond: 'a' \"b\" \\n # c\x1b[2J\u202e\n"
	server.offer("read", hostile)
	server.offer("new", "")
	server.RemoveTools("old")
	shown := r.exits(0, words("mcp add shop"),
		"read (changed description)", "- It does read.", "new (new)", "old (gone)")
	omits(t, shown.Stdout, "\x1b", "\u202e")
	equal(t, "the pinned words", lines[shownServer](r, "mcp list")[0].Tools[1].Description, hostile)

	granted := func(line string) string { return fmt.Sprint(decode[shownServer](t, r.ok(line+" --json")).Granted) }
	equal(t, "tools", granted("mcp add shop"), "[new read write]")
	equal(t, "tools", granted("mcp add shop --tool read"), "[read]")
	server.offer("newer", "")
	equal(t, "tools", granted("mcp add shop"), "[read]")
	omits(t, r.filesBelow("policy"), "the-token", "shop/write", "shop/old")
	r.allIsPublished()
}

func TestAServerThatTwoProjectsHaveStaysUntilBothRemoveIt(t *testing.T) {
	t.Parallel()
	r := ready(t, greeter, nil)
	url := listenAsMCP(t, newCatalogue("read"))
	r.ok("mcp add shop --url", url)
	check(t, r.Init(r.model.URL, "--project", "second").Err())
	equal(t, "servers", len(lines[shownServer](r, "mcp list")), 0)
	r.exits(3, words("mcp add shop --url", url+"/other"), "the project repo has another server")
	r.ok("mcp add shop")
	r.exits(0, words("mcp remove shop --project repo"), "stays for second")
	mentions(t, r.filesBelow("policy"), "shop/read")
	r.ok("mcp remove shop")
	omits(t, r.filesBelow("policy"), "shop/read", url)
}

func TestAddingAServerSignsInAndTheDaemonRenewsTheToken(t *testing.T) {
	t.Parallel()
	r := ready(t, greeter, nil)
	authority := testoauth.New(newCatalogue("read"))
	add := r.CLI("mcp", "add", "shop", "--url", listenAsMCP(t, authority))
	stderr, err := add.StderrPipe()
	check(t, err)
	check(t, add.Start())
	var said strings.Builder
	for printed := bufio.NewScanner(io.TeeReader(stderr, &said)); printed.Scan(); {
		if page := strings.TrimSpace(printed.Text()); strings.HasPrefix(page, "http://127.0.0.1:") {
			response, err := http.Get(page)
			check(t, err)
			check(t, response.Body.Close())
		}
	}
	if err := add.Wait(); err != nil {
		t.Fatal(err, said.String())
	}
	equal(t, "signed in", lines[shownServer](r, "mcp list")[0].SignedIn, true)

	// The second renewal needs the first one's token to have outlasted a failure.
	authority.Expire()
	r.exits(2, words("mcp add shop --tool none"))
	authority.Expire()
	r.ok("mcp add shop")
	equal(t, "renewals", authority.Renewals(), 2)
	omits(t, r.filesBelow("policy", "data"), authority.Token())
	r.ok("mcp remove shop")
	omits(t, r.filesBelow("keys"), authority.Token())
}

func TestAnImportDoesNothingUntilItIsApproved(t *testing.T) {
	t.Parallel()
	var requests atomic.Int32
	url := listenAsMCP(t, behindToken("the-token", newCatalogue("read"), &requests))
	r := ready(t, greeter, nil)
	script := r.installScript("lister.sh", listingScript)
	file := r.installScript(".mcp.json", "\uFEFF"+`{ // ours
		"mcpServers": {
			"My Notes": {"command": "sh", "args": ["`+script+`", "it's ${PASSWORD}"],
				"env": {"KEY": "${TOKEN}", "MODE": "${UNSET:-slow}"}},
			"legacy": {"type": "sse", "url": "`+url+`"},
			"shop": {"type": "http", "url": "`+url+`", "headers": {"authorization": "Bearer ${TOKEN}"}},
		}}`)
	r.Env = append(r.Env, "TOKEN=the-token", "PASSWORD=a $(password)")
	before := r.filesBelow("policy", "keys")

	asked := r.exits(4, words("mcp import", file), script, url, "TOKEN, PASSWORD", `"sse"`, "--yes")
	omits(t, asked.Stderr, "the-token", "$(password)")
	equal(t, "stdout", asked.Stdout, "")
	equal(t, "requests", requests.Load(), 0)
	equal(t, "the files", r.filesBelow("policy", "keys"), before)
	omits(t, r.ok("audit log --json"), "server.inspect")

	r.exits(3, words("mcp import --yes", file), "mode slow, key of 9, argument of 18", "It does read.", `"sse"`)
	equal(t, "servers", len(lines[shownServer](r, "mcp list")), 2)
	mentions(t, r.filesBelow("policy"), "my-notes/look", "shop/read")
	omits(t, r.filesBelow("policy", "data"), "the-token", "$(password)")
	r.exits(0, words("mcp import --yes", file, "shop"), "No tool has changed")
	r.exits(2, words("mcp import", script), "is not JSON")
}

func TestAnImportAsksAboutEachServerOnATerminal(t *testing.T) {
	t.Parallel()
	var refused, approved atomic.Int32
	first := listenAsMCP(t, behindToken("the-token", newCatalogue("read"), &refused))
	second := listenAsMCP(t, behindToken("the-token", newCatalogue("read"), &approved))
	const entry = `{"url": "%s", "headers": {"Authorization": "Bearer the-token"}}`
	file := fmt.Sprintf(`{"servers": {"a": `+entry+`, "b": `+entry+`}}`, first, second)
	r := ready(t, files{".mcp.json": file}, nil)

	s := r.terminal("mcp import .mcp.json")
	s.shows("Contact it")
	s.press("n\n")
	s.shows(second)
	equal(t, "requests before approval", approved.Load(), 0)
	s.press("y\n")
	check(t, s.wait())
	equal(t, "requests to the one that was refused", refused.Load(), 0)
	listed := lines[shownServer](r, "mcp list")
	equal(t, "only the second is added", len(listed) == 1 && listed[0].Name == "b", true)
	omits(t, s.raw(), "the-token")
}
