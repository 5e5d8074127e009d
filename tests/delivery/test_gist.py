import json

import pytest

from wikitrace import Wiki
from wikitrace.delivery.file_outline import outline

SOURCE = '"""Sums."""\n\nclass Calc(Base):\n    def add(self, a,\n            b):\n        def inner(): ...\n'


@pytest.fixture
def file(store, project):
    (project / "src").mkdir()
    (project / "src/calc.py").write_text(SOURCE)
    return project / "src/calc.py"


def add_run(store, id, cwd, *steps, day="2026-01-02"):
    path = store.root / f"trajectories/{day}/{id * 12}.jsonl"
    path.parent.mkdir(parents=True, exist_ok=True)
    header = {"kind": "run", "task": "Mend the sum", "cwd": cwd, "start": day}
    path.write_text("".join(json.dumps(step) + "\n" for step in (header, *steps)))


def call(tool, **given):
    return {"kind": "call", "tool": tool, "input": given}


@pytest.mark.parametrize(
    ("name", "text", "parts"),
    [
        ("a.py", SOURCE, ["1 Sums.", "3 class Calc(Base)", "4  def add(self, a, b)"]),
        ("a.py", "def torn(:\n", ["1 def torn("]),
        (
            "a.go",
            "type T struct {\n}\nfunc (t T) Run() {\n\tif ok(x) {\n",
            ["1 type T struct", "3 func (t T) Run()"],
        ),
        (
            "a.ts",
            "export class A {\n  run(x: B): C {\n    for (x of y) {\n",
            ["1 export class A", "2  run(x: B): C"],
        ),
        ("a.c", "static int add(int a)\n{\n  add(1);\n}\n", ["1 static int add(int a)"]),
        ("a.md", "---\nx: 1\n---\n# One\n```\n# no\n```\nTwo\n---\n", ["4 One", "8  Two"]),
        ("a.h", "/*\n  function must be called\n*/\nint add(int a);\n", ["4 int add(int a);"]),
        ("a.toml", "[tool]\nname = 1\n", ["1 [tool]", "2  name"]),
        ("a.txt", "Dear all,\nhello.\n\nBye.\n", ["1 Dear all,", "4 Bye."]),
        (".env.local", "A=1\nB=two\n", ["1 A", "2 B"]),
        ("a.yml", "jobs:\n  test:\n    run: x\n", ["1 jobs", "2  test"]),
    ],
)
def test_outlines(name, text, parts):
    assert [f"{part.line} {' ' * part.depth}{part.text}" for part in outline(name, text)] == parts


def test_a_note_follows_the_content_and_says_when_it_changed(wt, file):
    wt("gist", file, "--set", "Adds numbers")
    file.write_bytes(SOURCE.replace("\n", "\r\n").encode())
    assert not wt("gist", file, "--json").data["changed"]
    file.write_text("def sub(): ...\n")
    now = wt("gist", "src/calc.py", "--json").data
    assert (now["note"], now["changed"], now["outline"][0]["text"]) == ("Adds numbers", True, "def sub()")
    assert "has changed" in wt("gist", file).stdout
    file.with_name("moved.py").write_text(SOURCE)
    assert "Adds numbers" in wt("gist", "src/moved.py").stdout
    wt("gist", file, "--set", "")
    assert "Adds numbers" not in wt("gist", file).stdout


def test_a_note_on_a_pdf_is_one_redacted_commit(store, project, git):
    (project / "a.pdf").write_bytes(b"%PDF-1.7\n\xff")
    secret, before = "ghp" + "_" + "a1" * 18, int(git(store.root, "rev-list", "--count", "HEAD"))
    for _ in range(2):
        made = Wiki(store.root).gist("a.pdf", note=f"Holds {secret}")
    assert (made.lines, made.size, made.outline) == (None, 10, [])
    assert made.note.startswith("Holds [redacted:") and secret not in git(store.root, "log", "-p")
    assert int(git(store.root, "rev-list", "--count", "HEAD")) == before + 1


def test_empty_files_do_not_share_a_note(store, project):
    for name in "ab":
        (project / name).touch()
    assert Wiki(store.root).gist("a", note="A marker").lines == 0
    assert Wiki(store.root).gist("b").note == ""


def test_a_worktree_shares_the_notes(store, project, file, git):
    for arguments in ("init",), ("add", "src"), ("commit", "-m", "Start"), ("worktree", "add", "../other"):
        git(project, *arguments)
    Wiki(store.root).gist(file, note="Adds")
    assert Wiki(store.root).gist("../other/src/calc.py").path == "src/calc.py"


def test_runs_that_touched_this_file_and_no_namesake(store, project, file):
    failed = {"kind": "result", "call": 4, "error": True}
    edits = [
        call("Read", file_path=str(file)),
        call("Edit", file_path=str(file)),
        call("Edit", file_path=str(file)),
    ]
    add_run(store, "a", str(project), *edits, failed, call("Bash", command="python ./src/calc.py"))
    patch = {
        "kind": "call",
        "tool": "apply_patch",
        "input": "*** Begin Patch\n*** Update File: src/calc.py\n",
    }
    add_run(store, "b", "/elsewhere", patch, day="2026-01-03")
    others = call("Bash", command="cat old/src/calc.py src/my_calc.py src/calc.pyc")
    add_run(store, "c", str(project), others, call("Write", file_path="notes.md", content="src/calc.py"))
    assert [(use.ref, use.did) for use in Wiki(store.root).gist(file).runs] == [
        ("bbbbbbbb:2", {"edited": 1}),
        ("aaaaaaaa:2-4,6", {"edited": 1, "read": 1, "used": 1, "failed": 1}),
    ]


def test_lessons_that_name_it(store, file):
    pages = {
        "bare": "# Round in `calc.py`.",
        "whole": "# Round\n\nSee src/calc.py.",
        "other": "# See lib/calc.py and my_calc.py",
        "gone": "---\nstatus: retired\n---\n# calc.py",
    }
    (store.root / "insights").mkdir(exist_ok=True)
    for ref, text in pages.items():
        (store.root / f"insights/{ref}.md").write_text(text)
    assert [lesson.ref for lesson in Wiki(store.root).gist(file).lessons] == ["bare", "whole"]


def test_a_long_outline_keeps_its_outer_parts(wt, file):
    file.write_text("".join(f"class C{n}:\n" + "    def go(self): ...\n" * 50 for n in range(10)))
    shown = wt("gist", file, "--budget", 100).stdout
    assert "class C9" in shown and "--budget" in shown and len(shown) < 450


def test_secrets_and_forbidden_files_are_not_shown(wt, store, project):
    (project / "a.txt").write_text("DB_PASSWORD=" + "hunter22")
    assert "hunter22" not in wt("gist", "a.txt").stdout
    (store.root / "wikitrace.yaml").write_text("format: 1\nredact:\n  never: ['*.txt']\n")
    assert wt("gist", "a.txt", "--json").data["outline"] == []
    assert "redact.never" in wt("gist", "a.txt", "--set", "x", code=1).stderr


@pytest.mark.parametrize("path", ["missing.py", "src"])
def test_what_is_no_file_is_a_clear_error(wt, file, path):
    assert "Give the path of one file" in wt("gist", path, code=1).stderr


def test_every_run_that_edited_it_is_named(wt, store, project, file):
    for at, letter in enumerate("abcdef12", 1):
        add_run(store, letter, str(project), call("Edit", file_path=str(file)), day=f"2026-01-0{at}")
    shown = wt("gist", file).stdout
    assert all(letter * 8 in shown for letter in "abcdef12")
