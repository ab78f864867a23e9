description: For a person who may watch conversations, and change nothing.
operations: [work.read, conversation.read, conversation.observe]
paths: []
endpoints: []
