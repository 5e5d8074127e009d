"""Notices, call by call, that an agent is going in circles or asking for what it already has.

A hook runs this in a fresh process on every call, so it imports little. The state is bounded JSON and holds
checksums only, never text, so it can be saved without redaction. Keep one for each agent, subagents too.
"""

import os
import re
from typing import Any, NamedTuple

from wikitrace.format.text import count
from wikitrace.model.calls import (
    CHANGE,
    FAILED,
    IDLE,
    LOCAL,
    LOOK,
    POLL,
    WEB,
    WORKED,
    Attempt,
    Call,
    digest,
)

_WINDOW = 6  # how many earlier calls a loop is looked for in
_IN_VIEW = 30  # a result further back than this many calls may be out of the agent's mind
_VERSION = 1

# What differs between two runs of the same failure: durations, and the id that Codex gives each result.
_NOISE = r"Chunk ID: \w+|\b\d+(?:\.\d+)? ?(?:[mµn]?s|sec|seconds)\b"
_UNFINISHED = r"(?i)\b(?:pending|running|queued|in.progress|processing|starting|waiting|not ready)\b"


class Advice(NamedTuple):
    kind: str  # loop (the same failure), cycle (A-B-A-B) or repeat (a read, fetch or search)
    text: str
    ago: int  # how many calls back the earlier one was

    def __str__(self) -> str:
        return self.text


class _Turn(NamedTuple):
    number: int
    tool: int
    key: int
    result: int
    failed: int  # how many times in a row this call has failed in this way
    prompt: int  # how many prompts came before it
    epoch: int  # how many changes and waits came before it


class _Look(NamedTuple):
    number: int
    key: int
    stamp: int  # of the files that it read, or 0 if they are unknown
    name: int  # of the first of them, or 0 if it cannot be checked on disk
    reach: int
    advised: bool


