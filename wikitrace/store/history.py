"""Reading the wiki's commits, through GitPython. Nothing here writes."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC
from typing import TYPE_CHECKING, NamedTuple

from wikitrace.errors import NotFound, WikiError
from wikitrace.format.refs import name_of
from wikitrace.store import files
from wikitrace.store.core import Store
from wikitrace.store.git import US, environment

if TYPE_CHECKING:
    import git


class FileEdit(NamedTuple):
    """One file in one commit. None is a file that was not there."""

    old_path: str
    path: str
    before: str | None
    after: str | None


class WikiCommit:
    """Valid while its `history` is open."""

    def __init__(self, commit: "git.Commit") -> None:
        self._commit = commit
        message = commit.message if isinstance(commit.message, str) else files.decode(commit.message)
        trailers = dict(re.findall(r"(?m)^(By|Runs): (.*)$", message))
        self.id = commit.hexsha
        self.time = commit.authored_datetime.astimezone(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")
        self.subject = message.partition("\n")[0]
        self.body = message.partition("\n\n")[2]
        self.by_hand = commit.author.email != US[1]
        self.by = str(commit.author.name) if self.by_hand else trailers.get("By", US[0])
        self.runs: list[str] = re.findall(r"\b[0-9a-f]{8,}\b", trailers.get("Runs", ""))
        self.parents = len(commit.parents)

    def edits(self, *paths: str) -> list[FileEdit]:
        from git import NULL_TREE

        commit, only = self._commit, paths or None
        diffs = commit.parents[0].diff(commit, only) if commit.parents else commit.diff(NULL_TREE, only)
        edits = []
        for diff in diffs:
            old, new = str(diff.a_path or diff.b_path), str(diff.b_path or diff.a_path)
            before, after = _text(diff.a_blob), _text(diff.b_blob)
            moved = old != new
            edits += [FileEdit(old, old, before, None)] * moved + [
                FileEdit(new, new, None if moved else before, after)
            ]
        return _with_moves(edits)


def _with_moves(edits: list[FileEdit]) -> list[FileEdit]:
    """Join a deletion and an addition of one file name. A move changes every link, so git would miss it."""
    gone = {edit.path.rpartition("/")[2]: edit for edit in edits if edit.after is None}
    joined, taken = [], set()
    for edit in edits:
        if edit.before is None and (old := gone.pop(edit.path.rpartition("/")[2], None)):
            edit = FileEdit(old.path, edit.path, old.before, edit.after)
            taken.add(old)
        joined.append(edit)
    return [edit for edit in joined if edit not in taken]


def _text(blob: "git.IndexObject | None") -> str | None:
    return None if blob is None else files.decode(blob.data_stream.read())


class WikiHistory:
    def __init__(self, repo: "git.Repo") -> None:
        self._repo = repo

    def commits(self, *paths: str, since: str = "") -> Iterator[WikiCommit]:
        """Yield commits, newest first, without merges. Paths are git pathspecs; `since` is a UTC time."""
        options = ["--no-merges", *([f"--since={max(since, '1971')} +0000"] if since else [])]
        if self._repo.head.is_valid():
            for name in self._repo.git.rev_list(*options, "HEAD", "--", *paths).split():
                yield WikiCommit(self._repo.commit(name))

    def commit(self, prefix: str) -> WikiCommit:
        from git import GitCommandError

        try:
            if re.fullmatch("[0-9a-f]{4,64}", prefix):
                return WikiCommit(
                    self._repo.commit(self._repo.git.rev_parse("--verify", f"{prefix}^{{commit}}"))
                )
        except GitCommandError:
            pass
        raise NotFound(f"No commit is called {prefix!r}.")


def page_pathspec(ref: str) -> str:
    """Return a git pathspec for a page, wherever it has been filed."""
    return ":(glob)insights/**/" + re.sub(r"([*?\[\\])", r"\\\1", name_of(ref)) + ".md"


@contextmanager
def history(store: Store) -> Iterator[WikiHistory]:
    """Open the history for one piece of work, since GitPython leaks in long-lived processes."""
    try:
        import git
    except ImportError as error:
        raise WikiError("WikiTrace needs git to read history. Install it, and put it on PATH.") from error
    folder = store.git.dir
    if not folder.is_dir():
        raise NotFound(f"{store.root} has no git history yet. The next write starts one.")
    # GitPython cannot drop inherited variables, so each one that could divert git is overridden.
    places = {"DIR": folder, "COMMON_DIR": folder, "WORK_TREE": store.root}
    places |= {"INDEX_FILE": folder / "index", "OBJECT_DIRECTORY": folder / "objects"}
    ours = {name: value for name, value in environment().items() if name.startswith("GIT_")}
    ours |= {f"GIT_{name}": str(place) for name, place in places.items()} | {"GIT_LITERAL_PATHSPECS": "0"}
    with git.Repo(store.root, expand_vars=False) as repo:
        repo.git.update_environment(**ours)
        yield WikiHistory(repo)
