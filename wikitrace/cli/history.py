"""`wt log` and `wt revert`."""

import click

from wikitrace.cli.common import command, complete_page, emit, open_store
from wikitrace.curate.log import log
from wikitrace.curate.revert import revert


@command("log")
@click.argument("ref", required=False, shell_complete=complete_page)
@click.option("--since", metavar="WHEN", help="A date (2026-01-31) or an age (12h, 7d, 2w).")
@click.option("--limit", type=click.IntRange(min=1), default=20, metavar="N", help="Most changes to show.")
def log_command(ref: str | None, since: str | None, limit: int) -> None:
    """Tell what memory learned, changed or retired, by whom and from which runs. REF is a page or a run."""
    emit(log(open_store(), ref, since=since, limit=limit))


@command("revert")
@click.argument("ref", required=False, shell_complete=complete_page)
def revert_command(ref: str | None) -> None:
    """Undo a commit from `log`, or the last change to a page, or with no REF the last compile.

    The runs stay compiled, so what was undone is not learned again.
    """
    emit(revert(open_store(), ref))
