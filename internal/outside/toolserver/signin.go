package toolserver

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"time"

	"github.com/modelcontextprotocol/go-sdk/auth"
	"github.com/modelcontextprotocol/go-sdk/oauthex"
	"golang.org/x/oauth2"

	"github.com/mosaic-agents/mosaic/schemas"
)

// authorityTime bounds one request to an authorization server.
const authorityTime = 30 * time.Second

// SignIn is the authorization code flow of OAuth, as MCP has it.
type SignIn struct {
	// ClientID is that of a client which the owner has registered. Without one, a client is registered on the spot.
	ClientID, ClientSecret string
	// Scopes are asked for beside those that the server names, and those of the last sign-in.
	Scopes      []string
	RedirectURL string
	// Visit has the owner open a page, and gives the query with which the browser came back.
	Visit func(ctx context.Context, page, state string) (url.Values, error)
}

// Run signs in to the server at a URL, and stores the grant.
func (in SignIn) Run(ctx context.Context, address string, store Store, name schemas.ID) error {
	if err := CheckPrivate(address); err != nil {
		return err
	}
	secrets, err := keyring{store: store, name: name, url: address}.load()
	if err != nil {
		return err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, secrets.fill(address), nil)
	if err != nil {
		return err
	}
	var grant Grant
	in.Scopes = slices.Concat(secrets.Grant.Scopes, in.Scopes)
	handler, err := auth.NewAuthorizationCodeHandler(in.config(address, &grant))
	if err != nil {
		return err
	}
	refusal := &http.Response{
		StatusCode: http.StatusUnauthorized,
		Header:     challengeOf(ctx, keyring{store: store, name: name, url: address, signedOut: true}),
		Body:       http.NoBody,
	}
	if err := handler.Authorize(ctx, request, refusal); err != nil {
		secrets.Grant = grant
		return &fault{text: secrets.Hide(err.Error()), cause: err}
	}
	return store.Change(name, func(stored *Secrets) {
		if stored.URL != address {
			*stored = Secrets{URL: address}
		}
		stored.Grant = grant
	})
}

// config has the SDK's handler fill in a grant as it goes.
func (in SignIn) config(address string, grant *Grant) *auth.AuthorizationCodeHandlerConfig {
	grant.ClientSecret = in.ClientSecret
	config := &auth.AuthorizationCodeHandlerConfig{
		RedirectURL:           in.RedirectURL,
		RequestRefreshToken:   true,
		AcceptUnadvertisedIss: true, // it must still be the right one
		Client:                &http.Client{Transport: toAuthority{server: address}, Timeout: authorityTime},
		ScopeFilter:           func(named []string) []string { return slices.Concat(named, in.Scopes) },
		AuthorizationCodeFetcher: func(
			ctx context.Context, args *auth.AuthorizationArgs,
		) (*auth.AuthorizationResult, error) {
			return in.fetchCode(ctx, args.URL, grant)
		},
		NewTokenSource: func(
			_ context.Context, client *oauth2.Config, token *oauth2.Token,
		) (oauth2.TokenSource, error) {
			*grant = grant.with(token)
			grant.TokenURL = client.Endpoint.TokenURL
			grant.AuthStyle = client.Endpoint.AuthStyle
			grant.ClientID = client.ClientID
			grant.ClientSecret = client.ClientSecret
			grant.Scopes = client.Scopes
			return oauth2.StaticTokenSource(token), nil
		},
	}
	if in.ClientID == "" {
		config.DynamicClientRegistrationConfig = &auth.DynamicClientRegistrationConfig{
			Metadata: &oauthex.ClientRegistrationMetadata{
				ClientName:   "Mosaic",
				RedirectURIs: []string{in.RedirectURL},
				GrantTypes:   []string{"authorization_code", "refresh_token"},
				// A program on the user's machine can keep no secret from them.
				TokenEndpointAuthMethod: "none",
			},
		}
		return config
	}
	config.PreregisteredClient = &oauthex.ClientCredentials{ClientID: in.ClientID}
	if in.ClientSecret != "" {
		config.PreregisteredClient.ClientSecretAuth = &oauthex.ClientSecretAuth{ClientSecret: in.ClientSecret}
	}
	return config
}

func (in SignIn) fetchCode(ctx context.Context, page string, grant *Grant) (*auth.AuthorizationResult, error) {
	if err := CheckPrivate(page); err != nil {
		return nil, err
	}
	parsed, _ := url.Parse(page) // it has just been checked
	asked := parsed.Query()
	grant.Resource = asked.Get("resource")
	answer, err := in.Visit(ctx, page, asked.Get("state"))
	if err != nil {
		return nil, err
	}
	if answer.Has("error") {
		return nil, fmt.Errorf("it was refused with %q: %q", answer.Get("error"), answer.Get("error_description"))
	}
	return &auth.AuthorizationResult{Code: answer.Get("code"), State: answer.Get("state"), Iss: answer.Get("iss")}, nil
}

// unauthorized is a 401, with the headers that say where to sign in.
type unauthorized struct{ header http.Header }

func (unauthorized) Error() string { return ErrWantsSignIn.Error() }
func (unauthorized) Unwrap() error { return ErrWantsSignIn }

// challengeOf gives the headers with which a server turns a stranger away. If it does not, there are none, and the
// handler looks in the well-known places.
func challengeOf(ctx context.Context, keys keyring) http.Header {
	ctx, cancel := context.WithTimeout(ctx, authorityTime)
	defer cancel()
	session, err := overHTTP(ctx, keys)
	if err == nil {
		defer session.Close()
		_, err = session.Tools(ctx)
	}
	refusal, _ := errors.AsType[unauthorized](err)
	return refusal.header
}
