package toolserver

import (
	"context"
	"errors"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/modelcontextprotocol/go-sdk/oauthex"
	"golang.org/x/oauth2"
	"golang.org/x/oauth2/clientcredentials"

	"github.com/mosaic-agents/mosaic/internal/basics/localhost"
	"github.com/mosaic-agents/mosaic/internal/outside/corporate"
	"github.com/mosaic-agents/mosaic/schemas"
)

// expiryMargin is how long before its end a token is renewed.
const expiryMargin = 30 * time.Second

// keyring gives the credentials of one server at one URL. It reads them each time, since others renew them too.
type keyring struct {
	store Store
	name  schemas.ID
	url   string
	// signedOut leaves out the grant.
	signedOut bool
}

func (k keyring) load() (Secrets, error) {
	secrets, err := k.store.Load(k.name)
	if err != nil {
		return Secrets{}, faultf("%w", err)
	}
	if secrets.URL != k.url || !secrets.HasCredentials() {
		return Secrets{}, nil
	}
	if k.signedOut {
		secrets.Grant = Grant{}
	}
	return secrets, CheckPrivate(k.url)
}

// current renews a token that is about to end.
func (k keyring) current(ctx context.Context) (Secrets, error) {
	secrets, err := k.load()
	grant := secrets.Grant
	if err != nil || grant.Refresh == "" || grant.Expiry.IsZero() || time.Until(grant.Expiry) > expiryMargin {
		return secrets, err
	}
	return k.renew(ctx, grant)
}

// renew replaces a grant, unless someone else has. A refresh token may be good only once, so the exchange goes on to
// its end, and is stored, even if nobody waits for it any more.
func (k keyring) renew(ctx context.Context, old Grant) (Secrets, error) {
	renewed := make(chan error, 1)
	go func() {
		renewed <- k.store.locked(ctx, k.name, func() error { return k.replace(context.WithoutCancel(ctx), old) })
	}()
	select {
	case <-ctx.Done():
		return Secrets{}, ctx.Err()
	case err := <-renewed:
		if err != nil {
			return Secrets{}, faultf("%w", err)
		}
		return k.load()
	}
}

func (k keyring) replace(ctx context.Context, old Grant) error {
	secrets, err := k.load()
	if err != nil || secrets.Grant.Access != old.Access || secrets.Grant.Refresh != old.Refresh {
		return err
	}
	token, err := k.refresh(ctx, old)
	if refusal, ok := errors.AsType[*oauth2.RetrieveError](err); ok {
		status := refusal.Response.StatusCode
		isFinal := status == http.StatusBadRequest || status == http.StatusUnauthorized
		if isFinal || refusal.ErrorCode == "invalid_grant" {
			return ErrWantsSignIn
		}
	}
	if err != nil {
		return faultf("the sign-in could not be renewed; try again later: %w", err)
	}
	secrets.Grant = old.with(token)
	return k.store.write(k.name, secrets)
}

func (g Grant) with(token *oauth2.Token) Grant {
	g.Access = token.AccessToken
	g.Expiry = token.Expiry
	if token.RefreshToken != "" {
		g.Refresh = token.RefreshToken
	}
	return g
}

// refresh goes through clientcredentials, since only that lets the request name its resource, as MCP requires.
func (k keyring) refresh(ctx context.Context, g Grant) (*oauth2.Token, error) {
	config := clientcredentials.Config{
		ClientID:     g.ClientID,
		ClientSecret: g.ClientSecret,
		TokenURL:     g.TokenURL,
		AuthStyle:    g.AuthStyle,
		EndpointParams: url.Values{
			"grant_type":    {"refresh_token"},
			"refresh_token": {g.Refresh},
			"resource":      {g.Resource},
		},
	}
	client := &http.Client{
		Transport:     toAuthority{server: k.url},
		Timeout:       authorityTime,
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
	return config.Token(context.WithValue(ctx, oauth2.HTTPClient, client))
}

// toAuthority is the transport to wherever an MCP server says that its authorization server is.
type toAuthority struct{ server string }

func (t toAuthority) RoundTrip(request *http.Request) (*http.Response, error) {
	if err := t.check(request.URL); err != nil {
		return nil, err
	}
	return corporate.Transport.RoundTrip(request)
}

func (t toAuthority) check(to *url.URL) error {
	server, err := url.Parse(t.server)
	serverIsHere := err == nil && localhost.Is(server.Hostname())
	if localhost.Is(to.Hostname()) && !serverIsHere {
		return errors.New("a server elsewhere cannot have its sign-in on this machine")
	}
	return CheckPrivate(to.String())
}

// scopesLacking gives the scopes that a 403 asks for, or nothing if it has another reason.
func scopesLacking(response *http.Response) string {
	challenges, _ := oauthex.ParseWWWAuthenticate(response.Header.Values("WWW-Authenticate")) // none, if malformed
	for _, challenge := range challenges {
		if challenge.Params["error"] == "insufficient_scope" {
			return strings.TrimSpace(challenge.Params["scope"])
		}
	}
	return ""
}
