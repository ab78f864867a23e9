description: Runs a script with bash. This is the agent's bash tool, and how checks run.
argv: [bash, -c, "{script}"]
parameters:
  type: object
  additionalProperties: false
  required: [script]
  properties:
    script: {type: string, minLength: 1}
