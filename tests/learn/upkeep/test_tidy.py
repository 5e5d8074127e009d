import pytest

from tests.made import make_page, make_run, proof
from wikitrace import Wiki
from wikitrace.learn.compiling import after_compile
from wikitrace.store import Store


def compiled(store, ref, title, run):
    path = make_page(store, ref, [proof(run)], title=title, key=f"lesson:{ref}")
    with store.write("File it") as change:
        change.record("lessons", {"key": f"lesson:{ref}", "ref": ref})
    return path


@pytest.fixture
def crowded(store):
    run = make_run(store)
    titles = [
        "Fetch git tags",
        "Sign git commits",
        "Prune git remotes",
        "Pin docker images",
        "Slim docker layers",
    ]
    for number, title in enumerate(titles):
        compiled(store, f"tools/page{number}", title, run)
    (store.root / "insights/tools/mine.md").write_text("# Squash git history\nSee [it](page0.md).\n")
    (store.root / "wikitrace.yaml").write_text("format: 1\ntidy:\n  fan_out: 2\n  every: 2\n")
    return Wiki()


def test_twins_merge_but_opposites_and_a_persons_words_do_not(store):
    runs = [make_run(store, letter * 12) for letter in "abcd"]
    compiled(store, "a", "Set PYTHONPATH for the checks", runs[0])
    compiled(store, "b", "Always set PYTHONPATH for checks", runs[1])
    compiled(store, "c", "Never set PYTHONPATH for the checks", runs[2])
    edited = compiled(store, "d", "Set the PYTHONPATH for checks", runs[3])
    edited.write_text(edited.read_text().replace("otherwise", "otherwise, I found"))
    wiki = Wiki()
    assert wiki.tidy().merged == {"b": "a"}
    assert (store.page("a").seen, "Merged into: a" in wiki.open("b").text) == (2, True)
    assert (wiki.check().problems, wiki.tidy().merged) == ([], {})


def test_a_crowded_topic_splits_with_links_mended_and_old_refs_open(store, crowded, git):
    head = git(store.root, "rev-parse", "HEAD")
    planned = crowded.tidy(dry_run=True).moved
    assert git(store.root, "rev-parse", "HEAD") == head
    assert crowded.tidy().moved == planned
    assert crowded.ls("tools").topics == {"tools/git": 3, "tools/docker": 2}
    assert "tools/mine" in store.page_files()
    assert crowded.open("tools/page0").ref == "tools/git/page0"
    assert crowded.check().problems == []


def test_a_reverted_tidy_stays_undone(store, crowded, git):
    before = sorted(store.page_files())
    crowded.tidy()
    crowded.revert(git(store.root, "rev-parse", "HEAD"))
    assert (sorted(store.page_files()), crowded.tidy().moved, crowded.check().problems) == (before, {}, [])


def test_tidy_runs_every_so_many_compiles(crowded):
    assert [bool(after_compile(Store.open())) for _ in range(2)] == [False, True]
