package broker

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/mosaic-agents/mosaic/broker/refuse"
	"github.com/mosaic-agents/mosaic/records"
	"github.com/mosaic-agents/mosaic/schemas"
)

// errand is what one host leaves for another. The holder takes its word for who asks, since whoever can write to the
// database controls every host anyway.
type errand struct {
	Actor   schemas.Actor    `json:"actor"`
	Frame   []byte           `json:"frame"`
	Uploads []records.Parcel `json:"uploads,omitzero"`
}

// answeredElsewhere is the result of a request that another host has served.
type answeredElsewhere struct{ schemas.Response }

// errandPatience is how long a last write for an errand may take, once its request has ended.
const errandPatience = 2 * time.Second

// otherHolder gives the host that must serve the request, or "" if this one is to answer.
func (c *call) otherHolder(ctx context.Context) (schemas.ID, error) {
	if !c.mayBeErrand() {
		return "", nil
	}
	return records.Get(ctx, c.Journal, func(v *records.View) (schemas.ID, error) {
		holder := v.Hosts.OfWorkspace(c.Scope)
		if holder == "" || holder == c.Journal.Host() || v.Hosts.WrittenOff(holder) {
			return "", nil
		}
		if _, err := c.Authorize(v); err != nil {
			return "", err
		}
		if err := c.holderAnswers(v, holder); err != nil {
			return "", c.unanswered(holder, false, err)
		}
		return holder, nil
	})
}

func (c *call) holderAnswers(v *records.View, holder schemas.ID) error {
	if !v.Hosts.AtWork(holder) {
		const text = "the files of %s are on host %s, whose daemon is stopped or out of reach; see `mosaic host list`"
		return refuse.Missing(text, c.Scope, v.Hosts.Get(holder))
	}
	return nil
}

// sendErrand has another host serve the request.
func (c *call) sendErrand(ctx context.Context, holder schemas.ID) (any, error) {
	content, err := c.packErrand()
	if err != nil {
		return nil, err
	}
	id := schemas.NewID()
	var answer answeredElsewhere
	if err = c.Journal.Errands.Post(ctx, id, holder, content); err == nil {
		answer.Response, err = c.awaitErrand(ctx, id, holder)
	}
	ending, cancel := context.WithTimeout(context.WithoutCancel(ctx), errandPatience)
	defer cancel()
	untouched, _ := c.Journal.Errands.Remove(ending, id) // one that stays goes at this host's next start
	if err != nil {
		return nil, c.unanswered(holder, !untouched, err)
	}
	return answer, nil
}

// unanswered is the failure of an errand. It is a refusal only if the request is certain to have had no effect.
func (c *call) unanswered(holder schemas.ID, mayBeTaken bool, cause error) error {
	if slices.Contains(readingErrands, c.Operation) || !mayBeTaken && !c.Replayed {
		return cause
	}
	return &uncertain{Refusal: schemas.Refusal{
		Reason:  schemas.ReasonUnknownEffects,
		Message: fmt.Sprintf("host %s may have acted on the request, but gave no answer", holder.Short()) + lookFirst,
	}}
}

func (c *call) packErrand() ([]byte, error) {
	packed := errand{Actor: c.Actor, Frame: c.frame}
	if c.Replayed { // its uploads were taken in then
		return json.Marshal(packed)
	}
	for _, digest := range c.uploads() {
		parcel, err := c.Journal.Uploads.Pack(c.Actor, digest)
		if err != nil {
			return nil, err
		}
		packed.Uploads = append(packed.Uploads, parcel)
	}
	return json.Marshal(packed)
}

func (c *call) awaitErrand(ctx context.Context, id, holder schemas.ID) (response schemas.Response, err error) {
	err = c.Journal.Await(ctx, records.ErrandChanges, func(v *records.View) (bool, error) {
		answer, exists := v.Errands.Answer(id)
		if answer != nil {
			return true, json.Unmarshal(answer, &response)
		}
		if !exists {
			return false, refuse.Missing("host %s was interrupted before it answered; ask again", v.Hosts.Get(holder))
		}
		return false, c.holderAnswers(v, holder)
	})
	return response, err
}
