"""Whether git can still read the wiki's two histories. A power cut or a bad copy can leave it unable to."""

from collections.abc import Iterator
from contextlib import suppress

from wikitrace.errors import WikiError
from wikitrace.format.text import one_line, wt
from wikitrace.store.core import Store
from wikitrace.store.git import Git


def damaged_histories(store: Store, *, thorough: bool) -> Iterator[tuple[str, str]]:
    """Yield each damaged git folder, with what is wrong and what to do. `thorough` reads every file in it."""
    for git, rejoin in (
        (store.git, f", and {wt('sync --remote URL')} joins a remote again"),
        (store.trajectories_git, ""),
    ):
        with suppress(WikiError):  # reads need no git
            if git.dir.exists() and (fault := _fault(git, thorough)):
                advice = f"Move {git.dir} out of the wiki: the next write starts a new history{rejoin}"
                yield (
                    git.dir.relative_to(store.root).as_posix(),
                    f"git's history is damaged ({fault}). The files beside it are not affected. {advice}",
                )


def _fault(git: Git, thorough: bool) -> str:
    for path in git.dir.glob("objects/??/[0-9a-f]*"):
        with suppress(FileNotFoundError):  # packed meanwhile
            if not path.stat().st_size:
                return f"object {path.parent.name}{path.name[:8]} is empty"
    depth = [] if thorough else ["--connectivity-only"]
    no_index = {"GIT_INDEX_FILE": str(git.dir / "no-index")}  # a damaged one is made again by the next write
    done = git.attempt("fsck", "--no-dangling", "--no-reflogs", *depth, env=no_index)
    return one_line((done.stderr + done.stdout).decode(errors="replace"), 160) if done.returncode else ""
