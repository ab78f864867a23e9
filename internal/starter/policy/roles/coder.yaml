description: The default agent's ceiling. It works on files, and sees no records.
operations: [file.read, file.change, command.execute, result.submit]
paths:
  - {path: null, access: write} # null is the whole workspace
endpoints: ["*"] # whichever a run or the project names; this opens none by itself
