package records

import (
	"context"

	"github.com/mosaic-agents/mosaic/schemas"
)

// ErrandChanges is no real scope. Its watchers are woken when an errand is posted, answered or removed.
var ErrandChanges = schemas.Scope{Kind: "errands"}

// An Errand is a request that one host of a shared journal has left for another, which holds the files that it needs.
// It is outside the chain: the holder admits and records the request as it would any other. It is taken at most once.
type Errand struct {
	ID, Sender schemas.ID
	// Answered implies Taken.
	Taken, Answered bool
}

// Errands reads the errands. Only a shared journal has any.
type Errands struct{ v *View }

// ForThisHost lists those that were left for this host, answered or not.
func (r Errands) ForThisHost() (errands []Errand) {
	var e Errand
	const query = `SELECT id, sender, taken = 1, answer IS NOT NULL FROM errands WHERE holder = $1`
	r.v.each(query, []any{r.v.journal.host}, []any{&e.ID, &e.Sender, &e.Taken, &e.Answered}, func() {
		errands = append(errands, e)
	})
	return errands
}

// Answer is nil until the holder has given one.
func (r Errands) Answer(id schemas.ID) (answer []byte, exists bool) {
	r.v.each(`SELECT answer FROM errands WHERE id = $1`, []any{id}, []any{&answer}, func() { exists = true })
	return answer, exists
}

// ErrandWriter changes the errands, each time in a transaction of its own.
type ErrandWriter struct{ journal *Journal }

// Post leaves a request for another host.
func (w ErrandWriter) Post(ctx context.Context, id, holder schemas.ID, request []byte) error {
	return w.change(ctx, `INSERT INTO errands VALUES ($1, $2, $3, 0, $4, NULL)`, id, w.journal.host, holder, request)
}

// Take gives an errand's request, or nil if it was taken before or withdrawn.
func (w ErrandWriter) Take(ctx context.Context, id schemas.ID) (request []byte, err error) {
	err = w.journal.writeAside(ctx, nil, func(v *View) {
		const take = `UPDATE errands SET taken = 1 WHERE id = $1 AND taken = 0 RETURNING request`
		v.each(take, []any{id}, []any{&request}, func() {})
	})
	return request, err
}

// Answer leaves the answer for the sender, if that still waits.
func (w ErrandWriter) Answer(ctx context.Context, id schemas.ID, answer []byte) error {
	return w.change(ctx, `UPDATE errands SET answer = $2 WHERE id = $1`, id, answer)
}

// GiveUp removes an errand unless it has an answer, which tells its sender that none will come.
func (w ErrandWriter) GiveUp(ctx context.Context, id schemas.ID) error {
	return w.change(ctx, `DELETE FROM errands WHERE id = $1 AND answer IS NULL`, id)
}

// Remove reports whether the errand was there and not yet taken, so that it is certain to have no effect.
func (w ErrandWriter) Remove(ctx context.Context, id schemas.ID) (untouched bool, err error) {
	err = w.journal.writeAside(ctx, []schemas.Scope{ErrandChanges}, func(v *View) {
		v.each(`DELETE FROM errands WHERE id = $1 RETURNING taken = 0`, []any{id}, []any{&untouched}, func() {})
	})
	return untouched && err == nil, err
}

// RemoveOwn removes those that an earlier daemon of this host sent, since nobody waits for them.
func (w ErrandWriter) RemoveOwn(ctx context.Context) error {
	return w.change(ctx, `DELETE FROM errands WHERE sender = $1`, w.journal.host)
}

func (w ErrandWriter) change(ctx context.Context, statement string, args ...any) error {
	return w.journal.writeAside(ctx, []schemas.Scope{ErrandChanges}, func(v *View) { v.exec(statement, args...) })
}
