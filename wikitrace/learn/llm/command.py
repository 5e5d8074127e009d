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
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from wikitrace.errors import WikiError
from wikitrace.format.text import clip, one_line
from wikitrace.learn.llm.backend import Backend, ModelError, Reply
from wikitrace.learn.llm.clients import Client
from wikitrace.learn.llm.config import Config, config_path
from wikitrace.model.own_calls import COMPILER_MARK


def connect(config: Config) -> Backend:
    program, *given = _words(config.command)
    client = config.client
    words = [program, *(client.arguments(given) if client else given)]
    return lambda prompt, schema: _run(words, client, f"{COMPILER_MARK}\n{prompt}", config.timeout)


def _words(command: str) -> list[str]:
    try:
        program, *given = [word.strip('"') for word in shlex.split(command, posix=sys.platform != "win32")]
    except ValueError as error:
        raise WikiError(f"The model's command cannot be read: {error}. Mend {config_path()}.") from error
    if not (found := shutil.which(os.path.expanduser(program))):
        raise WikiError(f"The model's command, {program}, is not installed. Mend {config_path()}.")
    return [os.path.abspath(found), *given]


def _run(words: list[str], client: Client | None, prompt: str, timeout: float) -> Reply:
    """Run the command on a prompt.

    Files stand in for pipes, which a child's own children could hold open for ever.
    """
    name = Path(words[0]).name
    environment = os.environ | (client.environment if client else {}) | {"WIKITRACE_CHILD": "1"}
    with TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
        given, out, err, folder = (Path(scratch, part) for part in ("in", "out", "err", "work"))
        folder.mkdir()
        given.write_bytes(prompt.encode(errors="replace"))
        try:
            with (
                open(given, "rb") as stdin,
                open(out, "wb") as stdout,
                open(err, "wb") as stderr,
                _child(
                    words, stdin=stdin, stdout=stdout, stderr=stderr, cwd=folder, env=environment
                ) as child,
            ):
                code = child.wait(timeout)
        except subprocess.TimeoutExpired as error:
            raise ModelError(
                f"{name} gave no reply in {timeout:g} s, and was stopped.", billed=True
            ) from error
        except OSError as error:
            raise ModelError(f"{name} could not be started: {error.strerror}.") from error
        output, complaint = (path.read_bytes().decode(errors="replace") for path in (out, err))
    reply = _read(client, output)
    if code:
        said = one_line(reply.text if client and reply.text.strip() else f"{output} {complaint}")
        raise ModelError(f"{name} exited with {code}: {clip(said, 300).rstrip('.')}.")
    return reply


def _read(client: Client | None, output: str) -> Reply:
    """Output in any other form than the client's JSON is the reply itself."""
    with suppress(ValueError, LookupError, TypeError, AttributeError):
        if client:
            return client.read(output)
    return Reply(output)


@contextmanager
def _child(words: list[str], **options: Any) -> Iterator["subprocess.Popen[bytes]"]:
    with _unwinding_on_signals() as release:
        child = subprocess.Popen(words, start_new_session=True, **options)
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
    """Make each signal that would end us act as Ctrl-C, since it does not reach the child's group.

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
