description: For a person who may watch conversations, and be handed control of one.
operations: [work.read, conversation.read, conversation.observe, execution.control, execution.transfer, message.send]
paths:
  - {path: null, access: write} # whoever prompts an agent must reach all that it does
endpoints: ["*"]
