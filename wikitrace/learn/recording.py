"""`with wiki.record(task) as run`: a run, told step by step by any loop."""

import io
import threading
from collections.abc import Iterable, Mapping
from contextvars import ContextVar, Token
from pathlib import Path
from typing import Any, Self

from wikitrace.errors import WikiError
from wikitrace.format.steps import OUTCOMES, as_json
from wikitrace.importing.readers import Source, chat
from wikitrace.importing.readers.drafts import Draft, as_text
from wikitrace.importing.readers.formats import langchain
from wikitrace.learn.live import LiveRun, flush
from wikitrace.store import Store

_current: ContextVar["Recording | None"] = ContextVar("recording", default=None)


class Recording:
    """Steps are written as they come. Leaving the block commits the run and learns from it."""

    def __init__(self, store: Store, task: str, *, task_id: str = "", model: str = "") -> None:
        if not isinstance(task, str) or not task.strip():
            raise WikiError("A run needs a task. Say in words what the agent was asked to do.")
        self._task = task
        self._run = LiveRun(store.root, source="python", task=task, task_id=task_id, model=model)
        self._lock = threading.Lock()
        self._begun = False
        self._entered: Token[Recording | None] | None = None
        self.id = self._run.id

    def __enter__(self) -> Self:
        self._entered = _current.set(self)
        return self

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        """Commit the run and learn from it. A crash sets no outcome, and no fault of ours hides it."""
        if self._entered:
            _current.reset(self._entered)
        self._entered = None
        crash = {"kind": "event", "type": "exception", "text": f"{type(error).__name__}: {error}"}
        try:
            self._add([crash] if error else [])
            flush()
            self._run.end()
        except Exception:
            if error is None:
                raise

    def user(self, text: str) -> None:
        self._add(chat.said("user", as_text(text)))

    def assistant(self, text: str) -> None:
        self._add(chat.said("assistant", as_text(text)))

    def call(self, tool: str, input: Any, result: Any, *, error: bool | None = None) -> None:
        """Record a call and its result. Without `error`, the result's start says whether it failed."""
        self._add([chat.call(tool, input, "own"), chat.result(result, "own", error)])

    def messages(self, messages: Iterable[Any]) -> None:
        """Record new messages of OpenAI, Anthropic or LangChain, as dicts or as the clients' objects."""
        if isinstance(messages, str | Mapping) or hasattr(messages, "model_dump"):
            raise WikiError("Pass a list of messages, even if it is a list of one.")
        listed = as_json({"messages": list(messages)}).encode(errors="replace")
        self._add([step for step in langchain.read(Source(io.BytesIO(listed))) if step["kind"] != "run"])

    def outcome(self, value: str, *, why: str = "") -> None:
        """Record `success`, `partial`, `failure` or `unknown`, and how you know."""
        if value not in OUTCOMES:
            raise WikiError(f"{value!r} is no outcome. Choose from {', '.join(OUTCOMES)}.")
        self._add([{"kind": "outcome", "outcome": value, "known": why or "said by the program that ran it"}])

    def _add(self, steps: list[Draft]) -> None:
        """Add steps. The task stands for the user's first words, unless the steps bring those."""
        with self._lock:
            told = self._begun or any(step["kind"] == "user" for step in steps)
            self._run.add(steps if told else [*chat.said("user", self._task), *steps])
            self._begun = True


def open_block() -> str:
    """Return the id of the run whose `record` block we are in, if any."""
    block = _current.get()
    return block.id if block and block._entered else ""


def run_for(root: Path, **about: Any) -> LiveRun:
    """Return a wrapped client's run. In a `record` block, each conversation after the first is a child."""
    block = _current.get()
    if block is None or block._run.root != root or not open_block():
        return LiveRun(root, **about)
    with block._lock:
        if block._begun:
            return LiveRun(root, **about, parent=block.id)
        block._begun = True
        block._run.header.update(about)
        return block._run
