package workflows

import "github.com/mosaic-agents/mosaic/schemas"

// Queues is the prefix of one journal's task queues.
type Queues string

// Of is a host's own queue or, for no host, the one that all hosts serve.
func (q Queues) Of(host schemas.ID) string {
	if host == "" {
		return string(q) + "-any"
	}
	return string(q) + "-" + host.Short()
}

// Slots is served by as many workers as there may be runs at work on a host. That of no host is served by
// each that has room for another run.
func (q Queues) Slots(host schemas.ID) string { return q.Of(host) + "-runs" }
