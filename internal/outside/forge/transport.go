package forge

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"time"

	"github.com/mosaic-agents/mosaic/internal/basics/inert"
	"github.com/mosaic-agents/mosaic/internal/outside/corporate"
)

const (
	// maxAnswer bounds an answer in JSON. Of any other, such as a log, the last logTail bytes are kept.
	maxAnswer = 32 << 20
	logTail   = 256 << 10
	// maxCached bounds all the answers that are kept for conditional requests.
	maxCached = 32 << 20
	timeout   = 2 * time.Minute
)

// Transport lies under a client library. It turns each failure into an [*Error], sends nothing while a rate limit
// lasts, and asks for an answer that it has seen only if that has changed. It never repeats a request.
type Transport struct {
	// hosts are the only ones that it talks to, so that no redirect takes the token elsewhere.
	hosts map[string]bool

	mu      sync.Mutex
	limit   *Error
	cache   map[string]cached
	size    int
	charged int
}

type cached struct {
	header http.Header
	body   []byte
}

// NewTransport makes a transport for the servers at some URLs.
func NewTransport(urls ...string) *Transport {
	t := &Transport{hosts: map[string]bool{}, cache: map[string]cached{}}
	for _, address := range urls {
		if parsed, err := url.Parse(address); err == nil {
			t.hosts[parsed.Scheme+"://"+parsed.Host] = true
		}
	}
	return t
}

// Client returns an HTTP client on it.
func (t *Transport) Client() *http.Client { return &http.Client{Transport: t} }

// Charged counts the requests so far that GitHub would count against its hourly limit: all but those answered with 304.
func (t *Transport) Charged() int {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.charged
}

// RoundTrip implements [http.RoundTripper].
func (t *Transport) RoundTrip(request *http.Request) (*http.Response, error) {
	if server := request.URL.Scheme + "://" + request.URL.Host; !t.hosts[server] {
		return nil, Refusal("the forge redirects to %s, and the token is sent nowhere else; "+
			"if it has moved, run `mosaic forge add` again", inert.Line(server, 100))
	}
	known, limit := t.before(request)
	if limit != nil {
		return nil, limit
	}
	ctx, cancel := context.WithTimeout(request.Context(), timeout)
	defer cancel()
	conditional := request.Clone(ctx)
	if tag := known.header.Get("ETag"); tag != "" {
		conditional.Header.Set("If-None-Match", tag)
	}
	response, err := corporate.Transport.RoundTrip(conditional)
	if err != nil {
		return nil, unreachable(err)
	}
	body, err := readBody(response)
	if err != nil {
		return nil, err
	}
	if response.StatusCode == http.StatusNotModified && known.header != nil {
		response.StatusCode = http.StatusOK
		response.Header = known.header.Clone()
		body = known.body
	} else if err := t.after(request, response, body); err != nil {
		return nil, err
	}
	response.Body = io.NopCloser(bytes.NewReader(body))
	response.ContentLength = int64(len(body))
	return response, nil
}

func (t *Transport) before(request *http.Request) (known cached, limit *Error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.limit != nil && time.Now().Before(t.limit.Until) {
		return known, t.limit
	}
	if request.Method == http.MethodGet {
		known = t.cache[request.URL.String()]
	}
	return known, nil
}

func (t *Transport) after(request *http.Request, response *http.Response, body []byte) error {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.charged++
	if response.StatusCode >= http.StatusBadRequest {
		failure := errorOf(response, body, time.Now())
		if failure.Trouble == Limited {
			t.limit = failure
		}
		return failure
	}
	if request.Method == http.MethodGet && response.StatusCode == http.StatusOK && response.Header.Get("ETag") != "" {
		t.keep(request.URL.String(), cached{response.Header.Clone(), body})
	}
	return nil
}

// keep makes room by dropping answers at random.
func (t *Transport) keep(address string, answer cached) {
	t.size += len(answer.body) - len(t.cache[address].body)
	t.cache[address] = answer
	for other, dropped := range t.cache {
		if t.size <= maxCached {
			break
		}
		t.size -= len(dropped.body)
		delete(t.cache, other)
	}
}

func readBody(response *http.Response) ([]byte, error) {
	defer response.Body.Close()
	isJSON := strings.Contains(response.Header.Get("Content-Type"), "json")
	var body []byte
	for {
		chunk, err := io.ReadAll(io.LimitReader(response.Body, logTail))
		body = append(body, chunk...)
		switch {
		case err != nil:
			return nil, unreachable(err)
		case len(body) > maxAnswer:
			return nil, Refusal("an answer of the forge is over %d MiB", maxAnswer>>20)
		case !isJSON:
			body = body[max(len(body)-logTail, 0):]
		}
		if len(chunk) < logTail {
			return body, nil
		}
	}
}

// unreachable leaves out the addresses of the connection, which differ at each attempt.
func unreachable(err error) error {
	if failed, ok := errors.AsType[*net.OpError](err); ok {
		err = failed.Err
	}
	message := fmt.Sprint("the forge cannot be reached: ", inert.Line(err.Error(), maxMessage))
	if strings.Contains(message, "x509:") {
		message += "; " + corporate.Advice
	}
	return &Error{Trouble: Outage, Message: message}
}

// Get fetches what a client library has no working method for.
func Get(ctx context.Context, client *http.Client, address, authorization string) ([]byte, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	if err != nil {
		return nil, err
	}
	if authorization != "" {
		request.Header.Set("Authorization", authorization)
	}
	response, err := client.Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	return io.ReadAll(response.Body)
}
