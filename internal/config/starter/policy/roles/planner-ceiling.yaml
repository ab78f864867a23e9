description: The most that the coordinator can be given, even by a delegation.
operations: [file.read, result.submit, work.read, work.propose, plan.propose, mission.create, task.create]
paths:
  - {path: null, access: read} # null is the whole workspace
endpoints: []
