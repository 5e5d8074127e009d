"""Whichever door a compile comes through, upkeep follows it."""

import json

import pytest

from tests.made import make_page, make_run
from wikitrace import Wiki
from wikitrace.sdk.tools import call_tool

ANSWER = json.dumps({"run": "3fa9c2d4", "step": 5, "why": "The import path was not set.", "changes": []})


def record(wiki):
    with wiki.record("Say hello.") as run:
        run.user("Hello.")


DOORS = {
    "wt compile": lambda wt, wiki: wt("compile"),
    "wt learn": lambda wt, wiki: wt("learn"),
    "wt compile --submit": lambda wt, wiki: wt("compile", "--submit", "-", input=ANSWER),
    "Wiki.compile": lambda wt, wiki: wiki.compile(),
    "Wiki.submit": lambda wt, wiki: wiki.submit(ANSWER),
    "Wiki.record": lambda wt, wiki: record(wiki),
    "the submit tool": lambda wt, wiki: call_tool(wiki.path, "submit", {"answer": ANSWER}),
}


@pytest.mark.parametrize("door", DOORS)
def test_a_page_with_a_bad_record_is_demoted_after_any_compile(store, wt, door):
    make_run(store), make_page(store)
    wt("review", "pythonpath", "--pin")
    for _ in range(4):
        wt("feedback", "pythonpath", "--hurt")
    wt("review", "pythonpath", "--unpin")
    assert store.page("python/pythonpath").status == "active"
    DOORS[door](wt, Wiki())
    assert store.page("python/pythonpath").status == "demoted"
