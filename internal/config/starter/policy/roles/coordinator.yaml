description: Splits an approved mission into tasks, and assigns them.
operations: [work.read, work.propose, task.create, assignment.change]
paths: []
endpoints: []
