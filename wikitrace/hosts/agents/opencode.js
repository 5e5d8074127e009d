// OpenCode has no command hooks, so this plugin hands its events to `wikitrace hook opencode`.
import { execFile } from "node:child_process"

const [PROGRAM, ...ARGUMENTS] = __COMMAND__

export const WikiTrace = async ({ directory }) => {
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
      child.stdin.end(JSON.stringify({ hook_event_name, session_id, cwd: directory, ...fields }))
    }).catch(() => ({}))

  // After a compaction there is no message to add to, so what is said then rides on the system prompt.
  const recaps = new Map()

  return {
    "chat.message": async ({ sessionID }, { message, parts }) => {
      const prompt = parts.map((part) => (part.synthetic ? "" : (part.text ?? ""))).join("\n")
      const replies = [await ask("SessionStart", sessionID, {}), await ask("UserPromptSubmit", sessionID, { prompt })]
      const text = replies.flatMap((reply) => reply.additionalContext ?? []).join("\n")
      const id = `${parts.at(-1)?.id ?? "prt"}wt`
      if (text) parts.push({ id, sessionID, messageID: message.id, type: "text", text, synthetic: true })
    },
    "experimental.session.compacting": async ({ sessionID }) => {
      await ask("PreCompact", sessionID, {})
    },
    "experimental.chat.system.transform": async ({ sessionID }, { system }) => {
      const recap = (await recaps.get(sessionID))?.additionalContext
      if (recap) system.push(recap)
    },
    "tool.execute.before": async ({ sessionID, tool, callID }, { args }) => {
      const call = { tool_name: tool, tool_input: args, tool_use_id: callID }
      const reply = await ask("PreToolUse", sessionID, call)
      if (reply.permissionDecision === "deny") throw new Error(reply.permissionDecisionReason)
    },
    "tool.execute.after": async ({ sessionID, tool, callID, args }, result) => {
      // An MCP tool gives `content`, and the others `output`.
      const tool_response = result?.output ?? result?.content?.map((part) => part.text)
      const call = { tool_name: tool, tool_input: args, tool_use_id: callID, tool_response }
      const failed = result?.metadata?.exit || result?.isError
      const text = (await ask(failed ? "PostToolUseFailure" : "PostToolUse", sessionID, call)).additionalContext
      if (text && typeof result?.output === "string") result.output += `\n${text}`
      else if (text) result?.content?.push({ type: "text", text })
    },
    event: async ({ event: { type, properties } }) => {
      const session = properties?.sessionID
      if (type === "session.idle") await ask("Stop", session, {})
      if (type === "session.compacted") recaps.set(session, ask("SessionStart", session, { source: "compact" }))
    },
  }
}
