package workflows

import "go.temporal.io/sdk/workflow"

// Delivery is the life of one message. It sleeps until the recipient runs or the message expires, and
// launches nothing. It then checks the message again and offers it. The receiver takes it once and
// acknowledges it; if the receiver stops between the two, its fate is unknown, and it is not offered again.
func Delivery(ctx workflow.Context, message Subject) error {
	return repeatUntilDone(ctx, Delivery, a.Deliver, message)
}
