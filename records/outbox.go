package records

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/mosaic-agents/mosaic/schemas"
)

// Workflow is a kind of Temporal workflow, by its registered name.
type Workflow string

// The workflows that entries start or signal.
const (
	CommandWorkflow      Workflow = "Command"
	LaunchWorkflow       Workflow = "Launch"
	RunWorkflow          Workflow = "Run"
	TransferWorkflow     Workflow = "Transfer"
	DeliveryWorkflow     Workflow = "Delivery"
	RetirementWorkflow   Workflow = "Retirement"
	FiringWorkflow       Workflow = "Firing"
	CapabilityWorkflow   Workflow = "Capability"
	NotificationWorkflow Workflow = "Notification"
	PublicationWorkflow  Workflow = "Publication"
	// TemporalSchedule is no workflow: its letter brings the Temporal Schedule of a trigger in line with the journal.
	TemporalSchedule Workflow = "Schedule"
	// Nor are these. They end the workflows of a host that was written off, end those of an older generation, and
	// have a host delete what was pruned.
	Abandonment Workflow = "Abandonment"
	Succession  Workflow = "Succession"
	Reclamation Workflow = "Reclamation"
)

// Generation is part of every workflow's ID and queue. Raise it with any change after which a workflow's history
// would not replay. The daemon then ends the older workflows, and makes them again from the journal.
const Generation = 2

// Letter asks that a workflow be running, and perhaps that it be signalled. Delivering one twice is harmless.
type Letter struct {
	Seq      int64
	Workflow Workflow
	Subject  schemas.ID
	Signal   Signal
}

// Outbox reads the letters that wait to be sent to Temporal.
type Outbox struct{ v *View }

// OutboxWriter is [Outbox] in a transaction that writes.
type OutboxWriter struct {
	Outbox
	tx *Tx
}

// WorkflowID names the workflow of a subject. The epoch keeps journals that share a server apart.
func (j *Journal) WorkflowID(workflow Workflow, subject schemas.ID) string {
	return fmt.Sprintf("%s-%s-%s-g%d", strings.ToLower(string(workflow)), subject, j.epoch.Short(), Generation)
}

// SubjectOf undoes [Journal.WorkflowID]. It reports whether the ID is one that this journal gives.
func (j *Journal) SubjectOf(workflow Workflow, id string) (subject schemas.ID, ok bool) {
	before, after, _ := strings.Cut(j.WorkflowID(workflow, "*"), "*") // it has just been put there
	subject = schemas.ID(strings.TrimSuffix(strings.TrimPrefix(id, before), after))
	return subject, j.WorkflowID(workflow, subject) == id
}

// ScheduleID names the Temporal Schedule of a trigger. It has no generation, since a Schedule can be rewritten.
func (j *Journal) ScheduleID(trigger schemas.ID) string {
	return fmt.Sprintf("schedule-%s-%s", trigger, j.epoch.Short())
}

// Mail is ready when letters may be waiting. It has one reader.
func (j *Journal) Mail() <-chan struct{} { return j.mail }

// Letters lists this host's outbox after a sequence number, oldest first.
func (r Outbox) Letters(after int64) (letters []Letter) {
	var l Letter
	var signal int
	r.v.each(`SELECT seq, workflow, subject, signal FROM outbox WHERE seq > $1 AND host = $2 ORDER BY seq`,
		[]any{after, r.v.journal.host}, []any{&l.Seq, &l.Workflow, &l.Subject, &signal}, func() {
			l.Signal = signalNumbered(signal)
			letters = append(letters, l)
		})
	return letters
}

// Delivered empties this host's outbox up to a sequence number, but for the letters that are still to be sent.
func (j *Journal) Delivered(ctx context.Context, through int64, unsent ...Letter) error {
	return j.Write(ctx, Supervisor, func(tx *Tx) error {
		tx.exec(`DELETE FROM outbox WHERE seq <= $1 AND host = $2`, through, j.host)
		for _, l := range unsent {
			tx.Outbox.put(l, j.host)
		}
		return nil
	})
}

// Keeper returns the host that runs a letter's workflow, or "" if any may. That of a command, an execution
// or a call can be one that was written off.
func (r Outbox) Keeper(l Letter) (host schemas.ID) {
	if len(r.v.Hosts.List()) == 0 {
		return r.v.journal.host
	}
	switch id := l.Subject; l.Workflow {
	case CommandWorkflow:
		c := r.v.Commands.OrZero(id)
		return c.Host
	case LaunchWorkflow, TransferWorkflow:
		e := r.v.Executions.OrZero(id)
		return e.Host
	case CapabilityWorkflow:
		call := r.v.Calls.OrZero(id)
		return call.Host
	case Reclamation:
		return id
	case RunWorkflow:
		run := r.v.Runs.OrZero(id)
		host = r.v.Hosts.OfWorkspace(run.Scope)
	case DeliveryWorkflow:
		m := r.v.Messages.OrZero(id)
		host = r.v.Hosts.OfWorkspace(m.Scope)
	case FiringWorkflow, TemporalSchedule:
		t := r.v.Triggers.OrZero(id)
		host = t.Host
	case PublicationWorkflow:
		host = r.v.Forges.Of(r.v.Publications.OrZero(id).Scope).Host
	case NotificationWorkflow, Succession:
		return r.v.journal.host
	}
	if r.v.Hosts.WrittenOff(host) {
		host = ""
	}
	if host == "" && !r.v.journal.Shared() {
		return r.v.journal.host
	}
	return host
}

// mail leaves a letter for its keeper to send or, if it has none, for this host.
func (w OutboxWriter) mail(l Letter) {
	if host := cmp.Or(w.Keeper(l), w.tx.journal.host); !w.tx.Hosts.WrittenOff(host) {
		w.put(l, host)
		include(&w.tx.wakeups.Mailed, host)
	}
}

func (w OutboxWriter) put(l Letter, host schemas.ID) {
	w.tx.exec(`INSERT INTO outbox VALUES ($1, $2, $3, $4, $5) ON CONFLICT DO NOTHING`,
		l.Seq, l.Workflow, l.Subject, l.Signal.number(), host)
}
