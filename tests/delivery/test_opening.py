"""What a session hears at its start."""

import re

from tests.hosts.scenes import configure
from wikitrace.delivery.session import Session
from wikitrace.format.citation import Citation
from wikitrace.format.page import add_line, render_page
from wikitrace.format.refs import RunKey
from wikitrace.format.text import tokens


def write(store, ref, title="Do the usual thing", body="Because.", day=None, **fields):
    """With a day, a page that a rule made of a run on another machine."""
    text = render_page(title, body, fields | ({"seal": "s0"} if day else {}))
    if day:
        cited = Citation(RunKey("3fa9c2d41b7e", day), "success", "user-said", range(2, 3), "words")
        text = add_line(text, "Evidence", cited.render("../"))
    path = store.root / f"insights/{ref}.md"
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)


def named(store):
    return re.findall(r"(?m)^([\w/-]+): ", Session(store, "codex", "s").start())


def test_core_and_always_lessons_come_whole_and_are_not_said_again(store):
    (store.root / "core.md").write_text("Releases are cut on Tuesdays.\n")
    write(store, "draft", "Open pull requests as drafts", "Pass --draft.", always=True, triggers=["gh pr"])
    write(store, "other", "Squash before a merge", "Use the button.")
    session = Session(store, "codex", "s")
    start = session.start()
    assert "Tuesdays.\n\ndraft: Open pull requests as drafts [unsourced]\n  Pass --draft.\nother: " in start
    assert "button" not in start and not session.before("Bash", {"command": "gh pr create"}).text


def test_people_come_first_then_what_recurs_is_recent_and_has_no_other_moment(store):
    write(store, "f-caught", day="2026-03-01", seen=4, triggers=["error: no such table"])
    write(store, "e-faded", day="2025-03-01", seen=4)
    write(store, "d-recent", day="2026-03-01", seen=4)
    write(store, "c-recurrent", day="2026-03-01", seen=8)
    write(store, "b-wish", day="2026-03-01", seen=4, kind="preference")
    write(store, "x-by-hand")
    write(store, "y-pinned", day="2025-03-01", pinned=True)
    write(store, "z-always", day="2025-03-01", always=True)
    assert [ref[0] for ref in named(store)] == list("zyxbcdef")


def test_a_large_wiki_keeps_a_persons_page_and_every_topic_within_the_budget(store):
    for number in range(300):
        write(store, f"build/job-{number}", day="2026-03-01", seen=4)
    write(store, "deploy/rare", day="2026-03-01", seen=3)
    write(store, "zz/never", "Never run migrations against production")
    refs, start = named(store), Session(store, "codex", "s").start()
    assert refs[0] == "zz/never" and "deploy/rare" in refs
    assert 2000 < tokens(start) <= 2200 and f"searches {302 - len(refs)} more lessons" in start


def test_when_always_lessons_overflow_each_is_at_least_named(store):
    configure(store, start=400)
    for number in range(8):
        write(store, f"rule-{number}", body="Many words. " * 30, always=True, triggers=[f"job{number}"])
    session = Session(store, "codex", "s")
    start = session.start()
    assert start.count("rule-") == 8 and tokens(start) < 440
    assert "Many words" in session.before("Bash", {"command": "job7"}).text


def test_a_long_name_is_given_by_as_many_words_as_open_it(store, wt):
    for name in (
        "pin-the-node-version-in-ci",
        "pin-the-python-version-in-ci",
        "sign-every-tag-before-a-push",
    ):
        write(store, f"work/{name}", name.replace("-", " "))
    assert sorted(named(store)) == ["pin-the-node", "pin-the-python", "sign-every"]
    assert "pin the python version" in wt("open", "pin-the-python").stdout
    assert "Nearest" in wt("open", "pin-the", code=1).output


def test_a_page_given_by_a_short_name_is_logged_under_its_ref(store, wt):
    write(store, "work/sign-every-tag-before-a-push")
    assert "before-a-push" not in Session(store, "codex", "s").start()
    [said] = wt("events", "--kind", "inject", "--json").data["events"]
    assert said["refs"] == ["work/sign-every-tag-before-a-push"]
