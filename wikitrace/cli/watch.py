"""`wt watch`."""

import time
from contextlib import closing, suppress
from pathlib import Path

import click

from wikitrace.cli.common import command, emit, open_store


@command("watch")
@click.argument("folders", nargs=-1, type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option("--poll", is_flag=True, help="Look every second, for network drives that send no events.")
@click.option(
    "--quiet-for",
    type=click.FloatRange(min=0),
    default=30,
    metavar="SECONDS",
    help="How long runs must stop growing to count as finished. Default: 30.",
)
def watch_command(folders: tuple[Path, ...], poll: bool, quiet_for: float) -> None:
    """Import and compile runs as they finish, and check and commit hand edits, until Ctrl-C.

    Follows this project's sessions in the agents' own folders, or all transcripts in FOLDERS.
    With --json, it prints an object a line.
    """
    from wikitrace.curate.watch import Watcher

    watcher = Watcher(open_store().root, folders, poll=poll, quiet=quiet_for)
    with suppress(KeyboardInterrupt), closing(watcher.happenings()) as happenings:
        for happening in happenings:
            emit(happening, f"{time.strftime('%H:%M:%S')} {happening.event:9} {happening.text}")
