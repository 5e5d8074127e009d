"""The formats: a module for each, and the one table that names them.

A module has `detect(source)`, and `read(source)`, which yields drafts. It may also have:

- `RESUMES = True`, if it can start mid-file from what it kept in `source.state`.
- `AGENT`, the name of a coding agent, with `sessions(project)`: that agent's files for `wt learn` to import.
- `folders(project)`: where new sessions appear, for `wt watch`.
"""

# In the order of detection: a bare message list comes last, since many formats hold one.
BUILT_IN = {
    "wikitrace": "native",
    "qwen-code": "qwen_code",  # Its rows have the envelope of Claude Code's.
    "claude-code": "claude_code",
    "codex": "codex",
    "gemini-cli": "gemini_cli",
    "opencode": "opencode",
    "copilot": "copilot",
    "cursor": "cursor",
    "vscode-chat": "vscode_chat",
    "cline": "cline",
    "cline-cli": "cline_cli",
    "amp": "amp",
    "pi": "pi",
    "droid": "droid",
    "kimi-code": "kimi_code",
    "kimi-cli": "kimi_cli",
    "continue": "continue_dev",
    "aider": "aider",
    "mini-swe-agent": "mini_swe_agent",
    "swe-agent": "swe_agent",
    "openhands": "openhands",
    "atif": "atif",
    "inspect": "inspect_ai",
    "otel": "otel",
    "react-text": "react_text",
    "tau-bench": "tau_bench",
    "tau2-bench": "tau2_bench",
    "events": "events",
    "langchain": "langchain",
    "anthropic": "messages:anthropic",
    "openai": "messages:openai",
}
