import pytest

from tests.made import ERROR, make_page, make_run, proof
from tests.team import write
from wikitrace import Wiki
from wikitrace.format.page import add_line


@pytest.fixture
def run(store):
    return make_run(store)


def queue(wt):
    return {page["ref"]: page["reasons"] for page in wt("review", "--json").data["pages"]}


def test_what_waits_is_shown_with_its_evidence_until_a_person_decides(store, run, wt):
    make_page(store, "sound", [proof(run)])
    make_page(store, "fetched", [proof(run)], status="candidate", outside="a web page")
    make_page(store, "guess", [proof(run)], status="candidate", thin="one remark")
    make_page(store, "disputed", [proof(run)], [proof(make_run(store, "b" * 12))])
    assert queue(wt) == {"disputed": ["conflict"], "fetched": ["candidate"], "guess": ["candidate"]}
    assert ERROR in wt("review").stdout
    for ref, verdict in (("disputed", "--accept"), ("fetched", "--accept"), ("guess", "--reject")):
        wt("review", ref, verdict)
    assert queue(wt) == {}
    assert {i.ref: i.flags for i in Wiki().ls().insights} == {
        "sound": [],
        "fetched": [],
        "disputed": ["conflict"],
    }


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_a_rewording_replaces_the_lesson_and_nothing_else(store, run, wt, newline):
    path = make_page(store, "p", [proof(run)], title="Old", body="Old body.\n\n## Notes\nMine.")
    before = path.read_text().replace("\n", newline)
    proposed = add_line(before, "Proposed", "### New\nNew body.").encode()
    for verdict, after in (("--reject", before), ("--accept", before.replace("Old", "New"))):
        path.write_bytes(proposed)
        assert queue(wt) == {"p": ["rewording"]}
        wt("review", "p", verdict)
        assert path.read_bytes().decode() == after


def test_a_pinned_page_comes_first(store, run, wt):
    for ref in ("a", "b"):
        make_page(store, ref, [proof(run)])
    wt("review", "b", "--pin")
    assert [insight.ref for insight in Wiki().ls().insights] == ["b", "a"]


def test_promote_shows_the_diff_first_and_can_be_repeated(store, run, wt, project):
    make_page(store, evidence=[proof(run)])
    agents = project / "AGENTS.md"
    agents.write_bytes(b"# Rules\r\n")
    line = "- Run check.py with PYTHONPATH=src (proof: `wt descend python/pythonpath`)"
    assert f"+{line}" in wt("promote", "pythonpath", "--to", agents, code=1).stdout
    assert agents.read_bytes() == b"# Rules\r\n"
    for _ in range(2):
        wt("promote", "pythonpath", "--to", agents, "--yes")
        wt("promote", "pythonpath", "--yes")
    assert agents.read_bytes().decode() == f"# Rules\r\n\r\n{line}\r\n"
    assert Wiki().ls().core == line


def test_a_flagged_page_is_promoted_only_by_force(store, run, wt):
    make_page(store, "p", [proof(run, "failure")])
    assert "failed-run" in wt("promote", "p", "--yes", code=1).stderr
    assert wt("promote", "p", "--yes", "--force", "--json").data["written"]


def test_a_person_who_has_checked_a_stale_page_can_say_so(store, run, wt, project):
    (project / "check.py").write_text("new")
    make_page(store, "p", [proof(run)], files=["check.py@00000000", "gone.py@00000000"])
    assert queue(wt) == {"p": ["stale"]}
    wt("review", "p", "--accept")
    assert (queue(wt), Wiki().open("p").flags) == ({}, [])
    (project / "check.py").write_text("newer")
    assert queue(wt) == {"p": ["stale"]}


def test_a_promoted_line_shows_what_has_become_of_its_lesson(store, run, wt):
    make_page(store, "python/p", [proof(run)])
    wt("promote", "p", "--yes")
    assert Wiki().ls().core.endswith("python/p`)")
    wt("review", "p", "--retire")
    assert Wiki().ls().core.endswith("python/p`) [retired]")
    wt("forget", "p", "--yes")
    assert "PYTHONPATH" not in store.read("core.md")


@pytest.mark.parametrize(
    "fields", ["status: merged\ninto: other", "status: retired\noutdated: no longer made"]
)
def test_a_new_status_drops_what_explained_the_old_one(store, wt, fields):
    write(store, "insights/page.md", f"---\n{fields}\nowner: me  # mine\n---\n# Page\n")
    wt("review", "page", "--accept")
    assert store.read("insights/page.md") == "---\nstatus: active\nowner: me  # mine\n---\n# Page\n"


def test_feedback_follows_a_page_through_a_merge_and_a_move(store, wt):
    write(store, "insights/old.md", "---\nstatus: merged\ninto: build/keeper\n---\n# Old\n")
    write(store, "insights/tools/keeper.md", "# Keeper\n")
    assert wt("feedback", "old", "--helped", "--json").data["ref"] == "tools/keeper"
    (store.root / "insights/tools/keeper.md").unlink()
    assert "merged into a page that is gone" in wt("feedback", "old", "--helped", code=1).stderr
