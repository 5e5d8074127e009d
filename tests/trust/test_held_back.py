import pytest

from tests.made import make_page, make_run, proof
from wikitrace.store import Store
from wikitrace.trust.flags import UNSAFE, held_back


@pytest.mark.parametrize(
    ("fields", "proved", "reason"),
    [
        ({"thin": "it rests on one remark"}, True, ""),
        ({"thin": UNSAFE}, True, UNSAFE),
        ({"outside": "it draws on a fetched page"}, True, "it draws on a fetched page"),
        ({}, False, "it has no proof yet"),
        ({"status": "active"}, False, ""),
    ],
)
def test_a_doubt_flags_a_page_and_only_a_risk_holds_it_back(store, fields, proved, reason):
    evidence = [proof(make_run(store))] if proved else []
    make_page(store, "lesson", evidence, **{"status": "candidate", **fields})
    assert held_back(store, store.page("lesson")) == reason


def test_a_wiki_that_reviews_holds_a_page_until_it_is_accepted(store, wt):
    make_page(store, "lesson", [proof(make_run(store))], status="candidate")
    (store.root / "wikitrace.yaml").write_text("compile: {review: true}\n")
    store = Store.open(store.root)
    assert "review" in held_back(store, store.page("lesson"))
    wt("review", "lesson", "--accept")
    assert held_back(store, store.page("lesson")) == ""
