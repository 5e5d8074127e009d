"""`wt ls`, `open`, `descend` and `grep`."""

import click

from wikitrace.cli.common import budget_option, command, complete_page, emit, open_store


@command("ls")
@click.argument("topic", default="")
@click.option("--all", "everything", is_flag=True, help="List every lesson, whatever it costs.")
@budget_option
def ls_command(topic: str, everything: bool, budget: int | None) -> None:
    """List core.md and the lessons, or those under TOPIC. A flag says when to descend."""
    from wikitrace.recall.navigate.listing import ls

    emit(ls(open_store(), topic, budget=budget, everything=everything))


@command("open")
@click.argument("ref", shell_complete=complete_page)
@click.option("--page", type=click.IntRange(min=1), default=1, metavar="N", help="Which part of long output.")
@click.option("--full", is_flag=True, help="Print all of it at once.")
@click.option("--talk", is_flag=True, help="Print what was said round the steps, without tool calls.")
@budget_option
def open_command(ref: str, page: int, full: bool, talk: bool, budget: int | None) -> None:
    """Print a page, a run's summary, or steps (RUN:12, RUN:12-14, RUN:7,12)."""
    from wikitrace.recall.navigate.opening import open_ref

    emit(open_ref(open_store(), ref, budget=budget, page=page, full=full, talk=talk))


@command("descend")
@click.argument("ref", shell_complete=complete_page)
@budget_option
def descend_command(ref: str, budget: int | None) -> None:
    """Show the proof behind a page, counter-evidence first. For a run or steps, show an outline."""
    from wikitrace.recall.navigate.descent import descend

    emit(descend(open_store(), ref, budget=budget))


@command("grep")
@click.argument("text")
@click.option(
    "--layer", type=click.Choice(["insights", "summaries", "steps"]), help="Look in one layer only."
)
@budget_option
def grep_command(text: str, layer: str | None, budget: int | None) -> None:
    """Find TEXT, literally and in any letter case, in pages, summaries and steps."""
    from wikitrace.recall.navigate.grep import grep

    emit(grep(open_store(), text, layer=layer, budget=budget))
