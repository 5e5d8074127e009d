"""Sync and forget are killed before each write, rename, removal and git call. By default a few are tried."""

import os
import shutil
import sys
from itertools import count

import pytest

from tests.team import Team, assert_sound, edit, holders, learn, only_page, plain_git, session, settle, write
from wikitrace.curate.forget.plan import forget
from wikitrace.store import Store
from wikitrace.sync.exchange import sync

pytestmark = pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
strides = pytest.mark.parametrize("stride", [37, pytest.param(1, marks=pytest.mark.slow)])
SECRET = "plantedzebra"


def killed(work, moment):
    """Whether the work was cut short. Nothing is unwound, as with SIGKILL."""
    if not (child := os.fork()):
        moments = count()

        def audit(event, arguments):
            writes = event == "open" and isinstance(arguments[1], str) and set(arguments[1]) & set("wa")
            acts = event in ("subprocess.Popen", "os.rename", "os.remove") and arguments[-1] in (-1, None)
            piped = event == "open" and isinstance(arguments[0], int)
            if (event == "subprocess.Popen" or acts or writes) and not piped and next(moments) == moment:
                os._exit(9)

        try:
            sys.addaudithook(audit)
            work()
            os._exit(0)
        finally:
            os._exit(1)
    code = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    assert code in (0, 9)
    return code == 9


def each_kill(team, work, stride):
    saved = shutil.copytree(team.folder, team.folder.with_name("saved"))
    for moment in count(stride // 2, stride):
        if not killed(work, moment):
            break
        yield moment
        for folder in team.folder.iterdir():
            if (folder / ".git").exists():
                plain_git(folder, "fsck"), plain_git(folder / "trajectories", "fsck")
        shutil.rmtree(team.folder)
        shutil.copytree(saved, team.folder)
    assert moment > 30


@pytest.fixture
def team(tmp_path):
    (tmp_path / "team").mkdir()
    return Team(tmp_path / "team")


@strides
def test_a_killed_sync_loses_nothing(team, stride):
    first = team.start("first", "all")
    write(first, "insights/page.md", "# Title\n\nOld.\n")
    first, second = team.pair(first)
    key = learn(first, session("both"))
    learn(second, session("both", extra=[{"kind": "thought", "text": text} for text in "abcd"]))
    edit(first, "insights/page.md", "Old", "First")
    edit(second, "insights/page.md", "Old", "Second")
    sync(first)
    for moment in each_kill(team, lambda: sync(Store.open(second.root), share="all"), stride):
        second.settle()
        assert_sound(second)
        sync(second, share="all")
        settle(first, second)
        assert [first.read("insights/page.md").count(word) for word in ("First", "Second")] == [1, 1], moment
        assert first.read(key.trajectory) == second.read(key.trajectory) and len(first.run(key)) == 12


@strides
@pytest.mark.parametrize("who", ["purger", "old clone"])
def test_a_killed_purge_is_all_or_nothing_and_is_finished_by_the_next_sync(team, stride, who):
    first = team.start("first", "all")
    key, kept = learn(first, session(SECRET)[:2]), learn(first, session("kept"))
    first, second = team.pair(first)
    own = learn(second, session("own"))

    def purge():
        forget(Store.open(first.root), key.id, purge=True, yes=True)

    if who == "old clone":
        purge()
    victim, work = (first, purge) if who == "purger" else (second, lambda: sync(Store.open(second.root)))
    for moment in each_kill(team, work, stride):
        victim.settle()
        assert_sound(victim)
        if not first.records("forgotten"):
            assert first.run(key) and first.summary(key), moment
            continue
        settle(first, second)
        assert not holders(first.root, SECRET) and not holders(second.root, SECRET), moment
        assert {citation.run for citation in only_page(first).evidence} == {kept, own}, moment
