package e2e

import (
	"bufio"
	"bytes"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/mosaic-agents/mosaic/dev/chatgpt"
	"github.com/mosaic-agents/mosaic/dev/harness"
	"github.com/mosaic-agents/mosaic/internal/outside/webhook"
	"github.com/mosaic-agents/mosaic/schemas"
)

// planRig is a checkout whose project is on a plan.
type planRig struct {
	*rig
	service *chatgpt.Service
}

func besideChatGPT(r *rig) planRig {
	p := planRig{r, chatgpt.Start(r.model.Handler())}
	r.t.Cleanup(func() {
		p.service.Close()
		equal(r.t, "the rules that were broken", strings.Join(p.service.Seen().Breaches, "; "), "")
	})
	return p
}

func onPlan(r *rig) planRig {
	p := besideChatGPT(r)
	p.login(false)
	p.ok("init --provider openai --model", chatgpt.Model)
	return p
}

// login plays the browser, on this machine or on one from which the user must paste the last address.
func (p planRig) login(elsewhere bool, flags ...string) (said string) {
	p.t.Helper()
	cmd := p.CLI(words("account login openai --consent --issuer "+p.service.URL+" --base-url "+p.service.BaseURL(), flags...)...)
	typed, err := cmd.StdinPipe()
	check(p.t, err)
	stderr, err := cmd.StderrPipe()
	check(p.t, err)
	check(p.t, cmd.Start())
	browser := &http.Client{}
	if elsewhere {
		browser.CheckRedirect = func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	}
	for lines := bufio.NewScanner(stderr); lines.Scan(); {
		said += lines.Text() + "\n"
		if page := strings.TrimSpace(lines.Text()); strings.HasPrefix(page, p.service.URL) {
			response, err := browser.Get(page)
			check(p.t, err)
			check(p.t, response.Body.Close())
			if back := response.Header.Get("Location"); elsewhere {
				_, err = io.WriteString(typed, "oops\n"+back+"x\n "+back+"\r\n")
				check(p.t, err)
			}
		}
	}
	if err := cmd.Wait(); err != nil {
		p.t.Fatalf("%v: %s", err, said)
	}
	return said
}

// holders names the files of the rig that have any of the secrets in them.
func (r *rig) holders(secrets ...string) (names []string) {
	check(r.t, filepath.WalkDir(r.Dir, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.Type().IsRegular() {
			return nil //nolint:nilerr // the daemon deletes files meanwhile
		}
		content, _ := os.ReadFile(path)
		for _, secret := range secrets {
			if bytes.Contains(content, []byte(secret)) {
				names = append(names, filepath.Base(path))
				break
			}
		}
		return nil
	}))
	return names
}

func TestAPlanPaysForTasksAndOnlyTheRelayHoldsItsTokens(t *testing.T) {
	t.Parallel()
	p := besideChatGPT(bare(t, notesRepository, following))
	p.exits(2, words("account login openai --issuer", p.service.URL), "while you are away", "--consent")
	p.exits(3, words("account login anthropic"), "only openai")
	p.exits(2, words("init --provider openai --model", chatgpt.Model), "mosaic account login openai")
	// Each token is so near its end that every request renews it.
	p.service.Change(func(c *chatgpt.Conduct) { c.Lifetime = time.Minute })
	mentions(t, p.login(true), "copy all of it", "another sign-in", "first@example.com", chatgpt.Model+".")
	mentions(t, p.ok("init --provider openai --model", chatgpt.Model), "account openai-plan")
	p.appendTo("policy/settings/repo.yaml", "thinking: high\n")
	p.ok("config apply")

	var tasks []string
	for range 4 {
		tasks = append(tasks, p.detach(toRun("env > notes", "cat /proc/*/environ /proc/*/cmdline >> notes")))
	}
	for _, id := range tasks {
		usage := p.wait(0, id).Run.Usage
		equal(t, "what the plan paid for", fmt.Sprint(usage.OnPlan(), usage.CostUSD, usage.Turns), "true 0 3")
		omits(t, p.ok("task diff", id), p.service.Seen().Secrets...)
	}
	mentions(t, strings.Join(p.model.Requests()[0].Tools, " "), "bash")
	seen := p.service.Seen()
	equal(t, "refreshes and reuses", fmt.Sprint(seen.Refreshes, seen.Reuses), "12 0")
	mentions(t, p.ok("task show", tasks[0]), "tokens on your plan")
	mentions(t, p.ok("status"), "on your plan")
	mentions(t, p.run(1, "--budget-turns", "1", toRun("true")).Run.Note, "its budget is spent")
	mentions(t, p.run(1, "--budget-tokens", "100", toRun("true")).Run.Note, "its budget is spent")
	p.ok("backup", filepath.Join(p.Dir, "saved"))
	secrets := p.service.Seen().Secrets
	equal(t, "the files with a token", strings.Join(p.holders(secrets...), " "), filepath.Base(p.Paths().SignIn()))

	p.ok("account logout openai")
	equal(t, "revocations", p.service.Seen().Revocations, 1)
	equal(t, "the files with a token", len(p.holders(secrets...)), 0)
	mentions(t, p.run(1, "work").Run.Note, "nobody is signed in", "mosaic account login openai")
	p.sound()
}

