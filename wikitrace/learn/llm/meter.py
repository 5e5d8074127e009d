"""Every call to a model goes through the meter, which checks the caps before it and counts after it."""

import os
import time
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from wikitrace.errors import WikiError
from wikitrace.format.steps import dump_line
from wikitrace.format.text import count, tokens
from wikitrace.learn.llm.backend import Backend, ModelError, Reply
from wikitrace.learn.llm.config import Config, config_path
from wikitrace.store.records import now, read_rows

_LONGEST_WAIT = 60


class Capped(WikiError):
    """One more call could pass a cap."""


@dataclass
class Usage:
    calls: int = 0
    tokens_in: int = 0
    tokens_out: int = 0

    def add(self, calls: int, tokens_in: int, tokens_out: int) -> None:
        self.calls += calls
        self.tokens_in += tokens_in
        self.tokens_out += tokens_out

    def __str__(self) -> str:
        return f"{count(self.calls, 'call')}, {self.tokens_in:,} tokens in and {self.tokens_out:,} out"


def _day_file() -> Path:
    """Return today's usage file.

    The day's caps are the user's, so all wikis count in one place. Days are UTC.
    """
    base = os.environ.get("XDG_STATE_HOME", "")
    folder = Path(base) if os.path.isabs(base) else Path.home() / ".local/state"
    return folder / f"wikitrace/usage/{now()[:10]}.jsonl"


def spent_today() -> Usage:
    return _spent([_day_file()])


def spent_this_month() -> Usage:
    today = _day_file()
    return _spent(today.parent.glob(f"{today.name[:7]}-*.jsonl"))


def _spent(days: Iterable[Path]) -> Usage:
    usage = Usage()
    for row in (row for day in days for row in read_rows(day)):
        usage.add(*(value if isinstance(value := row.get(name), int) else 0 for name in vars(usage)))
    return usage


def check_caps(config: Config, compile: Usage, day: Usage, prompt: str) -> None:
    most = tokens(prompt) + config.reply_tokens
    for period, used in (("compile", compile), ("day", day)):
        for unit, total in (("calls", used.calls + 1), ("tokens", used.tokens_in + used.tokens_out + most)):
            if total > (cap := getattr(config, f"{unit}_per_{period}")):
                raise Capped(
                    f"One more call could pass the cap of {count(cap, unit[:-1])} a {period}. "
                    f"To raise it, set model.{unit}_per_{period} in {config_path()}."
                )


def open_backend(config: Config) -> Backend:
    """Return the function that asks a model. Raises WikiError if it cannot be used. Nothing is sent."""
    from wikitrace.learn.llm import apis, command

    ways = {"openai": apis.connect_openai, "anthropic": apis.connect_anthropic, "command": command.connect}
    try:
        return ways[config.provider](config)
    except ModuleNotFoundError as error:
        raise WikiError(
            f"This model needs the {config.provider} package. Install WikiTrace with its `{config.provider}` "
            f"extra, or run `pip install {config.provider}` where it is installed."
        ) from error


class Meter:
    """Asks the configured model, within the caps."""

    def __init__(self, config: Config) -> None:
        self.config = config
        self.usage = Usage()
        self._backend = open_backend(config)

    def ask(self, prompt: str, schema: dict[str, Any]) -> Reply:
        """Return the model's reply. Raises Capped, or ModelError once the retries are used up."""
        tried = 0
        while True:
            try:
                return self._once(prompt, schema)
            except ModelError as error:
                if error.wait is None or error.wait > _LONGEST_WAIT or tried >= self.config.retries:
                    raise
                time.sleep(min(error.wait * 2**tried, _LONGEST_WAIT))
                tried += 1

    def _once(self, prompt: str, schema: dict[str, Any]) -> Reply:
        """Ask once.

        A call is counted before it is made, in case we do not survive it, and put right afterwards.
        """
        check_caps(self.config, self.usage, spent_today(), prompt)
        guess = tokens(prompt)
        self._count(1, guess, 0)
        try:
            reply = self._backend(prompt, schema)
        except ModelError as error:
            if not error.billed:
                self._count(0, -guess, 0)
            raise
        self._count(0, (reply.tokens_in or guess) - guess, reply.tokens_out or tokens(reply.text))
        return reply

    def _count(self, calls: int, tokens_in: int, tokens_out: int) -> None:
        path = _day_file()
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            with open(path, "ab", buffering=0) as file:
                file.write(dump_line(vars(Usage(calls, tokens_in, tokens_out))))
        except OSError as error:
            raise ModelError(
                f"Cannot count usage in {path}: {error.strerror}. Set XDG_STATE_HOME."
            ) from error
        self.usage.add(calls, tokens_in, tokens_out)
