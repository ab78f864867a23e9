package records

import (
	"cmp"
	"context"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/mosaic-agents/mosaic/schemas"
)

// Presence is what a host says of itself from time to time. It informs people and placement, and proves nothing.
type Presence struct {
	schemas.Worker
	DayBudget schemas.Budget `json:"dayBudget"`
	// Keys lists the accounts whose keys it holds.
	Keys []schemas.ID `json:"keys"`
	// Heartbeats are by run, and Connections by execution.
	Heartbeats  map[schemas.ID]schemas.Time         `json:"heartbeats"`
	Connections map[schemas.ID][]schemas.Connection `json:"connections"`
}

const serverNow = `(extract(epoch FROM clock_timestamp()) * 1000)::bigint`

// Report publishes this host's presence, which counts for as long as lasting, and wakes the watchers of some
// scopes on every host. It takes no part in the write lock.
func (j *Journal) Report(ctx context.Context, p Presence, lasting time.Duration, changed ...schemas.Scope) error {
	defer j.announce(stir{Scopes: changed})
	if !j.Shared() {
		return nil
	}
	tx, err := j.reader.BeginTx(ctx, nil)
	if err != nil {
		return err
	}
	defer tx.Rollback() //nolint:errcheck // a no-op after the commit
	v := &View{journal: j, sql: tx}
	state, err := json.Marshal(p)
	v.exec(`INSERT INTO presences VALUES ($1, `+serverNow+`, $2, $3)
		ON CONFLICT (host) DO UPDATE SET seen = excluded.seen, lasting = excluded.lasting, state = excluded.state`, j.host, lasting.Milliseconds(), string(state))
	j.broadcast(v, stir{Scopes: changed})
	return cmp.Or(err, v.err, tx.Commit())
}

// PresenceOf gives what another host last said, and whether it is away. The time before the server's own
// start is held against nobody.
func (v *View) PresenceOf(host schemas.ID) Presence {
	if v.presences == nil && v.journal.Shared() {
		v.presences = map[schemas.ID]Presence{}
		var state []byte
		var seen int64
		var away bool
		v.each(`SELECT state, seen, greatest(seen, extract(epoch FROM pg_postmaster_start_time()) * 1000) + lasting < `+serverNow+` FROM presences`,
			nil, []any{&state, &seen, &away}, func() {
				var p Presence
				v.check(json.Unmarshal(state, &p))
				p.SeenAt, p.Away = schemas.At(time.UnixMilli(seen)), away
				v.presences[p.Host] = p
			})
	}
	p, known := v.presences[host]
	h := v.Host(host)
	p.Host, p.Name, p.Status, p.Here, p.Away = host, h.Name, h.Status, false, p.Away || !known
	return p
}

// Away reports whether a host is another one, that is neither heard from nor written off.
func (v *View) Away(host schemas.ID) bool {
	return host != "" && host != v.journal.host && !v.WrittenOff(host) && v.PresenceOf(host).Away
}

// Peers lists the other hosts that are at work.
func (v *View) Peers() (peers []Presence) {
	for _, h := range v.Hosts() {
		if p := v.PresenceOf(h.ID); h.ID != v.journal.host && h.Status != schemas.HostWrittenOff && !p.Away && !p.Stopped {
			peers = append(peers, p)
		}
	}
	return peers
}

// DayBudget is what all hosts together may spend in a day: in each measure, the least that any at work allows.
func (v *View) DayBudget(own schemas.Budget) schemas.Budget {
	for _, peer := range v.Peers() {
		own.USD, own.Tokens, own.Turns = min(own.USD, peer.DayBudget.USD), min(own.Tokens, peer.DayBudget.Tokens), min(own.Turns, peer.DayBudget.Turns)
	}
	return own
}
