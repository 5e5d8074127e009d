"""`wt events`."""

import click

from wikitrace.cli.common import command, complete_page, emit, open_store


@command("events")
@click.option(
    "--kind", "kinds", multiple=True, help="session, inject, recall, open, descend, outcome, error…"
)
@click.option("--session", default="", metavar="ID", help="Only this session; the start of its id will do.")
@click.option("--run", default="", metavar="RUN", help="Only this run, also if no hook saw it.")
@click.option("--page", default="", metavar="PAGE", shell_complete=complete_page, help="Only this lesson.")
@click.option("--limit", default=40, type=click.IntRange(min=1), show_default=True, help="How many to show.")
def events_command(kinds: tuple[str, ...], session: str, run: str, page: str, limit: int) -> None:
    """Show what memory told agents on this machine, what they read, and how their sessions ended."""
    from wikitrace.hosts.audit import trail

    emit(trail(open_store(), kinds=kinds, session=session, run=run, page=page, limit=limit))
