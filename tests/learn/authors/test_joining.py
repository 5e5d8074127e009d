"""When two lessons are one, whose words win, and how `kind`, `triggers` and `always` reach a page."""

from dataclasses import replace

import pytest

from tests.made import ERROR, FIXED, make_page, proof
from wikitrace import Wiki, WikiError
from wikitrace.learn.pages import rewording
from wikitrace.learn.pages.merge import Merge, Proposal
from wikitrace.learn.summaries.summarize import ensure_summary
from wikitrace.sdk.tools import call_tool

TITLE = "Run check.py with `PYTHONPATH=src`"
RULE = Proposal("fix:calc", "check.py failed twice", "It said so.", kind="pitfall", triggers=("calc",))


def by_rule(store, run, proposal=RULE):
    """Write or update a page as the rules do."""
    with store.write("Learn") as change:
        ensure_summary(change, run)
        merge = Merge(change)
        page = merge.page(merge.add(replace(proposal, evidence=(proof(run),))))
        if page.ref in merge.added:
            rewording.seal(merge, page.ref)
        elif rewording.untouched(merge, page):
            rewording.put_words(merge, page, proposal)
    return store.page(page.ref)


@pytest.mark.parametrize(
    ("one", "other", "conflict"),
    [
        ("Prefer pnpm over npm", "Prefer npm over pnpm", True),
        ("Run the migrations", "Stop running the migrations", True),
        ("Die Tests immer parallel ausführen", "Die Tests nie parallel ausführen", False),
        ("Запускайте тесты параллельно", "Не запускайте тесты параллельно", False),
        ("Start `python3 -s`", "Start `python3 -S`", False),
    ],
)
def test_notes_that_may_differ_are_both_kept_and_linked(store, stored, wt, one, other, conflict):
    stored([*FIXED, {"kind": "user", "text": "-s or -S?"}])
    wiki = Wiki()
    first, second = (wiki.note(title, body=f"{title}, I say.", quote=ERROR) for title in (one, other))
    assert [store.page(made.ref).body.partition(", I")[0] for made in (first, second)] == [one, other]
    assert f"insights/{first.ref}.md" in store.read(store.page(second.ref).path)
    assert ("conflict" in second.flags, wiki.tidy().merged) == (conflict, {})
    wt("check")


def test_a_note_never_overwrites_anothers_body_or_loses_its_occasion(store, stored):
    stored()
    wiki = Wiki()
    ref = wiki.note(TITLE, body="Do it in CI.", when="testing", quote=ERROR).ref
    wiki.note(TITLE, body="Do not do it in CI.", quote=ERROR)
    wiki.note(TITLE, when="releasing", quote=ERROR)
    page = store.page(ref)
    assert (page.body, page.when) == ("Do it in CI.", "testing")
    assert "Do not do it in CI." in page.proposed and "releasing" in page.proposed


def test_an_authors_words_replace_a_rules_at_once_and_for_good(store, stored, answer):
    ref = by_rule(store, stored()).ref
    written = answer(stored(), op="refine", page=ref, title=TITLE, body="`calc` lives in `src`.")
    page = by_rule(store, stored(), replace(RULE, title="check.py failed three times"))
    assert (written.action, page.title, page.seen, page.triggers) == ("reworded", TITLE, 3, ["calc"])


def test_words_whose_remedy_is_not_shown_do_not_replace_a_rules(store, stored, answer):
    ref = by_rule(store, stored()).ref
    assert answer(stored(), op="refine", page=ref, title="Run `git` for calc").action == "proposed"


def test_rules_keep_their_triggers_up_to_date_until_someone_else_sets_some(store, stored, answer):
    run, newer = stored(), replace(RULE, kind="howto", triggers=("No module",))
    by_rule(store, run)
    page = by_rule(store, run, newer)
    assert (page.kind, page.triggers) == ("howto", ["No module"])
    path = store.root / page.path
    text = path.read_text()
    path.write_text(text.replace('["No module"]', '["mine"]'))
    assert by_rule(store, run, newer).triggers == ["mine"]
    path.write_text(text)
    answer(stored(), op="support", page=page.ref, triggers=["check.py"])
    assert by_rule(store, run, newer).triggers == ["No module", "check.py"]


def test_every_door_sets_kind_and_triggers_on_a_page_that_it_starts_or_joins(store, stored, wt):
    stored()
    ref = wt("note", TITLE, "--quote", ERROR, "--kind", "howto", "--trigger", "a, b", "--json").data["ref"]
    assert Wiki().note(TITLE, triggers="check.py", kind="Pitfall").action == "labelled"
    call_tool(store.root, "note", {"title": TITLE, "triggers": ["calc"]})
    assert (store.page(ref).kind, store.page(ref).triggers) == ("pitfall", ["a, b", "check.py", "calc"])
    new = store.page(Wiki().correct(ref, title="Install it", kind="fact", triggers=["pip"], always=True).ref)
    assert (new.kind, new.triggers, new.asks_always) == ("fact", ["pip"], True)


@pytest.mark.parametrize(
    ("given", "mend"),
    [({"kind": "rule"}, "pitfall"), ({"triggers": ["x"]}, "2 to 200"), ({"triggers": [1]}, "list")],
)
def test_bad_labels_are_refused(store, given, mend):
    with pytest.raises(WikiError, match=mend):
        call_tool(store.root, "note", {"title": TITLE, **given})
    assert store.page_files() == {}


@pytest.mark.parametrize(
    ("then", "always"), [("--accept", True), ("--reject", False), ("a second session", True)]
)
def test_an_agents_always_waits_in_view(store, stored, wt, then, always):
    stored()
    written = Wiki().note(TITLE, quote=ERROR, always=True)
    assert "`always` waits" in str(written) and not store.page(written.ref).always
    assert wt("review", "--json").data["pages"][0]["reasons"] == ["always"]
    wt("check")
    if then.startswith("--"):
        wt("review", written.ref, then)
    Wiki().note(TITLE, quote=ERROR, run=stored().key.short if then != "--accept" else None)
    assert (store.page(written.ref).always, store.page(written.ref).status) == (always, "active")
    assert wt("review", "--json").data["pages"] == []


def test_check_names_a_bad_kind_or_always(store, wt):
    make_page(store, "p", kind="rule", always="often")
    shown = wt("check", code=1).stdout
    assert "p.md:3: unknown kind `rule`" in shown and "p.md:4: unknown always `often`" in shown
