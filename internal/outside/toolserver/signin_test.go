package toolserver

import (
	"context"
	"errors"
	"net/http"
	"net/url"
	"sync"
	"testing"
	"time"

	"github.com/mosaic-agents/mosaic/dev/testoauth"
)

// visit is a browser whose user agrees.
func visit(ctx context.Context, page, _ string) (url.Values, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, page, nil)
	if err != nil {
		return nil, err
	}
	response, err := http.DefaultTransport.RoundTrip(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	back, err := response.Location()
	if err != nil {
		return nil, err
	}
	return back.Query(), nil
}

func agreeing() SignIn { return SignIn{RedirectURL: "http://127.0.0.1:1/callback", Visit: visit} }

func signedIn(t *testing.T, f *fake) (authority *testoauth.Guard, url string, store Store) {
	authority = testoauth.New(f)
	url = serve(t, authority)
	store = stored(t, Secrets{})
	_, err := OverHTTP(soon(t), url, store, name)
	equal(t, "it wants a sign-in", errors.Is(err, ErrWantsSignIn), true)
	check(t, agreeing().Run(soon(t), url, store, name))
	return authority, url, store
}

func age(t *testing.T, store Store) {
	check(t, store.Change(name, func(s *Secrets) { s.Grant.Expiry = time.Now() }))
}

func TestManySessionsRenewATokenOnce(t *testing.T) {
	f := &fake{}
	authority, url, store := signedIn(t, f)
	sessions := []*Session{dial(t, url, store), dial(t, url, store), dial(t, url, store), dial(t, url, store)}
	for round := range 3 {
		authority.Expire()
		age(t, store)
		var calls sync.WaitGroup
		for _, s := range sessions {
			calls.Go(func() {
				if _, err := s.Call(soon(t), "act", nil); err != nil {
					t.Error(err)
				}
			})
		}
		calls.Wait()
		equal(t, "renewals", authority.Renewals(), round+1)
	}
	equal(t, "calls", f.calls.Load(), 12)
}

func TestATokenThatEndsEarlyIsRenewedButTheCallIsNotSentAgain(t *testing.T) {
	f := &fake{}
	authority, url, store := signedIn(t, f)
	authority.Expire()
	s := dial(t, url, store)
	equal(t, "renewals for the handshake", authority.Renewals(), 1)

	authority.Expire()
	_, err := s.Call(soon(t), "act", nil)
	notSent(t, err, "has now been renewed")
	equal(t, "calls", f.calls.Load(), 0)
	equal(t, "answer", call(t, s, "act", "").Text, "done")
}

func TestARenewalIsStoredThoughNobodyWaitsForIt(t *testing.T) {
	authority, url, store := signedIn(t, &fake{})
	s := dial(t, url, store)
	ctx, cancel := context.WithCancel(soon(t))
	gaveUp := make(chan struct{})
	authority.OnRenewal(func() {
		cancel()
		<-gaveUp
	})
	age(t, store)
	_, err := s.Call(ctx, "act", nil)
	close(gaveUp)
	notSent(t, err)
	equal(t, "answer", call(t, s, "act", "").Text, "done")
	equal(t, "renewals", authority.Renewals(), 1)
}

func TestASignInThatWasRevokedAsksForAnother(t *testing.T) {
	authority, url, store := signedIn(t, &fake{})
	authority.Revoke()
	_, err := OverHTTP(soon(t), url, store, name)
	equal(t, "it wants a sign-in", errors.Is(err, ErrWantsSignIn), true)
	check(t, agreeing().Run(soon(t), url, store, name))
	call(t, dial(t, url, store), "act", "")
}

func TestARenewedTokenIsHiddenToo(t *testing.T) {
	var store Store
	authority, url, store := signedIn(t, onCall(func(r reply) {
		secrets, _ := store.Load(name)
		r.text(secrets.Grant.Access)
	}))
	s := dial(t, url, store)
	age(t, store)
	equal(t, "answer", call(t, s, "act", "").Text, "[secret]")
	equal(t, "renewals", authority.Renewals(), 1)
}

func TestASignInThatIsDeniedOrForgedStoresNothing(t *testing.T) {
	address := serve(t, testoauth.New(&fake{}))
	for says, spoil := range map[string]func(url.Values){
		"access_denied":  func(back url.Values) { back.Set("error", "access_denied") },
		"state mismatch": func(back url.Values) { back.Set("state", "another") },
		"issuer":         func(back url.Values) { back.Set("iss", "https://another.example") },
	} {
		store, flow := stored(t, Secrets{}), agreeing()
		flow.Visit = func(ctx context.Context, page, state string) (url.Values, error) {
			back, err := visit(ctx, page, state)
			check(t, err)
			spoil(back)
			return back, nil
		}
		mentions(t, flow.Run(soon(t), address, store, name), says)
		secrets, err := store.Load(name)
		check(t, err)
		equal(t, "it has credentials", secrets.HasCredentials(), false)
	}
}
