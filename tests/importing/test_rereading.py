"""Runs that release 43d88bd misread: importing them again, and replacing them."""

import json
import shutil
from pathlib import Path

import pytest

MISREAD = Path(__file__).parent / "misread"  # transcripts, and in `stored` what that release made of them
TYPED = {"rollout.jsonl": "Delete this line.", "history.md": "round the total"}


@pytest.fixture
def misread(wt, store):
    shutil.copytree(MISREAD / "stored", store.root / "trajectories", dirs_exist_ok=True)
    wt("compile")
    return store


def said(store, run):
    steps = map(json.loads, (store.root / run["path"]).read_text().splitlines())
    return [step["text"] for step in steps if step["kind"] == "user"]


@pytest.mark.parametrize("name", TYPED)
def test_a_misread_run_stays_as_it_is_until_it_is_forgotten_and_read_again(wt, misread, name):
    [old] = wt("import", MISREAD / name, "--json").data["runs"]
    assert old["state"] == "unchanged" and "Always" in " ".join(said(misread, old))
    assert "first remove it" in wt("import", MISREAD / name, "--again", old["id"], code=1).stderr
    for _ in range(2):
        wt("forget", old["id"], "--yes")
        assert "was forgotten" in wt("import", MISREAD / name, code=1).stderr
        [new] = wt("learn", MISREAD / name, "--again", old["id"][:8], "--json").data["runs"]
        assert (new["state"], said(misread, new)) == ("new", [TYPED[name]])
        assert wt("import", MISREAD / name, "--json").data["runs"] == [{**new, "state": "unchanged"}]
        old = new
    wt("check")


def test_only_the_run_that_is_named_comes_back_and_it_goes_on_growing(wt, store, project):
    sessions = [f"# aider chat started at 2026-01-0{day} 00:00:00\n\n#### Go.  \n\n" for day in (1, 2)]
    (history := project / "history.md").write_text("".join(sessions))
    private, wanted = (run["id"] for run in wt("import", history, "--json").data["runs"])
    for id in (private, wanted):
        wt("forget", id, "--yes")
    [again] = wt("import", history, "--again", wanted, "--json", code=1).data["runs"]
    history.write_text("".join([*sessions, "#### More.  \n"]))
    [grown] = wt("import", history, "--json", code=1).data["runs"]
    assert (grown["id"], said(store, grown)) == (again["id"], ["Go.", "More."])
