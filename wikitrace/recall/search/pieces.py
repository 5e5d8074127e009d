"""Cuts a run into the pieces that search ranks: the talk, and apart from it the work.

Talk is what people and agents said. Work is the agent's thoughts and commands, and its tools' errors and
short answers. Long output is in neither; `exact` finds text in it.
"""

from typing import NamedTuple

from wikitrace.format.steps import Step, command_of, label_of, text_of
from wikitrace.format.text import clip, sentence_ends
from wikitrace.model.passages import AGENT, PERSON, PLAN, PROGRAM, passages_at, speaker_name
from wikitrace.model.run import Run

TALK, WORK = "talk", "work"
ROLES = (PERSON, AGENT, PLAN, PROGRAM)  # any other speaker is a name

_PIECE, _WORK_PIECE = 700, 1500  # characters
_SHORT = 300  # characters kept of a call; a result within them is kept too
_ERROR = 900


class Piece(NamedTuple):
    shelf: str  # TALK or WORK
    speaker: str
    text: str


def pieces_at(run: Run, number: int) -> list[Piece]:
    """Return the pieces of one step. What it replays from another run is found in that run."""
    step = run[number]
    if step.get("inherited"):
        return []
    if said := passages_at(run, number):
        return [
            Piece(TALK, speaker_name(run, step, passage.speaker), text)
            for passage in said
            for text in _cut(f"{passage.question} {passage.text}".strip(), _PIECE)
        ]
    work = _work(run, step)
    if not work.strip() or is_ours(run, step):
        return []
    return [Piece(WORK, label_of(step), text) for text in _cut(work, _WORK_PIECE)]


def is_ours(run: Run, step: Step) -> bool:
    """Tell whether a step is our own call or output. Recall must not find its own queries and answers."""
    call = _call_of(run, step)
    text = text_of(call)
    if "wt" not in text and "wikitrace" not in text:
        return step["kind"] == "memory"
    from wikitrace.model.calls import Call

    return Call.of(call).is_ours


def _call_of(run: Run, step: Step) -> Step:
    if step["kind"] == "call":
        return step
    number = step.get("call")
    return run[number] if isinstance(number, int) and 0 < number <= len(run) else {"kind": "other"}


def _work(run: Run, step: Step) -> str:
    if step["kind"] in ("thought", "run"):
        return text_of(step)
    if step["kind"] not in ("call", "result"):
        return ""
    from wikitrace.model.calls import Call
    from wikitrace.model.failures import failure_lines, prints_failure

    call = Call.of(_call_of(run, step))
    if step["kind"] == "call":
        return "" if call.paths else (command_of(step) or text_of(step))[:_SHORT]
    text = text_of(step)
    if step.get("error") or (call.line and _has_alarm(text) and prints_failure(text)):
        return clip("\n".join(failure_lines(text)), _ERROR)
    return text if len(text) <= _SHORT and not call.paths else ""


def _has_alarm(text: str) -> bool:
    """Tell whether output may show a failure. This quick look spares most of it the full test."""
    lower = text.lower()
    return any(word in lower for word in ("error", "fail", "fatal", "panic", "not found", "issues"))


def _cut(text: str, size: int) -> list[str]:
    """Split text into pieces of about the same size, after a paragraph, or else a sentence or a word."""
    pieces, start = [], 0
    while len(text) - start > 1.3 * size:
        window = text[start : start + size]
        sentence = max(sentence_ends(window), default=0)
        ends = (window.rfind("\n\n") + 1, sentence, window.rfind(" ") + 1)
        length = next((end for end in ends if end > size // 2), size)
        pieces.append(window[:length])
        start += length
    return [*pieces, text[start:]]
