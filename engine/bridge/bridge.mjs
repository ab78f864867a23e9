// The only extension that Pi loads. It gives the model the host's tools, and
// asks the host for each call's result over descriptor 3; nothing is decided or run here.
// It imports nothing of Pi's, which would cost a fifth of a second at each start.
//
// Records are lines of JSON, each with one key. To the host: report, request, pong.
// From the host: result, ping. The host cancels calls itself, so a result always
// comes, and at most one request is outstanding.

import { readFileSync } from "node:fs";
import { Socket } from "node:net";

/**
 * The parts of Pi's extension interface that are used here.
 *
 * @typedef {{ name: string, description: string, parameters: object }} Tool
 * @typedef {{ type: string, text?: string }} Part
 * @typedef {{ text: string, isError: boolean, images: Part[] }} Result
 * @typedef {{ getSystemPrompt(): string, sessionManager: { getEntries(): unknown[] } }} Context
 * @typedef {{ role: string, toolCallId?: string, summary?: string, content?: string | Part[] }} Message
 * @typedef {{
 *   session_start: {},
 *   session_compact: {},
 *   before_agent_start: {},
 *   input: { text: string },
 *   message_end: { message: Message },
 *   context: { messages: Message[] },
 * }} Events
 * @typedef {Tool & {
 *   label: string,
 *   executionMode: "sequential",
 *   execute(id: string): Promise<{ content: Part[], details: {} }>,
 * }} Registration
 * @typedef {{
 *   on<E extends keyof Events>(event: E, handler: (event: Events[E], context: Context) => unknown): void,
 *   registerTool(tool: Registration): void,
 *   getActiveTools(): string[],
 *   getAllTools(): { name: string, sourceInfo: { path: string } }[],
 * }} Pi
 */

/** @param {Pi} pi */
export default function bridge(pi) {
  /** @type {Tool[]} */
  const tools = JSON.parse(readFileSync("/mosaic/tools.json", "utf8"));
  const systemPrompt = readFileSync("/mosaic/system-prompt.md", "utf8");
  const host = connect();
  let messages = 0;
  /** @type {Set<string | undefined>} The calls of the latest message that the host has answered. */
  const answered = new Set();
  /** @param {string | undefined} id */
  const resultOf = (id) => {
    answered.add(id);
    return host.ask({ message: messages, id });
  };

  for (const tool of tools) {
    pi.registerTool({
      ...tool,
      label: tool.name,
      executionMode: "sequential",
      async execute(id) {
        const { text, isError, images } = await resultOf(id);
        if (isError) throw new Error(text);
        return { content: [{ type: "text", text }, ...images], details: {} };
      },
    });
  }

  pi.on("session_start", (_, context) => {
    const sources = new Map(pi.getAllTools().map((tool) => [tool.name, tool.sourceInfo.path]));
    host.send({
      report: {
        systemPrompt: context.getSystemPrompt(),
        entries: context.sessionManager.getEntries().length,
        tools: pi.getActiveTools().map((name) => ({ name, source: sources.get(name) })),
      },
    });
  });

  // Left to itself, Pi 1 adds sections of its own, and replays the prompts of earlier launches from the session.
  pi.on("before_agent_start", () => ({ systemPrompt }));

  // The host puts one character before each prompt, so that none is taken for a command.
  pi.on("input", ({ text }) => ({ action: "transform", text: text.slice(1) }));

  pi.on("message_end", async ({ message }) => {
    if (message.role === "assistant") {
      messages++;
      answered.clear();
    }
    if (message.role !== "toolResult" || answered.has(message.toolCallId)) return undefined;
    // Pi has turned this call down by itself. The host judges and records every call, so its result counts instead.
    const { text, isError, images } = await resultOf(message.toolCallId);
    return { message: { ...message, content: [{ type: "text", text }, ...images], isError } };
  });

  // A reminder stays the same until the next summary, which keeps the provider's cache of the prompt.
  /** @type {string | undefined} */
  let reminder;
  pi.on("session_compact", () => {
    reminder = undefined;
  });
  pi.on("context", async ({ messages: all }) => {
    const messages = withLatestImages(all);
    const compacted = messages.find((message) => message.role === "compactionSummary");
    if (!compacted) return messages === all ? undefined : { messages };
    reminder ??= (await host.ask({ reminder: true })).text;
    const reminded = { ...compacted, summary: `${compacted.summary}\n\n${reminder}`.trimEnd() };
    return { messages: messages.map((message) => (message === compacted ? reminded : message)) };
  });
}

/**
 * Providers bound the images of one request. The oldest go ten at a time, so that their cache of the prompt lasts.
 * @param {Message[]} messages
 */
function withLatestImages(messages) {
  const [most, step] = [20, 10];
  const parts = messages.flatMap(({ content }) => (Array.isArray(content) ? content : []));
  const images = parts.filter((part) => part.type === "image");
  if (images.length <= most) return messages;
  const old = new Set(images.slice(0, Math.ceil((images.length - most) / step) * step));
  const gone = { type: "text", text: "[This picture is no longer shown. Read it again if you need it.]" };
  return messages.map((message) => {
    const { content } = message;
    return Array.isArray(content) ? { ...message, content: content.map((part) => (old.has(part) ? gone : part)) } : message;
  });
}

function connect() {
  const socket = new Socket({ fd: 3, readable: true, writable: true });
  /** @param {object} record */
  const send = (record) => void socket.write(JSON.stringify(record) + "\n");
  /** @type {(result: Result) => void} */
  let settle = () => {};
  let partial = "";

  socket.setEncoding("utf8");
  socket.on("data", (chunk) => {
    const lines = (partial + chunk).split("\n");
    partial = lines.pop() ?? "";
    for (const line of lines) {
      const record = JSON.parse(line);
      if (record.ping) send({ pong: {} });
      else settle(record.result);
    }
  });
  socket.on("close", () => process.exit(1));

  return {
    send,
    /** @type {(request: object) => Promise<Result>} */
    ask: (request) =>
      new Promise((resolve) => {
        settle = resolve;
        send({ request });
      }),
  };
}
