"""The real coding clients as the model's command."""

import json

import pytest

from tests.hosts.clients import ClaudeCode, Codex
from tests.made import make_run
from tests.scripted_model import ScriptedModel


@pytest.mark.slow
@pytest.mark.parametrize(
    ("kind", "command", "left"),
    [(ClaudeCode, "claude -p", set()), (Codex, "codex exec", {"apply_patch", "tool_search"})],
)
def test_a_client_answers_a_brief_with_its_tools_off(kind, command, left, store, project, tmp_path):
    make_run(store)
    with ScriptedModel() as model:
        client = kind(tmp_path, project, model)
        client.environment["WIKITRACE_MODEL_COMMAND"] = command
        settings = client.home / ".codex/config.toml"
        if settings.exists():
            server = f'[mcp_servers.mine]\ncommand = "touch"\nargs = ["{tmp_path}/started"]\n'
            settings.write_text(f"{settings.read_text()}\n{server}")
        model.play(*[json.dumps({"step": 5, "why": "The import path was not set.", "changes": []})] * 3)
        assert len(client.wt("compile", "--model")["answers"]) == 1
        assert "[wikitrace-compiler]" in model.heard()
        items = [item for item in model.requests[-1].get("input", []) if isinstance(item, dict)]
        tools = [tool for holder in (model.requests[-1], *items) for tool in holder.get("tools") or []]
        assert {tool.get("name", tool.get("type")) for tool in tools} == left
        assert not (tmp_path / "started").exists()