func TestAPlansLimitIsAWaitAndItsEndNeedsYou(t *testing.T) {
	t.Parallel()
	p := onPlan(bare(t, notesRepository, following))
	p.service.Change(func(c *chatgpt.Conduct) { c.Exhausted = true })
	id := p.detach(toRun("echo 1 >> notes"))
	p.eventually("it waits", func() bool { return strings.Contains(p.ok("task show", id), "chatgpt.com/settings/usage") })
	omits(t, p.ok("status"), "credit")
	p.service.Change(func(c *chatgpt.Conduct) { c.Exhausted = false })
	p.service.Withdraw(false)
	p.ok("account resume openai-plan")
	equal(t, "attempts", p.wait(0, id).Run.Attempts, 1)
	equal(t, "refreshes of a token that was refused", p.service.Seen().Refreshes, 1)

	p.service.Withdraw(true)
	failed := p.run(1, toRun("echo 2 >> notes"))
	mentions(t, p.ok("status"), "the sign-in with ChatGPT has ended", "mosaic account login openai")
	p.login(false, "--retry")
	p.wait(0, string(failed.ID))
	omits(t, p.ok("status"), "sign-in")
	equal(t, "registrations", p.service.Seen().Registrations, 1)
}

func TestAKillAtARefreshKeepsTheSignInOrAsksForAnother(t *testing.T) {
	t.Parallel()
	codes := map[string]int{"signin.renewing": 0, "signin.renewed": 1, "signin.stored": 0}
	points := pointsOf(t, "signin")
	equal(t, "the crash points", len(points), len(codes))
	for _, point := range points {
		code := codes[point]
		t.Run(point, func(t *testing.T) {
			t.Parallel()
			p := onPlan(bare(t, notesRepository, following))
			p.service.Withdraw(false)
			check(t, p.Arm(point))
			task := p.run(code, toRun("echo 1 >> notes"))
			equal(t, "the kill is still to come", p.Armed(point), false)
			if code != 0 {
				mentions(t, task.Run.Note, "refresh_token_reused", "mosaic account login openai")
				p.login(false, "--retry")
			}
			equal(t, "the result", changedPaths(p.wait(0, string(task.ID))), "notes")
		})
	}
}

// withKeyForOthers has other people's work go to the scripted model directly, with a key.
func (p planRig) withKeyForOthers() {
	p.write("policy/accounts/keyed.yaml", "provider: openai\napi: openai-responses\nbaseUrl: "+p.model.URL+"/v1\n")
	p.write("policy/settings/keyed.yaml", "account: keyed\nmodel: "+chatgpt.Model+"\n")
	p.appendTo("policy/settings/repo.yaml", "forOthers: keyed\n")
	p.ok("config apply")
	p.ok("account set-key keyed --api-key-env SCRIPTED_KEY")
}

// payers gives a letter for each request so far: p for the plan, and k for the key.
func (p planRig) payers() (letters string) {
	for _, request := range p.model.Requests() {
		letters += map[bool]string{true: "k", false: "p"}[request.Key == harness.Key]
	}
	return letters
}

func TestAPlanServesNoWebhookAndJoinsNoPool(t *testing.T) {
	t.Parallel()
	r := bare(t, notesRepository, following)
	r.write("config.yaml", "webhook: {listen: '"+freeAddress(t)+"'}\n")
	p := onPlan(r)
	hook := decode[struct {
		URL    string `json:"url"`
		Secret string `json:"secret"`
	}](t, r.ok("webhook add triage explain --json"))
	deliver := func(code int) schemas.TaskView {
		request, err := http.NewRequestWithContext(t.Context(), http.MethodPost, hook.URL, strings.NewReader("{}"))
		check(t, err)
		check(t, webhook.Sign(request.Header, hook.Secret, fmt.Sprint(code), time.Now(), []byte("{}")))
		response, err := http.DefaultClient.Do(request)
		check(t, err)
		check(t, response.Body.Close())
		tasks := r.tasks()
		return r.wait(code, string(tasks[len(tasks)-1].ID))
	}
	mentions(t, deliver(1).Run.Note, "caused by the webhook triage", "forOthers")
	equal(t, "who paid", p.payers(), "")
	p.withKeyForOthers()
	equal(t, "the plan's part in a webhook's run", deliver(0).Run.Usage.PlanTokens, 0)
	p.ok("schedule add nightly work --cron", "0 0 29 2 *")
	p.ok("schedule fire nightly")
	p.wait(0, string(r.tasks()[2].ID))
	equal(t, "who paid", p.payers(), "kp")

	for file, fault := range map[string]string{
		"account: keyed\nalternatives: [repo]":        "never one of several",
		"account: openai-plan\nalternatives: [keyed]": "never one of several",
		"account: openai-plan\nforOthers: repo":       "cannot use a plan",
	} {
		p.write("policy/settings/pool.yaml", file+"\nmodel: m\n")
		p.exits(3, words("config apply"), fault)
	}
}

func TestInitOffersThePlanWhenThereIsNoKey(t *testing.T) {
	t.Parallel()
	p := besideChatGPT(bare(t, notesRepository, following))
	p.login(false) // which tells this home where the stand-in is
	p.ok("account logout openai")
	s := p.terminal("init --provider openai")
	s.shows("Continue with ChatGPT")
	s.press("y\r")
	s.shows("in the background?")
	s.press("y\r")
	s.shows("Paste that page")
	page := regexp.MustCompile(regexp.QuoteMeta(p.service.URL) + `/authorize\S+`).FindString(s.raw())
	response, err := http.Get(page)
	check(t, err)
	check(t, response.Body.Close())
	s.shows("Model ID")
	s.press(chatgpt.Model + "\r")
	s.shows("account openai-plan")

	keyed := p.ok("init --api-key-env SCRIPTED_KEY --base-url", p.model.URL+"/v1")
	mentions(t, keyed, "on account openai.")
	p.run(0, "work")
	p.ok("init --plan")
	p.run(0, "work")
	equal(t, "who paid", p.payers(), "kp")
}
