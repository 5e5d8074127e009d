"""The child process of a purge: git-filter-repo, with the tombstones on stdin as its rules."""

import json
import sys
from typing import Any

import git_filter_repo

from wikitrace.sharing.purge import MARK, REWRITTEN, marked
from wikitrace.sharing.sweep import SWEPT
from wikitrace.store.erasing.eraser import Eraser
from wikitrace.store.erasing.tombstones import Tombstones
from wikitrace.store.files import decode, encode

# No commit is pruned or renamed in a message, so that what becomes of one depends on its ancestors alone.
_OPTIONS = (
    "--force --quiet --prune-empty=never --prune-degenerate=never --preserve-commit-hashes "
    f"--replace-refs=update-no-add --refs {REWRITTEN}"
)


class _Rewrite:
    def __init__(self, tombstones: Tombstones) -> None:
        self.ids = tombstones.ids
        self.eraser = Eraser(tombstones)
        self.removing = len(tombstones.texts) < len(tombstones.rows)
        self.lost = False  # whether the commit at hand wrote something that is now gone

    def file(self, name: bytes, mode: bytes, blob: Any, repository: Any) -> tuple[bytes, bytes | None, Any]:
        path = decode(name)
        if mode == b"160000":
            return name, mode, blob
        old = decode(repository.get_contents_by_identifier(blob))
        new = self.eraser.text(path, old)
        self.lost |= new != old and self.removing
        if new is not None and new != old:
            blob = repository.insert_file_with_contents(encode(new))
        return encode(self.eraser.path(path)), None if new is None else mode, blob

    def commit(self, commit: Any, metadata: Any) -> None:
        for change in commit.file_changes:
            if change.type == b"D":
                self.lost |= self.eraser.drops(decode(change.filename))
                change.filename = encode(self.eraser.path(decode(change.filename)))
        message = decode(commit.message)
        ids = self.ids | set(MARK.findall(message))
        # A message names the runs and the titles of what its commit wrote.
        if message.strip() != SWEPT and (self.lost or any(run[:8] in message for run in self.eraser.runs)):
            message = f"{(message.split() or ['Change'])[0]} (details purged)\n"
        message = self.eraser.scrubber.name(message)
        commit.message = encode(message if commit.parents else marked(message, ids))
        self.lost = False


if __name__ == "__main__":
    rewrite = _Rewrite(Tombstones(json.load(sys.stdin)))
    options = git_filter_repo.FilteringOptions.parse_args(_OPTIONS.split())
    git_filter_repo.RepoFilter(options, file_info_callback=rewrite.file, commit_callback=rewrite.commit).run()
