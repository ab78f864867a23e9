description: Looks at work and files, and may suggest more work.
operations: [work.read, file.read, work.propose]
paths:
  - {path: null, access: read} # null is the whole workspace
endpoints: []