class Watch:
    """The recent calls of one agent. A state that is missing, damaged or of another version starts afresh."""

    def __init__(self, state: Any = None) -> None:
        try:
            self._load(state)
        except (TypeError, ValueError):
            self._load([_VERSION, 0, 0, 0, 0, [], []])

    def _load(self, state: Any) -> None:
        *numbers, turns, looks = state
        version, self._calls, self._prompts, self._epoch, self._stopped = map(int, numbers)
        if version != _VERSION:
            raise ValueError(version)
        self._turns = [_Turn(*map(int, turn)) for turn in turns]
        self._looks = {look.key: look for look in (_Look._make(map(int, row)) for row in looks)}

    @property
    def state(self) -> list[Any]:
        rows = [[list(row) for row in rows] for rows in (self._turns, self._looks.values())]
        return [_VERSION, self._calls, self._prompts, self._epoch, self._stopped, *rows]

    def before(self, call: Call, *, blocking: bool = False) -> Advice | None:
        """Advise once against a repeated look, or with `blocking`, a call that failed twice alike."""
        tool = call.tool
        look = self._looks.get(call.key)
        if look and self._is_in_view(look) and not look.advised and look.stamp == _stamp(call.reads):
            self._looks[call.key] = look._replace(advised=True)
            ago = self._calls + 1 - look.number
            unchanged = "the file has not changed" if look.stamp else "nothing you did since has changed it"
            return Advice(
                "repeat",
                f"You made this same {tool} call {count(ago, 'call')} ago, and {unchanged}. "
                "That result is above; ask again only if you need it afresh.",
                ago,
            )
        last = self._last(call.key)
        if not (blocking and last):
            return None
        if last.failed > 1 and last.prompt == self._prompts and self._stopped != last.number:
            self._stopped = last.number
            return _loop(tool, last.failed, self._calls + 1 - last.number)
        return None

    def after(self, call: Attempt) -> Advice | None:
        """Take in a call's result, and say if the agent is in a loop."""
        tool, text, error = call.tool, call.text, call.fate == FAILED
        self._calls += 1
        if call.effect == IDLE or (call.answer.get("error") and call.fate not in (FAILED, WORKED)):
            return None
        if _is_waiting(call):
            self._forget(WEB)
            self._turns.clear()
            self._epoch += 1
            return None
        result = digest(re.sub(_NOISE, "", text if len(text) < 8000 else text[:3000] + text[-5000:]).split())
        last = self._last(call.key)
        failed_before = last.failed if last and last.result == result else 0
        failed = failed_before + 1 if error else 0
        turn = _Turn(self._calls, digest(tool), call.key, result, failed, self._prompts, self._epoch)
        advice = self._judge(tool, turn, last, has_message=len(text.strip()) > 15 and call.effect != LOOK)
        self._turns = [*self._turns, turn][-_WINDOW:]
        if call.effect == CHANGE:
            self._forget(WEB, call.paths)
            self._epoch += not error
        elif not error:
            self._keep(call)
        return advice

    def prompted(self) -> None:
        """Note that the user spoke, and may have changed the project."""
        self._prompts += 1
        self._forget(LOCAL)

    def compacted(self) -> None:
        """Forget earlier results: they are out of view, so asking again is right."""
        self._looks.clear()
        self._turns.clear()

    def _is_in_view(self, look: _Look) -> bool:
        return self._calls - look.number < _IN_VIEW

    def _last(self, key: int) -> _Turn | None:
        """Return the same call within the window, if nothing was changed or waited for since."""
        return next((t for t in reversed(self._turns) if t.key == key and t.epoch == self._epoch), None)

    def _judge(self, tool: str, turn: _Turn, last: _Turn | None, has_message: bool) -> Advice | None:
        # One more try after the user spoke may be what they asked for.
        if last and turn.failed > (1 if last.prompt == turn.prompt else 2):
            return _loop(tool, turn.failed, turn.number - last.number)
        turns = [t for t in (*self._turns, turn) if t.prompt == turn.prompt]
        for period in (2, 3):
            pairs = [(t.key, t.result) for t in turns[-2 * period :]]
            if pairs[:period] == pairs[period:] and len({key for key, _ in pairs}) == period:
                return Advice(
                    "cycle",
                    f"Your last {period} calls repeat the {period} before them, with the same results. "
                    "Going round again will not help: say what each showed, and try something else.",
                    turn.number - turns[-period - 1].number,
                )
        alike = [
            t
            for t in turns
            if t.failed and (t.tool, t.result, t.epoch) == (turn.tool, turn.result, turn.epoch)
        ]
        if turn.failed and has_message and len(alike) == 3:
            return Advice(
                "loop",
                f"{tool} has failed 3 times with this same error, though its arguments changed. "
                "The cause lies in something you have not varied: read the error before another try.",
                turn.number - alike[-2].number,
            )
        return None

    def _keep(self, call: Call) -> None:
        stamp = _stamp(call.reads)
        self._looks.pop(call.key, None)
        # A relative path may mean another file to the agent's shell than to us.
        pinned = stamp and all(map(os.path.isabs, call.reads))
        name = digest(os.path.basename(call.reads[0])) if pinned else 0
        self._looks[call.key] = _Look(self._calls, call.key, stamp, name, call.reach, advised=False)
        if len(self._looks) > _IN_VIEW:
            del self._looks[next(iter(self._looks))]

    def _forget(self, reach: int, paths: tuple[str, ...] = ()) -> None:
        """Drop the looks up to this reach, but for those at other files, which can be checked on disk."""
        named = {0, *(digest(os.path.basename(path)) for path in paths)}
        self._looks = {k: v for k, v in self._looks.items() if v.reach > reach or v.name not in named}


def _is_waiting(call: Attempt) -> bool:
    """Tell whether a call polls, or was told that something is still under way."""
    if call.effect == POLL:
        return True
    is_brief_answer = len(call.text) < 300 and call.fate != FAILED and not call.reads
    return is_brief_answer and bool(re.search(_UNFINISHED, call.text))


def _loop(tool: str, times: int, ago: int) -> Advice:
    way_out = (
        "Read the error, then change the arguments or mend its cause before trying again."
        if times == 2
        else "Stop retrying: take another approach, or tell the user what blocks you."
    )
    return Advice("loop", f"This {tool} call has failed {times} times in the same way. {way_out}", ago)


def _stamp(files: tuple[str, ...]) -> int:
    """Return a number that changes when one of the files does, or 0 unless all are plain files here."""
    try:
        found = [os.stat(file) for file in files if os.path.isfile(file)]
    except OSError:
        return 0
    if not files or len(found) < len(files):
        return 0
    return digest([(s.st_ino, s.st_size, s.st_mtime_ns, s.st_ctime_ns) for s in found])
