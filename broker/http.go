package broker

import (
	"bufio"
	"context"
	"errors"
	"io"
	"net"
	"net/http"
	"os"
	"slices"
	"sync"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"golang.org/x/sys/unix"

	"github.com/mosaic-agents/mosaic/broker/refuse"
	"github.com/mosaic-agents/mosaic/internal/basics/crashpoint"
	"github.com/mosaic-agents/mosaic/records"
	"github.com/mosaic-agents/mosaic/records/policy"
	"github.com/mosaic-agents/mosaic/schemas"
)

// maxUploadBytes bounds one upload.
const maxUploadBytes = 16 << 30

type peerKey struct{}

// server hands requests to the broker.
type server struct{ broker *Broker }

// Server returns the HTTP server for the daemon's unix sockets. Requests end when ctx does.
func Server(ctx context.Context, b *Broker, status schemas.Status) *http.Server {
	s := server{b}
	routes := http.NewServeMux()
	routes.Handle("POST /v1/requests", s.authenticated(s.serveRequest))
	routes.Handle("POST /v1/streams", s.authenticated(s.serveStream))
	routes.Handle("POST /v1/uploads", s.authenticated(s.serveUpload))
	routes.Handle("GET /v1/status", s.authenticated(func(w http.ResponseWriter, _ *http.Request, caller Caller) {
		reply(w, http.StatusOK, s.daemonStatus(status, caller))
	}))
	// Streams need HTTP/2, which carries input and output at once and reports a client that has left.
	var protocols http.Protocols
	protocols.SetHTTP1(true)
	protocols.SetUnencryptedHTTP2(true)
	return &http.Server{
		Handler: routes, Protocols: &protocols, ReadHeaderTimeout: 10 * time.Second,
		BaseContext: func(net.Listener) context.Context { return ctx },
		ConnContext: func(ctx context.Context, conn net.Conn) context.Context {
			if uid, ok := peerUID(conn); ok {
				return context.WithValue(ctx, peerKey{}, uid)
			}
			return ctx
		},
	}
}

func peerUID(conn net.Conn) (uid int, ok bool) {
	local, isUnix := conn.(*net.UnixConn)
	if !isUnix {
		return 0, false
	}
	raw, err := local.SyscallConn()
	if err != nil {
		return 0, false
	}
	_ = raw.Control(func(fd uintptr) {
		if credentials, err := unix.GetsockoptUcred(int(fd), unix.SOL_SOCKET, unix.SO_PEERCRED); err == nil {
			uid = int(credentials.Uid)
			ok = true
		}
	})
	return uid, ok
}

// authenticated takes identity from the kernel's word on the peer, and from nothing in the request.
func (s server) authenticated(serve func(http.ResponseWriter, *http.Request, Caller)) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		actor, err := s.whoIs(r.Context())
		if err != nil {
			reply(w, http.StatusForbidden, refused(err))
			return
		}
		serve(w, r, Caller{Actor: actor})
	})
}

func (s server) whoIs(ctx context.Context) (schemas.Actor, error) {
	uid, known := ctx.Value(peerKey{}).(int)
	if known && uid == os.Geteuid() {
		return policy.Owner, nil
	}
	return records.Get(ctx, s.broker.Journal, func(v *records.View) (schemas.Actor, error) {
		for _, d := range v.Records.Definitions(schemas.Principals) {
			principal, _, err := policy.Defined[schemas.Principal](v.Records, schemas.Principals, d.Ref.ID)
			if known && err == nil && principal.UID == uid {
				return schemas.Actor{Kind: schemas.Human, ID: d.Ref.ID}, nil
			}
		}
		const text = "user %d is not a principal of this daemon; its owner can add one under policy/principals"
		return schemas.Actor{}, refuse.Forbidden(text, uid)
	})
}

func reply(w http.ResponseWriter, status int, body any) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = writeLine(w, body) // the client has left
}

func writeLine(w io.Writer, body any) error {
	return json.MarshalEncode(jsontext.NewEncoder(w, jsontext.AllowInvalidUTF8(true)), body)
}

// serve adds to the response what the daemon's status would say of its settings, which saves asking for that.
func (s server) serve(ctx context.Context, caller Caller, frame []byte) schemas.Response {
	response := s.broker.Serve(ctx, caller, frame)
	response.SettingsProblem = s.daemonStatus(schemas.Status{}, caller).SettingsProblem
	return response
}

