"""Sync and clone under the git that people have, and the settings that they give it."""

import os
import shutil

import pytest

from tests.team import Team, learn, plain_git, session, settle
from wikitrace.errors import WikiError
from wikitrace.sharing.forget import forget
from wikitrace.sharing.sync import sync
from wikitrace.store.create import create_store
from wikitrace.store.git import Git
from wikitrace.store.remote.fetch import fetch_run


@pytest.fixture
def team(tmp_path):
    return Team(tmp_path)


def configure(monkeypatch, settings):
    monkeypatch.setenv("GIT_CONFIG_COUNT", str(len(settings)))
    for index, (key, value) in enumerate(settings.items()):
        monkeypatch.setenv(f"GIT_CONFIG_KEY_{index}", key)
        monkeypatch.setenv(f"GIT_CONFIG_VALUE_{index}", value)


def test_settings_in_the_environment_apply_but_ours_win(team, store, monkeypatch):
    alias = str(team.folder / "alias.git")
    configure(
        monkeypatch, {f"url.{team.url}.insteadOf": alias, "commit.gpgSign": "true", "gpg.program": "false"}
    )
    key = learn(store, session("one"))
    assert key.summary in sync(store, alias).sent


def test_main_is_the_first_branch_that_a_remote_gets(team, store, monkeypatch):
    learn(store, session("one"))
    plain_git(team.remote, "config", "receive.hideRefs", "refs/heads/trajectories")
    with pytest.raises(WikiError, match="did not take the push"):
        sync(store, team.url, "all")
    assert plain_git(team.remote, "branch").split() == [b"*", b"main"]


def test_a_default_of_sha256_changes_nothing(team, monkeypatch):
    configure(monkeypatch, {"init.defaultObjectFormat": "sha256", "init.defaultRefFormat": "reftable"})
    store = create_store()[0]
    key = learn(store, session("one"))
    sync(store, team.url, "all")
    assert fetch_run(team.clone("other"), key) == ""


def test_a_wiki_that_uses_sha256_is_shared_and_cloned(team, store):
    shutil.rmtree(team.remote)
    plain_git(team.folder, "init", "--bare", "--object-format=sha256", team.remote)
    with pytest.raises(WikiError, match="--object-format=sha1"):
        sync(store, team.url)
    Git(team.folder / "wide/.wikitrace").ensure("sha256")
    wide = create_store(team.folder / "wide/.wikitrace")[0]
    kept, gone = (learn(wide, session(name)) for name in ("one", "two"))
    sync(wide, team.url, "all")
    other = team.clone("other")
    assert fetch_run(other, kept) == ""
    with pytest.raises(WikiError, match="uses SHA-256"):
        forget(wide, gone.id, purge=True, yes=True)
    forget(wide, gone.id, yes=True)
    settle(wide, other)
    assert list(other.summary_files()) == [kept]


@pytest.mark.skipif(os.name != "posix", reason="the old git is a shell script")
def test_a_git_that_is_too_old_is_named(tmp_path, monkeypatch, wt):
    (tmp_path / "git").write_text("#!/bin/sh\necho git version 2.25.1\n")
    (tmp_path / "git").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    assert "needs git 2.31 or later, and found 2.25" in wt("init", code=1).stderr
