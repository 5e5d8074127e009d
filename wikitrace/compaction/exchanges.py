"""Calls with their results, and what later ones have made of earlier ones."""

import re
from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import dataclass

from wikitrace.format.steps import as_json, leaves
from wikitrace.format.text import one_line
from wikitrace.importing.readers.drafts import Draft
from wikitrace.model.calls import CHANGE, LOOK, Call
from wikitrace.model.failures import prints_failure

_SOON = 10  # calls
FENCED = re.compile(r"^```[\w-]*\n(.*?)\n```", re.DOTALL | re.MULTILINE)
_USERS_WORDS = re.compile(
    r"\A(?:The user (?:doesn't want|has answered)|User has (?:answered|approved))"
    r"|\AYour questions have been answered|<system-reminder>\s*The user sent"
)
_ASKS = re.compile(r"(?i)(?:^|_)ask_?(?:user|human|followup)|request_user_input")
_PLANS = re.compile(r"(?i)todo_?write|write_?todos|update_plan|exit_?plan")
_TRIMMED = re.compile(r"\s*2>&1|\s*\|\s*(?:tail|head)\b[^|;&\n]*")
_TESTS = re.compile(r"(.*?\b(?:pytest|go test|cargo test))\b(.*)")
_EVERY_TEST = re.compile(r"(?: (?:-[qvx]+|-count=1|-race|\./\.\.\.|--workspace))*")


@dataclass(frozen=True, slots=True)
class Exchange:
    call: int  # both are the caller's own numbers for steps
    result: int
    tool: str
    label: str  # the call in a few words
    text: str  # of the result
    key: str  # equal for calls that ask the same
    attempt: str  # equal for calls that try the same, so that a success answers a failure
    in_shell: bool
    looks: bool  # it changes nothing
    failed: bool
    reads: tuple[str, ...]
    writes: tuple[str, ...]
    whole: bool  # it names a file, and no part of it
    from_user: bool  # the result holds a person's answer or refusal


def exchange(call: int, asked: Draft, result: int, answer: Draft) -> Exchange:
    """`asked` is a call, or the model's text with a command in its last code block."""
    tool, given, text = str(asked.get("tool") or ""), asked.get("input"), str(answer.get("text", ""))
    if asked["kind"] == "assistant":
        said = asked.get("text", "")
        tool, given = "bash", {"command": (FENCED.findall(said) or [said])[-1]}
    what = Call(tool, given)
    fields = given if isinstance(given, dict) else {}
    paths = what.paths or (what.writes if not what.line or "*** Begin Patch" in what.line else ())
    command = "" if paths else what.line
    place = as_json([tool, fields.get("workdir") or fields.get("cwd")])
    key = place + (" ".join(command.split()) or as_json(sorted(fields.items()) or given))
    looks = what.effect == LOOK
    cancelled = bool(answer.get("cancelled"))
    # OpenAI's messages have no flag for failure, so the text is read whatever the command.
    failed = bool(answer.get("error")) or cancelled or (not looks and prints_failure(text))
    writes = (paths or what.writes) if what.effect == CHANGE and not failed else ()
    return Exchange(
        call,
        result,
        tool,
        one_line(command or f"{tool} {' '.join(paths or leaves(given))}", 80),
        text,
        key,
        place + paths[0] if paths and what.effect == CHANGE else _TRIMMED.sub("", key),
        bool(command),
        looks,
        failed,
        () if failed else what.reads,
        tuple(writes),
        bool(paths) and len(fields) == 1,
        bool(answer.get("said") or _ASKS.search(tool) or (not what.reads and _USERS_WORDS.search(text))),
    )


def latest_plan(exchanges: Sequence[Exchange]) -> Exchange | None:
    return next((this for this in reversed(exchanges) if _PLANS.search(this.tool) and not this.failed), None)


def variant_that_passed(failed: Exchange, exchanges: Sequence[Exchange]) -> Exchange | None:
    """Soon after, the command with words added, or under another program. It may have done less."""
    start = bisect_right(exchanges, failed.result, key=lambda this: this.result)
    words = failed.label.split() if failed.in_shell else []
    for later in exchanges[start : start + _SOON] if words else ():
        other = later.label.split()
        akin = set(words) < set(other) or (words[1:] == other[1:] != [] and other[0].startswith(words[0]))
        if akin and later.in_shell and not later.failed and (failed.looks or not later.looks):
            return later
    return None


def outdated(exchanges: Sequence[Exchange]) -> dict[int, str]:
    """Why each result that a later one has overtaken can go. The latest of its kind always stays."""
    reasons: dict[int, str] = {}
    answers: set[tuple[str, str]] = set()
    latest: dict[str, Exchange] = {}
    tried: dict[str, bool] = {}  # whether any later try succeeded
    passed: set[str] = set()  # test runners whose whole suite passed later
    shown: dict[str, Exchange] = {}
    for this in reversed(exchanges):
        later = latest.get(this.key) or (shown.get(this.reads[0]) if len(this.reads) == 1 else None)
        if this.from_user:
            continue
        runner, runs_all = _tests(this)
        if this.failed and (tried.get(this.attempt) or runner in passed):
            reasons[this.result] = "resolved"
        elif (this.key, this.text) in answers:
            reasons[this.result] = "duplicate"
        elif later and _replaces(later, this):
            reasons[this.result] = "superseded"
        answers.add((this.key, this.text))
        if runs_all and not this.failed:
            passed.add(runner)
        latest.setdefault(this.key, this)
        tried[this.attempt] = tried.get(this.attempt) or not this.failed
        if this.whole and this.reads:
            shown.setdefault(this.reads[0], this)
    return reasons


def _tests(this: Exchange) -> tuple[str, bool]:
    """The test runner that a command starts, with its folder, and whether it runs every test."""
    if not this.in_shell or this.looks or not (found := _TESTS.match(this.attempt[:1000])):
        return "", False
    runner, rest = found.groups()
    return runner, bool(_EVERY_TEST.fullmatch(rest)) and ("./..." in rest or not runner.endswith("go test"))


def _replaces(later: Exchange, earlier: Exchange) -> bool:
    """A second read may say only that nothing has changed, and a failed one says nothing of the first."""
    if earlier.looks and not earlier.failed:
        return not later.failed and len(later.text) * 4 > len(earlier.text)
    return True
