// The only extension that Pi loads. It gives the model the host's tools, and
// forwards each call whole over descriptor 3; nothing is decided or run here.
// It imports nothing of Pi's, which would cost a fifth of a second at each start.
//
// Records are lines of JSON, each with one key. To the host: report, call, pong.
// From the host: result, ping. The host cancels calls itself, so a result always
// comes, and at most one call is outstanding.

import { readFileSync } from "node:fs";
import { Socket } from "node:net";

/**
 * The parts of Pi's extension interface that are used here.
 *
 * @typedef {{ name: string, description: string, parameters: object }} Tool
 * @typedef {{ text: string, isError: boolean }} Result
 * @typedef {{ getSystemPrompt(): string, sessionManager: { getEntries(): unknown[] } }} Context
 * @typedef {{ session_start: {}, before_agent_start: {}, input: { text: string }, message_end: { message: { role: string } } }} Events
 * @typedef {Tool & {
 *   label: string,
 *   executionMode: "sequential",
 *   prepareArguments?: (args: unknown) => unknown,
 *   execute(id: string, args: unknown): Promise<{ content: { type: "text", text: string }[], details: {} }>,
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
  const systemPrompt = readFileSync("/mosaic/system-prompt.md", "utf8") + `\nCurrent working directory: ${process.cwd()}\n`;
  const host = connect();
  let messages = 0;

  for (const tool of tools) {
    pi.registerTool({
      ...tool,
      label: tool.name,
      executionMode: "sequential",
      prepareArguments: tool.name === "edit" ? repairEdit : undefined,
      async execute(id, args) {
        const { text, isError } = await host.call({ message: messages, id, tool: tool.name, arguments: args });
        if (isError) throw new Error(text);
        return { content: [{ type: "text", text }], details: {} };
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

  pi.on("message_end", ({ message }) => {
    if (message.role === "assistant") messages++;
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
    /** @type {(call: object) => Promise<Result>} */
    call: (call) =>
      new Promise((resolve) => {
        settle = resolve;
        send({ call });
      }),
  };
}

/**
 * Accepts the shapes that models often give in place of a list of edits: the
 * list as a JSON string, a lone edit, or oldText and newText beside the path.
 * Anything else is left for the schema to reject.
 *
 * @param {unknown} args
 */
function repairEdit(args) {
  if (!isObject(args)) return args;
  const { oldText, newText, ...rest } = args;
  let edits = rest.edits ?? [];
  if (typeof edits === "string") {
    try {
      edits = JSON.parse(edits);
    } catch {
      return args;
    }
  }
  const list = Array.isArray(edits) ? [...edits] : [edits];
  const repeated = list.some((edit) => isObject(edit) && edit.oldText === oldText && edit.newText === newText);
  if ((oldText !== undefined || newText !== undefined) && !repeated) list.push({ oldText, newText });
  return { ...rest, edits: list };
}

/**
 * @param {unknown} value
 * @returns {value is Record<string, unknown>}
 */
function isObject(value) {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}
