"""`wt sync` and `wt clone`."""

import click

from wikitrace.cli.common import can_ask, command, emit, named_wiki, notice, open_store
from wikitrace.sharing.clone import clone
from wikitrace.sharing.sync import sync
from wikitrace.store.remote.connection import SHARES

trajectories_option = click.option(
    "--trajectories", metavar="URL", help="A remote for trajectories alone. Default: a branch of the wiki's."
)


@command("sync")
@click.option("--remote", metavar="URL", help="Any git remote: a URL, or the path of a bare repository.")
@click.option(
    "--share", type=click.Choice(SHARES), help="Pages, summaries and records (default), or runs too."
)
@trajectories_option
def sync_command(remote: str | None, share: str | None, trajectories: str | None) -> None:
    """Pull, merge and push. The options are remembered.

    Citations merge as a set, the same lesson becomes one page, and a clash of wording keeps both for review.
    """
    synced = sync(open_store(), remote, share, trajectories=trajectories, ask=can_ask())
    if synced.notice:
        notice(synced.notice)
    emit(synced)


@command("clone")
@click.argument("url")
@click.argument("folder", metavar="[DIR]", required=False, type=click.Path(file_okay=False))
@trajectories_option
def clone_command(url: str, folder: str | None, trajectories: str | None) -> None:
    """Copy a shared wiki to .wikitrace in this project, or to DIR. Trajectories are fetched when needed."""
    emit(clone(url, folder or named_wiki(), trajectories=trajectories, ask=can_ask()))
