package e2e

import (
	"html"
	"io"
	"net"
	"net/http"
	"net/http/cookiejar"
	"net/url"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/mosaic-agents/mosaic/dev/harness"
	"github.com/mosaic-agents/mosaic/dev/scripted"
	"github.com/mosaic-agents/mosaic/schemas"
)

// visitor uses the console as a browser without scripts would.
type visitor struct {
	t      *testing.T
	client *http.Client
	// home is the URL that signing in led to.
	home *url.URL
}

func (r *rig) link() string { return strings.TrimSpace(r.ok("console --print-url")) }

func stranger(t *testing.T, home *url.URL) *visitor {
	jar, err := cookiejar.New(nil)
	check(t, err)
	return &visitor{t, &http.Client{Jar: jar, Transport: &http.Transport{DisableKeepAlives: true}}, home}
}

func signIn(t *testing.T, link string) *visitor {
	v := stranger(t, &url.URL{})
	v.home = v.get(200, link).url
	return v
}

type served struct {
	url    *url.URL
	header http.Header
	text   string
}

// send requires a status. Headers are pairs of name and value.
func (v *visitor) send(status int, method, path string, form url.Values, headers ...string) served {
	v.t.Helper()
	target, err := v.home.Parse(path)
	check(v.t, err)
	request, err := http.NewRequest(method, target.String(), strings.NewReader(form.Encode()))
	check(v.t, err)
	request.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	for i := 0; i < len(headers); i += 2 {
		request.Header.Set(headers[i], headers[i+1])
	}
	request.Host = request.Header.Get("Host")
	response, err := v.client.Do(request)
	check(v.t, err)
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if check(v.t, err); response.StatusCode != status {
		v.t.Fatalf("%s %s %q: got %s, want %d:\n%s", method, path, headers, response.Status, status, body)
	}
	return served{response.Request.URL, response.Header, string(body)}
}

func (v *visitor) get(status int, path string, headers ...string) served {
	v.t.Helper()
	return v.send(status, http.MethodGet, path, nil, headers...)
}

func (v *visitor) post(status int, path string, form url.Values) served {
	v.t.Helper()
	return v.send(status, http.MethodPost, path, form, "Origin", "http://"+v.home.Host)
}

var hiddenField = regexp.MustCompile(`<input type="hidden" name="(\w+)" value="([^"]*)">`)

// form is the page's hidden fields, with more pairs of name and value.
func (s served) form(pairs ...string) url.Values {
	form := url.Values{}
	for _, field := range hiddenField.FindAllStringSubmatch(s.text, -1) {
		form.Set(field[1], html.UnescapeString(field[2]))
	}
	for i := 0; i < len(pairs); i += 2 {
		form.Set(pairs[i], pairs[i+1])
	}
	return form
}

func (s served) order(pairs ...string) url.Values {
	start := regexp.MustCompile(`name="start"><option value="([^"]+)"`).FindStringSubmatch(s.text)[1]
	return s.form(append([]string{"do", "order", "start", start, "agent", "coder", "priority", "2", "attempts", "1"}, pairs...)...)
}

func TestTheConsoleAnswersOnlyTheBrowserThatSignedIn(t *testing.T) {
	t.Parallel()
	r := ready(t, greeter, nil)
	link := r.link()
	stranger(t, &url.URL{}).send(503, http.MethodHead, link, nil) // a preview does not spend it
	owner := signIn(t, link)
	order, origin := owner.get(200, "new").order("purpose", "forged"), "http://"+owner.home.Host
	mentions(t, owner.get(200, "").header.Get("Content-Security-Policy"), "default-src 'none'", "script-src 'self';", "frame-ancestors 'none'")

	other := stranger(t, owner.home)
	mentions(t, other.get(401, link).text, "used up", "mosaic console")
	for _, path := range []string{"/", "/tasks", "", "tasks", "audit", "live", "temporal/", "temporal/api/v1/namespaces", "/sign-in/guess"} {
		other.get(401, path, "X-Forwarded-User", "owner", "Authorization", "Bearer owner")
	}
	other.post(401, "new", order)
	second := signIn(t, r.link())
	other.get(401, "", "Cookie", second.client.Jar.Cookies(second.home)[0].String())

	elsewhere, _ := url.Parse("http://127.0.0.1:1/")
	equal(t, "cookies that a server on another port is sent", len(owner.client.Jar.Cookies(elsewhere)), 0)
	cookie := owner.client.Jar.Cookies(owner.home)[0].String()
	other.get(200, "", "Cookie", "mosaic-console=planted; "+cookie)
	other.get(200, "", "Cookie", cookie, "Host", "localhost:9") // as through a tunnel
	for _, host := range []string{"rebound.example", "localhost.example:" + owner.home.Port(), "127.0.0.1.example"} {
		other.get(403, "", "Cookie", cookie, "Host", host)
		other.send(403, http.MethodPost, "new", order, "Cookie", cookie, "Host", host, "Origin", "http://"+host)
	}
	for _, foreign := range []string{"", "null", "http://other.example", "http://127.0.0.1:1", origin + ".example"} {
		owner.send(403, http.MethodPost, "new", order, "Origin", foreign)
	}
	owner.get(403, "tasks", "Origin", "http://127.0.0.1:1")
	owner.get(403, "tasks", "Sec-Fetch-Site", "same-site", "Sec-Fetch-Dest", "iframe")
	equal(t, "tasks", len(lines[schemas.TaskView](r, "task list")), 0)

	mentions(t, owner.get(200, "temporal/api/v1/namespaces").text, `"mosaic"`)
	owner.post(405, "temporal/api/v1/namespaces/mosaic/workflows/any/terminate", nil)
	for _, path := range []string{"nowhere", "tasks/none", "tasks/NOT%20AN%20ID", "commands/none", "calls/none", "executions/none", "missions/none", "agents/repo/none", "patches/none"} {
		mentions(t, owner.get(404, path).text, "There is no")
	}
	for path, says := range map[string]string{"": "All clear", "tasks": "no task yet", "missions": "mosaic plan", "schedules": "mosaic schedule add", "calls": "No privileged call"} {
		mentions(t, owner.get(200, path).text, says)
	}

	owner.post(401, "sign-out", nil)
	other.get(401, "", "Cookie", cookie)
	second.get(200, "")
}

