"""A configured model answers the briefs. Each answer is a commit; no writer waits while it thinks."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack
from dataclasses import dataclass, field

from wikitrace.compiler.answer import SCHEMA
from wikitrace.compiler.brief import SMALLEST, Brief, compose
from wikitrace.compiler.draft import Refused
from wikitrace.compiler.queue import FAILED, Queue
from wikitrace.compiler.submit import AnswerRefused, Submitted, submit
from wikitrace.errors import Busy, WikiError
from wikitrace.format.refs import parse_span
from wikitrace.format.text import clip, count, one_line, room, tokens
from wikitrace.llm.backend import ModelError, open_backend
from wikitrace.llm.config import Config, config_path, load_config
from wikitrace.llm.meter import Capped, Meter, Usage, check_caps, spent_today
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
    usage: Usage = field(default_factory=Usage)
    stopped: str = ""  # why it ended before the last brief
    capped: bool = False
    dry_run: bool = False

    def __str__(self) -> str:
        if self.dry_run:
            plan = f"Would send {count(self.usage.calls, 'brief')} to {self.model}"
            cost = f"about {self.usage.tokens_in:,} tokens in and at most {self.usage.tokens_out:,} out"
            return f"{plan}: {cost}. A refused answer is asked for once more. {self.stopped}".strip()
        failures = (f"{ref} stays pending. {reason}" for ref, reason in self.failed.items())
        done = f"{self.model} answered {count(len(self.answers), 'brief')}: {self.usage}."
        return "\n".join([*map(str, self.answers), *failures, done, self.stopped]).strip()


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
    """The runs most worth it first, until `limit` runs are done or a cap is reached."""
    config = config or load_config()
    result = Distilled(config.name or config.command.split()[0].rpartition("/")[2], dry_run=dry_run)
    briefs = _briefs(store, run, limit, _budget(store, config, budget), progress)
    try:
        if dry_run:
            _estimate(config, briefs, result)
        else:
            _distil(store, Meter(config, open_backend(config)), briefs, result)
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
    store: Store, ref: str | None, limit: int | None, budget: int, progress: Callable[[int, int], None]
) -> Iterator[Brief]:
    """Each is made when its turn comes, so it lists the pages that the answers before it added."""
    queue = Queue(store)
    keys = [find_run(store, ref)] if ref else queue.ranked()[:limit]
    for done, key in enumerate(keys):
        progress(done, len(keys))
        run = require_run(store, key)
        first = queue.first_open(run)
        while 0 < first <= len(run):
            made = compose(queue, run, first, len(run), budget, tools=False)
            yield made
            first = parse_span(made.ref.partition(":")[2])[-1] + 1


def _estimate(config: Config, briefs: Iterator[Brief], result: Distilled) -> None:
    day = spent_today()
    for made in briefs:
        check_caps(config, result.usage, day, made.text)
        for usage in (result.usage, day):
            usage.add(1, tokens(made.text), config.reply_tokens)


def _distil(store: Store, meter: Meter, briefs: Iterator[Brief], result: Distilled) -> None:
    result.usage, in_a_row, given_up = meter.usage, 0, set()
    with ExitStack() as stack:
        try:
            # Not the wiki's lock: it only keeps two compiles from paying for the same run.
            stack.enter_context(file_lock(store.local / "model.lock", 0))
        except Busy:
            raise Busy("A model is compiling this wiki already. Try again when it has finished.") from None
        for made in (made for made in briefs if made.run not in given_up):
            try:
                result.answers.append(_answer(store, meter, made, result))
                log_event(store.root, "compile", by=f"model {result.model}", runs=1)
                in_a_row = 0
            except Refused as refusal:
                reason = result.failed[made.ref] = store.redactor.text(_reason(refusal))
                log_event(store.root, FAILED, run=made.run)
                log_event(store.root, "error", where="compile", message=f"{made.ref}: {reason}")
                given_up.add(made.run)
                if (in_a_row := in_a_row + 1) == _MOST_IN_A_ROW:
                    raise ModelError(f"{in_a_row} answers in a row were refused.") from None


def _answer(store: Store, meter: Meter, made: Brief, result: Distilled) -> Submitted:
    """A refused answer gets one chance to be mended."""
    prompt = made.text
    while True:
        reply = meter.ask(prompt, SCHEMA)
        try:
            if reply.cut_off:
                raise Refused(f"The answer was cut off at {meter.config.reply_tokens} tokens. Say less.")
            done = submit(store, reply.text, by=f"model {result.model}", ref=made.ref)
        except Refused as refusal:
            if isinstance(refusal, AnswerRefused):
                result.passed += refusal.sound
                result.refused += refusal.refused
            if prompt != made.text:
                raise
            half = room(_MENDING) // 2 - 80
            prompt += (
                f"\n\n## Your last answer\n{clip(reply.text, half)}\n\n## Why it was refused\n"
                f"{clip(_reason(refusal), half)}\nAnswer again. Leave out a change that you cannot mend."
            )
        else:
            result.passed += len(done.changes)
            return done


def _reason(refusal: Refused) -> str:
    return one_line(" ".join(refusal.problems) if isinstance(refusal, AnswerRefused) else str(refusal))
