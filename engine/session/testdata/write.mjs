// Has a plain Pi write the session files beside this one:
//
//   node write.mjs DIR/node_modules/@earendil-works/pi-coding-agent
//
// (0.31.1, which writes format 2, is @mariozechner/pi-coding-agent.) VERSION.jsonl is the session,
// and VERSION.sent.json what that Pi sent its provider when it resumed the session itself.

import { execFile } from "node:child_process";
import { copyFileSync, mkdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { resolve } from "node:path";
import { promisify } from "node:util";

const pi = resolve(process.argv[2]);
const { version, bin } = JSON.parse(readFileSync(`${pi}/package.json`));
const { SessionManager } = await import(`${pi}/dist/core/session-manager.js`);
const home = "/tmp/plain-pi";
const file = `${home}/kept/session.jsonl`; // Pi moves away any session that lies in its home itself
const textOf = ({ content }) => (Array.isArray(content) ? content.map((part) => part.text).join("") : (content ?? ""));

let sent;
const model = createServer(async (request, response) => {
  const { messages } = JSON.parse(Buffer.concat(await request.toArray()));
  sent = messages.filter((m) => !["system", "developer"].includes(m.role)).map((m) => ({ role: m.role, text: textOf(m) }));
  const { text } = sent.at(-1);
  const call = { index: 0, id: "call_1", type: "function", function: { name: "bash", arguments: '{"command":"echo hello; exit 3"}' } };
  const [delta, finish_reason] = text === "run it" ? [{ tool_calls: [call] }, "tool_calls"] : [{ content: `answer ${sent.length}` }, "stop"];
  response.setHeader("content-type", "text/event-stream");
  response.end(`data: ${JSON.stringify({ choices: [{ index: 0, delta, finish_reason }] })}\n\ndata: [DONE]\n\n`);
}).listen(0, "127.0.0.1");
await new Promise((ready) => model.on("listening", ready));

rmSync(home, { recursive: true, force: true });
mkdirSync(`${home}/kept`, { recursive: true });
// The file must exist, and for 0.31.1 have a header already.
writeFileSync(file, version.startsWith("0.31") ? JSON.stringify(SessionManager.inMemory(home).getHeader()) + "\n" : "");
const cost = { input: 0, output: 0, cacheRead: 0, cacheWrite: 0 };
const models = [{ id: "their-model", name: "theirs", reasoning: true, input: ["text"], cost, contextWindow: 128000, maxTokens: 4096 }];
const baseUrl = `http://127.0.0.1:${model.address().port}/v1`;
writeFileSync(`${home}/models.json`, JSON.stringify({ providers: { theirs: { baseUrl, api: "openai-completions", apiKey: "none", models } } }));

async function say(prompt) {
  const env = { PATH: process.env.PATH, HOME: home, PI_CODING_AGENT_DIR: home, PI_OFFLINE: "1", PI_TELEMETRY: "0", PI_SKIP_VERSION_CHECK: "1" };
  const args = [`${pi}/${bin.pi}`, "--provider", "theirs", "--model", "their-model", "--thinking", "high", "--system-prompt", "Their prompt.", "--session", file, "-p", prompt];
  const running = promisify(execFile)(process.execPath, args, { cwd: home, env });
  running.child.stdin.end();
  await running;
}
const open = () => SessionManager.open(file);
const idOf = (text) => open().getEntries().find((e) => e.message?.role === "user" && textOf(e.message) === text).id;

await say("compacted away");
await say("run it");
const fork = open().getLeafId();
await say("a dead end");
let session = open();
session.appendLabelChange(idOf("run it"), "set on the dead end");
session.branchWithSummary(fork, "The dead end led nowhere.");
session.appendCustomEntry("counter", { count: 42 });
session.appendCustomMessageEntry("note", "An extension's note.", true);
session.appendMessage({ role: version.startsWith("0.31") ? "hookMessage" : "custom", customType: "hook", content: "A hook's message.", display: true, timestamp: Date.now() });
session.appendMessage({ role: "bashExecution", command: "date", output: "today", exitCode: 0, cancelled: false, truncated: false, timestamp: Date.now() });
session.appendCompaction("It began with small talk.", idOf("run it"), 1000);
await say("line\u2028separator <b>");
await say("last words");
session = open();
session.appendContextEdit?.(idOf("line\u2028separator <b>"), { content: "edited" });
session.appendContextEdit?.(idOf("last words"), null);

copyFileSync(file, `${import.meta.dirname}/${version}.jsonl`);
await say("go on");
writeFileSync(`${import.meta.dirname}/${version}.sent.json`, JSON.stringify(sent, null, 1) + "\n");
model.close();
rmSync(home, { recursive: true });
