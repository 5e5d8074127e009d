"""`wt tidy`."""

import click

from wikitrace.cli.common import command, emit, open_store
from wikitrace.learn.upkeep.tidy import tidy


@command("tidy")
@click.option("--dry-run", is_flag=True, help="Say what would change, and change nothing.")
def tidy_command(dry_run: bool) -> None:
    """Merge duplicate lessons and split crowded topics. Pages that a person wrote or filed stay put."""
    emit(tidy(open_store(), dry_run=dry_run))
