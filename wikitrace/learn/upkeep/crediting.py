"""After a compile: put on each page's record what the new runs show of it."""

import re
from collections.abc import Collection, Iterator
from contextlib import suppress

from wikitrace.format.refs import RunKey
from wikitrace.format.summary import Summary
from wikitrace.format.text import count
from wikitrace.learn.upkeep.lifecycle import BY
from wikitrace.learn.upkeep.record import BAR, KIND, SAID, Use, records
from wikitrace.learn.upkeep.usage import UseReader, is_own_run
from wikitrace.learn.upkeep.weights import signals_of
from wikitrace.model.trace import Trace
from wikitrace.store import Run, Store, state
from wikitrace.store.git import GitError
from wikitrace.store.records import Row

_READ = ".local/credited.json"  # the commit up to which runs were read
_RECENT = 200


def credit_runs(store: Store) -> None:
    """Record the uses of pages in each run whose summary has changed: it is new, grew or got an outcome."""
    head = store.git.run("rev-parse", "HEAD").strip()
    if not (fresh := sorted((key.day, key) for key in _summarised(store, head))):
        return
    usage, uses = UseReader(store), records(store)
    demoted = {ref: uses[ref] for ref in uses if (page := store.page(ref)) and page.status == "demoted"}
    rows: list[Row] = []
    for _, key in fresh:
        if (run := store.run(key)) and is_own_run(run) and (summary := store.summary(key)):
            rows += _rows(usage, run, summary, demoted)
    old = {(ref, use.run): use for ref in uses for use in uses[ref]}
    if news := [row for row in rows if _is_news(row, old.get((row["page"], row["run"])))]:
        _write(store, news, {run for _, run in old} | {row["run"] for row in rows})
    state.try_save(store.root / _READ, head)


def _summarised(store: Store, head: str) -> Collection[RunKey]:
    """Return the runs whose summaries git says have changed since the last reading."""
    with suppress(GitError):
        if re.fullmatch(r"[0-9a-f]+", last := state.load_as(store.root / _READ, str) or ""):
            paths = store.git.run("diff-tree", "-r", "-z", "--name-only", last, head, "--", "summaries")
            return [RunKey(id, day) for day, id in re.findall(r"summaries/([^/\0]+)/([^/\0]+)\.md\0", paths)]
    return store.summary_files()


def _rows(usage: UseReader, run: Run, summary: Summary, demoted: dict[str, list[Use]]) -> Iterator[Row]:
    if shown := usage.shown(run):
        trace = Trace(run)
    outcome = "unknown" if summary.disputed else summary.outcome
    for ref, since in shown.items():
        if followed := usage.followed(trace, ref, since):
            by_outcome = followed.helped and not followed.mends and outcome in ("success", "failure")
            yield {
                "page": ref,
                "helped": outcome == "success" if by_outcome else followed.helped,
                "run": run.key.id,
                "how": "outcome" if by_outcome else "result",
                "signals": signals_of(usage.store, ref, followed.occasion),
            }
    # A demoted page is offered to no one, so its way back is a later run that finds the same by itself.
    for ref in demoted.keys() & set(summary.insights) - shown.keys():
        fell = max((use.time for use in demoted[ref] if not use.helped), default="")
        if run.header.get("start", "") > fell and outcome != "failure":
            yield {"page": ref, "helped": True, "run": run.key.id, "how": "support"}


def _is_news(row: Row, old: Use | None) -> bool:
    return old is None or (old.how != SAID and old.helped != row["helped"])


def _write(store: Store, rows: list[Row], users: Collection[str]) -> None:
    runs = " ".join(dict.fromkeys(row["run"] for row in rows))
    bar = _usual_success(store, users) if any(row["how"] == "outcome" for row in rows) else BAR
    with store.write(f"Record {count(len(rows), 'use')} of lessons\n\nRuns: {runs}\nBy: {BY}") as change:
        for row in rows:
            change.record(KIND, row | {"bar": bar} if row["how"] == "outcome" else row)


def _usual_success(store: Store, users: Collection[str]) -> float:
    """Return how often runs that used no page succeed, up to BAR.

    Where most runs fail anyway, a page is not blamed for each failure: it must only do no worse.
    """
    others = sorted((key.day, key) for key in store.summary_files() if key.id not in users)[-_RECENT:]
    ends = [summary.outcome for _, key in others if (summary := store.summary(key)) and not summary.disputed]
    won, lost = ends.count("success"), ends.count("failure")
    return round(min(BAR, (won + 1) / (won + lost + 2)), 3)
