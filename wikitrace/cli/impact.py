"""`wt impact`."""

from typing import IO

import click

from wikitrace.cli.common import command, emit, notice, open_store
from wikitrace.evaluate.holdout import set_holdout_rate
from wikitrace.evaluate.impact import impact, whole_plot

plot_option = click.option(
    "--plot", type=click.File("w", encoding="utf-8", lazy=True), metavar="FILE", help="Also draw it, as SVG."
)


@command("impact")
@click.option("--since", metavar="WHEN", help="Only runs since a date, or an age such as 7d.")
@click.option("--holdout-rate", type=click.FloatRange(0, 1), help="From now on, give this share no memory.")
@plot_option
def impact_command(since: str | None, holdout_rate: float | None, plot: IO[str] | None) -> None:
    """Show how lessons were used, and compare sessions that had memory with those that were held out."""
    if holdout_rate is not None:
        set_holdout_rate(open_store(), holdout_rate)
        notice(f"From now on, {holdout_rate:.0%} of new sessions get no memory.")
    result = impact(open_store(), since)
    emit(result)
    if plot:
        plot.write(whole_plot(result))
