description: A contributor that also writes to other agents.
operations: [work.read, file.read, work.propose, file.change, command.execute, result.submit, message.send]
paths:
  - {path: null, access: write} # null is the whole workspace
endpoints: ["*"] # whichever a run or the project names; this opens none by itself