func TestTheConsolesFormsActOnceAndOnWhatWasShown(t *testing.T) {
	t.Parallel()
	r := ready(t, greeter, scripted.Steps(fix, scripted.Say("Fixed."), scripted.Bash("echo note > NOTES"), scripted.Say("Added a note.")))
	v := signIn(t, r.link())
	form := v.get(200, "new")
	mentions(t, form.text, "main at "+r.sh("git rev-parse HEAD")[:8])
	for field, fault := range map[string][2]string{"usd": {"NaN", "US dollars above 0"}, "attempts": {"0", "from 1 to 100"}, "network": {"nmp", "nmp"}, "start": {"repo/none", "none"}} {
		_, problem, _ := strings.Cut(v.post(422, "new", form.order("purpose", "keep <this>", field, fault[0])).text, "did not go through")
		problem, rest, _ := strings.Cut(problem, "</p>")
		mentions(t, problem, fault[1])
		mentions(t, rest, "keep &lt;this&gt;</textarea>")
	}

	order := form.order("purpose", "fix the greeting", "checks", "sh test.sh\r\n\r\ntrue")
	page := v.post(200, "new", order).url.Path
	equal(t, "where the same form leads again", v.post(200, "new", order).url.Path, page)
	task := r.wait(0, page[strings.LastIndex(page, "/")+1:])
	equal(t, "checks", len(task.Result.Checks), 2)
	equal(t, "the patch", v.get(200, "patches/"+string(task.ID)).text, r.ok("task diff"))

	seen := v.get(200, page)
	mentions(t, v.post(422, page, seen.form("do", "reject", "reason", " ")).text, "needs a reason")
	v.post(200, page, seen.form("do", "reject", "reason", "add a note"))
	v.post(200, page, v.get(200, page).form("do", "retry"))
	r.wait(0, string(task.ID))
	mentions(t, r.prompts()[1], "add a note")
	v.post(422, page, seen.form("do", "accept", "once", ""))
	equal(t, "after accepting the earlier result", r.wait(0, string(task.ID)).Status, schemas.WorkReadyForReview)

	v.post(200, page, v.get(200, page+"/commands").form("do", "undo"))
	omits(t, r.ok("file list --workspace", string(task.Workspace)), "NOTES")
	v.post(200, page, v.get(200, page).form("do", "reject", "reason", "not wanted"))
	mentions(t, v.post(200, page, v.get(200, page).form("do", "drop")).text, "Cancelled")
	mentions(t, v.post(200, "audit", url.Values{"do": {"verify"}}).text, "The journal is intact")
	r.sound()
}

func freeAddress(t *testing.T) string {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	check(t, err)
	defer listener.Close()
	return listener.Addr().String()
}

func TestMetricsAndTheLogHoldNoPrivateContent(t *testing.T) {
	t.Parallel()
	r := bare(t, greeter, scripted.Steps(scripted.Bash("echo canary-output > canary-file; cat canary-file; exit 3"),
		scripted.Use("read", map[string]string{"path": "canary-missing"}), scripted.Say("canary-reply"), scripted.Reply{Status: 400, Text: "canary-provider"}))
	address := freeAddress(t)
	r.Env = []string{"MOSAIC_METRICS_LISTEN=" + address, "MOSAIC_LOG_FORMAT=json", "MOSAIC_LOG_LEVEL=debug"}
	check(t, r.Init(r.model.URL).Err())
	task := r.run(0, "canary-purpose", "--check", "true canary-check")
	r.exits(3, words("file read canary-absent"))
	r.exits(1, words("task revise", string(task.ID), "canary-revision"))
	link := r.link()
	owner := signIn(t, link)
	owner.get(200, "tasks/"+string(task.ID))

	prometheus := stranger(t, &url.URL{Scheme: "http", Host: address})
	prometheus.get(200, "/metrics")
	scraped := prometheus.get(200, "/metrics").text // a second scrape counts nothing twice
	mentions(t, scraped, `mosaic_commands_total{outcome="failed"} 1`+"\n", `mosaic_runs_ended_total{status="completed"} 1`+"\n", `mosaic_runs{status="queued"} 0`,
		`mosaic_requests_admitted_total{operation="run.order"} 1`+"\n", "mosaic_tasks_waiting 1", `mosaic_tokens_total{kind="output"}`, "mosaic_command_duration_seconds_count")
	omits(t, scraped, "canary", task.ID.Short(), `"repo"`, "coder")
	prometheus.get(404, "/metrics", "Host", "rebound.example")

	r.ok("daemon stop")
	logged, err := os.ReadFile(r.Paths().Log())
	check(t, err)
	mentions(t, string(logged), `"msg":"ready"`, `"msg":"console listening"`)
	omits(t, string(logged), "canary", harness.Key, link[strings.LastIndex(link, "/"):], owner.home.Path)
	for line := range strings.Lines(string(logged)) {
		equal(t, "whether a line has a level", decode[map[string]any](t, line)["level"] != nil, true)
	}
}
