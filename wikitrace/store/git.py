"""The git program, run so that nothing in the user's environment or configuration can divert it.

Writes go through subprocess rather than GitPython, which cannot drop inherited variables and
takes longer to import than a commit takes to make.
"""

import os
import subprocess
import time
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path

from wikitrace.errors import Busy, WikiError

US = ("WikiTrace", "wikitrace@localhost")

_KEPT = (
    "GIT_SSH",
    "GIT_SSL",
    "GIT_ASKPASS",
    "GIT_EXEC_PATH",
    "GIT_PROXY",
    "GIT_CONFIG_GLOBAL",
    "GIT_CONFIG_SYSTEM",
    "GIT_CONFIG_NOSYSTEM",
)
_CONFIG = {
    "core.hooksPath": os.devnull,
    "core.excludesFile": os.devnull,
    "core.attributesFile": os.devnull,
    "core.autocrlf": "false",
    "core.fsmonitor": "false",
    "core.quotePath": "false",
    "color.ui": "false",
    "commit.gpgSign": "false",
    "i18n.commitEncoding": "utf-8",
    "log.showSignature": "false",
    "gc.auto": "1500",
    "gc.autoDetach": "false",
    "maintenance.autoDetach": "false",
}


class GitError(WikiError):
    """Git refused."""


def environment() -> dict[str, str]:
    """For any git that we start: no inherited repository, our configuration, our name, no prompt."""
    env = {k: v for k, v in os.environ.items() if not k.startswith("GIT_") or k.startswith(_KEPT)}
    for index, (key, value) in enumerate(_CONFIG.items()):
        env |= {f"GIT_CONFIG_KEY_{index}": key, f"GIT_CONFIG_VALUE_{index}": value}
    env |= {"GIT_CONFIG_COUNT": str(len(_CONFIG)), "GIT_TERMINAL_PROMPT": "0", "LC_ALL": "C"}
    return env | {"GIT_LITERAL_PATHSPECS": "1"} | _identity("AUTHOR", US) | _identity("COMMITTER", US)


def _identity(role: str, who: tuple[str, str]) -> dict[str, str]:
    return {f"GIT_{role}_NAME": who[0], f"GIT_{role}_EMAIL": who[1]}


class Git:
    """One repository, named outright, so that a missing `.git` never leads to the project's own."""

    def __init__(self, folder: Path, timeout: float | None = None) -> None:
        self.folder = folder
        self.timeout = timeout  # seconds for each call, where a remote may never answer
        self.dir = folder / ".git"

    def attempt(
        self, *arguments: str, stdin: bytes = b"", env: Mapping[str, str] | None = None
    ) -> "subprocess.CompletedProcess[bytes]":
        where = (
            {"GIT_DIR": str(self.dir), "GIT_WORK_TREE": str(self.folder)} if arguments[0] != "init" else {}
        )
        try:
            return subprocess.run(
                ["git", *arguments],
                cwd=self.folder,
                env={**environment(), **where, **(env or {})},
                input=stdin,
                capture_output=True,
                timeout=self.timeout,
            )
        except subprocess.TimeoutExpired as error:
            raise GitError(f"git {arguments[0]} got no answer in {error.timeout:.0f} seconds.") from error
        except FileNotFoundError as error:
            raise WikiError("WikiTrace needs git to write. Install it, and put it on PATH.") from error

    def run(self, *arguments: str, stdin: bytes = b"", env: Mapping[str, str] | None = None) -> str:
        done = self.attempt(*arguments, stdin=stdin, env=env)
        if done.returncode and (b".lock" in done.stderr or b"could not lock" in done.stderr):
            self._outwait_locks()
            done = self.attempt(*arguments, stdin=stdin, env=env)
        if done.returncode:
            said = " ".join((done.stderr or done.stdout).decode(errors="replace").split())
            raise GitError(f"git {arguments[0]} failed in {self.folder}: {said} Mend that, and try again.")
        return done.stdout.decode(errors="surrogateescape")

    def ensure(self) -> None:
        if not (
            self.dir.is_file() or all((self.dir / part).exists() for part in ("HEAD", "objects", "refs"))
        ):
            self.folder.mkdir(parents=True, exist_ok=True)
            self.run("init", "--quiet", "--template=", "--initial-branch=main")

    def changes(self) -> dict[str, str]:
        """Each path that differs from the last commit, with git's two-letter state."""
        listing = self.run("status", "--porcelain", "-z", "--untracked-files=all", "--no-renames")
        return {row[3:]: row[:2] for row in listing.split("\0") if row and not row.endswith("/")}

    def commit(self, paths: Iterable[str], message: str, author: tuple[str, str] = US) -> bool:
        """Commit these paths as they are on disk. False if that changes nothing."""
        names = b"".join(os.fsencode(path) + b"\0" for path in paths)
        self.run("update-index", "--add", "--remove", "--replace", "-z", "--stdin", stdin=names)
        if self.attempt("diff", "--cached", "--quiet", "--no-ext-diff").returncode == 0:
            return False
        options = ("--quiet", "--no-verify", "--cleanup=whitespace", "--file=-")
        text = message.replace("\0", "").encode(errors="replace")
        self.run("commit", *options, stdin=text, env=_identity("AUTHOR", author))
        return True

    def person(self) -> tuple[str, str]:
        """Who edits by hand here: git's user, or else the login name."""
        name, email = (
            self.attempt("config", key).stdout.decode(errors="replace").strip()
            for key in ("user.name", "user.email")
        )
        return name or os.environ.get("USER") or os.environ.get("USERNAME") or "Editor", email or "localhost"

    def _outwait_locks(self) -> None:
        """A running git soon lets go. A lock that a killed one left behind is removed."""
        deadline = time.monotonic() + 3
        while locks := [*self.dir.glob("*.lock"), *self.dir.glob("refs/**/*.lock")]:
            if not self._in_use(locks):
                for lock in locks:
                    lock.unlink(missing_ok=True)
            elif time.monotonic() > deadline:
                raise Busy(
                    f"Another git holds {locks[0]}. Let it finish; if none is running, delete the file."
                )
            else:
                time.sleep(0.05)

    def _in_use(self, locks: list[Path]) -> bool:
        try:
            age = time.time() - max(lock.stat().st_mtime for lock in locks)
        except OSError:
            return True
        if not os.path.exists("/proc/self/cwd"):
            return age < 600
        for process in Path("/proc").glob("[0-9]*"):
            with suppress(OSError):
                if (process / "cwd").readlink() == self.folder and b"git" in (process / "comm").read_bytes():
                    return True
        return age < 1  # an editor's built-in git has no process of its own, but is quick
