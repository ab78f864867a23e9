package e2e

import (
	"context"
	"net"
	"net/http"
	"net/url"
	"os"
	"path"
	"regexp"
	"strings"
	"testing"

	"github.com/mosaic-agents/mosaic/dev/harness"
	"github.com/mosaic-agents/mosaic/dev/scripted"
	"github.com/mosaic-agents/mosaic/schemas"
)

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
	for _, path := range []string{
		"/", "/tasks", "", "tasks", "audit", "live", "temporal/", "temporal/api/v1/namespaces", "/sign-in/guess",
	} {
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
	owner.post(405, "temporal/api/v1/namespaces/mosaic/workflows/new%2Fquery%2Fstatus", nil) // a start, not a query
	for _, path := range []string{
		"nowhere", "tasks/none", "tasks/NOT%20AN%20ID", "commands/none", "calls/none", "executions/none",
		"missions/none", "agents/repo/none", "patches/none",
	} {
		mentions(t, owner.get(404, path).text, "There is no")
	}
	for path, says := range map[string]string{
		"":          "All clear",
		"tasks":     "no task yet",
		"missions":  "mosaic plan",
		"schedules": "mosaic schedule add",
		"calls":     "No privileged call",
	} {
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
	for field, fault := range map[string][2]string{
		"usd":      {"NaN", "US dollars above 0"},
		"attempts": {"0", "from 1 to 100"},
		"network":  {"nmp", "nmp"},
		"start":    {"repo/none", "none"},
	} {
		_, problem, _ := strings.Cut(v.post(422, "new", form.order("purpose", "keep <this>", field, fault[0])).text, "did not go through")
		problem, rest, _ := strings.Cut(problem, "</p>")
		mentions(t, problem, fault[1])
		mentions(t, rest, "keep &lt;this&gt;</textarea>")
	}

	order := form.order("purpose", "fix the greeting", "checks", "sh test.sh\r\n\r\ntrue")
	page := v.post(200, "new", order).url.Path
	equal(t, "where the same form leads again", v.post(200, "new", order).url.Path, page)
	task := r.wait(0, path.Base(page))
	equal(t, "checks", len(task.Result.Checks), 2)
	equal(t, "the patch", v.get(200, "patches/"+string(task.ID)).text, r.ok("task diff", string(task.ID)))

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
	mentions(t, v.post(200, page, v.get(200, page).form("do", "drop")).text, "Given up")
	mentions(t, v.post(200, "audit", url.Values{"do": {"verify"}}).text, "The journal is intact")
	r.sound()
}

func TestTheConsoleAllowsEndpointsBringsInAReviewerAndFiresSchedules(t *testing.T) {
	t.Parallel()
	server := newCounter(t)
	coder := scripted.Steps(scripted.Use("ask_owner", map[string]any{
		"question":  "May I?",
		"endpoints": []string{server.endpoint()},
	}),
		scripted.Say("Waiting."), scripted.Bash(server.fetch()), scripted.Say("Fetched."))
	r := ready(t, greeter, func(ctx context.Context, request scripted.Request) scripted.Reply {
		if !strings.HasPrefix(request.Messages[0].Text, "fetch it") {
			<-ctx.Done()
		}
		return coder(ctx, request)
	})
	r.sh(
		"git commit -q --allow-empty -m Newer; mosaic workspace create newer; mosaic schedule add nightly --cron '0 3 29 2 *' 'tidy up'")
	v := signIn(t, r.link())
	page := v.post(200, "new", v.get(200, "new").order("purpose", "fetch it", "reviewer", "reviewer")).url.Path
	task := r.wait(4, path.Base(page))
	equal(t, "the commit", string(task.Base), strings.TrimSpace(r.sh("git rev-parse HEAD")))
	v.post(200, page, v.get(200, page).form("do", "allow"))
	r.eventually("the review has begun", func() bool {
		return strings.Contains(r.ok("task log", string(task.ID)), "review by reviewer")
	})
	equal(t, "hits", server.hits.Load(), 1)

	mentions(t, v.post(200, "schedules", v.get(200, "schedules").form("do", "fire")).text, "<h1>tidy up</h1>")
	earlier := regexp.MustCompile(`href="(audit\?before=\d+)"`).FindStringSubmatch(v.get(200, "audit").text)[1]
	mentions(t, v.get(200, earlier).text, "record.published")
}

func TestTheBrowserGetsItsLinkInAPrivateFile(t *testing.T) {
	t.Parallel()
	r := ready(t, greeter, nil)
	r.sh(
		`printf '#!/bin/sh\n{ stat -c %%a "$1"; echo "$@"; cat "$1"; } > opening; mv opening opened\n' > xdg-open; chmod +x xdg-open`)
	link := strings.TrimSpace(r.sh(`PATH="$PWD:$PATH" DISPLAY=:0 SSH_CONNECTION= mosaic console`))
	r.eventually("the browser is started", func() bool { return r.Shell("test -e opened").Code == 0 })
	opened := strings.SplitN(r.sh("cat opened"), "\n", 3)
	equal(t, "the file's mode", opened[0], "600")
	omits(t, opened[1], "sign-in")
	mentions(t, opened[2], link)
	signIn(t, link)
	mentions(t, r.sh("SSH_CONNECTION=far mosaic console 2>&1"), "ssh -N -L")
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
