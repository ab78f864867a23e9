package testforge

import (
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"net/http"
	"strconv"
	"strings"

	"github.com/mosaic-agents/mosaic/schemas"
)

// request is one request of a stand-in's API, by a known account.
type request struct {
	*http.Request
	s       *StandIn
	header  http.Header
	account string
	body    Object
}

// refusal is an answer with a status of its own.
type refusal struct {
	status  int
	message string
}

var notFound = refusal{http.StatusNotFound, "Not Found"}

// serve adapts a handler, which runs under the stand-in's lock. It answers a conditional request as both forges do.
func (s *StandIn) serve(handle func(request) any) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		s.mu.Lock()
		defer s.mu.Unlock()
		token := cmp.Or(r.Header.Get("Private-Token"), strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer "))
		asked := request{Request: r, s: s, header: w.Header(), account: accountOf(token)}
		_ = json.NewDecoder(r.Body).Decode(&asked.body) // most have none
		var answer any = refusal{http.StatusUnauthorized, "Bad credentials"}
		if asked.account != "" {
			answer = handle(asked)
		}
		status := http.StatusOK
		if refused, ok := answer.(refusal); ok {
			status = refused.status
			answer = Object{"message": refused.message}
		} else if r.Method == http.MethodPost {
			status = http.StatusCreated
		}
		encoded, err := json.Marshal(answer)
		if err != nil {
			s.t.Errorf("encode an answer: %v", err)
		}
		if tag := fmt.Sprintf(`W/"%x"`, sha256.Sum256(encoded)); status == http.StatusOK {
			w.Header().Set("ETag", tag)
			if r.Header.Get("If-None-Match") == tag {
				w.Header().Del("Link") // nothing promises it here
				w.WriteHeader(http.StatusNotModified)
				return
			}
		}
		s.counted++
		w.Header().Set("Content-Type", "application/json")
		w.WriteHeader(status)
		_, _ = w.Write(encoded)
	}
}

// inThread adapts a handler for the issue or the pull request whose number is in the path.
func (s *StandIn) inThread(isPull bool, handle func(request, *thread) any) http.HandlerFunc {
	return s.serve(func(r request) any {
		t := s.find(int64(r.number("number")), isPull)
		if t == nil {
			return notFound
		}
		return handle(r, t)
	})
}

func (r request) number(name string) int {
	n, _ := strconv.Atoi(cmp.Or(r.PathValue(name), r.URL.Query().Get(name))) // one that is absent is 0
	return n
}

func (r request) text(name string) string {
	text, _ := r.body[name].(string)
	return text
}

// MaxPage is the most that a stand-in gives in one page, as both forges do.
const MaxPage = 100

// page gives the page that was asked for, with the headers that lead to the next.
func page[T any](r request, items []T, show func(T) Object) []Object {
	size := min(cmp.Or(r.number("per_page"), 20), MaxPage)
	number := max(r.number("page"), 1)
	if number*size < len(items) {
		query := r.URL.Query()
		query.Set("page", strconv.Itoa(number+1))
		r.header.Set("Link", fmt.Sprintf(`<%s%s?%s>; rel="next"`, r.s.front.URL, r.URL.EscapedPath(), query.Encode()))
		if r.s.kind == schemas.GitLab {
			r.header.Set("X-Next-Page", strconv.Itoa(number+1))
		}
	}
	shown := []Object{}
	for _, item := range items[min((number-1)*size, len(items)):min(number*size, len(items))] {
		shown = append(shown, show(item))
	}
	return shown
}
