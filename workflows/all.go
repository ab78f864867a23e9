package workflows

// All lists the workflows, for a worker or a replayer to register.
var All = []any{Command, Launch, Run, Transfer, Delivery, Retirement, Firing, Capability, Notification}
