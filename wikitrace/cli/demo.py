"""`wt demo`."""

import tempfile
import textwrap
from pathlib import Path

import click

from wikitrace.cli.common import command, emit, wants_json
from wikitrace.cli.tour import tour
from wikitrace.errors import WikiError
from wikitrace.format.text import wt


@command("demo")
@click.argument("folder", required=False, type=click.Path(file_okay=False, path_type=Path))
def demo_command(folder: Path | None) -> None:
    """Learn from example runs, and walk from a lesson to the proof that overturns it.

    It works in FOLDER, or in a new temporary one, and touches nothing else.
    """
    if folder and folder.exists() and any(folder.iterdir()):
        raise WikiError(f"{folder} is not empty. Name a new folder, or none.")
    folder = (folder or Path(tempfile.mkdtemp(prefix="wikitrace-demo-"))).resolve()
    stops = []
    for stop in tour(folder):
        stops.append(stop)
        if not wants_json():
            click.secho(textwrap.fill(stop.say, 100), fg="cyan")
            click.secho(f"$ {wt(stop.command)[1:-1]}", bold=True)
            click.echo(textwrap.indent(stop.output, "  ") + "\n")
    emit(
        {"path": str(folder / ".wikitrace"), "steps": stops},
        f"The wiki is plain Markdown in git: {folder / '.wikitrace'}\n"
        f"Next, in your own project: {wt('learn')}, then {wt('connect')}.",
    )
