"""`wt init`."""

import click

from wikitrace.cli.common import can_ask, command, emit, named_wiki
from wikitrace.format.text import wt
from wikitrace.store.create import create_store


@command("init")
@click.argument("folder", required=False, type=click.Path(file_okay=False))
def init_command(folder: str | None) -> None:
    """Make a wiki in .wikitrace at the top of this project, or in FOLDER. Safe to repeat."""
    store, new = create_store(folder or named_wiki())
    made = "Made a wiki" if new else "There is already a wiki"
    emit(
        {"path": str(store.root), "created": new},
        f"{made} at {store.root}.\nNext: {wt('learn')} reads your past sessions, "
        f"and {wt('connect')} wires memory into your agents.",
    )
    if can_ask():
        from wikitrace.cli.connect import offer

        offer(store)
