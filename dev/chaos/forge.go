package main

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/mosaic-agents/mosaic/dev/testforge"
)

// forge is the stand-in for GitHub that a round's checkout was pushed to.
type forge struct {
	*testforge.StandIn
	round *round
	// next answers the next request that is not a GET.
	next atomic.Pointer[forgeFault]
}

func newForge(r *round) *forge {
	f := &forge{StandIn: testforge.GitHub(forgeHost{r}), round: r}
	f.Front().Inject(func(w http.ResponseWriter, request *http.Request, server http.Handler) bool {
		if request.Method == http.MethodGet {
			return false
		}
		fault := f.next.Swap(nil)
		if fault != nil {
			r.faults.add(string(failForge), 1)
			fault.answer(w, request, server)
		}
		return fault != nil
	})
	r.rig.Env = append(r.rig.Env, "MOSAIC_FORGE_INTERVAL=500ms", "FORGE_TOKEN="+f.Token(testforge.Bot))
	return f
}

func (f *forge) connect() error {
	const script = "git remote add origin %s; git push -q origin main; mosaic forge add --token-env FORGE_TOKEN"
	return f.round.rig.Shell(fmt.Sprintf(script, testforge.CloneURL(f, testforge.Writer))).Err()
}

// forgeFault is an error from the forge. With acted, the forge has done what was asked all the same.
type forgeFault struct {
	status int
	acted  bool
}

var forgeFaults = []forgeFault{
	{status: http.StatusServiceUnavailable},
	{status: http.StatusTooManyRequests},
	{status: http.StatusGatewayTimeout, acted: true},
	{status: http.StatusBadGateway, acted: true},
}

func (f forgeFault) answer(w http.ResponseWriter, request *http.Request, server http.Handler) {
	if f.acted {
		server.ServeHTTP(httptest.NewRecorder(), request)
	}
	w.Header().Set("Retry-After", "1")
	w.WriteHeader(f.status)
}

// replies counts Mosaic's comments on a pull request.
func (f *forge) replies(pull int64) int {
	return len(slices.DeleteFunc(f.PullComments(pull), func(body string) bool {
		return !strings.Contains(body, "<!-- mosaic:")
	}))
}

// verdict requires that each job has at most one pull request, and that at most one reply.
func (f *forge) verdict() error {
	titles := map[string]bool{}
	for _, pull := range f.Pulls() {
		if titles[pull.Title] {
			return fmt.Errorf("%q has two pull requests", pull.Title)
		}
		titles[pull.Title] = true
		if replies := f.replies(pull.Number); replies > 1 {
			return fmt.Errorf("%q has %d replies to one comment", pull.Title, replies)
		}
	}
	return nil
}

// forgeHost gives the stand-in what a test would.
type forgeHost struct{ round *round }

func (forgeHost) Helper()                             {}
func (h forgeHost) Cleanup(do func())                 { h.round.atEnd(do) }
func (h forgeHost) TempDir() string                   { return filepath.Join(h.round.rig.Dir, "forge") }
func (h forgeHost) Errorf(format string, args ...any) { h.round.fail(fmt.Errorf(format, args...)) }
func (h forgeHost) Fatalf(format string, args ...any) { h.Errorf(format, args...) }
