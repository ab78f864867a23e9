package signin

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"golang.org/x/oauth2"
	"golang.org/x/oauth2/clientcredentials"

	"github.com/mosaic-agents/mosaic/internal/basics/crashpoint"
	"github.com/mosaic-agents/mosaic/internal/outside/corporate"
)

// ErrUnavailable marks a failure to renew a token that may pass. The sign-in is kept.
var ErrUnavailable = errors.New("the sign-in cannot be renewed now")

// margin is how long a token must still last, to be used for a request.
const margin = 2 * time.Minute

// endings are the error codes with which the issuer says that a refresh token will never work again.
var endings = []string{
	"invalid_grant", "invalid_client", "invalid_refresh_token", "token_expired",
	"refresh_token_expired", "refresh_token_invalidated", "refresh_token_reused",
}

// web follows no redirect, since each request carries a secret.
var web = &http.Client{
	Transport:     corporate.Transport,
	Timeout:       30 * time.Second,
	CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
}

func withClient(ctx context.Context) context.Context {
	return context.WithValue(ctx, oauth2.HTTPClient, web)
}

// Token gives an access token for an API, and renews it if it is about to expire or is the one that was refused.
func (s Store) Token(ctx context.Context, baseURL, refused string) (token string, err error) {
	usable := func(now stored) (bool, error) {
		token = now.Tokens.Access
		if now.SignedIn && now.BaseURL != baseURL {
			return false, fmt.Errorf("the sign-in is for %s, and its tokens go nowhere else", now.BaseURL)
		}
		return token != refused && time.Until(now.Tokens.Expiry) > margin, now.lacking()
	}
	now, err := s.read()
	if err != nil {
		return "", err
	}
	if ok, err := usable(now); ok || err != nil {
		return token, err
	}
	err = s.locked(ctx, func(now stored) error {
		if ok, err := usable(now); ok || err != nil {
			return err // another request got there first
		}
		// The old token is spent once it is sent, so the answer must be heard even if nobody waits for it.
		token, err = s.renew(context.WithoutCancel(ctx), now)
		return err
	})
	return token, err
}

func (s Store) renew(ctx context.Context, now stored) (string, error) {
	if err := s.write(now); err != nil { // a full disk must show before the token is spent
		return "", fmt.Errorf("%w: %w", ErrUnavailable, err)
	}
	crashpoint.At("signin.renewing")
	// The library's own refresh cannot name the resource, so this uses its general request for a token.
	request := clientcredentials.Config{
		ClientID:  now.ClientID,
		TokenURL:  now.TokenURL,
		AuthStyle: oauth2.AuthStyleInParams,
		EndpointParams: url.Values{
			"grant_type":    {"refresh_token"},
			"refresh_token": {now.Tokens.Refresh},
			"resource":      {now.BaseURL},
		},
	}
	fresh, err := request.Token(withClient(ctx))
	if code := codeOf(err); slices.Contains(endings, code) {
		now.Tokens = tokens{}
		now.SignedIn = false
		now.Ended = code
		return "", cmp.Or(s.write(now), now.lacking())
	}
	if err != nil {
		return "", fmt.Errorf("%w: %s", ErrUnavailable, describe(err))
	}
	crashpoint.At("signin.renewed")
	now.Tokens = tokensOf(fresh)
	if err := s.write(now); err != nil {
		return "", fmt.Errorf("%w: %w", ErrUnavailable, err)
	}
	crashpoint.At("signin.stored")
	return now.Tokens.Access, nil
}

func tokensOf(token *oauth2.Token) tokens {
	// Without an expiry, it lasts until it is refused.
	expiry := cmp.Or(token.Expiry, time.Now().Add(24*time.Hour))
	return tokens{Access: token.AccessToken, Refresh: token.RefreshToken, Expiry: expiry}
}

// codeOf finds an issuer's error code. OpenAI gives it in OAuth's own field, or in an object of that name.
func codeOf(err error) string {
	refusal, refused := errors.AsType[*oauth2.RetrieveError](err)
	if !refused || refusal.Response.StatusCode >= http.StatusInternalServerError {
		return ""
	}
	var nested struct {
		Error struct {
			Code string `json:"code"`
		} `json:"error"`
	}
	_ = json.Unmarshal(refusal.Body, &nested) // any other shape leaves it empty
	return cmp.Or(refusal.ErrorCode, nested.Error.Code)
}

// describe leaves out the issuer's own words, which could quote a token.
func describe(err error) string {
	refusal, refused := errors.AsType[*oauth2.RetrieveError](err)
	if !refused {
		return err.Error()
	}
	return strings.TrimSpace(fmt.Sprintf("HTTP %d %.40s", refusal.Response.StatusCode, codeOf(err)))
}

// ErrUnrevoked marks a sign-out that deleted the tokens, though the issuer did not confirm their end.
var ErrUnrevoked = errors.New("the tokens are deleted, but their revocation was not confirmed")

// SignOut revokes the tokens and deletes them. Forget also drops the registration, which belongs to one user.
func (s Store) SignOut(ctx context.Context, forget bool) error {
	return s.locked(ctx, func(now stored) error {
		var unrevoked error
		if now.SignedIn {
			unrevoked = revoke(ctx, now)
		}
		left := stored{HostID: now.HostID, Status: Status{Issuer: now.Issuer, BaseURL: now.BaseURL}}
		if !forget {
			left.ClientID = now.ClientID
			left.Subject = now.Subject
		}
		if err := s.write(left); err != nil || unrevoked == nil {
			return err
		}
		return fmt.Errorf("%w (%w)", ErrUnrevoked, unrevoked)
	})
}

func revoke(ctx context.Context, now stored) error {
	if now.RevocationURL == "" {
		return errors.New("the issuer offers none")
	}
	form := url.Values{"token": {now.Tokens.Refresh}, "token_type_hint": {"refresh_token"}, "client_id": {now.ClientID}}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, now.RevocationURL, strings.NewReader(form.Encode()))
	if err != nil {
		return err
	}
	request.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	response, err := web.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return fmt.Errorf("HTTP %d", response.StatusCode)
	}
	return nil
}
