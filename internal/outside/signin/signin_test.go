package signin_test

import (
	"errors"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/mosaic-agents/mosaic/dev/chatgpt"
	"github.com/mosaic-agents/mosaic/internal/outside/signin"
)

type scene struct {
	*testing.T
	service *chatgpt.Service
	store   signin.Store
}

func set(t *testing.T, change func(*chatgpt.Conduct)) scene {
	t.Parallel()
	s := scene{t, chatgpt.Start(nil), signin.Store{Path: filepath.Join(t.TempDir(), "keys", "sign-in")}}
	s.service.Change(change)
	t.Cleanup(func() {
		s.service.Close()
		if breaches := s.service.Seen().Breaches; breaches != nil {
			t.Errorf("rules were broken: %q", breaches)
		}
	})
	return s
}

func asUsual(*chatgpt.Conduct) {}

func (s scene) must(err error) {
	s.Helper()
	if err != nil {
		s.Fatal(err)
	}
}

func (s scene) fails(err error, saying string) {
	s.Helper()
	if err == nil || !strings.Contains(err.Error(), saying) {
		s.Errorf("got %v, want an error with %q", err, saying)
	}
}

func (s scene) signIn() error {
	attempt, err := s.store.Begin(s.Context(), s.service.URL, s.service.BaseURL(), "http://127.0.0.1:1"+signin.CallbackPath)
	s.must(err)
	request, err := http.NewRequestWithContext(s.Context(), http.MethodGet, attempt.URL, nil)
	s.must(err)
	response, err := http.DefaultTransport.RoundTrip(request) // which follows no redirect
	s.must(err)
	defer response.Body.Close()
	back, err := url.Parse(response.Header.Get("Location"))
	s.must(err)
	_, err = attempt.Finish(s.Context(), back.Query())
	return err
}

func (s scene) token(refused string) (string, error) {
	return s.store.Token(s.Context(), s.service.BaseURL(), refused)
}

func TestASignInThatGoesWrongStoresNoToken(t *testing.T) {
	for saying, change := range map[string]func(*chatgpt.Conduct){
		"turned down":     func(c *chatgpt.Conduct) { c.Declines = true },
		"was not granted": func(c *chatgpt.Conduct) { c.Withholds = true },
		"another sign-in": func(c *chatgpt.Conduct) { c.WrongNonce = true },
		"HTTP 503":        func(c *chatgpt.Conduct) { c.Down = true },
	} {
		t.Run(saying, func(t *testing.T) {
			s := set(t, change)
			s.fails(s.signIn(), saying)
			s.fails(s.store.Lacking(), "nobody is signed in")
			s.service.Change(func(c *chatgpt.Conduct) { *c = chatgpt.Conduct{User: "first", Lifetime: time.Hour} })
			s.must(s.signIn())
			if n := s.service.Seen().Registrations; n != 1 {
				t.Errorf("it registered %d times", n)
			}
		})
	}
}

func TestManyRequestsRenewATokenOnce(t *testing.T) {
	s := set(t, func(c *chatgpt.Conduct) { c.Lifetime = time.Minute })
	s.must(s.signIn())
	s.service.Change(func(c *chatgpt.Conduct) { c.Lifetime = time.Hour })
	var requests sync.WaitGroup
	for range 8 {
		requests.Go(func() {
			if _, err := s.token(""); err != nil {
				t.Error(err)
			}
		})
	}
	requests.Wait()
	if seen := s.service.Seen(); seen.Refreshes != 1 || seen.Reuses != 0 {
		t.Errorf("%d refreshes and %d reuses", seen.Refreshes, seen.Reuses)
	}
}

func TestOnlyTheIssuersWordEndsASignIn(t *testing.T) {
	s := set(t, asUsual)
	s.must(s.signIn())
	first, err := s.token("")
	s.must(err)
	s.service.Change(func(c *chatgpt.Conduct) { c.Down = true })
	if _, err := s.token(first); !errors.Is(err, signin.ErrUnavailable) {
		t.Errorf("with the issuer down: %v", err)
	}
	s.service.Change(func(c *chatgpt.Conduct) { c.Down = false })
	second, err := s.token(first)
	s.must(err)
	_, err = s.store.Token(t.Context(), s.service.URL+"/elsewhere", "")
	s.fails(err, "go nowhere else")

	s.service.Withdraw(true)
	_, err = s.token(second)
	s.fails(err, "has ended (invalid_grant)")
	s.fails(s.store.Lacking(), "has ended")
}

func TestSigningOutRevokesAndDeletes(t *testing.T) {
	s := set(t, asUsual)
	s.must(s.signIn())
	s.must(s.store.SignOut(t.Context(), false))
	left, err := os.ReadFile(s.store.Path)
	s.must(err)
	seen := s.service.Seen()
	for _, secret := range append(seen.Secrets, "example.com") {
		if strings.Contains(string(left), secret) || seen.Revocations != 1 {
			t.Errorf("after %d revocations, this is left: %s", seen.Revocations, left)
		}
	}

	s.service.Change(func(c *chatgpt.Conduct) { c.User = "second" })
	s.fails(s.signIn(), "--forget")
	s.must(s.store.SignOut(t.Context(), true))
	s.must(s.signIn())
	s.service.Change(func(c *chatgpt.Conduct) { c.Down = true })
	s.fails(s.store.SignOut(t.Context(), false), "not confirmed")
	s.fails(s.store.Lacking(), "nobody is signed in")
}

func TestNoTokenTravelsInTheClear(t *testing.T) {
	s := set(t, asUsual)
	_, err := s.store.Begin(t.Context(), s.service.URL, "http://api.invalid/v1", "")
	s.fails(err, "not an https URL")
}
