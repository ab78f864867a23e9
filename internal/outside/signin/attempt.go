package signin

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/coreos/go-oidc/v3/oidc"
	"github.com/go-json-experiment/json"
	"github.com/google/uuid"
	"golang.org/x/oauth2"

	"github.com/mosaic-agents/mosaic/internal/basics/localhost"
)

const (
	// unregistered asks the issuer to register this installation, under appName.
	unregistered = "dynamic_agent_client"
	appName      = "Mosaic"
	planScope    = "chatgpt.tokens.use.direct"
	// CallbackPath is the only one that the issuer redirects to, on any port of 127.0.0.1.
	CallbackPath = "/auth/callback"
)

var scopes = []string{oidc.ScopeOpenID, "profile", "email", oidc.ScopeOfflineAccess, "resource.invoke", planScope}

// Attempt is a sign-in that waits for the user's browser.
type Attempt struct {
	// URL is where the user goes, and State is what the browser must come back with.
	URL, State string

	store           Store
	began           stored
	provider        *oidc.Provider
	config          oauth2.Config
	nonce, verifier string
}

// Begin prepares a sign-in that comes back to a callback URL. The user must have agreed to use in the background.
func (s Store) Begin(ctx context.Context, issuer, baseURL, callback string) (*Attempt, error) {
	if err := cmp.Or(private(issuer), private(baseURL)); err != nil {
		return nil, err
	}
	provider, err := oidc.NewProvider(withClient(ctx), issuer)
	if err != nil {
		return nil, fmt.Errorf("%s cannot be reached, or offers no sign-in: %w", issuer, err)
	}
	var endpoints struct {
		Revocation string `json:"revocation_endpoint"`
	}
	if err := cmp.Or(provider.Claims(&endpoints), private(provider.Endpoint().TokenURL)); err != nil {
		return nil, err
	}
	a := &Attempt{store: s, provider: provider, State: rand.Text(), nonce: rand.Text(), verifier: oauth2.GenerateVerifier()}
	err = s.locked(ctx, func(now stored) error {
		if now.SignedIn {
			return errors.New("someone is signed in already")
		}
		if now.Issuer != issuer {
			now = stored{HostID: now.HostID}
		}
		now.HostID = cmp.Or(now.HostID, uuid.New().URN())
		now.Issuer = issuer
		now.BaseURL = baseURL
		now.TokenURL = provider.Endpoint().TokenURL
		now.RevocationURL = endpoints.Revocation
		a.began = now
		return s.write(now)
	})
	a.config = oauth2.Config{
		ClientID:    cmp.Or(a.began.ClientID, unregistered),
		Endpoint:    provider.Endpoint(),
		RedirectURL: callback,
		Scopes:      scopes,
	}
	a.config.Endpoint.AuthStyle = oauth2.AuthStyleInParams
	options := []oauth2.AuthCodeOption{
		oauth2.S256ChallengeOption(a.verifier),
		oidc.Nonce(a.nonce),
		oauth2.SetAuthURLParam("resource", baseURL),
		oauth2.SetAuthURLParam("ext_agent_host_id", a.began.HostID),
	}
	if a.began.ClientID == "" {
		options = append(options, oauth2.SetAuthURLParam("agent_name_hint", appName))
	}
	a.URL = a.config.AuthCodeURL(a.State, options...)
	return a, err
}

// private refuses an address at which others could read a token.
func private(address string) error {
	u, err := url.Parse(address)
	if err != nil {
		return err
	}
	if !localhost.OrEncrypted(u) {
		return fmt.Errorf("%q is not an https URL, so no token goes there", address)
	}
	return nil
}

// Finish takes the query with which the browser came back, and stores the sign-in.
func (a *Attempt) Finish(ctx context.Context, query url.Values) (Status, error) {
	now := a.began
	issued := cmp.Or(query.Get("client_id"), now.ClientID)
	switch {
	case query.Get("error") != "":
		return Status{}, fmt.Errorf("the sign-in was turned down (%.80s)", query.Get("error"))
	case issued == "" || issued == unregistered || query.Get("code") == "":
		return Status{}, errors.New("the browser came back without a code or a registration")
	case now.ClientID != "" && issued != now.ClientID:
		return Status{}, errOtherUser
	}
	now.ClientID = issued
	if err := a.save(ctx, now); err != nil { // the registration stands, whatever comes of the code
		return Status{}, err
	}

	a.config.ClientID = issued
	resource := oauth2.SetAuthURLParam("resource", now.BaseURL)
	token, err := a.config.Exchange(withClient(ctx), query.Get("code"), oauth2.VerifierOption(a.verifier), resource)
	if err != nil {
		return Status{}, fmt.Errorf("the code was not taken: %s", describe(err))
	}
	now.Tokens = tokensOf(token)
	if err := a.identify(ctx, token, &now); err != nil {
		_ = revoke(ctx, now) // they are stored nowhere, so they only expire if this fails
		return Status{}, err
	}
	now.Ended = ""
	now.SignedIn = true
	now.ConsentedAt = time.Now().UTC()
	now.Models = modelsOf(ctx, now)
	return now.Status, a.save(ctx, now)
}

var errOtherUser = errors.New("this machine is registered for another ChatGPT account; " +
	"to change accounts, first run `mosaic account logout openai --forget`")

func (a *Attempt) save(ctx context.Context, now stored) error {
	return a.store.locked(ctx, func(meanwhile stored) error {
		if meanwhile.SignedIn {
			return errors.New("another sign-in has finished meanwhile, and is kept")
		}
		return a.store.write(now)
	})
}

// identify checks whose the tokens are, and that they may use the plan.
func (a *Attempt) identify(ctx context.Context, token *oauth2.Token, now *stored) error {
	raw, _ := token.Extra("id_token").(string) // an empty one fails below
	identity, err := a.provider.Verifier(&oidc.Config{ClientID: now.ClientID}).Verify(withClient(ctx), raw)
	granted, _ := token.Extra("scope").(string) // none means that nothing was granted
	switch {
	case err != nil:
		return fmt.Errorf("the ID token is not valid: %w", err)
	case identity.Nonce != a.nonce:
		return errors.New("the ID token is that of another sign-in")
	case now.Subject != "" && identity.Subject != now.Subject:
		return errOtherUser
	case !slices.Contains(strings.Fields(granted), planScope) || token.RefreshToken == "":
		return errors.New("the use of the plan was not granted; allow it when you sign in, or use an API key")
	}
	var claims struct {
		Email string `json:"email"`
	}
	err = identity.Claims(&claims)
	now.Subject = identity.Subject
	now.Email = claims.Email
	return err
}

// modelsOf lists what the plan offers, or nothing if that cannot be had.
func modelsOf(ctx context.Context, now stored) (slugs []string) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, now.BaseURL+"/models", nil)
	if err != nil {
		return nil
	}
	request.Header.Set("Authorization", "Bearer "+now.Tokens.Access)
	response, err := web.Do(request)
	if err != nil {
		return nil
	}
	defer response.Body.Close()
	var listed struct {
		Models []struct {
			Slug       string `json:"slug"`
			Visibility string `json:"visibility"`
		} `json:"models"`
	}
	if json.UnmarshalRead(io.LimitReader(response.Body, 8<<20), &listed) != nil {
		return nil
	}
	for _, model := range listed.Models {
		if model.Visibility == "list" {
			slugs = append(slugs, model.Slug)
		}
	}
	return slugs
}
