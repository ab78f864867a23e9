package records

import (
	"bytes"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/mosaic-agents/mosaic/records/chain"
	"github.com/mosaic-agents/mosaic/schemas"
)

var small, large = []byte("a note"), bytes.Repeat([]byte("x"), inlineBytes+1)

// history makes seven entries: tasks at 1 and 3 with a small artifact and at 5 with a large one, the
// admission of each after it, and a refusal.
func history(t *testing.T) ledger {
	l := newLedger(t)
	for i, content := range [][]byte{small, small, large} {
		check(t, l.admit(func(tx *Tx) {
			tx.Artifacts.Put(schemas.ArtifactNote, content)
			tx.Records.Publish(schemas.RecordRef{
				ID: schemas.ID(fmt.Sprint("t", i)), Scope: home,
			}, schemas.Task{Purpose: "Fix it"})
		}))
	}
	check(t, l.Write(t.Context(), Origin{Producer: broker}, func(tx *Tx) error {
		tx.Append(Event{Type: schemas.EntryRequestRefused, Scope: home, Body: schemas.RequestRefused{}})
		return nil
	}))
	return l
}

func tamper(query string, args ...any) func(ledger) {
	return func(l ledger) {
		_, err := l.writer.Exec(query, args...)
		check(l.t, err)
	}
}

// resealed changes an entry as someone would who knows how it is hashed.
func resealed(seq int64, change func(*schemas.Entry)) func(ledger) {
	return func(l ledger) {
		entry := read(l, func(v *View) schemas.Entry { return v.Entries.List(EntryFilter{After: seq - 1})[0] })
		change(&entry)
		stored, err := chain.Seal(&entry)
		check(l.t, err)
		tamper(`UPDATE entries SET entry = $1 WHERE seq = $2`, string(stored), seq)(l)
	}
}

func TestVerifyNamesTheFirstBadEntry(t *testing.T) {
	tamperLarge := func(query string, change func(path string) error) func(ledger) {
		return func(l ledger) {
			if l.Shared() {
				tamper(query)(l)
			} else {
				check(l.t, change(l.files.artifactPath(schemas.DigestOf(large))))
			}
		}
	}
	for name, c := range map[string]struct {
		damage func(ledger)
		seq    int64
		says   string
	}{
		"edited entries": {
			tamper(`UPDATE entries SET entry = replace(entry, 'Fix it', 'Ship it') WHERE seq > 2`), 3, "was altered",
		},
		"an added member": {
			tamper(`UPDATE entries SET entry = '{"note":1,' || substr(entry, 2) WHERE seq = 2`), 2, "was altered",
		},
		"an unreadable entry": {tamper(`UPDATE entries SET entry = '{' WHERE seq = 4`), 4, "not a readable entry"},
		"an edit with a new hash": {
			resealed(4, func(e *schemas.Entry) { e.Host = "elsewhere" }), 5, "does not follow",
		},
		"a reused sequence number": {
			resealed(7, func(e *schemas.Entry) { e.Seq = 6 }), 7, "entry 6 stands in its place",
		},
		"a wrong producer": {
			resealed(7, func(e *schemas.Entry) { e.Producer = supervisor }), 7, "only the broker",
		},
		"an unknown authorization": {
			resealed(7, func(e *schemas.Entry) { e.AuthorizationRef = "never" }), 7, "does not hold",
		},
		"a removed entry": {tamper(`DELETE FROM entries WHERE seq = 3`), 3, "is missing"},
		"an entry moved aside": {
			tamper(`UPDATE entries SET project = 'other' WHERE seq = 3`), 3, "indexed as something else",
		},
		"an entry hidden": {tamper(`UPDATE entries SET quiet = 1 WHERE seq = 4`), 4, "hidden from listings"},
		"an entry before the rest": {
			tamper(`INSERT INTO entries SELECT -1, 'early', type, '', '', '', '', 0, entry FROM entries WHERE seq = 2`),
			-1,
			"before the start",
		},
		"a small artifact edited": {tamper(`UPDATE blobs SET content = 'another'`), 1, "missing or altered"},
		"a large artifact edited": {
			tamperLarge(`UPDATE chunks SET content = 'another'`, func(path string) error {
				return os.WriteFile(path, small, 0o600)
			}),
			5,
			"missing or altered",
		},
		"a large artifact removed": {tamperLarge(`DELETE FROM chunks`, os.Remove), 5, "missing or altered"},
		"edited projections": {
			tamper(`UPDATE projections SET state = replace(state, 'Fix it', 'Ship it') WHERE seq > 2`),
			3,
			"record projection",
		},
		"a removed projection": {tamper(`DELETE FROM projections WHERE seq = 4`), 4, "request projection"},
		"a lost tail":          {tamper(`DELETE FROM entries WHERE seq > 4`), 5, "cut short"},
	} {
		t.Run(name, func(t *testing.T) {
			l := history(t)
			c.damage(l)
			verdict := l.verified("")
			if verdict.Intact || verdict.Seq != c.seq || !strings.Contains(verdict.Problem, c.says) {
				t.Fatalf("got %+v, want %q at %d", verdict, c.says, c.seq)
			}
		})
	}
}

func TestOnlyAHeadKeptElsewhereShowsANeatlyCutTail(t *testing.T) {
	l := history(t)
	whole, earlier := l.verified(""), read(l, func(v *View) schemas.Entry { return v.Entries.List(EntryFilter{})[3] })
	if !whole.Intact || whole.Entries != 7 || whole.Artifacts != 2 {
		t.Fatalf("got %+v", whole)
	}
	tamper(`DELETE FROM entries WHERE seq > 4; DELETE FROM projections WHERE seq > 4`)(l)
	if verdict := l.verified(earlier.Hash); !verdict.Intact {
		t.Errorf("with an earlier head: %+v", verdict)
	}
	if verdict := l.verified(whole.Head); verdict.Intact || !strings.Contains(verdict.Problem, "after entry 4") {
		t.Errorf("with the last head: %+v", verdict)
	}
}

func TestRebuildRestoresProjectionsButNotFromABrokenChain(t *testing.T) {
	l := history(t)
	check(t, l.permit(l.intend(l.execution(), true)))
	tamper(`DELETE FROM projections WHERE kind = 'lease'; UPDATE projections SET state = '{}' WHERE kind = 'record'`)(l)
	check(t, l.Rebuild(t.Context()))
	if verdict := l.verified(""); !verdict.Intact {
		t.Fatalf("got %+v", verdict)
	}
	tamper(`UPDATE entries SET entry = replace(entry, 'Fix it', 'Ship it') WHERE seq = 3`)(l)
	err := l.Rebuild(t.Context())
	tasks := read(l, func(v *View) []schemas.Typed[schemas.Task] { return All[schemas.Task](v, Filter{}) })
	if err == nil || len(tasks) != 3 || tasks[1].Payload.Purpose != "Fix it" {
		t.Fatalf("got %v, and %+v", err, tasks)
	}
}
