"""Putting right a merge that plain git or a pull request made, by the rules that sync merges with."""

from collections import defaultdict

from wikitrace.curate.forget import history
from wikitrace.curate.forget.sweep import enforce, sweep
from wikitrace.curate.forget.tombstones import Tombstones
from wikitrace.format.page import conflict_line
from wikitrace.format.text import wt
from wikitrace.store import Store, files
from wikitrace.store.git import Git
from wikitrace.store.merging.lines import marked_sides
from wikitrace.store.merging.versions import is_page, merge_file, unmarked
from wikitrace.sync import trees
from wikitrace.sync.moves import fold_twins, markdown_paths, recount
from wikitrace.sync.remote import turn
from wikitrace.sync.renumber import adopt
from wikitrace.sync.requote import requote


def mend_merge(store: Store) -> list[str]:
    """What was mended, each as words that follow "Mended"."""
    with turn(store), store.lock():
        mended = _conclude(store)
        mended += _join_trajectories(store)
        mended += (
            f"the conflict in {path}" + f"; both wordings are kept, for {wt('review')}" * clash
            for path, clash in mend_markers(store).items()
        )
        tombstones = Tombstones.of(store)
        erased = enforce(store, tombstones) + sweep(store, tombstones.lasting(), runs=False)
        mended += (f"{path}, which held something forgotten" for path in erased)
        if history.purge(store, tombstones):
            mended.append("the history, which held something purged")
        history.collect(store)
        with store.write("Mend a merge") as change:
            folded = fold_twins(change)
            mended += (f"{path}, a twin that is now part of {home}" for path, (home, _) in folded.items())
            recount(change, {home for home, _ in folded.values()})
            pages = {path: change.read(path) for path in markdown_paths(change, "insights/")}
            requote(change, pages)
            mended += (f"citations in {path}" for path, text in pages.items() if change.read(path) != text)
    return mended


def mend_markers(store: Store) -> dict[str, bool]:
    """Each file that held conflict markers, and whether it now keeps two wordings."""
    found = {}
    with store.write("Merge what git left in conflict") as change:
        for path in _marked(store.git):
            text, clash = unmarked(path, old := change.read(path) or "")
            if text != old and conflict_line(old):
                change.put(path, text)
                found[path] = clash
        recount(change, filter(is_page, found))
    return found


def _marked(git: Git) -> list[str]:
    names = git.attempt("grep", "--untracked", "-lIz", "-e", "^>>>>>>> ").stdout if git.dir.exists() else b""
    return list(dict.fromkeys(filter(None, files.decode(names).split("\0"))))


def _conclude(store: Store) -> list[str]:
    """Finish a merge or a rebase that stopped at a conflict."""
    git, mended = store.git, list[str]()
    while (git.dir / "rebase-merge").exists() or (git.dir / "MERGE_HEAD").exists():
        merging = (git.dir / "MERGE_HEAD").exists()
        paths = _resolve(store, swap=not merging)
        mended += (f"the conflict in {path}" for path in paths)
        git.run("add", "--update")
        if (git.dir / "rebase-merge").exists():
            stopped = git.attempt("rebase", "--continue", env={"GIT_EDITOR": "true"}).returncode
            if stopped and not git.run("ls-files", "--unmerged"):
                break  # for another reason, which the store's next write reports
        else:
            git.run("commit", "--quiet", "--no-verify", "--message=Merge the shared wiki")
            mended.append("a merge that was left unfinished")
    return mended


def _resolve(store: Store, *, swap: bool) -> list[str]:
    """Git's three versions say more than its markers. A file without markers was settled by hand."""
    stages: dict[str, dict[str, str]] = defaultdict(dict)
    for row in filter(None, store.git.run("ls-files", "--unmerged", "-z").split("\0")):
        entry, _, path = row.partition("\t")
        stages[path][entry.split()[2]] = entry.split()[1]
    for path, ids in stages.items():
        versions, text = trees.texts(store.git, ids), store.read(path) or ""
        if conflict_line(text, unmerged=True) and {"2", "3"} <= versions.keys():
            ours, theirs = (versions[stage] for stage in ("32" if swap else "23"))
            if _untouched(text, ours + "\n" + theirs + "\n" + versions.get("1", "")):
                text = merge_file(path, versions.get("1"), ours, theirs)[0]
            files.replace(store.root / path, files.encode(unmarked(path, text)[0]))
    return list(stages)


def _untouched(marked: str, versions: str) -> bool:
    """False if a person has begun to settle the file, whose words must then be kept."""
    known = set(versions.split("\n"))
    return all(
        line in known or line[:7] in ("<" * 7, "|" * 7, "=" * 7, ">" * 7) for line in marked.split("\n")
    )


def _join_trajectories(store: Store) -> list[str]:
    git, joined = store.trajectories_git, []
    marked = {f"trajectories/{path}" for path in _marked(git)}
    with store.write("Join the copies of runs that two machines stored") as change:
        for key in (key for key in store.trajectory_files() if key.trajectory in marked):
            if sides := marked_sides(change.read(key.trajectory) or ""):
                adopt(change, key, sides[2], sides[1])
                joined.append(f"the two copies of run {key.short}, and the citations of it")
    if joined and (git.dir / "MERGE_HEAD").exists():
        git.run("commit", "--quiet", "--all", "--no-verify", "--message=Merge trajectories")
    return joined
