"""`wt runs`."""

from pathlib import Path
from typing import Any

import click

from wikitrace.cli.common import budget_option, command, emit, open_store
from wikitrace.format.steps import OUTCOMES
from wikitrace.recall.sessions.runs import runs


@command("runs")
@click.option("--since", metavar="DAY", help="From this day on: 2026-01-31, yesterday, or an age such as 7d.")
@click.option("--until", metavar="DAY", help="Up to and including this day.")
@click.option("--file", metavar="PATH", help="Only those that edited this file.")
@click.option("--by", metavar="WHO", help="Only those of this login name or kind of agent.")
@click.option("--outcome", type=click.Choice(OUTCOMES), help="Only those with this outcome.")
@click.option("--limit", type=click.IntRange(min=1), metavar="N", help="The most sessions to list.")
@budget_option
def runs_command(**options: Any) -> None:
    """List sessions, newest first, with what each concluded, committed and left.

    A session is dated by its start, in UTC.
    """
    emit(runs(open_store(), folder=Path.cwd(), **options))
