import pytest

from tests.made import make_page, make_run, proof
from wikitrace import Wiki
from wikitrace.store.events import log_event


@pytest.fixture
def page(store):
    return make_page(store, evidence=[proof(make_run(store))])


def problems(wt, *options, code=1):
    return [
        (p["path"], p["line"], p["message"])
        for p in wt("check", "--json", *options, code=code).data["problems"]
    ]


def test_a_sound_wiki_is_clean(page, wt):
    assert wt("check").stdout == "1 page, 1 citation: no problems.\n"


def test_a_false_quote_is_named_by_path_and_line(page, wt):
    page.write_text(page.read_text().replace("'calc'", "'math'"))
    [(path, line, message)] = problems(wt)
    assert (path, line) == ("insights/python/pythonpath.md", 9)
    assert "does not say" in message


def test_links_are_checked_but_not_in_code(page, wt):
    page.with_name("mine.md").write_text(
        "[[pythonpath|ok]] `[a](nowhere.md)` [web](https://example.org)\n[[gone]]\n[x](no.md)\n"
    )
    assert [line for _, line, _ in problems(wt)] == [2, 3]


def test_fix_mends_links_after_a_move_and_changes_nothing_else(page, store, wt, git):
    before = page.read_text()
    (store.root / "insights/mine.md").write_text("See [it](python/pythonpath.md#evidence).\r\n")
    moved = store.root / "insights/a b/c/pythonpath.md"
    moved.parent.mkdir(parents=True)
    page.rename(moved)
    assert len(problems(wt)) == 4
    assert problems(wt, "--fix", code=0) == []
    assert moved.read_text() == before.replace("../../", "../../../")
    assert store.read("insights/mine.md") == "See [it](../insights/a%20b/c/pythonpath.md#evidence).\r\n"
    assert git(store.root, "status", "--porcelain") == ""


def test_fix_unlists_a_deleted_page(page, wt):
    page.unlink()
    assert "--fix" in problems(wt)[0][2]
    assert problems(wt, "--fix", code=0) == []


def test_an_edited_trajectory_is_noticed(page, store, wt):
    [path] = store.root.glob("trajectories/*/*.jsonl")
    path.write_text(path.read_text().replace("all 3 checks", "no checks"))
    assert "1 stored step changed" in problems(wt)[0][2]


def test_status_shows_the_backlog_and_the_last_error(page, store):
    with open(next(store.root.glob("trajectories/*/*.jsonl")), "a") as file:
        file.write('{"kind":"user","text":"One more thing"}\n')
    log_event(store.root, "error", where="hook", message="the disk is full")
    status = Wiki().status()
    assert (status.runs, status.insights, status.pending) == (1, 1, 1)
    assert "hook: the disk is full" in str(status)


def test_fix_follows_a_page_that_was_renamed(page, store, wt):
    page.rename(page.with_name("renamed.md"))
    assert problems(wt, "--fix", code=0) == []
    assert [store.summary(key).insights for key in store.summary_files()] == [("python/renamed",)]


def test_conflict_markers_in_a_code_block_are_an_example(store, page, wt, git):
    text = "# Settle conflicts by hand\n\n```\n<<<<<<< HEAD\nours\n=======\ntheirs\n>>>>>>> other\n```\n"
    page.with_name("mine.md").write_text(text)
    assert problems(wt, "--fix", code=0) == []
    assert (store.read("insights/python/mine.md"), git(store.root, "status", "--porcelain")) == (text, "")
