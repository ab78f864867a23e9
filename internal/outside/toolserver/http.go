package toolserver

import (
	"bytes"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptrace"
	"net/url"
	"strings"
	"sync/atomic"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/mosaic-agents/mosaic/internal/basics/localhost"
	"github.com/mosaic-agents/mosaic/internal/outside/corporate"
	"github.com/mosaic-agents/mosaic/schemas"
)

const (
	maxRedirects = 3
	// maxResumptions bounds the tries to read on in an answer that broke off. They ask for its rest, and call nothing.
	maxResumptions = 3
	// announcementWait is how long a handshake waits for the stream of announcements to open.
	announcementWait = 3 * time.Second
)

// OverHTTP speaks streamable HTTP, with the credentials that are stored for this name and URL. Only the handshake is
// bound by ctx.
func OverHTTP(ctx context.Context, address string, store Store, name schemas.ID) (*Session, error) {
	return overHTTP(ctx, keyring{store: store, name: name, url: address})
}

func overHTTP(ctx context.Context, keys keyring) (*Session, error) {
	secrets, err := keys.load()
	if err != nil {
		return nil, err
	}
	target, err := url.Parse(secrets.fill(keys.url))
	if err != nil {
		return nil, fmt.Errorf("%s is not a URL; add the server again", keys.url)
	}
	s := newSession(secrets)
	c := &courier{session: s, keys: keys}
	c.target.Store(target)
	transport := &mcp.StreamableClientTransport{
		Endpoint:     keys.url,
		HTTPClient:   &http.Client{Transport: c},
		MaxRetries:   maxResumptions,
		MaxEventSize: maxMessage,
	}
	err = s.connect(ctx, transport, "")
	if first := c.firstFailure.Load(); first != nil && err != nil {
		err = first // the SDK goes on to the old handshake, whose failure may say less
	}
	return s.opened(ctx, err)
}

// CheckPrivate refuses a URL to which credentials would travel in the clear.
func CheckPrivate(address string) error {
	u, err := url.Parse(address)
	if err != nil {
		return err
	}
	if localhost.OrEncrypted(u) {
		return nil
	}
	return faultf("credentials go only over https, or to this machine, and %s is neither; use https", origin(u))
}

func origin(u *url.URL) string { return strings.ToLower(u.Scheme + "://" + u.Host) }

// courier carries a session's requests. It alone adds credentials, follows redirects and decides what is sent again.
type courier struct {
	session *Session
	keys    keyring
	// target is the server's URL, or where in the same origin that redirects to. The handshake finds out which.
	target       atomic.Pointer[url.URL]
	firstFailure atomic.Pointer[fault]
}

// parcel is a request that can be sent anew.
type parcel struct {
	*http.Request
	body []byte
	// call is nil for all but the call of a tool.
	call *attempt
}

func (c *courier) RoundTrip(request *http.Request) (*http.Response, error) {
	ctx, done := c.session.within(request.Context())
	p := parcel{Request: request.WithContext(ctx)}
	if request.Body != nil {
		p.body, _ = io.ReadAll(request.Body) // it is in memory
		_ = request.Body.Close()
		message, _ := jsonrpc.DecodeMessage(p.body) // the SDK has just encoded it
		p.call = attemptAt(ctx, message)
	}
	// The stream of announcements is optional, so a server that fails to open it is taken to have none.
	optional := request.Method == http.MethodGet && request.Header.Get("Last-Event-ID") == ""
	patience := time.AfterFunc(announcementWait, done)
	if !optional {
		patience.Stop()
	}
	response, err := c.deliver(p)
	patience.Stop()
	if err == nil {
		response.Body = c.session.guard(response, done)
		return response, nil
	}
	done()
	if optional || c.session.life.Err() != nil {
		return &http.Response{StatusCode: http.StatusMethodNotAllowed, Body: http.NoBody}, nil
	}
	if plain, ok := errors.AsType[*fault](err); ok {
		c.firstFailure.CompareAndSwap(nil, plain)
	}
	return nil, err
}

