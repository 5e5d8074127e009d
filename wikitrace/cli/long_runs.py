"""`wt compact` and `wt ledger`."""

import json
from collections import Counter
from dataclasses import replace
from typing import TYPE_CHECKING

import click

from wikitrace.cli.common import (
    TerminalWiki,
    budget_option,
    command,
    emit,
    named_wiki,
    notice,
    open_store,
    wants_json,
)
from wikitrace.errors import WikiError
from wikitrace.format.text import count, fitting, line_tokens, wt
from wikitrace.recall import ledger
from wikitrace.store import Store
from wikitrace.store.locate import is_wiki, locate

if TYPE_CHECKING:
    from wikitrace.compaction import Compacted
    from wikitrace.compaction.files import Loaded


@command("compact")
@click.argument("file")
@click.option(
    "--budget", type=click.IntRange(min=1), metavar="TOKENS", help="Cut until it fits, and no further."
)
@click.option("--format", metavar="NAME", help="The file's format, if it is not found by itself.")
@click.option("--run", type=click.IntRange(min=1), metavar="N", help="Which run, if the file holds several.")
@click.option("--dry-run", is_flag=True, help="Say what would be cut, and store nothing.")
def compact_command(
    file: str, budget: int | None, format: str | None, run: int | None, dry_run: bool
) -> None:
    """Print the messages or typed events in FILE (- is stdin) with what is outdated or old cut out.

    Each cut leaves a receipt, which `open` turns back into the original. FILE is not changed.
    """
    from wikitrace.compaction import compact
    from wikitrace.compaction.files import load

    loaded = _chosen_run(load(file, format), file, run)
    beside = loaded.tokens_beside
    left = budget and max(budget - beside, 1)
    done = compact(None, loaded.items, budget=left) if dry_run or not _has_wiki() else None
    if done is None or (done.receipts and not dry_run):
        done = compact(_store_for_originals(), loaded.items, budget=left)
    done = replace(done, tokens_before=done.tokens_before + beside, tokens_after=done.tokens_after + beside)
    if wants_json():
        emit({**vars(done), **loaded.beside})
    elif dry_run:
        reasons = Counter(receipt.reason for receipt in done.receipts).most_common()
        emit(done, "\n".join([str(done), *(f"{number:>6,} {reason}" for reason, number in reasons)]))
    else:
        click.echo(json.dumps(loaded.holding(done.messages)))
        notice(
            f"{done} {wt(f'open {done.receipts[0].ref}')} opens the first." if done.receipts else str(done)
        )
    _check_budget(done, budget)


def _chosen_run(runs: "list[Loaded]", file: str, number: int | None) -> "Loaded":
    if not runs:
        raise WikiError(f"{file} holds no messages. Check the file, or name its format with --format.")
    if (number is None and len(runs) > 1) or (number or 1) > len(runs):
        raise WikiError(f"{file} holds {count(len(runs), 'run')}. Choose one with --run N, counting from 1.")
    return runs[(number or 1) - 1]


def _has_wiki() -> bool:
    return is_wiki(locate(named_wiki()))


def _store_for_originals() -> Store:
    """Open the wiki, making one if need be, since a receipt must lead somewhere."""
    from wikitrace.store.create import create_store

    if not _has_wiki():
        notice(f"Made a wiki at {create_store(named_wiki())[0].root} to keep the originals.")
    return open_store()


def _check_budget(done: "Compacted", budget: int | None) -> None:
    if done.over_budget:
        raise WikiError(
            f"The budget of {budget:,} tokens cannot be met: the system prompt, the user's words, decisions, "
            f"open failures and the latest turn take about {done.tokens_after:,}. Raise --budget."
        )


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
    wiki, text = TerminalWiki(), " ".join(words[adding:])
    if adding:
        emit(
            wiki.ledger_add(text, kind=kind or "decided", reason=reason or "", run=run, supersedes=supersedes)
        )
    elif context:
        emit(wiki.context(text, run=run, budget=budget))
    else:
        _list(wiki, text, run, limit, budget)


def _list(wiki: TerminalWiki, query: str, run: str | None, limit: int | None, budget: int | None) -> None:
    found = wiki.ledger(query, run=run)
    shown = found[:limit]
    if budget or not (limit or wants_json()):
        shown = fitting(shown, budget or wiki.store.settings["budget.recall"], line_tokens, at_least=1)
    omitted = len(found) - len(shown)
    more = [f"{count(omitted, 'more entry', 'more entries')}: give a query, --run or --limit."] * bool(
        omitted
    )
    lines = [str(entry) if entry.lasts or run else f"{entry} [that run only]" for entry in shown]
    emit({"entries": shown, "omitted": omitted}, "\n".join([*lines, *more]))
    if not found and not wants_json():
        notice(f"No entry{' fits' if query else ' yet'}. {wt('ledger add TEXT')} records one.")
