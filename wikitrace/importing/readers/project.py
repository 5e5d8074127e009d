"""A project, as a reader needs it to find the sessions that an agent had there."""

import os
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path

from wikitrace.errors import WikiError
from wikitrace.importing.readers.drafts import dig
from wikitrace.importing.readers.parsing import MB, parse_line
from wikitrace.store.locate import git_common_dir

_OPENING_LINES = 50


def home(variable: str, default: str) -> Path:
    """Return an agent's own folder: the one that an environment variable names, or else one at home."""
    return Path(os.environ.get(variable) or Path.home() / default)


class Project:
    """`trees` are the project's folder and its worktrees, which share one wiki."""

    def __init__(self, folder: Path) -> None:
        trees = [folder.absolute(), folder.resolve()]
        if common := git_common_dir(folder):
            for link in common.glob("worktrees/*/gitdir"):
                with suppress(OSError):
                    trees.append((link.parent / os.fsdecode(link.read_bytes()).strip()).resolve().parent)
        self.trees = list(dict.fromkeys(trees))

    def holds(self, folder: object) -> bool:
        """Tell whether a value is the path of a folder in one of the trees."""
        return isinstance(folder, str) and any(Path(folder).is_relative_to(tree) for tree in self.trees)

    def transcripts_in(self, folders: Iterable[Path], *cwd: str) -> Iterator[Path]:
        """Yield the JSONL files below `folders` that ran here. `cwd` is the path of keys that says where."""
        for folder in folders:
            yield from (path for path in sorted(folder.rglob("*.jsonl")) if self.holds(_first(path, cwd)))


def _first(path: Path, keys: tuple[str, ...]) -> object:
    """Return the first value under these keys in a file's opening lines."""
    with suppress(OSError, WikiError), path.open("rb") as file:
        for line in islice(iter(lambda: file.readline(4 * MB), b""), _OPENING_LINES):
            if value := dig(parse_line(line), *keys):
                return value
    return None
