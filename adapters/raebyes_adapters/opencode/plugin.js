// Written by `raebyes init`. It passes OpenCode's events to `raebyes hook opencode`, if that is installed.
import { spawn } from "node:child_process"

const FAILED = { tell_person: "RAEBYES could not answer, so this is unverified. Run: raebyes doctor" }

function relay(cwd, payload) {
  return new Promise((resolve) => {
    const child = spawn("raebyes", ["hook", "opencode"], { cwd, stdio: ["pipe", "pipe", "ignore"] })
    const chunks = []
    child.stdout.on("data", (chunk) => chunks.push(chunk))
    child.stdin.on("error", () => {})
    child.on("error", (error) => resolve(error.code === "ENOENT" ? {} : FAILED))
    child.on("close", (code) => {
      try {
        resolve(code === 0 ? JSON.parse(Buffer.concat(chunks).toString() || "{}") : FAILED)
      } catch {
        resolve(FAILED)
      }
    })
    child.stdin.end(JSON.stringify({ cwd, ...payload }))
  })
}

export const Raebyes = async ({ client, directory }) => {
  // `opencode run` exits when its session is idle, so nothing that is sent then reaches the model.
  const headless = process.argv.slice(1, 4).includes("run")
  const parents = new Map()
  const messages = new Map()
  const notes = new Map()
  const live = new Map()
  const working = new Set()
  let queue = Promise.resolve()

  async function rootOf(id) {
    if (!parents.has(id)) {
      const found = await client.session.get({ path: { id } }).catch(() => undefined)
      parents.set(id, found?.data?.parentID)
    }
    return parents.get(id) ? rootOf(parents.get(id)) : id
  }

  function show(message) {
    if (headless) console.error(message)
    else client.tui.showToast({ body: { message, variant: "info", duration: 20000 } }).catch(() => {})
  }

  // OpenCode does not wait for its events' listeners, so the queue keeps their order.
  function ask(hook, input, output) {
    queue = queue.then(async () => {
      const root = await rootOf(input.sessionID)
      const parent = root === input.sessionID ? "" : root
      const reply = await relay(directory, { hook, input, output, parent, final: headless })
      if (reply.tell_person) show(reply.tell_person)
      if (reply.tell_agent) notes.set(input.sessionID, [...(notes.get(input.sessionID) ?? []), reply.tell_agent])
      return reply
    })
    return queue
  }

  function takeNotes(id) {
    const text = (notes.get(id) ?? []).join("\n")
    notes.delete(id)
    return text
  }

  async function idle(id) {
    const reply = await ask("session.idle", { sessionID: id }, { text: messages.get(id) })
    if (!reply.refuse) return
    const parts = [{ type: "text", text: reply.refuse }]
    await client.session.promptAsync({ path: { id }, body: { parts } }).catch(() => {})
  }

  return {
    "chat.message": async (input, output) => {
      const id = input.sessionID
      working.add(id)
      messages.delete(id)
      await ask("chat.message", input, { parts: output.parts.filter((part) => part.type === "text") })
      const text = takeNotes(id)
      if (text) output.message.system = [output.message.system, text].filter(Boolean).join("\n\n")
    },
    "experimental.text.complete": async (input, output) => {
      messages.set(input.sessionID, output.text)
    },
    "tool.execute.before": async (input, output) => {
      const reply = await ask("tool.execute.before", input, output)
      if (reply.halt) client.session.abort({ path: { id: input.sessionID } }).catch(() => {})
      if (reply.refuse) throw new Error(reply.refuse)
      live.set(input.callID, { ...input, args: output.args })
    },
    "tool.execute.after": async (input, output) => {
      live.delete(input.callID)
      await ask("tool.execute.after", input, { metadata: { exit: output?.metadata?.exit } })
      if (typeof output?.output !== "string") return
      output.output = [output.output, takeNotes(input.sessionID)].filter(Boolean).join("\n\n")
    },
    event: async ({ event: { type, properties } }) => {
      const { info, part, sessionID, error } = properties ?? {}
      if (type === "session.created") {
        parents.set(info.id, info.parentID)
        await ask(type, { sessionID: info.id })
      } else if (part?.state?.status === "error" && live.has(part.callID)) {
        // No hook follows a call that fails, or that the person refuses.
        const call = live.get(part.callID)
        live.delete(part.callID)
        await ask("tool.execute.after", call, { error: true })
      } else if (error?.name === "MessageAbortedError" && working.delete(sessionID)) {
        await ask("session.error", { sessionID })
      } else if (type === "session.idle" && working.delete(sessionID)) {
        await idle(sessionID)
      }
    },
    dispose: () => queue,
  }
}
