//go:build cluster

package records

import (
	"bytes"
	"crypto/rand"
	"errors"
	"io"
	"net"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/mosaic-agents/mosaic/dev/postgres"
	"github.com/mosaic-agents/mosaic/records/policy"
	"github.com/mosaic-agents/mosaic/schemas"
)

func server(t *testing.T) Server {
	return Server{URL: postgres.Schema(t, t.Name()), Patience: 2 * time.Second}
}

func joinAs(t *testing.T, at Server, host schemas.ID) ledger {
	j, err := OpenShared(t.Context(), at, t.TempDir(), host)
	check(t, err)
	t.Cleanup(func() { check(t, j.Close()) })
	return ledger{j, t}
}

func (l ledger) publishBundle(content []byte) (ref schemas.ArtifactRef) {
	upload, err := l.Uploads.Stage(policy.Owner, bytes.NewReader(content))
	check(l.t, err)
	check(l.t, l.admit(func(tx *Tx) {
		ref, err = tx.Artifacts.PutBody(schemas.ArtifactSourceBundle, schemas.Body{Staged: upload.Staged}, 1<<30)
	}))
	check(l.t, err)
	return ref
}

func random(n int) []byte {
	content := make([]byte, n)
	rand.Read(content)
	return content
}

func TestACommitWakesAnotherHostWhichFetchesItsBundle(t *testing.T) {
	here, there := joinAs(t, server(t), "here"), joinAs(t, server(t), "there")
	for _, size := range []int{10, chunkBytes, 2*chunkBytes + 1} {
		changed, stop := there.Watch(home)
		content := random(size)
		ref := here.publishBundle(content)
		<-changed
		stop()
		path := read(there, func(v *View) string { return v.Artifacts.file(ref) })
		if fetched, err := there.files.read(path, ref.Digest); !bytes.Equal(fetched, content) {
			t.Errorf("of %d bytes, got %d (%v)", size, len(fetched), err)
		}
	}
	_, err := here.Uploads.Stage(policy.Owner, bytes.NewReader(random(chunkBytes)))
	check(t, errors.Join(err, there.RemovePruned(t.Context())))
	var chunks int
	check(t, postgres.Query(t, t.Name(), `SELECT count(*) FROM chunks`, &chunks))
	if chunks != 5 {
		t.Errorf("got %d chunks, want the 5 that were published", chunks)
	}
}

func TestCommitsAreSynchronousWhateverTheURLSays(t *testing.T) {
	at := server(t)
	at.URL += "&synchronous_commit=off"
	var setting string
	check(t, joinAs(t, at, "here").writer.QueryRow(`SHOW synchronous_commit`).Scan(&setting))
	if setting != "on" {
		t.Errorf("got %s", setting)
	}
}

// saboteur stands between a journal and its server, and breaks the connection at the next commit.
type saboteur struct {
	armed atomic.Bool
	// passOn lets that commit through, and forGood refuses all connections after it.
	passOn, forGood bool
}

func (s *saboteur) before(t *testing.T, at Server) Server {
	address, err := url.Parse(at.URL)
	check(t, err)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	check(t, err)
	t.Cleanup(func() { listener.Close() })
	go func(upstream string) {
		for client, err := listener.Accept(); err == nil; client, err = listener.Accept() {
			server, err := net.Dial("tcp", upstream)
			if err != nil {
				t.Error(err)
				return
			}
			go func() { _, _ = io.Copy(client, server); client.Close() }()
			go func() {
				defer server.Close()
				for buffer := make([]byte, 1<<16); ; {
					n, err := client.Read(buffer)
					if bytes.Contains(buffer[:n], []byte("commit\x00")) && s.armed.CompareAndSwap(true, false) {
						client.Close()
						if s.forGood {
							listener.Close()
						}
						if !s.passOn {
							return
						}
					}
					if _, failed := server.Write(buffer[:n]); err != nil || failed != nil {
						return
					}
				}
			}()
		}
	}(address.Host)
	address.Host = listener.Addr().String()
	return Server{URL: address.String(), Patience: at.Patience}
}

func TestACommitWhoseAnswerIsLostIsLookedUpAndNeverGuessed(t *testing.T) {
	for name, c := range map[string]struct {
		*saboteur
		err     error
		entries int64
	}{
		"it arrived":            {&saboteur{passOn: true}, nil, 1},
		"it did not arrive":     {&saboteur{}, ErrUnavailable, 0},
		"the server stays away": {&saboteur{passOn: true, forGood: true}, ErrUnconfirmed, 1},
	} {
		t.Run(name, func(t *testing.T) {
			l := joinAs(t, c.before(t, server(t)), "here")
			c.armed.Store(true)
			err := l.admit(func(*Tx) {})
			entries := read(joinAs(t, server(t), "there"), func(v *View) int64 { return v.Entries.Head().Seq })
			if !errors.Is(err, c.err) || errors.Is(err, ErrUnconfirmed) != c.forGood || entries != c.entries {
				t.Errorf("got %v, and %d entries", err, entries)
			}
		})
	}
}

func TestAHostThatHangsInATransactionLosesTheWriteLock(t *testing.T) {
	here, there := joinAs(t, server(t), "here"), joinAs(t, server(t), "there")
	err := here.admit(func(*Tx) { check(t, there.admit(func(*Tx) {})) })
	if verdict := here.verified(""); !errors.Is(err, ErrUnavailable) || !verdict.Intact || verdict.Entries != 1 {
		t.Errorf("got %v, and %+v", err, verdict)
	}
}

func TestAJournalMovesWholeToAnEmptyDatabaseAndIsCopiedBack(t *testing.T) {
	own := func(dir string) ledger {
		j, err := Open(t.Context(), dir, "here")
		check(t, err)
		t.Cleanup(func() { check(t, j.Close()) })
		return ledger{j, t}
	}
	l := own(t.TempDir())
	l.publishBundle(random(chunkBytes + 1))
	for range 60 {
		check(t, l.admit(func(tx *Tx) {
			tx.Artifacts.Put(schemas.ArtifactOutput, append(random(8), 0))
			tx.Artifacts.Put(schemas.ArtifactOutput, nil)
		}))
		l.execution()
	}
	want := l.verified("")
	for range 2 {
		if got, err := l.MoveTo(t.Context(), server(t)); err != nil || got != want {
			t.Fatalf("got %+v (%v), want %+v", got, err, want)
		}
	}
	if _, err := own(t.TempDir()).MoveTo(t.Context(), server(t)); err == nil || !strings.Contains(err.Error(), "holds another journal") {
		t.Errorf("a second journal: got %v", err)
	}
	shared, dir := joinAs(t, server(t), "there"), t.TempDir()
	check(t, shared.CopyTo(t.Context(), dir))
	if back := own(dir); shared.Epoch() != l.Epoch() || back.Epoch() != l.Epoch() || back.verified("") != want {
		t.Errorf("got %+v, want %+v", back.verified(""), want)
	}
}
