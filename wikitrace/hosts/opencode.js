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

  // What is said outside a tool call rides on the system prompt, which is built anew for each request.
  const said = new Map()
  const say = (session, { additionalContext }) =>
    said.set(session, [...(said.get(session) ?? []), additionalContext].filter(Boolean))

  return {
    "chat.message": async ({ sessionID }, { parts }) => {
      // The system prompt of an earlier process is gone, so even a resumed session starts a new window.
      if (!said.has(sessionID)) say(sessionID, await ask("SessionStart", sessionID, { source: "clear" }))
      const prompt = parts.map((part) => (part.synthetic ? "" : (part.text ?? ""))).join("\n")
      say(sessionID, await ask("UserPromptSubmit", sessionID, { prompt }))
    },
    "experimental.chat.system.transform": async ({ sessionID }, { system }) => {
      system.push(...(said.get(sessionID) ?? []))
    },
    "tool.execute.before": async ({ sessionID, tool, callID }, { args }) => {
      const call = { tool_name: tool, tool_input: args, tool_use_id: callID }
      const reply = await ask("PreToolUse", sessionID, call)
      if (reply.permissionDecision === "deny") throw new Error(reply.permissionDecisionReason)
    },
    "tool.execute.after": async ({ sessionID, tool, callID, args }, result) => {
      if (typeof result?.output !== "string") return
      const call = { tool_name: tool, tool_input: args, tool_use_id: callID, tool_response: result.output }
      const reply = await ask(result.metadata?.exit ? "PostToolUseFailure" : "PostToolUse", sessionID, call)
      if (reply.additionalContext) result.output += `\n${reply.additionalContext}`
    },
    event: async ({ event: { type, properties } }) => {
      const session = properties?.sessionID
      if (type === "session.idle") await ask("Stop", session, {})
      if (type !== "session.compacted") return
      said.set(session, [])
      say(session, await ask("SessionStart", session, { source: "compact" }))
    },
  }
}
