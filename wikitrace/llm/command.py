"""A command that reads a prompt on stdin and prints the reply, such as `claude -p` or `codex exec`.

It runs in an empty folder, in a process group of its own, which is killed however the call ends.
"""

import os
import shlex
import shutil
import signal
import subprocess
import sys
import threading
import tomllib
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from wikitrace.errors import WikiError
from wikitrace.format.text import clip, one_line
from wikitrace.llm import COMPILER_MARK
from wikitrace.llm.backend import Backend, ModelError, Reply
from wikitrace.llm.config import Config, config_path


def _claude(given: list[str]) -> list[str]:
    once = [] if {"-p", "--print"} & set(given) else ["-p"]
    return [*once, *given, "--tools", "", "--strict-mcp-config", "--no-session-persistence"]


def _codex(given: list[str]) -> list[str]:
    """Codex has no one switch for its tools. `apply_patch` has none, so the sandbox is read-only."""
    features = ("shell_tool", "unified_exec", "multi_agent", "view_image", "apps", "plugins")
    settings = ["sandbox_mode=read-only", "web_search=disabled", *(f"features.{f}=false" for f in features)]
    with suppress(OSError, ValueError):
        home = Path(os.environ.get("CODEX_HOME") or Path.home() / ".codex")
        servers = tomllib.loads((home / "config.toml").read_text(encoding="utf-8")).get("mcp_servers", {})
        settings += [f"mcp_servers.{name}.enabled=false" for name in servers]
    once = [] if {"exec", "e"} & set(given) else ["exec"]
    overrides = (word for setting in settings for word in ("-c", setting))
    return [*once, *given, "--skip-git-repo-check", "--ephemeral", *overrides]


# The clients that we know how to make answer once, with their tools off.
_CLIENTS = {"claude": _claude, "codex": _codex}


def connect(config: Config) -> Backend:
    words = _words(config.command)
    return lambda prompt, schema: _run(words, f"{COMPILER_MARK}\n{prompt}", config.timeout)


def _words(command: str) -> list[str]:
    try:
        program, *given = [word.strip('"') for word in shlex.split(command, posix=sys.platform != "win32")]
    except ValueError as error:
        raise WikiError(f"The model's command cannot be read: {error}. Mend {config_path()}.") from error
    if not (found := shutil.which(os.path.expanduser(program))):
        raise WikiError(f"The model's command, {program}, is not installed. Mend {config_path()}.")
    if client := _CLIENTS.get(Path(program).stem.lower()):
        given = client(given)
    return [os.path.abspath(found), *given]


def _run(words: list[str], prompt: str, timeout: float) -> Reply:
    """Files stand in for pipes, which a child's own children could hold open for ever."""
    name = Path(words[0]).name
    with TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
        given, out, err, folder = (Path(scratch, part) for part in ("in", "out", "err", "work"))
        folder.mkdir()
        given.write_bytes(prompt.encode(errors="replace"))
        try:
            with (
                open(given, "rb") as stdin,
                open(out, "wb") as stdout,
                open(err, "wb") as stderr,
                _child(words, stdin=stdin, stdout=stdout, stderr=stderr, cwd=folder) as child,
            ):
                code = child.wait(timeout)
        except subprocess.TimeoutExpired as error:
            raise ModelError(
                f"{name} gave no reply in {timeout:g} s, and was stopped.", billed=True
            ) from error
        except OSError as error:
            raise ModelError(f"{name} could not be started: {error.strerror}.") from error
        reply, complaint = (path.read_bytes().decode(errors="replace") for path in (out, err))
    if code:
        raise ModelError(f"{name} exited with {code}: {clip(one_line(f'{reply} {complaint}'), 300)}")
    return Reply(reply)


@contextmanager
def _child(words: list[str], **streams: Any) -> Iterator["subprocess.Popen[bytes]"]:
    environment = os.environ | {"WIKITRACE_CHILD": "1"}
    with _unwinding_on_signals() as release:
        child = subprocess.Popen(words, env=environment, start_new_session=True, **streams)
        try:
            release()
            yield child
        finally:
            if sys.platform == "win32":
                subprocess.run(["taskkill", "/F", "/T", "/PID", str(child.pid)], capture_output=True)
            else:
                with suppress(ProcessLookupError, PermissionError):
                    os.killpg(child.pid, signal.SIGKILL)
            child.wait()


@contextmanager
def _unwinding_on_signals() -> Iterator[Callable[[], None]]:
    """A signal to end us does not reach the child's group, so it must end us as Ctrl-C does.

    It is held back until what this yields is called: while a child starts, there is no handle to kill it by.
    """
    names = ("SIGINT", "SIGTERM", "SIGHUP") if threading.current_thread() is threading.main_thread() else ()
    numbers = [getattr(signal, name) for name in names if hasattr(signal, name)]
    usual = (signal.SIG_DFL, signal.default_int_handler)
    held: list[int] = []
    before = {
        n: signal.signal(n, lambda n, _: held.append(n)) for n in numbers if signal.getsignal(n) in usual
    }

    def release() -> None:
        for number in before:
            signal.signal(number, signal.default_int_handler)
        if held:
            raise KeyboardInterrupt

    try:
        yield release
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)
