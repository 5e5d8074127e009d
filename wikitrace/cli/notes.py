"""`wt note`, `wt correct` and `wt outcome`."""

import sys
from collections.abc import Callable
from typing import Any

import click

from wikitrace.cli.common import can_ask, command, complete_page, emit, open_store
from wikitrace.format.page import KINDS
from wikitrace.format.steps import OUTCOMES


def _or_stdin(context: click.Context, parameter: click.Parameter, text: str) -> str:
    return sys.stdin.read() if text == "-" and not context.resilient_parsing else text


def _lesson_options(function: Callable[..., None]) -> Callable[..., None]:
    options = (
        click.option(
            "--body",
            default="",
            metavar="TEXT",
            callback=_or_stdin,
            help="The reason and the remedy; - reads stdin.",
        ),
        click.option("--quote", metavar="WORDS", help="Exact words from a run that prove it."),
        click.option("--run", metavar="RUN[:STEPS]", help="Where the quote is. Default: search every run."),
        click.option("--when", default="", metavar="TEXT", help="The situation that calls for the lesson."),
        click.option("--topic", default="", metavar="TOPIC", help="Where to file it."),
        click.option(
            "--kind", type=click.Choice(KINDS, case_sensitive=False), help="What sort of lesson it is."
        ),
        click.option(
            "--trigger",
            "triggers",
            multiple=True,
            metavar="TEXT",
            help="Words of a prompt, call or error that bring it up. Repeat for more.",
        ),
        click.option("--always", is_flag=True, help="Say it at the start of every session."),
    )
    for option in reversed(options):
        function = option(function)
    return function


@command("note")
@click.argument("title")
@_lesson_options
def note_command(title: str, **lesson: Any) -> None:
    """Write a lesson, with a TITLE that can be acted on. Quote a run, and the step is found for you.

    A quote from a session that is not imported yet waits for it; until then the page is unsourced.
    """
    from wikitrace.learn.authors.notes import note

    emit(note(open_store(), title, person=can_ask(), **lesson))


@command("correct")
@click.argument("page", shell_complete=complete_page)
@click.argument("words", metavar="[TITLE]", required=False)
@click.option("--title", metavar="TEXT", help="What is true instead. Default: the body's first sentence.")
@_lesson_options
def correct_command(page: str, words: str | None, title: str | None, **lesson: Any) -> None:
    """Overturn PAGE with a new lesson. The old claim and its evidence stay in view.

    With only a quote, it is listed against the page.
    """
    from wikitrace.learn.authors.notes import correct

    emit(correct(open_store(), page, title=title or words, person=can_ask(), **lesson))


@command("outcome")
@click.argument("run")
@click.argument("value", type=click.Choice(OUTCOMES, case_sensitive=False))
@click.option("--why", default="", metavar="TEXT", help="How you know.")
@click.option("--disputed", default="", metavar="TEXT", help="Why the run should count as no evidence.")
def outcome_command(run: str, value: str, why: str, disputed: str) -> None:
    """Say how RUN ended. Its summary and the flags of the pages that cite it follow."""
    from wikitrace.learn.summaries.relabel import set_outcome

    emit(set_outcome(open_store(), run, value, why=why, disputed=disputed))
