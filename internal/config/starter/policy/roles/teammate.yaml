description: A contributor that also writes to other agents, and may ask you things.
operations: [work.read, file.read, work.propose, file.change, command.execute, result.submit, message.send, run.ask]
paths:
  - {path: null, access: write} # null is the whole workspace
endpoints: ["*"] # whichever a run or the project names; this opens none by itself
