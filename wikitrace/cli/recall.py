"""`wt recall`."""

import sys

import click

from wikitrace.cli.common import budget_option, command, emit, notice, open_store, wants_json
from wikitrace.recall.search import recall, render_hits
from wikitrace.recall.search.query import LAYERS
from wikitrace.recall.search.ranking import remark_on
from wikitrace.store.events import log_event


@command("recall")
@click.argument("words", metavar="QUERY", nargs=-1, required=True)
@click.option("--limit", type=click.IntRange(min=1), metavar="K", help="The most hits to show.")
@click.option("--layer", type=click.Choice(LAYERS), help="Search only this layer.")
@click.option("--no-gate", is_flag=True, help="Show the nearest hits even if none fits well.")
@click.option("--file", "files", multiple=True, metavar="PATH", help="A file in play. May be repeated.")
@click.option("--explain", is_flag=True, help="Show why each hit ranks where it does.")
@budget_option
def recall_command(
    words: tuple[str, ...],
    limit: int | None,
    layer: str | None,
    no_gate: bool,
    files: tuple[str, ...],
    explain: bool,
    budget: int | None,
) -> None:
    """Find the lessons, and what was said and done in runs, that fit QUERY; or nothing.

    QUERY is literal text: a question, a task or a pasted error. Give - to read it from stdin.
    """
    store = open_store()
    query = sys.stdin.read() if words == ("-",) else " ".join(words)
    hits = recall(store, query, limit=limit, layer=layer, gate=not no_gate, files=files)
    log_event(store.root, "recall", refs=[hit.ref for hit in hits])
    emit({"hits": hits}, render_hits(hits, budget or store.settings["budget.recall"], explain=explain))
    if not wants_json() and (remark := remark_on(store, query, hits, "" if no_gate else "--no-gate")):
        notice(remark)


recall_command.ignore_unknown_options = True  # a query such as `--force fails` is text too
