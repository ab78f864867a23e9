description: Does assigned work, and submits it.
operations: [work.read, file.read, work.propose, file.change, command.execute, result.submit]
paths:
  - {path: null, access: write} # null is the whole workspace
endpoints: ["*"] # whichever a run or the project names; this opens none by itself
