"""The readers against public runs and the transcripts of real clients."""

import json
import re
import zipfile
from collections import Counter
from contextlib import suppress
from functools import cache

import pytest

from wikitrace.format.steps import leaves
from wikitrace.importing import read_steps

# Where each format keeps what a user, an assistant or a tool said, as patterns over a string's path.
MESSAGE = r"content(\.text|\.thinking|\.content(\.text)?)?"
SAID = {
    "claude-code": rf"message\.{MESSAGE}|message\.content\.input\..*|attachment\.prompt",
    "codex": r"payload\.(message|content\.text|summary\.text|output(\.text)?|input)",
    "gemini-cli": r"(messages\.)?(content(\.text)?|thoughts\.description|toolCalls\.args\..*)"
    r"|.*functionResponse\.response\.(output|error)",
    "opencode": r"messages\.parts\.(text|state\.(output|error|input\..*))",
    "mini-swe-agent": r"messages\.(content|extra\.raw_output|extra\.response\.choices\.message\.reasoning)",
    "swe-agent": r"trajectory\.(response|action|observation)",
    "openhands": r"content|args\.(content|thought|command)",
    "atif": r"steps\.(message|tool_calls\.arguments\..*|observation(\.results)?\.content)",
    "inspect": rf"(samples\.)?messages\.{MESSAGE}",
    "otel": r".*gen_ai\.(prompt|completion)\.\d+\.content.*",
    "react-text": r".*\.(problem|trace)",
    "tau-bench": r"traj\.content",
    "tau2-bench": r"simulations\.messages\.content",
    "aider": "",
}
# Marks of the format itself, around what was said.
FRAMING = re.compile(
    r"^(#### ?|> Running |> ?|# aider chat started.*|\w+ hook additional context: )|^\s*think:|^OK\.$"
    r"|^Tool result for \w+|</?(untrusted|hook)_context>"
)


@pytest.fixture(scope="module")
def corpus(shared):
    expected = json.loads((shared / "corpus/expected.json").read_bytes())
    del expected["_rule"]
    return {
        shared / "corpus" / name: (counts, read_steps(shared / "corpus" / name))
        for name, counts in expected.items()
    }


def test_every_file_has_its_counts(corpus):
    for path, (expected, runs) in corpus.items():
        found = {
            "format": runs[0][0]["source"],
            "runs": len({run[0]["id"] for run in runs}),
            "tool_calls": sum(step["kind"] == "call" for run in runs for step in run),
            "outcomes": Counter(run[-1].get("outcome", "unknown") for run in runs),
        }
        assert found == {name: expected[name] for name in found}, path


def test_runs_that_stand_in_two_files_have_one_id(corpus):
    ids = {run[0]["id"]: run[0]["source"] for _, runs in corpus.values() for run in runs}
    sources = Counter(ids.values())
    assert (sources["tau-bench"], sources["claude-code"], sources["codex"]) == (302, 23, 9)


def strings(value, path=""):
    if isinstance(value, dict):
        for name, item in value.items():
            yield from strings(item, f"{path}.{value['key'] if name == 'value' and 'key' in value else name}")
    elif isinstance(value, list):
        for item in value:
            yield from strings(item, path)
    elif isinstance(value, str):
        yield path[1:], value


def records(path):
    if path.suffix == ".eval":
        with zipfile.ZipFile(path) as archive:
            return [
                json.loads(archive.read(name)) for name in archive.namelist() if name.startswith("samples/")
            ]
    with suppress(ValueError):
        return json.loads(path.read_bytes())
    if path.suffix == ".md":
        return path.read_text(encoding="utf-8")
    found = []
    for line in path.read_bytes().splitlines():
        with suppress(ValueError):
            found.append(json.loads(line))
    return found


def lost(path, runs):
    """Lines that were said in the source and are in no step."""
    stored = "\n".join(leaves(runs))
    wanted = cache(re.compile(SAID[runs[0][0]["source"]]).fullmatch)
    said = {text for where, text in strings(records(path)) if wanted(where)}
    assert said, path
    # Some hosts wrap an output in JSON, of which the text is stored.
    wrapped = {text for text in said if text.startswith(('{"output":', '{\n  "returncode"'))}
    said = (said - wrapped) | {json.loads(text).get("output", "") for text in wrapped}
    unseen = set("\n".join(said).split("\n")) - set(stored.split("\n"))
    bare = (FRAMING.sub("", FRAMING.sub("", line.strip())).strip() for line in unseen)
    return [line for line in bare if line not in stored]


def test_everything_said_in_the_corpus_is_in_a_step(corpus):
    assert {path.name: gone[:3] for path, (_, runs) in corpus.items() if (gone := lost(path, runs))} == {}


def test_everything_said_to_a_real_client_is_in_a_step(shared):
    paths = [p for p in shared.glob("clients/*/transcripts/**/*.json*") if not p.name.endswith(".meta.json")]
    assert paths
    for path in paths:
        [run] = read_steps(path)
        assert lost(path, [run]) == [], path
        injected = [step["kind"] for step in run if re.search("Lesson:|MARK_(start|sub)", json.dumps(step))]
        assert set(injected) <= {"memory"}, path
