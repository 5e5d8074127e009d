"""`wt check`."""

import click

from wikitrace.cli.common import command, emit, named_wiki, progress_bar
from wikitrace.curate.check import check
from wikitrace.store import Store


@command("check")
@click.option("--fix", is_flag=True, help="First mend links after a move, and merges made by plain git.")
def check_command(fix: bool) -> None:
    """Verify every link, quote and setting. Exits 1 if anything is wrong."""
    with progress_bar("Checking") as progress:
        result = check(Store.open(named_wiki()), fix=fix, progress=progress)
    emit(result)
    if result.problems:
        raise SystemExit(1)
