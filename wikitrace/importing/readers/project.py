"""A project, as a reader needs it to find the sessions that an agent had there."""

import os
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import Any

from wikitrace.errors import WikiError
from wikitrace.importing.readers.drafts import as_text, dig
from wikitrace.importing.readers.packing import unpacked
from wikitrace.importing.readers.parsing import MB, parse_line
from wikitrace.store.git import Git
from wikitrace.store.locate import git_common_dir

Keys = tuple[str, ...]  # a path of keys into a record

_OPENING_LINES = 50
_EVERYONES_BRANCHES = {"main", "master", "trunk", "dev", "develop", "development", "staging", "HEAD"}


def home(variable: str, default: str) -> Path:
    """Return an agent's own folder: the one that an environment variable names, or else one at home."""
    return Path(os.environ.get(variable) or Path.home() / default)


class Project:
    """`trees` are the project's folder and its worktrees, which share one wiki."""

    def __init__(self, folder: Path) -> None:
        trees = [folder.absolute(), folder.resolve()]
        self._repository = git_common_dir(folder)
        if self._repository:
            for link in self._repository.glob("worktrees/*/gitdir"):
                with suppress(OSError):
                    trees.append((link.parent / os.fsdecode(link.read_bytes()).strip()).resolve().parent)
        self.trees = list(dict.fromkeys(trees))
        self.passed_over: dict[Path, str] = {}  # transcripts that may be the project's, each with the doubt

    def _git(self, *arguments: str) -> list[str]:
        if not self._repository:
            return []
        done = Git(self.trees[0]).attempt(*arguments, env={"GIT_DIR": str(self._repository)})
        return os.fsdecode(done.stdout).splitlines()

    @cached_property
    def _remotes(self) -> set[str]:
        lines = self._git("config", "--get-regexp", r"^remote\..*\.url$")
        return {_address(line.partition(" ")[2]) for line in lines}

    @cached_property
    def _branches(self) -> set[str]:
        """Return the names of the branches, here or on a remote, that not every project has."""
        refs = self._git("for-each-ref", "--format=%(refname)", "refs/heads", "refs/remotes")
        return {re.sub(r"^refs/(?:heads|remotes/[^/]+)/", "", ref) for ref in refs} - _EVERYONES_BRANCHES

    def holds(self, folder: object) -> bool:
        """Tell whether a value is the path of a folder in one of the trees."""
        return isinstance(folder, str) and any(Path(folder).is_relative_to(tree) for tree in self.trees)

    def resembles(self, folder: str) -> bool:
        """Tell whether a path has the project's name in it, or ends in that of one of its branches."""
        words = _words(folder)
        return _words(self.trees[0].name) in words or words.endswith(self._branch_endings)

    @cached_property
    def _branch_endings(self) -> tuple[str, ...]:
        return tuple(_words(branch.rpartition("/")[2]) for branch in self._branches)

    def claims(self, transcript: Path, cwd: str, branch: str = "", remote: str = "") -> bool:
        """Tell whether a session ran here, or in a worktree that has been removed since. Note any doubt."""
        if self.holds(cwd):
            return True
        gone = not os.path.exists(cwd)
        if remote and self._remotes:
            if _address(remote) not in self._remotes:
                return False
            if gone:
                return True
            self.passed_over[transcript] = "ran in another clone of this repository"
        elif gone and self.resembles(cwd):
            if branch in self._branches:
                return True
            self.passed_over[transcript] = "ran in a folder that is gone, and may be another project's"
        return False

    def transcripts_in(
        self, folders: Iterable[Path], *cwd: str, branch: Keys = (), remote: Keys = ()
    ) -> Iterator[Path]:
        """Yield the JSONL files below `folders` that ran here. `cwd` is the path of keys that says where.

        `branch` and `remote` lead to those of git, in the same record.
        """
        for folder in folders:
            for path in sorted(folder.rglob("*.jsonl*")):
                if path.name.endswith((".jsonl", ".jsonl.zst", ".jsonl.gz")):
                    try:
                        record = _first_with(path, cwd)
                    except (OSError, WikiError):
                        self.passed_over[path] = "could not be read"
                        continue
                    where = [as_text(dig(record, *keys)) if keys else "" for keys in (cwd, branch, remote)]
                    if record is None:
                        self.passed_over[path] = "named no working folder"
                    elif self.claims(path, *where):
                        yield path


def _words(name: str) -> str:
    """Return a name with a dash round each word, so that names are compared by whole words."""
    return re.sub(r"[\W_]+", "-", f"-{name}-").lower()


def _address(url: str) -> str:
    """Return a remote's host and path, which are the same over SSH and HTTPS."""
    bare = re.sub(r"^(?:[\w+]+://)?(?:[^@/]*@)?|(?:\.git)?/*$", "", url.strip())
    return re.sub(r":(?:\d+/)?", "/", bare, count=1).lower()


def _first_with(path: Path, keys: Keys) -> Any:
    """Return the first record in a file's opening lines that has a value under these keys."""
    with path.open("rb") as file, unpacked(file) as content:
        for line in islice(iter(lambda: content.readline(4 * MB), b""), _OPENING_LINES):
            if dig(record := parse_line(line), *keys):
                return record
    return None
