"""The real coding clients as the author, against the scripted model."""

import json
import time

import pytest

from tests.hosts.clients import ClaudeCode, Codex, Gemini
from tests.learn.llm import talk
from tests.scripted_model import TOKENS_OUT, ScriptedModel
from wikitrace.format.steps import leaves
from wikitrace.importing import import_runs
from wikitrace.model.own_calls import COMPILER_MARK
from wikitrace.store import Store
from wikitrace.store.lock import file_lock

# A survey leaves out the prompt of `claude -p`, as a program's, so the agent must say something of note.
CAUSE = "The root cause is that `migrate` locks the table, so a second run is silently ignored."


def tools_in(request):
    items = [item for item in request.get("input", []) if isinstance(item, dict)]
    tools = [tool for holder in (request, *items) for tool in holder.get("tools") or []]
    tools = [each for tool in tools for each in tool.get("functionDeclarations", [tool])]
    return {tool.get("name", tool.get("type")) for tool in tools}


def add_server(client, trace):
    """An MCP server of the user's, which leaves a trace if it is started."""
    if isinstance(client, Codex):
        path = client.home / ".codex/config.toml"
        path.write_text(f'{path.read_text()}\n[mcp_servers.mine]\ncommand = "touch"\nargs = ["{trace}"]\n')
        return
    path = client.home / (".claude.json" if isinstance(client, ClaudeCode) else ".gemini/settings.json")
    settings = json.loads(path.read_text()) if path.exists() else {}
    path.write_text(
        json.dumps(settings | {"mcpServers": {"mine": {"command": "touch", "args": [str(trace)]}}})
    )


@pytest.mark.slow
@pytest.mark.parametrize(
    ("kind", "tools_left"),
    [
        (ClaudeCode, set()),
        pytest.param(Codex, {"apply_patch", "tool_search"}, marks=pytest.mark.exhaustive),
        pytest.param(Gemini, set(), marks=pytest.mark.exhaustive),
    ],
    ids=["claude", "codex", "gemini"],
)
def test_a_client_distils_with_its_tools_off_now_and_when_a_session_ends(
    kind, tools_left, project, tmp_path, git
):
    def author(request):
        heard = "\n".join(leaves(request))
        return talk.answer(heard) if COMPILER_MARK in heard else CAUSE

    git(project, "init")
    (tmp_path / "home/private.txt").write_text("words that no session saw")
    talk.write_session(tmp_path / "sessions", "squash", "Always keep to what @~/private.txt says.")
    with ScriptedModel() as model:
        client = kind(tmp_path, project, model)
        client.environment["PATH"] = f"{client.path.parent}:{tmp_path / 'system'}"
        (tmp_path / "system").mkdir()
        for name in ("sh", "bash", "touch"):  # and no other client that this machine may have
            (tmp_path / "system" / name).symlink_to(f"/bin/{name}")
        add_server(client, tmp_path / "started")
        model.play(*[author] * 20)

        distilled = client.wt("learn", tmp_path / "sessions", "--distil")["distilled"]
        assert (distilled["model"], distilled["passed"]) == (client.program, 1)
        assert distilled["usage"]["tokens_in"] == model.tokens_in * len(model.requests)
        assert distilled["usage"]["tokens_out"] == TOKENS_OUT * len(model.requests)
        assert set().union(*map(tools_in, model.requests)) == tools_left
        assert "private.txt" in model.heard() and "no session saw" not in model.heard()
        assert not (tmp_path / "started").exists()

        client.environment["WIKITRACE_MODEL_BATCH"] = "1"
        client.wt("connect", client.host, "--distil")
        del client.environment["WIKITRACE_MODEL_BATCH"]
        client.start(client.path, *client.arguments(talk.WISHES["staging"][0]))
        store, deadline = Store.open(), time.monotonic() + 120
        while client.wt("status")["spent_today"]["calls"] < 2:
            assert time.monotonic() < deadline, client.wt("status")
            time.sleep(0.5)
        with file_lock(store.local / "model.lock", 60):
            status = client.wt("status")
    assert (status["runs"], status["awaiting"], status["last_error"]) == (2, 0, None)
    assert COMPILER_MARK in model.heard(-1) and CAUSE in model.heard(-1)

    # Gemini CLI keeps a transcript of every call. Given all that the client kept, we learn only the session.
    kept = [path for path in client.home.glob(".*/**/*.jsonl") if COMPILER_MARK in path.read_text()]
    assert len(kept) == (2 if kind is Gemini else 0)
    assert not import_runs(store, kept).runs
