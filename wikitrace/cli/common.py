"""What every command shares: --wiki and --json, errors, and the way results are printed."""

import json
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

import click

from wikitrace.errors import WikiError
from wikitrace.format.results import to_json
from wikitrace.format.text import strip_controls
from wikitrace.store import Store
from wikitrace.store.locate import SETTINGS


def _remember(context: click.Context, parameter: click.Parameter, value: object) -> None:
    if value:
        context.meta[str(parameter.name)] = value


class Command(click.Command):
    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        shared: dict[str, Any] = {"expose_value": False, "callback": _remember}
        self.params += [
            click.Option(["--wiki"], metavar="DIR", help="The wiki, if not the nearest one.", **shared),
            click.Option(["--json"], is_flag=True, help="Print the result as JSON.", **shared),
        ]

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except WikiError as error:
            raise click.ClickException(strip_controls(str(error))) from error


def command(name: str) -> Callable[[Callable[..., None]], Command]:
    return click.command(name, cls=Command)


budget_option = click.option(
    "--budget", type=click.IntRange(min=1), metavar="TOKENS", help="About how much to print."
)


def named_wiki() -> str | None:
    return click.get_current_context().meta.get("wiki")


def wants_json() -> bool:
    return bool(click.get_current_context().meta.get("json"))


def open_store() -> Store:
    store = Store.open(named_wiki())
    for problem in store.settings.problems:
        notice(f"Warning: {SETTINGS}: {problem}.")
    return store


def emit(result: object, text: str | None = None) -> None:
    """Print a result as JSON, or else as `text`, which defaults to `str(result)`."""
    if wants_json():
        click.echo(json.dumps(to_json(result), default=str))
    elif shown := (str(result) if text is None else text):
        click.echo(strip_controls(shown))


def notice(text: str) -> None:
    click.echo(strip_controls(text), err=True)


def can_ask() -> bool:
    return sys.stdin is not None and sys.stdin.isatty() and sys.stderr.isatty() and not wants_json()


@contextmanager
def progress_bar(label: str) -> Iterator[Callable[[int, int], None]]:
    """Yields `progress(done, total)`, which draws on stderr when that is a terminal."""
    with ExitStack() as stack:
        bars: list[Any] = []

        def progress(done: int, total: int) -> None:
            if not bars and total > 1 and sys.stderr.isatty():
                bars.append(
                    stack.enter_context(click.progressbar(length=total, label=label, file=sys.stderr))
                )
            for bar in bars:
                bar.length = total
                bar.update(done - bar.pos)

        yield progress


def complete_page(context: click.Context, parameter: click.Parameter, typed: str) -> list[str]:
    """Shell completion of page refs."""
    try:
        refs = Store.open(context.meta.get("wiki")).page_files()
    except WikiError:
        return []
    names = (name for ref in refs for name in (ref, ref.rpartition("/")[2])[: 2 if typed else 1])
    return sorted({name for name in names if name.startswith(typed)})
