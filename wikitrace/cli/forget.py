"""`wt forget`."""

import sys

import click

from wikitrace.cli.common import can_ask, command, complete_page, emit, notice, open_store
from wikitrace.errors import WikiError
from wikitrace.sharing.forget import carry_out, plan


@command("forget")
@click.argument("ref", required=False, shell_complete=complete_page)
@click.option(
    "--text", help="Scrub this string everywhere. With -, read it from stdin, not the shell's history."
)
@click.option(
    "--older-than", metavar="AGE", help="Expire trajectories that no page cites: 90d, 6m, 2026-01-31."
)
@click.option("--purge", is_flag=True, help="Erase it from git's history too, here and on the remote.")
@click.option("--yes", "-y", is_flag=True, help="Do not ask.")
def forget_command(ref: str | None, text: str | None, older_than: str | None, purge: bool, yes: bool) -> None:
    """Remove a run or page, and all that is derived from it alone. Shows what will go, and asks."""
    if [ref, text, older_than].count(None) != 2:
        raise click.UsageError("Give one of REF, --text and --older-than.")
    if text == "-":
        text = (
            click.prompt("Text", hide_input=True, err=True) if can_ask() else sys.stdin.read().rstrip("\r\n")
        )
    store = open_store()
    planned = plan(store, ref, text=text, older_than=older_than, purge=purge)
    if not yes and not planned.idle:
        if not can_ask():
            emit(planned)
            raise WikiError("Nothing was changed. Pass --yes to go ahead.")
        notice(str(planned))
        click.confirm("Forget it?", abort=True, err=True)
    emit(carry_out(store, planned, ask=can_ask()))
