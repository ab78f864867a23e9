package console

import (
	"crypto/sha256"
	"net/http"
	"sync"

	"github.com/mosaic-agents/mosaic/schemas"
)

// keptSendings bounds how many forms a session remembers.
const keptSendings = 4096

// sending is one form as it was filled in, however often the browser sends it.
type sending struct {
	// mu is held while it is carried out.
	mu sync.Mutex
	// request is the ID that it is asked under, which covers an answer that never arrived.
	request schemas.RequestID
	done    bool
	// next is the page that it led to.
	next string
}

// sendings remembers the forms that a session has sent.
type sendings struct {
	mu    sync.Mutex
	known map[[sha256.Size]byte]*sending
	order [][sha256.Size]byte
}

// of tells forms apart by all their fields. One of those, "once", differs each time that a form is drawn.
func (s *sendings) of(r *http.Request) *sending {
	fresh := &sending{request: schemas.RequestID(schemas.NewID())}
	if r.PostForm.Get("once") == "" {
		return fresh
	}
	key := sha256.Sum256([]byte(r.PostForm.Encode()))
	s.mu.Lock()
	defer s.mu.Unlock()
	if earlier := s.known[key]; earlier != nil {
		return earlier
	}
	if s.known == nil {
		s.known = map[[sha256.Size]byte]*sending{}
	}
	if len(s.order) == keptSendings {
		delete(s.known, s.order[0])
		s.order = s.order[1:]
	}
	s.known[key] = fresh
	s.order = append(s.order, key)
	return fresh
}

// once carries out a form, unless that has been done. Either way it returns the page that the form leads to.
func (v *visit) once(do action) string {
	sent := v.session.sendings.of(v.r)
	sent.mu.Lock()
	defer sent.mu.Unlock()
	if !sent.done {
		v.request = sent.request
		next, err := do(v.r.Context(), v)
		v.fail(err)
		sent.next = next
		sent.done = v.err == nil
	}
	return sent.next
}
