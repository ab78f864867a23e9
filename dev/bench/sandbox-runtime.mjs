// Runs each line of its input in sandbox-runtime, whose entry point is its argument, and prints how long that took.
import { spawn } from 'node:child_process'
import { once } from 'node:events'
import { createInterface } from 'node:readline'

/**
 * @typedef {object} Sandboxes
 * @property {(config: object) => Promise<void>} initialize
 * @property {(command: string) => Promise<string>} wrapWithSandbox
 * @property {() => void} cleanupAfterCommand
 * @property {() => Promise<void>} reset
 */

/** @type {Sandboxes} */
const sandboxes = (await import(process.argv[2])).SandboxManager

await sandboxes.initialize({
  network: { allowedDomains: [], deniedDomains: [] },
  filesystem: { denyRead: [], allowWrite: ['.'], denyWrite: [] },
})
for await (const command of createInterface({ input: process.stdin })) {
  const start = performance.now()
  const child = spawn(await sandboxes.wrapWithSandbox(command), { shell: true, stdio: ['ignore', 'ignore', 'inherit'] })
  const [code] = await once(child, 'exit')
  const took = performance.now() - start
  sandboxes.cleanupAfterCommand()
  if (code !== 0) break
  console.log(`${took.toFixed(3)}ms`)
}
await sandboxes.reset()
process.exit()
