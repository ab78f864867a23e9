package records

import (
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
	// TemporalSchedule is no workflow: its letter brings the Temporal Schedule of a trigger in line with the journal.
	TemporalSchedule Workflow = "Schedule"
)

// Letter asks that a workflow be running, and perhaps that it be woken. Delivering one twice is harmless.
type Letter struct {
	Seq      int64
	Workflow Workflow
	Subject  schemas.ID
	Signal   bool
}

// WorkflowID names the workflow of a subject. The epoch keeps journals that share a server apart.
func (j *Journal) WorkflowID(workflow Workflow, subject schemas.ID) string {
	return fmt.Sprintf("%s-%s-%s", strings.ToLower(string(workflow)), subject, j.epoch.Short())
}

// Mail is ready when letters may be waiting. It has one reader.
func (j *Journal) Mail() <-chan struct{} { return j.mail }

// Letters lists the outbox after a sequence number, oldest first.
func (v *View) Letters(after int64) (letters []Letter) {
	var l Letter
	v.each(`SELECT seq, workflow, subject, signal FROM outbox WHERE seq > $1 ORDER BY seq`,
		[]any{after}, []any{&l.Seq, &l.Workflow, &l.Subject, &l.Signal}, func() { letters = append(letters, l) })
	return letters
}

// Delivered empties the outbox up to a sequence number.
func (j *Journal) Delivered(ctx context.Context, through int64) error {
	return j.Write(ctx, Supervisor, func(tx *Tx) error {
		tx.exec(`DELETE FROM outbox WHERE seq <= $1`, through)
		return nil
	})
}
