"""The remote's trajectories, seen through a cache that holds their names and none of their content.

The cache is a blobless repository under `.local/` with nothing checked out. `trajectories/` stays a whole
repository that needs no network, and that no commit of ours can make lose a file it never fetched.
"""

import re
from collections.abc import Collection, Iterable, Mapping

from wikitrace.store import Store, files, trees
from wikitrace.store.git import Git
from wikitrace.store.remote.connection import Remote, is_local

BRANCH = "refs/heads/trajectories"
_TRACKED = "refs/remotes/origin/trajectories"
_STORED = re.compile(r"[\w-]+/(?:\w+\.jsonl|images/\w+\.\w+)")


def stored_files(git: Git, commit: str, *folders: str) -> dict[str, str]:
    """Return the trajectories and images of a commit, by their path in the wiki."""
    found = trees.listing(git, commit, *folders).items()
    return {f"trajectories/{path}": id for path, id in found if _STORED.fullmatch(path)}


class SharedRuns:
    def __init__(self, store: Store, remote: Remote, timeout: float | None = None) -> None:
        self.store, self.remote = store, remote
        self.git = Git(store.local / "shared", timeout, like=store.git)
        self.tip = ""

    @property
    def ready(self) -> bool:
        return (self.git.dir / "ready").exists()

    def open(self) -> None:
        """Open the cache as it is. Make it anew if it is missing, damaged or of another remote."""
        url = self.remote.trajectories or self.remote.url
        if not self.ready or self._damaged() or Remote.of(self.git).url != url:
            self.drop()
            self.git.ensure()
            self.git.run("config", "--", "remote.origin.url", url)
            if is_local(url):  # a bare repository on disk filters only if it is told to
                self.git.run(
                    "config", "remote.origin.uploadpack", "git -c uploadpack.allowFilter upload-pack"
                )
            (self.git.dir / "ready").touch()
        self.tip = self.git.resolve(_TRACKED)

    def _damaged(self) -> bool:
        return bool(self.git.attempt("fsck", "--connectivity-only", "--no-dangling").returncode)

    def refresh(self) -> None:
        self.open()
        there = self.remote.fetch(
            self.git, "--depth=1", "--filter=blob:none", "origin", f"+{BRANCH}:{_TRACKED}"
        )
        self.tip = self.git.resolve(_TRACKED) if there else ""

    def condemn(self) -> None:
        """Mark the cache as not to be used again, even after a kill: it may hold what is being forgotten."""
        (self.git.dir / "ready").unlink(missing_ok=True)

    def drop(self) -> None:
        self.condemn()
        files.remove(self.git.folder)

    def download(self, ids: Collection[str]) -> None:
        """Fetch blobs in one request. Reading one that is not here would fetch it alone, and might prompt."""
        rows = self.git.run("rev-list", "--objects", "--missing=print", self.tip).split("\n") if ids else []
        if missing := {row[1:] for row in rows if row.startswith("?")}.intersection(ids):
            wanted = "\n".join([*sorted(missing), ""]).encode()
            self.remote.fetch(self.git, "--filter=blob:none", "--stdin", "origin", stdin=wanted)

    def read(self, id: str) -> str:
        return self.git.run("cat-file", "blob", id)

    def marks(self) -> set[str]:
        """Return the ids of the tombstones that have been carried out there."""
        message = self.git.run("log", "-1", "--format=%B", self.tip) if self.tip else ""
        return set(re.findall(r"(?m)^Forgot: (\w+)$", message))

    def add_text(self, text: str) -> str:
        return self.git.run("hash-object", "-w", "--stdin", stdin=files.encode(text)).strip()

    def add_files(self, paths: list[str]) -> dict[str, str]:
        names = files.encode("".join(f"../../{path}\n" for path in paths))
        ids = self.git.run("hash-object", "-w", "--no-filters", "--stdin-paths", stdin=names).split()
        return dict(zip(paths, ids, strict=True))

    def publish(self, edits: Mapping[str, str | None], marks: Iterable[str], *, purge: bool) -> None:
        """Commit and push the edits. A purge starts the history afresh, as it holds nothing of worth."""
        self.git.run("read-tree", self.tip or "--empty")
        rows = (
            f"{f'100644 {id}' if id else '0 ' + '0' * len(self.tip)}\t{path.removeprefix('trajectories/')}\n"
            for path, id in edits.items()
        )
        self.git.run("update-index", "--index-info", stdin=files.encode("".join(rows)))
        tree = self.git.run("write-tree", "--missing-ok").strip()
        message = "Share trajectories\n\n" + "".join(f"Forgot: {id}\n" for id in sorted(marks))
        parent = ("-p", self.tip) if self.tip and not purge else ()
        commit = self.git.run("commit-tree", *parent, tree, stdin=message.encode()).strip()
        self.remote.push(self.git, commit, BRANCH, replacing=self.tip if purge else "")
        self.git.run("update-ref", _TRACKED, commit)
        self.tip = commit
