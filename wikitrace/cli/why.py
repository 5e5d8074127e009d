"""`wt why`."""

from pathlib import Path

import click

from wikitrace.cli.common import budget_option, command, emit, open_store
from wikitrace.recall.sessions.why import why


@command("why")
@click.argument("target", metavar="FILE[:LINE]|COMMIT|SYMBOL")
@budget_option
def why_command(target: str, budget: int | None) -> None:
    """Name the sessions that made or changed something, and quote the reasons given there.

    A line is followed through git blame. A pull request can be named as '#123'.
    """
    emit(why(open_store(), target, budget=budget, folder=Path.cwd()))
