"""`wt status`."""

from wikitrace.cli.common import command, emit, open_store
from wikitrace.curate.status import status


@command("status")
def status_command() -> None:
    """Show what the wiki holds, what waits, what your model has spent, and the last error."""
    emit(status(open_store()))
