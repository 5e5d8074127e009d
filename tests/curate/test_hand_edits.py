"""People win: whatever they write is listed and found, and keeps its bytes when we add to it."""

import pytest

from tests.curate.test_history import learn
from tests.format.test_page import ODD
from tests.made import ERROR, make_run
from wikitrace import Wiki


def test_odd_notes_are_listed_and_found_and_keep_their_bytes_through_a_compile(store):
    run, wiki = make_run(store), Wiki()
    (store.root / "insights").mkdir()
    notes = {
        f"odd-{name}": f"{head}\nA hand edit: oddword. Set PYTHONPATH.\n".encode()
        for name, head in ODD.items()
    }
    for ref, text in notes.items():
        (store.root / f"insights/{ref}.md").write_bytes(text)
    assert {insight.ref for insight in wiki.ls().insights} == set(notes)
    assert {hit.ref for hit in wiki.grep("oddword").hits} == set(notes)
    assert {hit.ref for hit in wiki.recall("oddword", limit=20)} == set(notes)

    for ref, text in notes.items():
        change = {"op": "support", "page": ref, "evidence": [{"quote": ERROR, "steps": "3-6"}]}
        wiki.submit(
            {"run": run.key.id, "why": "The import path was set at step 5.", "step": 5, "changes": [change]}
        )
        assert (store.root / f"insights/{ref}.md").read_bytes().startswith(text)
        assert [citation.quote for citation in store.page(ref).evidence] == [ERROR]


@pytest.mark.parametrize("place", ["", "my topic/deeper/"])
def test_a_compiled_page_that_was_reworded_and_moved_only_gains_a_line(store, wt, project, place):
    learn(wt, project, "one")
    [old] = store.root.glob("insights/**/*.md")
    text = (
        old.read_text()
        .replace("---\n", "\ufeff---\n# mine\nzip: 01234\nflag: no\n", 1)
        .replace("# Run", "# Do run")
    )
    new = store.root / f"insights/{place}renamed.md"
    new.parent.mkdir(parents=True, exist_ok=True)
    old.unlink()
    new.write_bytes(text.replace("\n", "\r\n").encode())
    before = new.read_bytes()
    learn(wt, project, "two")
    added = new.read_bytes().removeprefix(before)
    assert (added[:3], added.count(b"\r\n"), list(store.page_files())) == (b"- [", 1, [f"{place}renamed"])
    wt("check", "--fix")
    assert all(store.summary(key).insights == (f"{place}renamed",) for key in store.summary_files())
    assert Wiki().open(old.stem).ref == f"{place}renamed"


def test_a_notes_body_can_come_from_stdin(store, wt):
    ref = wt("note", "Deploy on Mondays", "--body", "-", "--json", input="Someone is there to watch.\n").data[
        "ref"
    ]
    assert store.page(ref).body == "Someone is there to watch."
