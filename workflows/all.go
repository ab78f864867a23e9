// Package workflows holds Mosaic's deterministic state machines, one to a file. They drive progress and grant
// nothing: each decision is read from the journal by an activity, so starting, signalling, resetting or ending
// one by hand causes no effect. All that they hold is IDs, digests, numbers and closed codes. It is not API.
//
// The histories in fixtures must replay. After a change that breaks them, raise records.Generation and record
// them anew. No older branch of code is kept.
package workflows

// All lists the workflows, for a worker or a replayer to register.
var All = []any{Command, Launch, Run, Transfer, Delivery, Retirement, Firing, Capability, Notification, Publication}
