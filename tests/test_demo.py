"""A newcomer's first minute, in this process and from real installs."""

import json
import subprocess
import sys

import pytest

from tests.conftest import ROOT
from wikitrace import Wiki


def test_the_tour_overturns_a_lesson_from_a_failed_run(wt, project, store):
    tour = wt("demo", project / "tour", "--json").data
    said = {step["command"].split()[0]: step["output"] for step in tour["steps"]}
    assert "Flag failed-run" in said["open"]
    assert "read 3 of 5 rows" in said["descend"]
    wiki = Wiki(tour["path"])
    assert sorted((insight.status, insight.flags) for insight in wiki.ls().insights) == [("active", [])] * 2
    assert "--encoding latin-1" in said["ls"]
    assert wiki.check().problems == []
    assert store.trajectory_files() == {}


def test_the_tour_will_not_write_among_other_files(wt, project):
    (project / "report.py").write_text("mine")
    assert "not empty" in wt("demo", project, code=1).stderr


def test_shells_complete_commands_and_pages(store, monkeypatch):
    (store.root / "insights/git").mkdir(parents=True)
    (store.root / "insights/git/sign.md").write_text("Sign commits.\n")
    monkeypatch.setenv("_WT_COMPLETE", "bash_complete")
    for words, answer in (("wt des", "descend"), ("wt open si", "sign")):
        monkeypatch.setenv("COMP_WORDS", words)
        monkeypatch.setenv("COMP_CWORD", str(words.count(" ")))
        assert run(sys.executable, "-c", "from wikitrace.cli import run; run('wt')") == f"plain,{answer}\n"


def run(*command):
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.mark.slow
@pytest.mark.parametrize("source", ["wheel", pytest.param("git", marks=pytest.mark.exhaustive)])
def test_an_install_works_away_from_the_checkout(source, tmp_path, project):
    run(sys.executable, "-m", "venv", tmp_path / "venv")
    programs = tmp_path / "venv/bin"
    package = f"git+{ROOT.as_uri()}"
    if source == "wheel":
        run(programs / "pip", "wheel", "--no-deps", "--wheel-dir", tmp_path, ROOT)
        [package] = tmp_path.glob("wikitrace-*.whl")
    run(programs / "pip", "install", package)
    assert "--encoding latin-1" in run(programs / "wt", "demo", tmp_path / "tour")
    assert (
        len(json.loads(run(programs / "wikitrace", "learn", tmp_path / "tour/runs", "--json"))["runs"]) == 3
    )
    assert "PYTHONPATH=src" in run(programs / "python", "-m", "wikitrace", "ls")
