"""`wt promote`."""

import click

from wikitrace.cli.common import can_ask, command, complete_page, emit, notice, open_store
from wikitrace.curate.promote import promote


@command("promote")
@click.argument("page", shell_complete=complete_page)
@click.option(
    "--to", default="core.md", metavar="FILE", help="AGENTS.md or any prompt file. Default: core.md."
)
@click.option("--yes", is_flag=True, help="Write without asking.")
@click.option("--force", is_flag=True, help="Even if the page is flagged or not active.")
def promote_command(page: str, to: str, yes: bool, force: bool) -> None:
    """Turn a proven lesson into a line that every run sees. Shows the diff first."""
    store = open_store()
    result = promote(store, page, to, write=yes, force=force)
    emit(result, result.diff or f"{result.path} already has this line.")
    if result.diff and not yes:
        if not (can_ask() and click.confirm("Write it?", err=True)):
            notice("Nothing was written. Pass --yes to write it.")
            raise SystemExit(1)
        promote(store, page, to, force=force)
