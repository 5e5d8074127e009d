"""`wt hook HOST`. Whatever happens, it exits 0 by its deadline, having printed one reply or nothing."""

import json
import os
import sys
import time
from _thread import allocate_lock, start_new_thread
from contextlib import suppress
from typing import NoReturn

from wikitrace.hosts import inbox
from wikitrace.hosts.payloads import HOSTS, Event
from wikitrace.store import Store
from wikitrace.store.locate import is_wiki, locate

_DEADLINE = 3.0  # seconds, until the wiki's own setting is known
_LARGEST_PAYLOAD = 64_000_000


class _Hook:
    def __init__(self, arguments: list[str]) -> None:
        self.host = arguments[0] if arguments else ""
        self.wiki = arguments[2] if arguments[1:2] == ["--wiki"] and arguments[2:] else None
        self.where = f"hook {self.host}".strip()
        self.store: Store | None = None
        self.began = time.monotonic()
        self.deadline = _DEADLINE
        self._leaving = allocate_lock()

    def answer(self) -> object:
        event = Event(self.host, self._payload())
        if self.host not in HOSTS:
            raise ValueError(f"no host is called {self.host!r}; write one of {', '.join(HOSTS)}")
        self.where += f" {event.name[:40]}"
        if not event.kind or not event.session:
            return None
        with suppress(OSError, ValueError):
            os.chdir(event.cwd)  # the paths in a call are relative to it
        if not self._find_store() or self.store is None:
            return None
        self.deadline = self.store.settings["hooks.deadline"] or _DEADLINE
        from wikitrace.hosts.answer import answer
        from wikitrace.hosts.program import typed

        os.environ["WIKITRACE_COMMAND"] = typed(self.wiki)
        return answer(self.store, event, patience=self.deadline / 2)

    def _payload(self) -> dict[str, object]:
        try:
            payload = json.loads(sys.stdin.buffer.read(_LARGEST_PAYLOAD).decode("utf-8-sig", "replace"))
        except ValueError:
            payload = None
        if not isinstance(payload, dict):
            raise ValueError("its input was not a JSON object")
        return payload

    def _find_store(self) -> bool:
        """A project without a wiki has no use for us, which is no error."""
        if self.store is None and is_wiki(root := locate(self.wiki)):
            self.store = Store(root)
        return self.store is not None

    def fail(self, error: BaseException) -> None:
        with suppress(Exception):
            if self._find_store() and self.store:
                inbox.log_error(self.store, self.where, error)

    def keep_time(self) -> None:
        while time.monotonic() - self.began < self.deadline:
            time.sleep(0.05)
        with self._leaving:
            start_new_thread(_exit_after, (0.5,))  # even the log may hang
            self.fail(TimeoutError(f"gave up after {self.deadline:g} s (hooks.deadline)"))
            with suppress(Exception):
                if self.store:
                    inbox.start_worker(self.store)  # it mends a stale index, the likeliest cause
            os._exit(0)

    def leave(self, reply: object) -> NoReturn:
        self._leaving.acquire()
        with suppress(OSError):
            if reply:
                os.write(1, json.dumps(reply, ensure_ascii=False).encode(errors="replace") + b"\n")
        os._exit(0)


def _exit_after(seconds: float) -> None:
    time.sleep(seconds)
    os._exit(0)


def run_hook(arguments: list[str]) -> NoReturn:
    hook, reply = _Hook(arguments), None
    try:
        if os.environ.get(inbox.CHILD) != "1":
            start_new_thread(hook.keep_time, ())
            reply = hook.answer()
    except BaseException as error:
        hook.fail(error)
    hook.leave(reply)
