"""`wt repeats`."""

import click

from wikitrace.cli.common import command, emit, open_store, wants_json
from wikitrace.learn.repeats import SHOWN, repeats


@command("repeats")
@click.option(
    "--limit",
    type=click.IntRange(min=1),
    metavar="N",
    help=f"Most themes. Default: {SHOWN}; with --json, all.",
)
def repeats_command(limit: int | None) -> None:
    """List what keeps coming up in independent sessions, most costly first.

    A theme is a failure, a request, a procedure, a subject that was dug into again, or a cause that failed
    tasks share. No model is called.
    """
    emit(repeats(open_store(), limit=limit or (None if wants_json() else SHOWN)))
