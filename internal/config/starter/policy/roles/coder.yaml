description: The default agent's ceiling and role. It works on files, may ask you things, and sees no records.
operations: [file.read, file.change, command.execute, result.submit, run.ask, capability.call]
paths:
  - {path: null, access: write} # null is the whole workspace
endpoints: ["*"] # whichever a run or the project names; this opens none by itself
capabilities: [] # of the privileged helper; a task must name each too
