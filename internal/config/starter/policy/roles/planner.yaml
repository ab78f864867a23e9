description: Reads the repository in order to plan. It creates work only under the delegation of a planning run.
operations: [file.read, result.submit]
paths:
  - {path: null, access: read} # null is the whole workspace
endpoints: []
