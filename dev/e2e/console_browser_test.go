//go:build browser

package e2e

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
	"github.com/go-json-experiment/json"

	"github.com/mosaic-agents/mosaic/dev/harness"
)

// browser is one headless Chromium. Whatever a page logs as an error, such as a breach of its content
// security policy, fails the test.
type browser struct {
	t   *testing.T
	ctx context.Context

	mu sync.Mutex
	// tolerated is part of an error that the test brings about.
	tolerated []string
	errors    []string
}

func launch(t *testing.T) *browser {
	t.Helper()
	path, err := exec.LookPath("chromium")
	if err != nil {
		t.Fatalf("%v; on Debian, `apt-get install chromium`", err)
	}
	options := []chromedp.ExecAllocatorOption{
		chromedp.ExecPath(path), chromedp.Headless, chromedp.WindowSize(1280, 860),
		chromedp.StartTimeout(2 * time.Minute),
	}
	for _, flag := range strings.Fields(
		"disable-gpu disable-quic no-first-run disable-background-networking disable-component-update disable-sync disable-dev-shm-usage") {
		options = append(options, chromedp.Flag(flag, true))
	}
	options = append(options, chromedp.Flag("no-sandbox", os.Geteuid() == 0), chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"))
	ctx, expire := context.WithTimeout(context.Background(), 8*time.Minute)
	ctx, quit := chromedp.NewExecAllocator(ctx, options...)
	ctx, closeTab := chromedp.NewContext(ctx)
	b := &browser{t: t, ctx: ctx}
	t.Cleanup(func() {
		closeTab()
		quit()
		expire()
		b.mu.Lock()
		defer b.mu.Unlock()
		if b.errors != nil {
			t.Errorf("the browser logged:\n%s", strings.Join(b.errors, "\n"))
		}
	})
	b.do(chromedp.Navigate("about:blank"))
	messages := chromedp.Console(ctx)
	go func() {
		for message := range messages {
			b.note(message)
		}
	}()
	return b
}

func (b *browser) note(message chromedp.ConsoleMessage) {
	b.mu.Lock()
	defer b.mu.Unlock()
	text := fmt.Sprint(message.Text, " ", message.URL)
	for _, part := range b.tolerated {
		if strings.Contains(text, part) {
			return
		}
	}
	if message.IsException() || message.Type == "error" {
		b.errors = append(b.errors, text)
	}
}

func (b *browser) tolerate(parts ...string) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.tolerated = append(b.tolerated, parts...)
}

func (b *browser) do(steps ...chromedp.Action[chromedp.Void]) {
	b.t.Helper()
	check(b.t, chromedp.Do(b.ctx, steps...))
}

func evaluate[T any](b *browser, script string) T {
	b.t.Helper()
	value, err := chromedp.Run(b.ctx, chromedp.Evaluate[T](script))
	check(b.t, err)
	return value
}

// until waits for a script to be true. It may fail meanwhile, as when the page is being left.
func (b *browser) until(script string, args ...any) {
	b.t.Helper()
	for i, arg := range args {
		quoted, _ := json.Marshal(arg)
		args[i] = string(quoted)
	}
	script = fmt.Sprintf("document.readyState == 'complete' && Boolean("+script+")", args...)
	if !harness.Eventually(func() bool {
		holds, _ := chromedp.Run(b.ctx, chromedp.Evaluate[bool](script))
		return holds
	}) {
		b.t.Fatalf("gave up waiting for %s on:\n%s", script, evaluate[string](b,
			"location.href + '\\n' + document.body.innerText"))
	}
}

// shows waits until an element's visible text has each of the parts.
func (b *browser) shows(selector string, parts ...string) {
	b.t.Helper()
	b.until("%s.every((part) => document.querySelector(%s).innerText.includes(part))", parts, selector)
}

// open goes to an address, which may be relative to the session.
func (b *browser) open(address string) {
	b.t.Helper()
	if !strings.HasPrefix(address, "http") {
		address = evaluate[string](b, "document.baseURI") + address
	}
	b.do(chromedp.Navigate(address))
}

// settle waits for the answer to any form that was sent, since a live update may show its effect sooner.
func (b *browser) settle() {
	b.t.Helper()
	b.until("!document.querySelector('main#main[aria-busy]')")
}

func (b *browser) click(selector string) {
	b.t.Helper()
	b.settle()
	b.until("((e) => e.checkVisibility() && !e.disabled)(document.querySelector(%s))", selector)
	b.do(chromedp.Click(chromedp.CSS(selector)))
}

func (b *browser) fill(selector, text string) {
	b.t.Helper()
	b.click(selector)
	b.do(chromedp.KeyEvent(text))
}
