"""Wikis that share a bare remote, and sessions for them to learn from."""

import json
import subprocess

from wikitrace.curate.check import check
from wikitrace.importing import import_runs
from wikitrace.learn.pipeline import compile_runs
from wikitrace.sharing.clone import clone
from wikitrace.sharing.sync import sync
from wikitrace.store import Store
from wikitrace.store.create import create_store


def plain_git(folder, *arguments):
    return subprocess.run(["git", *arguments], cwd=folder, capture_output=True, check=True).stdout


class Team:
    def __init__(self, folder):
        self.folder, self.remote = folder, self.bare("remote.git", folder)
        self.url = self.remote.as_uri()

    @staticmethod
    def bare(name, folder):
        plain_git(folder, "init", "--quiet", "--bare", "--template=", "--initial-branch=main", name)
        return folder / name

    def start(self, name, share=None):
        """A wiki of its own making, whose history is unrelated to the others'."""
        store = create_store(self.folder / name)[0]
        sync(store, self.url, share)
        return store

    def clone(self, name):
        return Store.open(clone(self.url, self.folder / name).path)

    def pair(self, first):
        """Sync a wiki, and clone it."""
        sync(first, self.url)
        return first, self.clone("second")


def settle(*stores):
    """Sync until all have everything, and prove that they agree and are sound."""
    for store in (*stores, *stores[:-1]):
        sync(Store.open(store.root))
    assert len({plain_git(store.root, "rev-parse", "HEAD") for store in stores}) == 1
    for store in stores:
        assert_sound(store)


def assert_sound(store):
    problems = check(Store.open(store.root)).problems
    assert not problems, problems
    assert not store.git.changes(), store.git.changes()


def session(name, module="calc", extra=(), start="2026-01-02T03:04:05Z"):
    """An agent that finds that a script needs PYTHONPATH. Every step has its own key, as a host's would."""
    error = f"Traceback (most recent call last):\nModuleNotFoundError: No module named '{module}'"
    steps = [
        {"kind": "user", "text": f"Make check.py pass for {name}."},
        *extra,
        {"kind": "call", "tool": "bash", "input": {"command": "python3 check.py"}},
        {"kind": "result", "error": True, "exit": 1, "text": error},
        {"kind": "call", "tool": "bash", "input": {"command": "PYTHONPATH=src python3 check.py"}},
        {"kind": "result", "exit": 0, "text": "all 3 checks passed"},
        {"kind": "assistant", "text": "The checks pass."},
        {"kind": "outcome", "outcome": "success"},
    ]
    header = {"kind": "run", "session": name, "start": start, "task": steps[0]["text"]}
    calls = ({"call": line - 1} if step["kind"] == "result" else {} for line, step in enumerate(steps, 2))
    return [
        header,
        *({"key": json.dumps(step), **step, **call} for step, call in zip(steps, calls, strict=True)),
    ]


def learn(store, steps):
    """Import and compile. Gives the run's key."""
    source = store.root.parent / f"{store.root.name}.jsonl"
    source.write_text("".join(json.dumps(step) + "\n" for step in steps))
    store = Store.open(store.root)
    (run,) = import_runs(store, source).runs
    compile_runs(store)
    return next(key for key in store.trajectory_files() if key.id == run.id)


def edit(store, path, old, new):
    text = store.read(path)
    assert old in text
    (store.root / path).write_text(text.replace(old, new, 1))


def write(store, path, text):
    (store.root / path).parent.mkdir(parents=True, exist_ok=True)
    (store.root / path).write_text(text)


def only_page(store):
    (ref,) = store.page_files()
    return store.page(ref)


def objects(repository):
    """Every object's bytes, whether or not anything points at it."""
    return plain_git(repository, "cat-file", "--batch-all-objects", "--batch")


def holders(folder, text):
    """The files, file names and git repositories under a folder that hold a string."""
    needle = text.lower().encode()
    paths = list(folder.rglob("*"))
    found = [
        p
        for p in paths
        if text.lower() in p.name.lower() or (p.is_file() and needle in p.read_bytes().lower())
    ]
    repositories = [p.parent for p in (folder / "objects", *paths) if p.name == "objects" and p.is_dir()]
    return found + [p for p in set(repositories) if needle in objects(p).lower()]
