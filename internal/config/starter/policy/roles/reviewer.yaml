description: Inspects the evidence, and accepts other people's tasks.
operations: [work.read, file.read, audit.read, task.accept]
paths:
  - {path: null, access: read} # null is the whole workspace
endpoints: []
