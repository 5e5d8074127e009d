"""`wt ledger`."""

import click

from wikitrace.cli.common import budget_option, command, emit, notice, open_store, wants_json
from wikitrace.format.text import count, fitting, line_tokens, wt
from wikitrace.recall import ledger
from wikitrace.store import Store


@command("ledger")
@click.argument("words", metavar="[QUERY]", nargs=-1)
@click.option("--run", metavar="RUN", help="Only this run. With add: its run, or its step as RUN:12.")
@click.option("--limit", type=click.IntRange(min=1), metavar="K", help="The most entries to show.")
@click.option("--context", is_flag=True, help="Print a context block: core.md, entries and recalled pages.")
@click.option("--kind", type=click.Choice(ledger.KINDS), help="With add: what it is. Default: decided.")
@click.option("--reason", metavar="TEXT", help="With add: why.")
@click.option("--supersedes", metavar="ID", help="With add: the entry that it overturns.")
@budget_option
def ledger_command(
    words: tuple[str, ...],
    run: str | None,
    limit: int | None,
    context: bool,
    kind: str | None,
    reason: str | None,
    supersedes: str | None,
    budget: int | None,
) -> None:
    """List what was decided, required or ruled out: the newest that last, or those that fit QUERY.

    `ledger add TEXT` records an entry.
    """
    adding = words[:1] == ("add",)
    if not adding and (kind or reason or supersedes):
        raise click.UsageError("--kind, --reason and --supersedes go with `ledger add TEXT`.")
    store, text = open_store(), " ".join(words[adding:])
    if adding:
        emit(
            ledger.add(
                store, text, kind=kind or "decided", reason=reason or "", at=run, supersedes=supersedes
            )
        )
    elif context:
        from wikitrace.delivery.context import context_block

        emit(context_block(store, text, run=run, budget=budget))
    else:
        _list(store, text, run, limit, budget)


def _list(store: Store, query: str, run: str | None, limit: int | None, budget: int | None) -> None:
    found = ledger.entries(store, query, run=run)
    shown = found[:limit]
    if budget or not (limit or wants_json()):
        shown = fitting(shown, budget or store.settings["budget.recall"], line_tokens, at_least=1)
    omitted = len(found) - len(shown)
    more = [f"{count(omitted, 'more entry', 'more entries')}: give a query, --run or --limit."] * bool(
        omitted
    )
    lines = [str(entry) if entry.lasts or run else f"{entry} [that run only]" for entry in shown]
    emit({"entries": shown, "omitted": omitted}, "\n".join([*lines, *more]))
    if not found and not wants_json():
        notice(f"No entry{' fits' if query else ' yet'}. {wt('ledger add TEXT')} records one.")
