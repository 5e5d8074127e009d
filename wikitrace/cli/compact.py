"""`wt compact`."""

import json
from collections import Counter
from dataclasses import replace

import click

from wikitrace.cli.common import command, emit, named_wiki, notice, open_store, wants_json
from wikitrace.compaction import Compacted, compact
from wikitrace.compaction.files import Loaded, load
from wikitrace.errors import WikiError
from wikitrace.format.text import count, wt
from wikitrace.store import Store
from wikitrace.store.create import create_store
from wikitrace.store.locate import is_wiki, locate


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
    loaded = _choose(load(file, format), file, run)
    beside = loaded.tokens_beside
    left = budget and max(budget - beside, 1)
    done = compact(None, loaded.items, budget=left) if dry_run or not _has_wiki() else None
    if done is None or (done.receipts and not dry_run):
        done = compact(_store(), loaded.items, budget=left)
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


def _choose(runs: list[Loaded], file: str, number: int | None) -> Loaded:
    if not runs:
        raise WikiError(f"{file} holds no messages. Check the file, or name its format with --format.")
    if (number is None and len(runs) > 1) or (number or 1) > len(runs):
        raise WikiError(f"{file} holds {count(len(runs), 'run')}. Choose one with --run N, counting from 1.")
    return runs[(number or 1) - 1]


def _has_wiki() -> bool:
    return is_wiki(locate(named_wiki()))


def _store() -> Store:
    """A receipt must lead somewhere, so the first cut makes a wiki."""
    if not _has_wiki():
        notice(f"Made a wiki at {create_store(named_wiki())[0].root} to keep the originals.")
    return open_store()


def _check_budget(done: Compacted, budget: int | None) -> None:
    if done.over_budget:
        raise WikiError(
            f"The budget of {budget:,} tokens cannot be met: the system prompt, the user's words, decisions, "
            f"open failures and the latest turn take about {done.tokens_after:,}. Raise --budget."
        )
