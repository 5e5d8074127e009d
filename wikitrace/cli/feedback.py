"""`wt feedback`."""

import click

from wikitrace.cli.common import command, complete_page, emit, open_store
from wikitrace.learn.upkeep.feedback import feedback


@command("feedback")
@click.argument("page", shell_complete=complete_page)
@click.option("--helped", is_flag=True, help="Following it helped.")
@click.option("--hurt", is_flag=True, help="It misled, or did not help.")
@click.option("--run", metavar="RUN", help="The run that used it. A run counts once.")
def feedback_command(page: str, helped: bool, hurt: bool, run: str | None) -> None:
    """Say that a lesson helped or hurt. A page whose record is bad is demoted, and can come back."""
    if helped == hurt:
        raise click.UsageError("Pass one of --helped and --hurt.")
    emit(feedback(open_store(), page, helped=helped, run=run))