// deliver may send a request again, after a redirect or with a new token. It never does so with a call.
func (c *courier) deliver(p parcel) (*http.Response, error) {
	renewed := false
	for range maxRedirects + 2 {
		secrets, err := c.keys.current(p.Context())
		if err != nil {
			return nil, err
		}
		c.session.alsoHide(secrets)
		response, err := c.post(p, secrets)
		if err != nil {
			return nil, err
		}
		switch status := response.StatusCode; {
		case status == http.StatusUnauthorized:
			_ = response.Body.Close()
			p.call.mark(false)
			if renewed || secrets.Grant.Refresh == "" {
				return nil, faultf("%w", unauthorized{response.Header})
			}
			if _, err := c.keys.renew(p.Context(), secrets.Grant); err != nil {
				return nil, err
			}
			if p.call != nil {
				return nil, faultf("the server refused the token, which has now been renewed; call the tool again")
			}
			renewed = true
		case status/100 == 3:
			_ = response.Body.Close()
			if err := c.follow(p, response); err != nil {
				return nil, err
			}
		default:
			return c.unlessRefused(p, response)
		}
	}
	return nil, faultf("the server keeps redirecting; check its URL")
}

func (c *courier) post(p parcel, secrets Secrets) (*http.Response, error) {
	var connected atomic.Bool
	trace := &httptrace.ClientTrace{GotConn: func(httptrace.GotConnInfo) { connected.Store(true) }}
	request := p.Clone(httptrace.WithClientTrace(p.Context(), trace))
	request.URL = c.target.Load()
	request.Host = ""
	request.GetBody = nil // without it, net/http cannot send a body twice
	if p.body != nil {
		request.Body = io.NopCloser(bytes.NewReader(p.body))
	}
	for name, value := range secrets.Headers {
		if request.Header.Get(name) == "" {
			request.Header.Set(name, value)
		}
	}
	if secrets.Grant.Access != "" {
		request.Header.Set("Authorization", "Bearer "+secrets.Grant.Access)
	}
	response, err := corporate.Transport.RoundTrip(request)
	p.call.mark(err == nil || connected.Load())
	_, untrusted := errors.AsType[*tls.CertificateVerificationError](err)
	switch {
	case err == nil:
		return response, nil
	case untrusted:
		return nil, faultf("the server's certificate is not trusted (%w); %s", err, corporate.Advice)
	case connected.Load():
		return nil, faultf("the connection to the server broke before it answered: %w", err)
	}
	return nil, faultf("the server cannot be reached: %w", err)
}

// follow takes note of a redirect that keeps the method and the origin, as from /mcp to /mcp/.
func (c *courier) follow(p parcel, response *http.Response) error {
	from := c.target.Load()
	to, err := from.Parse(response.Header.Get("Location"))
	status := response.StatusCode
	switch {
	case err != nil:
		return faultf("the server answered %d, and gave no URL to go to; check its URL", status)
	case origin(to) != origin(from) || status != http.StatusTemporaryRedirect && status != http.StatusPermanentRedirect:
		const text = "the server redirects to %s, which is not followed; if that is right, add it with that URL"
		return faultf(text, origin(to)+to.EscapedPath())
	case p.call != nil:
		c.session.spent.Store(true)
		return faultf("the server redirected the call, and a call is never sent twice")
	}
	c.target.Store(to)
	return nil
}

// unlessRefused makes an error of a status with which a server turns a request away unread.
func (c *courier) unlessRefused(p parcel, response *http.Response) (*http.Response, error) {
	status := response.StatusCode
	inSession := p.Method == http.MethodPost && p.Header.Get("Mcp-Session-Id") != ""
	if inSession && (status == http.StatusNotFound || status == http.StatusBadRequest) {
		c.session.spent.Store(true) // many servers answer 400 once they have forgotten a session
	}
	var err error
	switch {
	case status == http.StatusNotFound && inSession:
		err = errors.New("the server has ended the session; try again")
	case status == http.StatusForbidden:
		err = forbidden(response)
	case status == http.StatusTooManyRequests:
		err = errors.New("the server has had too many requests (429); try again later")
	default:
		return response, nil
	}
	_ = response.Body.Close()
	p.call.mark(false)
	return nil, faultf("%w", err)
}

func forbidden(response *http.Response) error {
	if scopes := scopesLacking(response); scopes != "" {
		const text = "the server wants the scope %q (403); the owner must run `mosaic mcp add` again, with --scope"
		return fmt.Errorf(text, scopes)
	}
	return errors.New("the server forbids this with the credentials that are stored (403)")
}
