"""Faults that would cost something quietly are named."""

import json
import shutil

import pytest

from tests.team import Team, edit, learn, only_page, session, write
from wikitrace.sharing.sync import sync


def transcript(project, ending="\n"):
    (project / "run.jsonl").write_text("\n".join(map(json.dumps, session("one")))[:-1] + ending)
    return project / "run.jsonl"


@pytest.mark.parametrize(
    ("settings", "said", "code"),
    [
        (
            "redact:\n  patterns: [A]\nredact:\n  emails: true\n",
            "`redact` is given twice, on lines 1 and 3",
            1,
        ),
        ("redact:\n  never: [a]\n  'never': []\n", "`redact.never` is given twice, on lines 2 and 3", 1),
        ("redact.never: [a]\nredact: {never: []}\n", "`redact.never` is given twice, on lines 1 and 2", 1),
        ("budget:\n  ls: 900\n  ls: 800\n", "`budget.ls` is given twice, on lines 2 and 3", 0),
    ],
)
def test_a_setting_that_is_given_twice_is_refused(store, project, wt, settings, said, code):
    write(store, "wikitrace.yaml", settings)
    assert said in wt("check", code=1).stdout
    assert said in wt("import", transcript(project, "}\n"), code=code).stderr
    assert len(store.trajectory_files()) == 1 - code


@pytest.mark.parametrize(
    ("path", "encoding"), [("core.md", "utf-16-le"), ("core.md", "utf-16"), ("insights/a.md", "utf-16-le")]
)
def test_utf16_is_named_and_not_passed_on(store, wt, path, encoding):
    write(store, path, "Be brief.\n")
    with open(store.root / path, "ab") as file:
        file.write("Use pnpm\r\n".encode(encoding))
    assert f"{path}:2: this is UTF-16" in wt("check", code=1).stdout
    listed = wt("ls").stdout
    assert "Be brief." in listed and "\ufffd" not in listed


@pytest.mark.parametrize(
    ("ending", "said"), [(",}\n", "invalid JSON"), (",}", "invalid JSON"), ("", "cut short")]
)
def test_a_last_line_that_is_not_read_is_named_and_read_once_mended(store, project, wt, ending, said):
    assert said in wt("import", transcript(project, ending), code=1).stderr
    assert wt("import", transcript(project, "}\n"), "--json").data["runs"][0]["outcome"] == "success"


def test_a_comma_after_the_last_record_costs_nothing(store, project, wt):
    assert wt("import", transcript(project, "},\n"), "--json").data["runs"][0]["outcome"] == "success"


@pytest.mark.parametrize("odd", ["\x9b", "\x7f", "\x85", "\u2028", "\ufffe", "\x1b"])
def test_a_control_character_leaves_the_summary_valid(store, wt, odd):
    header, *steps = session("one")
    key = learn(store, [{**header, "task_id": f"a{odd}b"}, *steps])
    assert store.summary(key).task_id == f"a{odd}b"
    wt("check")


def test_a_repository_is_told_that_it_uses_an_outer_wiki(store, project, wt, git, monkeypatch):
    source = transcript(project, "}\n")
    assert "outside this repository" not in wt("import", source).stderr
    git(project, "init", "client")
    monkeypatch.chdir(project / "client")
    for arguments in (["init"], ["import", source], ["learn", source]):
        assert f"{store.root}, which is outside this repository" in wt(*arguments).stderr
    wt("init", project / "client/.wikitrace")
    assert "outside this repository" not in wt("learn", source).stderr
    assert list(project.glob("client/.wikitrace/summaries/*/*.md"))


@pytest.mark.parametrize("folder", ["", "trajectories/"])
@pytest.mark.parametrize("left", [0, 20, None])
def test_a_damaged_history_is_named_and_the_advice_works(store, wt, git, folder, left):
    learn(store, session("one"))
    head = git(store.root / folder, "rev-parse", "HEAD")
    path = store.root / f"{folder}.git/objects/{head[:2]}/{head[2:]}"
    data = path.read_bytes()
    path.unlink()
    if left is not None:
        path.write_bytes(data[:left])
    assert f"{folder}.git: git's history is damaged" in wt("check", code=1).stdout
    assert wt("status", "--json").data["last_error"]["where"] == f"{folder}.git"
    shutil.move(store.root / f"{folder}.git", store.project / "damaged")
    learn(store, session("two"))
    assert "2 citations: no problems" in wt("check").stdout


def test_a_clone_says_what_it_cannot_check_or_brief(store, wt, tmp_path):
    learn(store, session("one"))
    _, clone = Team(tmp_path).pair(store)
    edit(clone, only_page(clone).path, "'calc'`\n", "'maths'`\n")
    there = ("--wiki", clone.root)
    assert "1 citation went unchecked, as the steps are not on this machine" in wt("check", *there).stdout
    assert "this quote cannot be checked" in wt("check", "--strict", *there, code=1).stdout
    assert "1 run that no author has read cannot be briefed" in wt("compile", "--brief", *there).stdout
    wt("check", "--strict")
    sync(store, share="all"), sync(clone)
    assert "does not say" in wt("check", "--strict", *there, code=1).stdout
