"""A configured model answers the briefs. Each answer is a commit; no writer waits while it thinks."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field, replace
from typing import Any

from wikitrace.errors import Busy, WikiError
from wikitrace.format.text import chars_for_tokens, clip, count, one_line, tokens
from wikitrace.learn.authors.answer import SCHEMA, SURVEY_SCHEMA
from wikitrace.learn.authors.brief import SMALLEST, Brief, briefs, parts
from wikitrace.learn.authors.draft import Refused
from wikitrace.learn.authors.submit import AnswerRefused, Submitted, submit
from wikitrace.learn.authors.survey.queue import FAILED, Queue
from wikitrace.learn.llm.backend import ModelError, Reply
from wikitrace.learn.llm.config import Config, config_path, load_config
from wikitrace.learn.llm.meter import Capped, Meter, Usage, check_caps, spent_today
from wikitrace.store import Store
from wikitrace.store.events import log_event
from wikitrace.store.lock import file_lock
from wikitrace.store.lookup import find_run, require_run

_MENDING = 700  # tokens of the window that are kept for a refused answer and its refusal
_MOST_IN_A_ROW = 3  # failures, after which the model is taken to be out of order


@dataclass
class Distilled:
    model: str
    answers: list[Submitted] = field(default_factory=list)
    failed: dict[str, str] = field(default_factory=dict)  # the reason, by the brief's ref
    passed: int = 0  # proposed changes that passed the gate, in any answer
    refused: int = 0
    dropped: int = 0  # refused changes of answered briefs that a second try did not mend
    usage: Usage = field(default_factory=Usage)
    stopped: str = ""  # why it ended before the last brief
    capped: bool = False
    dry_run: bool = False

    def __str__(self) -> str:
        if self.dry_run:
            plan = f"Would send {count(self.usage.calls, 'brief')} to {self.model}"
            cost = f"about {self.usage.tokens_in:,} tokens in and at most {self.usage.tokens_out:,} out"
            return f"{plan}: {cost}. A refused answer is asked for once more. {self.stopped}".strip()
        done = f"{self.model} answered {count(len(self.answers), 'brief')}: {self.usage}."
        return "\n".join([*(answer.landed() for answer in self.answers), done, *self.shortfalls()])

    def shortfalls(self) -> list[str]:
        """Say what was refused for good, which briefs failed, and why it stopped early."""
        lines = []
        if self.dropped:
            lines.append(f"{count(self.dropped, 'lesson was', 'lessons were')} refused, and not written.")
            reasons = [why for answer in self.answers for why in answer.refused]
            lines += [f"- For example: {one_line(why, 200)}" for why in reasons[:3]]
        lines += [f"{ref} stays pending. {one_line(reason, 300)}" for ref, reason in self.failed.items()]
        return [*lines, self.stopped] if self.stopped else lines

    @property
    def went_wrong(self) -> bool:
        """To stop at a cap is no fault."""
        return bool(self.failed or (self.stopped and not self.capped))


def compile_by_model(
    store: Store,
    run: str | None = None,
    *,
    limit: int | None = None,
    budget: int | None = None,
    dry_run: bool = False,
    progress: Callable[[int, int], None] = lambda done, total: None,
    config: Config | None = None,
) -> Distilled:
    """Have the model answer briefs, the most useful first, until `limit` runs are done or a cap is met."""
    config = config or load_config()
    result = Distilled(config.name or config.command.split()[0].rpartition("/")[2], dry_run=dry_run)
    due = _briefs(Queue(store), run, limit, _budget(store, config, budget), config.reply_tokens, progress)
    try:
        if dry_run:
            _estimate(config, due, result)
        else:
            _distil(store, Meter(config), due, result)
    except Capped as cap:
        result.stopped, result.capped = str(cap), True
    except (ModelError, KeyboardInterrupt) as error:
        reason = store.redactor.text(str(error)) or "Interrupted."
        result.stopped = f"{reason} The runs that are left stay pending."
        log_event(store.root, "error", where="compile", message=reason)
    return result


def _budget(store: Store, config: Config, wanted: int | None) -> int:
    if (fits := config.window - config.reply_tokens - _MENDING) < SMALLEST:
        raise WikiError(
            f"A window of {config.window:,} tokens leaves no room for a brief. In {config_path()}, raise "
            f"model.window, or lower model.reply_tokens, by {SMALLEST - fits:,}."
        )
    return min(wanted or store.settings["budget.brief"], fits)


def _briefs(
    queue: Queue,
    ref: str | None,
    limit: int | None,
    budget: int,
    reply: int,
    progress: Callable[[int, int], None],
) -> Iterator[Brief]:
    if ref:
        run = require_run(queue.store, find_run(queue.store, ref))
        yield from parts(queue, run, queue.first_open(run), budget, tools=False)
        return
    keys, done = queue.ranked()[:limit], set[str]()
    for made in briefs(queue, keys, budget, reply):
        progress(len(done), len(keys))
        yield made
        done.update(_runs_of(made))


def _runs_of(made: Brief) -> list[str]:
    return list(made._survey.coverage.steps) if made._survey else [made.run]


def _estimate(config: Config, due: Iterator[Brief], result: Distilled) -> None:
    day = spent_today()
    for made in (made for made in due if not (made._survey and made._survey.is_empty)):
        check_caps(config, result.usage, day, made.text)
        for usage in (result.usage, day):
            usage.add(1, tokens(made.text), config.reply_tokens)


def _distil(store: Store, meter: Meter, due: Iterator[Brief], result: Distilled) -> None:
    result.usage, in_a_row, given_up = meter.usage, 0, set()
    with ExitStack() as stack:
        try:
            # Not the wiki's lock: it only keeps two compiles from paying for the same run.
            stack.enter_context(file_lock(store.local / "model.lock", 0))
        except Busy:
            raise Busy("A model is compiling this wiki already. Try again when it has finished.") from None
        for made in (made for made in due if made.run not in given_up):
            try:
                _answer(store, meter, made, result)
                log_event(store.root, "compile", by=f"model {result.model}", runs=len(_runs_of(made)))
                in_a_row = 0
            except Refused as refusal:
                reason = result.failed[made.ref] = store.redactor.text(_reason(refusal))
                for run in _runs_of(made):
                    log_event(store.root, FAILED, run=run)
                log_event(store.root, "error", where="compile", message=f"{made.ref}: {reason}")
                given_up.add(made.run)
                if (in_a_row := in_a_row + 1) == _MOST_IN_A_ROW:
                    raise ModelError(f"{in_a_row} answers in a row were refused.") from None


def _answer(store: Store, meter: Meter, made: Brief, result: Distilled) -> None:
    """Ask the model one brief, and take its answer.

    What is refused gets one chance to be mended. Raises Refused if nothing of either answer landed.
    """
    coverage = made._survey.coverage if made._survey else None

    def take(text: str) -> Submitted:
        return submit(store, text, by=f"model {result.model}", ref=made.ref, coverage=coverage)

    def attempt(reply: Reply) -> Submitted:
        if reply.cut_off:
            raise Refused(
                f"The answer was cut off at {meter.config.reply_tokens} tokens (model.reply_tokens)."
            )
        try:
            done = take(reply.text)
        except AnswerRefused as refusal:
            result.passed += refusal.sound
            result.refused += refusal.refused
            raise
        result.passed += len(done.changes)
        result.refused += len(done.refused)
        return done

    if made._survey and made._survey.is_empty:
        take('{"changes": []}')
        return
    schema, half = SURVEY_SCHEMA if coverage else SCHEMA, chars_for_tokens(_MENDING) // 2 - 80
    reply = _ask(meter, made.text, schema)
    try:
        done = attempt(reply)
    except Refused as refusal:
        again = (
            f"{made.text}\n\n## Your last answer\n{clip(reply.text, half)}\n\n## Why it was refused\n"
            f"{clip(_reason(refusal), half)}\nAnswer again. "
            + ("Say less." if reply.cut_off else "Leave out a change that you cannot mend.")
        )
        result.answers.append(mended := attempt(_ask(meter, again, schema)))
        proposed = refusal.sound + refusal.refused if isinstance(refusal, AnswerRefused) else 0
        result.dropped += _unmended(proposed, mended)
        return
    result.answers.append(done)
    result.dropped += len(done.refused)
    if done.refused:
        again = (
            f"{made.text}\n\n## Your last answer was taken, but for these changes\n"
            f"{clip(' '.join(done.refused), 2 * half)}\nAnswer again, with only those that you can mend."
        )
        with suppress(Refused):
            mended = attempt(_ask(meter, again, schema))
            result.answers[-1] = replace(mended, changes=(*done.changes, *mended.changes))
            result.dropped += _unmended(len(done.refused), mended) - len(done.refused)


def _ask(meter: Meter, prompt: str, schema: dict[str, Any]) -> Reply:
    """Return the model's reply, unless it is of a kind that asking again would only pay for twice."""
    reply, most = meter.ask(prompt, schema), meter.config.reply_tokens
    if reply.declined:
        raise Refused(f"{meter.config.title} declined to answer: {reply.declined}")
    if reply.cut_off and tokens(reply.text) < most / 4:
        raise ModelError(
            f"{meter.config.title} was cut off with little or no answer, as when reasoning uses up its "
            f"{most:,} tokens. Raise model.reply_tokens, and model.window with it, in {config_path()}."
        )
    return reply


def _unmended(sent_back: int, mended: Submitted) -> int:
    """Count the changes that a second answer left out, or got wrong again."""
    return max(sent_back - len(mended.changes), len(mended.refused))


def _reason(refusal: Refused) -> str:
    return one_line(" ".join(refusal.problems) if isinstance(refusal, AnswerRefused) else str(refusal))
