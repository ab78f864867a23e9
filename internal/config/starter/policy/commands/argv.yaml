description: Runs a program with exact arguments. This is `mosaic exec`.
argv: ["{argv}"]
parameters:
  type: object
  additionalProperties: false
  required: [argv]
  properties:
    argv: {type: array, minItems: 1, items: {type: string}}
