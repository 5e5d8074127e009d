"""What plain git can leave a repository in the middle of: a merge, a rebase, or no branch.

A commit made there would be lost or would mislead. So a writer first puts it right, keeping both sides and
every word that a person wrote. Where that takes a choice, or the person's git is still running, it refuses.
"""

from collections import defaultdict

from wikitrace.errors import Busy
from wikitrace.format.page import conflict_line
from wikitrace.format.text import wt
from wikitrace.store import files
from wikitrace.store.git import Git
from wikitrace.store.git_locks import outwait_git

_MAIN = "refs/heads/main"


def make_ready(git: Git) -> list[str]:
    """Mend a repository under the caller's lock. Return what was mended, as words that follow "Mended"."""
    git.ensure()
    mended = []
    while marker := next((name for name in ("rebase-merge", "MERGE_HEAD") if (git.dir / name).exists()), ""):
        verb = "merge" if marker == "MERGE_HEAD" else "rebase"
        if not outwait_git(git.folder, git.dir / marker):
            raise _in_the_middle(git, verb)
        if (git.dir / marker).exists():
            mended += _conclude_merge(git) if verb == "merge" else _continue_rebase(git)
    for marker, verb in (("rebase-apply/applying", "am"), ("rebase-apply", "rebase")):
        if (git.dir / marker).exists():
            raise _in_the_middle(git, verb)
    if git.dir.is_dir() and not (git.dir / "HEAD").read_bytes().startswith(b"ref:"):
        mended.append(f"a detached head, which is on {_attach(git).removeprefix('refs/heads/')} again")
    return mended


def _in_the_middle(git: Git, verb: str) -> Busy:
    return Busy(
        f"{git.folder} is in the middle of a git {verb}. Finish it, or run `git {verb} --abort` there."
    )


def _conclude_merge(git: Git) -> list[str]:
    mended = resolve_conflicts(git)
    git.run("commit", "--quiet", "--no-verify", "--message=Finish a merge")
    return [*mended, "a merge that was left unfinished"]


def _continue_rebase(git: Git) -> list[str]:
    """Continue a rebase that stopped at a conflict. Any other stop is one that its person asked for."""
    state = git.dir / "rebase-merge"
    if (state / "amend").exists() or not (state / "stopped-sha").exists():
        raise _in_the_middle(git, "rebase")
    mended = resolve_conflicts(git, swap=True)
    git.run("add", "--update")
    stopped = git.attempt("rebase", "--continue", env={"GIT_EDITOR": "true"}).returncode
    if stopped and not git.run("ls-files", "--unmerged"):
        raise _in_the_middle(git, "rebase")
    return mended


def resolve_conflicts(git: Git, *, swap: bool = False) -> list[str]:
    """Merge each file that git could not, and stage it. A file without markers was settled by hand."""
    stages: dict[str, dict[str, str]] = defaultdict(dict)
    for row in filter(None, git.run("ls-files", "--unmerged", "-z").split("\0")):
        entry, _, path = row.partition("\t")
        stages[path][entry.split()[2]] = entry.split()[1]
    for path, ids in stages.items():
        file = git.folder / path
        plain = file.is_file() and not file.is_symlink()
        if plain and conflict_line(text := files.decode(file.read_bytes()), unmerged=True):
            files.replace(file, files.encode(_merged(git, path, text, ids, swap)))
    git.stage(stages)
    return [f"the conflict in {path}" for path in stages]


def _merged(git: Git, path: str, text: str, ids: dict[str, str], swap: bool) -> str:
    """Merge a file from git's three versions, or from its markers if a person has begun to settle it."""
    from wikitrace.store.merging.versions import merge_file, unmarked

    if path.endswith(".jsonl") and not path.startswith("records/"):  # steps move, and so must their citations
        raise Busy(
            f"{git.folder} is in the middle of a git merge of two copies of a run. Run {wt('check --fix')}."
        )
    versions = {stage: git.run("cat-file", "blob", id) for stage, id in ids.items()}
    if {"2", "3"} <= versions.keys() and _untouched(text, "\n".join(versions.values())):
        ours, theirs = (versions[stage] for stage in ("32" if swap else "23"))
        text = merge_file(path, versions.get("1"), ours, theirs)[0]
    if conflict_line(text := unmarked(path, text)[0]):
        raise Busy(
            f"{git.folder / path} is in the middle of a merge. Remove its conflict markers, and try again."
        )
    return text


def _untouched(marked: str, versions: str) -> bool:
    known = set(versions.split("\n"))
    return all(
        line in known or line[:7] in ("<" * 7, "|" * 7, "=" * 7, ">" * 7) for line in marked.split("\n")
    )


def _attach(git: Git) -> str:
    """Move HEAD to the branch at this commit, or else to main if one of the two holds all of the other."""

    def branches(*which: str) -> list[str]:
        return git.run("for-each-ref", "--format=%(refname)", *which, "refs/heads").split()

    if (git.dir / "BISECT_LOG").exists():
        raise Busy(f"{git.folder} is on no branch. End the bisection with `git bisect reset`, and try again.")
    head, holders = git.resolve("HEAD"), branches("--contains=HEAD")
    if here := branches("--points-at=HEAD"):
        branch = _MAIN if _MAIN in here else here[0]
    elif not holders and (_MAIN in branches("--merged=HEAD") or not git.resolve(_MAIN)):
        git.run("update-ref", branch := _MAIN, head)
    elif _MAIN in holders:
        if git.attempt("checkout", "--quiet", "--no-overwrite-ignore", "main", "--").returncode:
            raise Busy(
                f"{git.folder} is on no branch, and has edits to files that main has changed since. "
                "Run `git switch --merge main` there, and try again."
            )
        return _MAIN
    else:
        raise Busy(
            f"{git.folder} is on no branch, at commits that main lacks. "
            f"Run `git switch main` there, then `git merge {head[:10]}` to keep them."
        )
    git.run("symbolic-ref", "HEAD", branch)
    return branch
