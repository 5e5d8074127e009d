import pytest

from tests.made import make_page, make_run
from wikitrace.delivery.context import context_block

QUERY = "how do we drain the job queue before a deploy"
CORE, DECISION, REMARK = "Be brief.", "Let's use Postgres for the job queue", "A drain takes 40 seconds"
LESSON = "Drain the job queue before a deploy"


@pytest.fixture
def long_run(store):
    steps = [{"kind": "assistant", "text": f"Reading file {n}."} for n in range(520)]
    steps[122] = {"kind": "user", "text": f"{DECISION}, because ops runs it."}
    steps[200] = {"kind": "assistant", "text": f"{REMARK}."}
    steps[300] = {"kind": "user", "text": "Never log tokens."}
    make_run(store, steps=steps)
    make_page(store, "drain", title=LESSON, body="Stop the workers first. " * 30)
    (store.root / "core.md").write_text(f"<!-- a comment -->\n{CORE}\n")
    return store


def test_core_then_the_ledger_then_pages(long_run, wt):
    block = wt("ledger", QUERY, "--context", "--run", "3fa9", "--json").data
    assert block["refs"] == ["core", "3fa9c2d4:124", "3fa9c2d4:202", "drain", "3fa9c2d4:302"]
    assert f"{DECISION} (because ops runs it)" in block["text"] and "comment" not in block["text"]


@pytest.mark.parametrize("seen", [CORE, DECISION, REMARK, LESSON])
def test_nothing_that_is_still_in_the_window(long_run, seen):
    assert seen in context_block(long_run, QUERY, run="3fa9").text
    window = f"Earlier: {seen}, because ops runs it. {seen}."
    assert seen not in context_block(long_run, QUERY, run="3fa9", window=window).text


@pytest.mark.parametrize("budget", [1, 50, 80, 120, 200, 300])
def test_the_budget_holds(long_run, budget):
    block = context_block(long_run, QUERY, run="3fa9", budget=budget)
    assert block.tokens <= budget and (budget < 120 or DECISION in block.text)


def test_an_empty_wiki_gives_an_empty_block(store):
    assert context_block(store, QUERY).text == ""