// serveRequest reads one byte past the limit, which is enough for the decoder to refuse the frame.
func (s server) serveRequest(w http.ResponseWriter, r *http.Request, caller Caller) {
	frame, err := io.ReadAll(io.LimitReader(r.Body, schemas.MaxFrameBytes+1))
	if err == nil {
		reply(w, http.StatusOK, s.serve(r.Context(), caller, frame))
	}
}

// serveStream takes a request on the first line and a command's input after it, and answers in frames.
func (s server) serveStream(w http.ResponseWriter, r *http.Request, caller Caller) {
	control := http.NewResponseController(w)
	_ = control.EnableFullDuplex() // HTTP/2 always is
	input := &io.LimitedReader{R: r.Body, N: schemas.MaxFrameBytes + 2}
	lines := bufio.NewReader(input)
	frame, err := lines.ReadBytes('\n')
	if err != nil && !errors.Is(err, io.EOF) {
		return
	}
	input.N = 1 << 62
	w.Header().Set("Content-Type", "application/jsonl")
	var writing sync.Mutex
	// A client that has stopped reading must hold up neither a lease nor a shutdown. The response may
	// not be touched once this function has returned, so it waits for a hang-up that is under way.
	leaving, hangUp := context.WithCancel(r.Context())
	defer hangUp()
	hungUp := make(chan struct{})
	stop := context.AfterFunc(leaving, func() {
		_ = control.SetWriteDeadline(time.Now().Add(time.Second))
		close(hungUp)
	})
	defer func() {
		if !stop() {
			<-hungUp
		}
	}()
	caller.HangUp = hangUp
	caller.Stdin = lines
	caller.Emit = func(frame schemas.Frame) error {
		writing.Lock()
		defer writing.Unlock()
		return errors.Join(writeLine(w, frame), control.Flush())
	}
	_ = caller.Emit(schemas.Frame{Response: new(s.serve(r.Context(), caller, frame))})
}

func (s server) serveUpload(w http.ResponseWriter, r *http.Request, caller Caller) {
	if !s.mayUpload(r.Context(), caller.Actor) {
		refusal := refuse.Forbidden("%s holds no operation that takes an upload", caller.Actor.ID)
		reply(w, http.StatusForbidden, refused(refusal))
		return
	}
	upload, err := s.broker.Journal.Uploads.Stage(caller.Actor, http.MaxBytesReader(w, r.Body, maxUploadBytes))
	crashpoint.At("upload.staged")
	if _, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge {
		reply(w, http.StatusRequestEntityTooLarge, refused(refuse.Invalid("an upload holds at most 16 GiB")))
	} else if err != nil {
		refusal := schemas.Refuse(schemas.ReasonAuditUnavailable, "the upload could not be stored: %s", err)
		reply(w, http.StatusInsufficientStorage, refused(refusal))
	} else {
		reply(w, http.StatusOK, upload)
	}
}

// mayUpload keeps those who could never use an upload from filling the disk with one.
func (s server) mayUpload(ctx context.Context, person schemas.Actor) bool {
	// If the journal cannot be read, nobody may.
	allowed, _ := records.Get(ctx, s.broker.Journal, func(v *records.View) (bool, error) {
		ceiling := policy.ForPerson(v.Records, person, schemas.System(), true)
		takeUploads := []schemas.Operation{schemas.OpWorkspaceCreate, schemas.OpFileChange, schemas.OpSessionAdopt}
		return slices.ContainsFunc(takeUploads, func(operation schemas.Operation) bool {
			return ceiling.Check(policy.Action{Operation: operation}) == nil
		}), nil
	})
	return allowed
}

// daemonStatus adds what may change while the daemon runs.
func (s server) daemonStatus(status schemas.Status, caller Caller) schemas.Status {
	if problem := s.broker.Settings.Live.Now().Problem; problem != nil && caller.Actor == policy.Owner {
		status.SettingsProblem = problem.Error()
	}
	if caller.Actor == policy.Owner {
		status.TemporalHealth = s.broker.Presence.TemporalHealth()
	}
	return status
}
