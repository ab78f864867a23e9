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

// PostErrand leaves a request for another host.
func (j *Journal) PostErrand(ctx context.Context, id, holder schemas.ID, request []byte) error {
	return j.changeErrands(ctx, `INSERT INTO errands VALUES ($1, $2, $3, 0, $4, NULL)`, id, j.host, holder, request)
}

// TakeErrand gives an errand's request, or nil if it was taken before or withdrawn.
func (j *Journal) TakeErrand(ctx context.Context, id schemas.ID) (request []byte, err error) {
	err = j.writeAside(ctx, nil, func(v *View) {
		const take = `UPDATE errands SET taken = 1 WHERE id = $1 AND taken = 0 RETURNING request`
		v.each(take, []any{id}, []any{&request}, func() {})
	})
	return request, err
}

// AnswerErrand leaves the answer for the sender, if that still waits.
func (j *Journal) AnswerErrand(ctx context.Context, id schemas.ID, answer []byte) error {
	return j.changeErrands(ctx, `UPDATE errands SET answer = $2 WHERE id = $1`, id, answer)
}

// GiveUpErrand removes an errand unless it has an answer, which tells its sender that none will come.
func (j *Journal) GiveUpErrand(ctx context.Context, id schemas.ID) error {
	return j.changeErrands(ctx, `DELETE FROM errands WHERE id = $1 AND answer IS NULL`, id)
}

// RemoveErrand reports whether the errand was there and not yet taken, so that it is certain to have no effect.
func (j *Journal) RemoveErrand(ctx context.Context, id schemas.ID) (untouched bool, err error) {
	err = j.writeAside(ctx, []schemas.Scope{ErrandChanges}, func(v *View) {
		v.each(`DELETE FROM errands WHERE id = $1 RETURNING taken = 0`, []any{id}, []any{&untouched}, func() {})
	})
	return untouched && err == nil, err
}

// RemoveOwnErrands removes those that an earlier daemon of this host sent, since nobody waits for them.
func (j *Journal) RemoveOwnErrands(ctx context.Context) error {
	return j.changeErrands(ctx, `DELETE FROM errands WHERE sender = $1`, j.host)
}

func (j *Journal) changeErrands(ctx context.Context, statement string, args ...any) error {
	return j.writeAside(ctx, []schemas.Scope{ErrandChanges}, func(v *View) { v.exec(statement, args...) })
}
