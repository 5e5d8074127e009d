"""`wt gist`."""

import click

from wikitrace.cli.common import budget_option, command, emit, open_store
from wikitrace.delivery.gist import gist


@command("gist")
@click.argument("file", type=click.Path(readable=False))
@click.option("--set", "note", metavar="TEXT", help="Leave a note on this content. An empty one removes it.")
@budget_option
def gist_command(file: str, note: str | None, budget: int | None) -> None:
    """Say what FILE is: its outline, its note, the lessons that name it and what runs did with it."""
    emit(gist(open_store(), file, note=note, budget=budget))
