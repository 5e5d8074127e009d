"""Our own JSONL, as people write it."""

import json

import pytest

from wikitrace import Wiki


def stored(wt, *steps):
    lines = [{"kind": "run"}, {"kind": "call", "tool": "bash", "input": {"command": "make"}}, *steps]
    [run] = wt("import", "-", "--json", input="\n".join(map(json.dumps, lines))).data["runs"]
    return Wiki().open(f"{run['id']}:3").steps[0]


@pytest.mark.parametrize("call", [2, "2", 2.0, 3])
def test_a_result_finds_its_call(store, wt, call):
    assert stored(wt, {"kind": "result", "call": call, "text": "x"})["call"] == 2


@pytest.mark.parametrize(
    ("fields", "failed"),
    [
        ({"error": "false"}, False),
        ({"error": "True"}, True),
        ({"exit": 1}, True),
        ({"exit": 1, "error": False}, False),
    ],
)
def test_a_failure_is_read_as_it_was_meant(store, wt, fields, failed):
    assert stored(wt, {"kind": "result", "call": 2, "text": "x", **fields}).get("error", False) == failed


@pytest.mark.parametrize(
    ("word", "outcome"),
    [("Success", "success"), ("passed", "success"), (False, "failure"), ("meh", "unknown")],
)
def test_an_outcome_in_other_words_is_read_and_kept(store, wt, word, outcome):
    step = stored(wt, {"kind": "outcome", "outcome": word})
    assert step["outcome"] == outcome
    assert str(word).lower() in step["known"].lower()
