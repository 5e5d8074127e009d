"""What becomes of the pages that the rules of format 1's first release made."""

import pytest

from tests.learn.rules.runs import FIX, add, bad, learn, refused, sh
from wikitrace import Wiki
from wikitrace.learn.pages.merge import Merge, Proposal
from wikitrace.learn.pages.rewording import seal
from wikitrace.trust.citations import cite

NO_DOCKER = "docker: command not found"


def old_page(store, run, key, quote):
    """Store a page as that release did, without `kind`, and drop the cache as an upgrade does."""
    learn(store)
    with store.write("Learn 1 lesson\n\nBy: rules") as change:
        merge = Merge(change)
        proof = cite(store.run(run), (3, 4), quote, "unknown")
        ref = merge.add(Proposal(key, "An old lesson", topic="old", evidence=(proof,)))
        seal(merge, ref)
    (store.local / "rules.db").unlink()
    return ref


@pytest.fixture
def outdated(store):
    run = add(store, refused("make fmt", "run the test"), sh("make test"))
    return run, old_page(store, run, "avoid make fmt", "run the test")


def test_a_page_that_the_rules_no_longer_make_is_retired_and_still_opens(store, outdated, git):
    _, ref = outdated
    assert [page.status for page in learn(store)] == ["retired"]
    assert "An old lesson" in Wiki().open(ref).text and Wiki().ls().insights == []
    assert "Retired as outdated:\n- An old lesson" in git(store.root, "log", "-1", "--format=%B")
    Wiki().revert()
    (store.local / "rules.db").unlink()
    assert [page.status for page in learn(store)] == ["active"]


@pytest.mark.parametrize("claim", ["reworded", "scoped", "pinned", "elsewhere"])
def test_a_page_that_a_person_had_a_hand_in_or_whose_run_is_elsewhere_stays(store, outdated, wt, claim):
    run, ref = outdated
    path = store.root / f"insights/{ref}.md"
    if claim == "reworded":
        path.write_text(path.read_text().replace("An old lesson", "My lesson"))
    elif claim == "scoped":
        path.write_text(path.read_text().replace("status:", "hosts: codex\nstatus:"))
    elif claim == "pinned":
        wt("review", ref, "--pin")
    else:
        (store.root / run.trajectory).unlink()
        add(store, sh("ls"))
    assert [page.status for page in learn(store)] == ["active"]


def test_a_page_that_the_rules_still_make_stays_and_gains_its_kind(store):
    add(store, *FIX)
    (page,) = learn(store)
    with store.write("Learn 1 lesson\n\nBy: rules") as change:
        merge = Merge(change)
        merge.set(page.ref, "kind", None)
        merge.set(page.ref, "triggers", None)
        seal(merge, page.ref)
    (store.local / "rules.db").unlink()
    assert [(page.status, page.kind) for page in learn(store)] == [("active", "pitfall")]


@pytest.mark.parametrize("way", ["deleted", "forgotten", "kept"])
def test_what_was_removed_under_an_old_key_does_not_come_back_as_a_theme(store, way):
    run = add(store, bad("docker ps", NO_DOCKER))
    ref = old_page(store, run, "dead end docker ps docker command not found", NO_DOCKER)
    if way == "deleted":
        (store.root / f"insights/{ref}.md").unlink()
    elif way == "forgotten":
        Wiki().forget(ref, yes=True)
    add(store, bad("docker ps", NO_DOCKER))
    listed = [page.title for page in learn(store) if page.status != "retired"]
    assert listed == (["`docker ps` keeps failing with `docker: command not found`"] if way == "kept" else [])
