package records

import (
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
	// Secrets lists the MCP servers whose secrets it holds.
	Secrets []schemas.ID `json:"secrets,omitzero"`
	// SignIn is when its sign-in was made, to the nanosecond. Only a copy has the same.
	SignIn time.Time `json:"signIn,omitzero"`
	// Heartbeats are by run, and Connections by execution.
	Heartbeats  map[schemas.ID]schemas.Time         `json:"heartbeats"`
	Connections map[schemas.ID][]schemas.Connection `json:"connections"`
}

const serverNow = `(extract(epoch FROM clock_timestamp()) * 1000)::bigint`

// Report publishes this host's presence, which counts for as long as lasting, and wakes the watchers of some
// scopes on every host. It takes no part in the write lock.
func (j *Journal) Report(ctx context.Context, p Presence, lasting time.Duration, changed ...schemas.Scope) error {
	if !j.Shared() {
		j.announce(wakeups{Scopes: changed})
		return nil
	}
	state, err := json.Marshal(p)
	if err != nil {
		return err
	}
	return j.writeAside(ctx, changed, func(v *View) {
		v.exec(`INSERT INTO presences VALUES ($1, `+serverNow+`, $2, $3)
			ON CONFLICT (host) DO UPDATE SET seen = excluded.seen, lasting = excluded.lasting, state = excluded.state`,
			j.host, lasting.Milliseconds(), string(state))
	})
}

// Presence gives what another host last said, and whether it is away. The time before the server's own
// start is held against nobody.
func (r Hosts) Presence(host schemas.ID) Presence {
	if r.v.presences == nil && r.v.journal.Shared() {
		r.v.presences = map[schemas.ID]Presence{}
		var state []byte
		var seen int64
		var away bool
		r.v.each(`SELECT state, seen,
			greatest(seen, extract(epoch FROM pg_postmaster_start_time()) * 1000) + lasting < `+serverNow+`
			FROM presences`,
			nil, []any{&state, &seen, &away}, func() {
				var p Presence
				r.v.check(json.Unmarshal(state, &p))
				p.SeenAt = schemas.At(time.UnixMilli(seen))
				p.Away = away
				r.v.presences[p.Host] = p
			})
	}
	p, known := r.v.presences[host]
	h := r.Get(host)
	p.Host = host
	p.Name = h.Name
	p.Status = h.Status
	p.Here = false
	p.Away = p.Away || !known
	return p
}

// Away reports whether a host is another one, that is neither heard from nor written off.
func (r Hosts) Away(host schemas.ID) bool {
	return host != "" && host != r.v.journal.host && !r.WrittenOff(host) && r.Presence(host).Away
}

// AtWork reports whether another host is heard from, and has neither stopped nor been written off.
func (r Hosts) AtWork(host schemas.ID) bool {
	p := r.Presence(host)
	return p.Status != schemas.HostWrittenOff && !p.Away && !p.Stopped
}

// Peers lists the other hosts that are at work.
func (r Hosts) Peers() (peers []Presence) {
	for _, h := range r.List() {
		if h.ID != r.v.journal.host && r.AtWork(h.ID) {
			peers = append(peers, r.Presence(h.ID))
		}
	}
	return peers
}
