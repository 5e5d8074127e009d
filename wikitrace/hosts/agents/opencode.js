// OpenCode has no command hooks, so this plugin hands its events to `wikitrace hook opencode`.
import { execFile } from "node:child_process"

const [PROGRAM, ...ARGUMENTS] = __COMMAND__
const QUIET = 10 * 60 * 1000

// What both major versions need. Each function gives the text for the agent, if there is any.
function memory(cwd) {
  const ask = (hook_event_name, session_id, fields) =>
    new Promise((resolve) => {
      const child = execFile(PROGRAM, ARGUMENTS, { timeout: 10000, windowsHide: true }, (_, printed) => {
        try {
          resolve(JSON.parse(printed).hookSpecificOutput ?? {})
        } catch {
          resolve({})
        }
      })
      child.stdin.on("error", () => {})
      child.stdin.end(JSON.stringify({ hook_event_name, session_id, cwd, ...fields }))
    }).catch(() => ({}))

  // OpenCode reports no end of a session. We take it to end when OpenCode closes, or after a quiet while.
  const open = new Map()
  let stopping
  const end = async (session) => {
    clearTimeout(open.get(session))
    open.delete(session)
    await stopping // a stop that came later would take the end's place in the inbox
    return ask("SessionEnd", session)
  }

  // After a compaction there is no message to add to, so what is said then rides on the system prompt.
  const recaps = new Map()

  return {
    async prompt(session, prompt) {
      clearTimeout(open.get(session))
      open.set(session, undefined)
      const replies = [await ask("SessionStart", session), await ask("UserPromptSubmit", session, { prompt })]
      return replies.flatMap((reply) => reply.additionalContext ?? []).join("\n")
    },
    async before(session, tool_name, tool_use_id, tool_input) {
      const reply = await ask("PreToolUse", session, { tool_name, tool_use_id, tool_input })
      if (reply.permissionDecision === "deny") throw new Error(reply.permissionDecisionReason)
    },
    async after(session, tool_name, tool_use_id, tool_input, tool_response, failed) {
      const call = { tool_name, tool_use_id, tool_input, tool_response }
      return (await ask(failed ? "PostToolUseFailure" : "PostToolUse", session, call)).additionalContext
    },
    async stop(session) {
      clearTimeout(open.get(session))
      open.set(session, setTimeout(end, QUIET, session).unref())
      await (stopping = ask("Stop", session))
    },
    compacting: async (session) => void (await ask("PreCompact", session)),
    compacted: (session) => recaps.set(session, ask("SessionStart", session, { source: "compact" })),
    recap: async (session) => (await recaps.get(session))?.additionalContext,
    knows: (session) => open.has(session),
    close: async () => void (await Promise.all([...open.keys()].map(end))),
  }
}

// OpenCode 1
async function server({ directory }) {
  const wiki = memory(directory)
  return {
    "chat.message": async ({ sessionID }, { message, parts }) => {
      const text = await wiki.prompt(sessionID, parts.map((part) => (part.synthetic ? "" : (part.text ?? ""))).join("\n"))
      const id = `${parts.at(-1)?.id ?? "prt"}wt`
      if (text) parts.push({ id, sessionID, messageID: message.id, type: "text", text, synthetic: true })
    },
    "experimental.session.compacting": ({ sessionID }) => wiki.compacting(sessionID),
    "experimental.chat.system.transform": async ({ sessionID }, { system }) => {
      const recap = await wiki.recap(sessionID)
      if (recap) system.push(recap)
    },
    "tool.execute.before": ({ sessionID, tool, callID }, { args }) => wiki.before(sessionID, tool, callID, args),
    "tool.execute.after": async ({ sessionID, tool, callID, args }, result) => {
      // An MCP tool gives `content`, and the others `output`.
      const output = result?.output ?? result?.content?.map((part) => part.text)
      const text = await wiki.after(sessionID, tool, callID, args, output, result?.metadata?.exit || result?.isError)
      if (text && typeof result?.output === "string") result.output += `\n${text}`
      else if (text) result?.content?.push({ type: "text", text })
    },
    event: async ({ event: { type, properties } }) => {
      if (type === "session.idle") await wiki.stop(properties.sessionID)
      if (type === "session.compacted") wiki.compacted(properties.sessionID)
    },
    dispose: wiki.close,
  }
}

// OpenCode 2
async function setup({ location, session, tool, event }) {
  if (!tool?.hook) return // the last releases of OpenCode 1 call this too
  const wiki = memory(location.directory)
  const tell = async (sessionID, text) => text && session.synthetic({ sessionID, text, resume: false })

  await session.hook("prompt", async ({ sessionID, prompt }) => {
    await tell(sessionID, await wiki.prompt(sessionID, prompt.text))
  })
  // The event that ends a compaction can come after the next request, so that request stands for it.
  const compacting = new Set()
  await session.hook("compaction", ({ sessionID }) => {
    compacting.add(sessionID)
    return wiki.compacting(sessionID)
  })
  await session.hook("context", async ({ sessionID, system }) => {
    if (compacting.delete(sessionID)) wiki.compacted(sessionID)
    const text = await wiki.recap(sessionID)
    if (text) system.push({ type: "text", text })
  })
  await tool.hook("execute.before", (call) => wiki.before(call.sessionID, call.tool, call.id, call.input))
  await tool.hook("execute.after", async ({ sessionID, tool, id, input, result, error }) => {
    const content = error?.message ?? result?.content
    const output = Array.isArray(content) ? content.map((part) => part.text) : content
    await tell(sessionID, await wiki.after(sessionID, tool, id, input, output, error || result?.metadata?.exit))
  })

  // One server can hold many projects, and this stream has the events of all.
  const closing = new AbortController()
  const follow = async () => {
    for await (const { type, data } of event.subscribe({ signal: closing.signal })) {
      const stopped = /^session\.execution\.(succeeded|failed|interrupted)$/.test(type)
      if (stopped && wiki.knows(data.sessionID)) wiki.stop(data.sessionID)
    }
  }
  follow().catch(() => {})
  return () => {
    closing.abort()
    return wiki.close()
  }
}

export default { id: "wikitrace", server, setup }
