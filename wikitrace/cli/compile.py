"""`wt compile`: by rules, by the agent in the terminal, or by a configured model."""

from typing import IO

import click

from wikitrace.cli.common import budget_option, command, emit, notice, open_store, progress_bar
from wikitrace.learn import compiling
from wikitrace.store import Store


@command("compile")
@click.argument("run", required=False)
@click.option(
    "--brief", is_flag=True, help="Print a survey of the new sessions, or RUN, for an agent to distil."
)
@click.option(
    "--submit",
    type=click.File(encoding="utf-8-sig", errors="replace"),
    metavar="FILE|-",
    help="Take the answer to a brief.",
)
@click.option(
    "--model", is_flag=True, help="After the rules, have the model in your settings answer the briefs."
)
@click.option("--dry-run", is_flag=True, help="Estimate the calls and tokens of --model, and do nothing.")
@click.option("--limit", type=click.IntRange(min=1), metavar="RUNS", help="Most runs to give the model.")
@click.option("--refresh", is_flag=True, help="Also write again the summaries that nobody has edited.")
@budget_option
def compile_command(
    run: str | None,
    brief: bool,
    submit: IO[str] | None,
    model: bool,
    dry_run: bool,
    limit: int | None,
    refresh: bool,
    budget: int | None,
) -> None:
    """Summarise the new runs and distil lessons from them by rules, with no model.

    Rules find only the loud lessons. For the rest, an agent answers --brief with --submit, or a model that
    you have set up answers under --model. Every quote is checked.
    """
    model = model or dry_run
    if brief + bool(submit) + model + refresh > 1:
        raise click.UsageError(
            "Choose one of --brief, --submit, --refresh and --model (which --dry-run estimates)."
        )
    if ((run or budget) and not (brief or model)) or (limit and not model):
        raise click.UsageError("RUN and --budget go with --brief or --model, and --limit with --model.")
    store = open_store()
    if brief:
        from wikitrace.learn.authors.brief import brief as make_brief

        emit(make_brief(store, run, budget=budget))
    elif submit:
        emit(compiling.by_answer(store, submit.read(), notice))
    elif model:
        _by_model(store, run, limit, budget, dry_run)
    else:
        emit(_by_rules(store, refresh))


def _by_rules(store: Store, refresh: bool = False) -> object:
    with progress_bar("Compiling") as progress:
        return compiling.by_rules(store, progress, notice, refresh=refresh)


def _by_model(store: Store, run: str | None, limit: int | None, budget: int | None, dry_run: bool) -> None:
    if not dry_run:
        notice(str(_by_rules(store)))
    with progress_bar("Asking the model") as progress:
        result = compiling.by_model(
            store, run, notice, limit=limit, budget=budget, dry_run=dry_run, progress=progress
        )
    emit(result)
    if result.went_wrong:
        click.get_current_context().exit(1)
