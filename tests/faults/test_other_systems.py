"""What macOS and Windows do differently, as far as it can be shown on any system."""

import os
import sys

import pytest

from tests.team import write
from wikitrace.store import files
from wikitrace.store.trees import may_share


def test_a_rename_of_case_alone_never_deletes_the_page(store):
    write(store, "insights/Page.md", "# Page\n")
    old, new = store.root / "insights/Page.md", store.root / "insights/page.md"
    if not new.exists():
        os.link(old, new)  # one file under two names, as where case is ignored
    with store.write("Rename") as change:
        change.put("insights/page.md", "# Page\n")
        change.put("insights/Page.md", None)
    assert old.exists() and new.exists()


def test_a_file_that_a_reader_has_open_is_replaced_once_it_lets_go(project, monkeypatch):
    refusals, replace = [PermissionError()] * 2, os.replace

    def as_on_windows(source, target):
        if refusals:
            raise refusals.pop()
        replace(source, target)

    with monkeypatch.context() as patch:
        patch.setattr(sys, "platform", "win32")
        patch.setattr(os, "replace", as_on_windows)
        files.replace(project / "page.md", b"New")
    assert [path.read_bytes() for path in project.iterdir()] == [b"New"]


@pytest.mark.parametrize(
    "path", [r".local\writer", ".git./config", ".GIT /config", ".git::x/config", "a/../b"]
)
def test_a_remote_cannot_reach_our_own_files_by_a_windows_spelling(path):
    assert not may_share(path) and may_share(".gitignore") and may_share("insights/local/git.md")
