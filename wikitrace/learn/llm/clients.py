"""The coding clients as models: how each is made to answer once with its tools off, and what it prints."""

import json
import os
import tomllib
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from wikitrace.learn.llm.backend import Reply


class Client(NamedTuple):
    arguments: Callable[[list[str]], list[str]]  # from those that the user gave
    environment: dict[str, str]
    read: Callable[[str], Reply]  # its JSON output: the reply or the error, and the tokens that it counted
    preamble: int  # about how many tokens of its own instructions it adds to each call


def _unless_given(given: list[str], spellings: set[str], *words: str) -> list[str]:
    return [] if spellings & {word.partition("=")[0] for word in given} else [*words]


def _claude_arguments(given: list[str]) -> list[str]:
    once = _unless_given(given, {"-p", "--print"}, "-p")
    no_tools = ["--tools", "", "--strict-mcp-config"]
    return [*once, *given, *no_tools, "--no-session-persistence", "--output-format", "json"]


def _claude_reply(output: str) -> Reply:
    printed = json.loads(output)
    result = printed[-1] if isinstance(printed, list) else printed  # a list, if the user has `verbose` on
    usage = result["usage"]
    inputs = ("input_tokens", "cache_creation_input_tokens", "cache_read_input_tokens")
    return Reply(result["result"], sum(usage.get(name, 0) for name in inputs), usage["output_tokens"])


# Codex has no one switch for its tools. `apply_patch` has none at all, so the sandbox is read-only.
_CODEX_FEATURES = (
    *("shell_tool", "unified_exec", "multi_agent", "view_image", "image_generation", "browser_use"),
    *("computer_use", "apps", "plugins", "hooks", "goals", "memories", "sleep_tool", "tool_suggest"),
    "unbounded_connection_retries",
)


def _codex_arguments(given: list[str]) -> list[str]:
    settings = ["sandbox_mode=read-only", "web_search=disabled"]
    settings += [f"features.{name}=false" for name in _CODEX_FEATURES]
    with suppress(OSError, ValueError):
        home = Path(os.environ.get("CODEX_HOME") or Path.home() / ".codex")
        servers = tomllib.loads((home / "config.toml").read_text(encoding="utf-8")).get("mcp_servers", {})
        settings += [f"mcp_servers.{name}.enabled=false" for name in servers]
    once = _unless_given(given, {"exec", "e"}, "exec")
    as_json = _unless_given(given, {"--json"}, "--json")
    overrides = (word for setting in settings for word in ("-c", setting))
    return [*once, *given, "--skip-git-repo-check", "--ephemeral", *as_json, *overrides]


def _codex_reply(output: str) -> Reply:
    events: list[Any] = [json.loads(line) for line in output.split("\n") if line.strip()]
    if events[-1]["type"] == "turn.failed":
        return Reply(events[-1]["error"]["message"])
    usage = events[-1]["usage"]
    items = (event["item"] for event in events if event["type"] == "item.completed")
    messages = [item["text"] for item in items if item["type"] == "agent_message"]
    return Reply(messages[-1] if messages else "", usage["input_tokens"], usage["output_tokens"])


def _gemini_arguments(given: list[str]) -> list[str]:
    """Return Gemini CLI's arguments.

    The folder to be trusted is our empty one. An empty list of servers would allow them all.
    """
    return [
        *given,
        *_unless_given(given, {"-p", "--prompt"}, "-p", ""),
        *_unless_given(given, {"-o", "--output-format"}, "--output-format", "json"),
        *("--policy", str(Path(__file__).with_name("deny_tools.toml"))),
        *("--allowed-mcp-server-names", "none", "--extensions", "none", "--skip-trust"),
    ]


def _gemini_reply(output: str) -> Reply:
    """Read Gemini CLI's reply, counting also the small model that chose which one answers."""
    result = json.loads(output)
    counts = [model["tokens"] for model in result["stats"]["models"].values()]
    tokens_in = sum(count["prompt"] for count in counts)
    return Reply(result["response"], tokens_in, sum(count["total"] for count in counts) - tokens_in)


_CLAUDE_ENVIRONMENT = {
    "CLAUDE_CODE_DISABLE_ATTACHMENTS": "1",  # or an `@path` in a brief would send that file, unredacted
    "CLAUDE_CODE_SAFE_MODE": "1",  # none of the user's hooks, plugins or prompt files
}

CLIENTS = {
    "claude": Client(_claude_arguments, _CLAUDE_ENVIRONMENT, _claude_reply, 2_000),
    "codex": Client(_codex_arguments, {}, _codex_reply, 9_000),
    "gemini": Client(_gemini_arguments, {}, _gemini_reply, 8_000),
}
