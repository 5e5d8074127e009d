"""This project's past sessions, in the folders where hosts keep them."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from hashlib import sha256
from itertools import islice
from pathlib import Path

from wikitrace.errors import WikiError
from wikitrace.importing import opencode_db
from wikitrace.importing.readers.drafts import dig
from wikitrace.importing.readers.parsing import parse_line
from wikitrace.store import Store
from wikitrace.store.locate import NAME, git_common_dir


def project_of(store: Store) -> Path:
    """A wiki kept elsewhere serves the current folder. Its parent may be a home full of other projects."""
    return store.project if store.root.name == NAME else Path.cwd()


def _home(variable: str, name: str) -> Path:
    return Path(os.environ.get(variable) or Path.home() / name)


def _trees(project: Path) -> list[Path]:
    """The project and its worktrees, which share one wiki."""
    trees = [project.absolute(), project.resolve()]
    if common := git_common_dir(project):
        for link in common.glob("worktrees/*/gitdir"):
            with suppress(OSError):
                trees.append((link.parent / os.fsdecode(link.read_bytes()).strip()).resolve().parent)
    return list(dict.fromkeys(trees))


def _inside(folder: object, trees: list[Path]) -> bool:
    return isinstance(folder, str) and any(Path(folder).is_relative_to(tree) for tree in trees)


def _cwd(path: Path) -> object:
    with suppress(OSError, WikiError), path.open("rb") as file:
        for line in islice(iter(lambda: file.readline(1 << 22), b""), 50):
            record = parse_line(line)
            if cwd := dig(record, "cwd") or dig(record, "payload", "cwd"):
                return cwd
    return None


def _slug(tree: Path) -> str:
    return re.sub(r"[^A-Za-z0-9]", "-", str(tree))


def _claude_folders(trees: list[Path]) -> Iterator[Path]:
    """A slug loses the difference between `app/web` and `app-web`, so these are only candidates."""
    root = _home("CLAUDE_CONFIG_DIR", ".claude") / "projects"
    for tree in trees:
        yield from sorted(root.glob(f"{_slug(tree)[:199]}*"))


def _gemini_folders(trees: list[Path]) -> Iterator[Path]:
    """Named by a hash of the project's path, or in later versions marked with the path itself."""
    root = _home("GEMINI_CLI_HOME", "") / ".gemini/tmp"
    hashes = {sha256(os.fsencode(tree)).hexdigest() for tree in trees}
    for folder in sorted(root.glob("*/chats")):
        with suppress(OSError):
            marker = folder.parent / ".project_root"
            marked = marker.is_file() and _inside(os.fsdecode(marker.read_bytes()).strip(), trees)
            if marked or folder.parent.name in hashes or _names_hash(folder, hashes):
                yield folder


def _names_hash(folder: Path, hashes: set[str]) -> bool:
    for path in islice(folder.glob("session-*"), 1):
        with path.open("rb") as file:
            start = file.read(1000)
        return any(hash.encode() in start for hash in hashes)
    return False


def _codex_folders() -> list[Path]:
    return [_home("CODEX_HOME", ".codex") / name for name in ("sessions", "archived_sessions")]


def opencode_sessions(project: Path, database: Path) -> Iterator[bytes]:
    trees = _trees(project)
    return opencode_db.exports(database, lambda folder: _inside(folder, trees))


def _opencode_database(project: Path) -> list[Path]:
    path = _home("XDG_DATA_HOME", ".local/share") / "opencode/opencode.db"
    try:
        return [path] if path.is_file() and any(opencode_sessions(project, path)) else []
    except WikiError:
        return [path]  # Importing it will say what is wrong.


def session_folders(project: Path) -> list[Path]:
    """The folders to watch. They can hold other projects' sessions too, which `find_sessions` leaves out."""
    trees = _trees(project)
    folders = [*_claude_folders(trees), *_codex_folders(), *_gemini_folders(trees)]
    return [folder for folder in dict.fromkeys(folders) if folder.is_dir()]


def find_sessions(project: Path) -> list[Path]:
    """Transcripts of sessions that ran in the project, a folder of it or a worktree of it."""
    trees = _trees(project)
    found: list[Path] = []
    for folder in dict.fromkeys([*_claude_folders(trees), *_codex_folders()]):
        found += (path for path in sorted(folder.rglob("*.jsonl")) if _inside(_cwd(path), trees))
    for folder in _gemini_folders(trees):
        found += sorted(folder.rglob("*.json*"))
    found += _opencode_database(project)
    return found + [path for tree in trees if (path := tree / ".aider.chat.history.md").is_file()]
