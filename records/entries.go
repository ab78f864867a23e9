package records

import (
	"fmt"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"

	"github.com/mosaic-agents/mosaic/records/chain"
	"github.com/mosaic-agents/mosaic/schemas"
)

// Entries reads the chain itself.
type Entries struct{ v *View }

// Head returns the last entry. For an empty journal, it has only the genesis hash.
func (r Entries) Head() schemas.Entry {
	if last := documents[schemas.Entry](r.v, `SELECT entry FROM entries ORDER BY seq DESC LIMIT 1`); len(last) > 0 {
		return last[0]
	}
	return schemas.Entry{Hash: chain.Genesis(r.v.journal.epoch)}
}

// Get finds an entry by its ID.
func (r Entries) Get(id schemas.ID) (schemas.Entry, bool) {
	return first(documents[schemas.Entry](r.v, `SELECT entry FROM entries WHERE id = $1`, id))
}

// Known is for an ID that the journal itself gave. If that names no entry, the transaction fails.
func (r Entries) Known(id schemas.ID) schemas.Entry {
	entry, ok := r.Get(id)
	r.v.require(ok, "entry", id)
	return entry
}

// OrZero is for an ID that may be empty or name no entry.
func (r Entries) OrZero(id schemas.ID) schemas.Entry {
	entry, _ := r.Get(id)
	return entry
}

// EntryFilter picks entries. A zero field picks all.
type EntryFilter struct {
	Scope       schemas.Scope
	After       int64
	TypePrefix  string
	CommandID   schemas.ID
	ExecutionID schemas.ID
	// Naming keeps the entries that lie in no workspace and have this ID in them.
	Naming schemas.ID
	// SessionID keeps the entries of that conversation's executions.
	SessionID schemas.ID
	Types     []schemas.EntryType
	Before    int64
	Quiet     bool
	// Limit keeps the oldest entries or, with Latest, the newest.
	Limit  int
	Latest bool
}

// List lists entries, oldest first.
func (r Entries) List(f EntryFilter) []schemas.Entry {
	var w where
	w.add("seq > ?", f.After)
	w.within(f.Scope)
	w.addIf(f.TypePrefix != "", "type LIKE ?", f.TypePrefix+"%")
	w.addIf(f.CommandID != "", "command <> '' AND command = ?", f.CommandID)
	w.addIf(f.Naming != "", "workspace = '' AND entry LIKE ?", `%"`+string(f.Naming)+`"%`)
	w.addIf(f.ExecutionID != "", "execution = ?", f.ExecutionID)
	launched := "SELECT name FROM projections WHERE kind = '" + string(launches) + "' AND parent <> '' AND parent = ?"
	ofSession := "execution IN (" + launched + ")"
	w.addIf(f.SessionID != "", ofSession, f.SessionID)
	w.addIf(f.Before > 0, "seq < ?", f.Before)
	w.addIf(!f.Quiet, "quiet = ?", 0)
	if f.Types != nil {
		var slots []string
		for _, kind := range f.Types {
			w.args = append(w.args, kind)
			slots = append(slots, fmt.Sprint("$", len(w.args)))
		}
		w.terms = append(w.terms, "type IN ("+strings.Join(slots, ", ")+")")
	}
	query := "SELECT entry FROM entries WHERE " + w.String() + " ORDER BY seq"
	if f.Latest {
		found := documents[schemas.Entry](r.v, query+" DESC"+limit(f.Limit), w.args...)
		slices.Reverse(found)
		return found
	}
	return documents[schemas.Entry](r.v, query+limit(f.Limit), w.args...)
}

// BodyOf reads the body of an entry whose type the caller has checked.
func BodyOf[T any](v *View, entry schemas.Entry) (body T) {
	v.check(json.Unmarshal(entry.Body, &body))
	return body
}

// documents runs a query whose one column is JSON.
func documents[T any](v *View, query string, args ...any) []T {
	found := []T{}
	var text []byte
	v.each(query, args, []any{&text}, func() {
		var value T
		if v.check(json.Unmarshal(text, &value)) {
			found = append(found, value)
		}
	})
	return found
}

func first[T any](values []T) (value T, ok bool) {
	if len(values) == 0 {
		return value, false
	}
	return values[0], true
}

// where builds a conjunction with numbered parameters, which both SQLite and PostgreSQL take.
type where struct {
	terms []string
	args  []any
}

func (w *where) add(term string, arg any) {
	w.args = append(w.args, arg)
	w.terms = append(w.terms, strings.Replace(term, "?", fmt.Sprintf("$%d", len(w.args)), 1))
}

func (w *where) addIf(applies bool, term string, arg any) {
	if applies {
		w.add(term, arg)
	}
}

func (w *where) within(scope schemas.Scope) {
	w.addIf(scope.ProjectID != "", "project = ?", scope.ProjectID)
	w.addIf(scope.WorkspaceID != "", "workspace = ?", scope.WorkspaceID)
}

func (w *where) String() string { return strings.Join(w.terms, " AND ") }

func limit(n int) string {
	if n == 0 {
		return ""
	}
	return fmt.Sprintf(" LIMIT %d", n)
}

// Admission finds the entry that admitted an actor's request.
func (r Entries) Admission(actor schemas.Actor, request schemas.RequestID) (schemas.Entry, bool) {
	id, ok := requests.get(r.v, join(actor, request))
	if !ok {
		return schemas.Entry{}, false
	}
	return r.Get(id)
}
