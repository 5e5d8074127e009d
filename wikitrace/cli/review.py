"""`wt review`."""

import click

from wikitrace.cli.common import Command, can_ask, command, complete_page, emit, open_store
from wikitrace.curate.review import VERDICTS, decide, waiting
from wikitrace.store import Store


def _verdict_options(function: Command) -> Command:
    function.params[1:1] = [
        click.Option([f"--{name}"], is_flag=True, help=text) for name, text in VERDICTS.items()
    ]
    return function


@_verdict_options
@command("review")
@click.argument("page", required=False, shell_complete=complete_page)
@click.option("--limit", type=click.IntRange(min=1), default=5, metavar="N", help="Most pages to print.")
def review_command(page: str | None, limit: int, **verdicts: bool) -> None:
    """Walk candidates, conflicts and proposed rewordings, with the evidence beside them.

    In a terminal it asks about each in turn. Elsewhere it prints them; give a PAGE and a verdict.
    """
    given = [name for name, chosen in verdicts.items() if chosen]
    if given and (page is None or len(given) > 1):
        raise click.UsageError("Give one PAGE and one verdict.")
    store = open_store()
    if given and page:
        emit(decide(store, page, given[0]))
    elif can_ask():
        _walk(store, page)
    else:
        emit(waiting(store, page, limit=limit))


def _walk(store: Store, page: str | None) -> None:
    review = waiting(store, page, limit=None)
    for item in review.pages:
        emit(item, f"{item}\n")
        choices = click.Choice(["accept", "reject", "retire", "pin", "skip", "quit"])
        verdict = click.prompt("Verdict", type=choices, default="skip", err=True)
        if verdict == "quit":
            return
        if verdict != "skip":
            emit(decide(store, item.ref, verdict))
    if not review.pages:
        emit(review)
