"""The rules, measured: `python -m tools.bench.rules CORPUS [RUNS]`.

Over the tau runs in order, how often a page from earlier runs names the fix of an error that one of them
recovered from, and whether learning in small batches gives the pages of one compile. Then the cost at scale.
"""

import resource
import shutil
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from wikitrace.compiler import compile_runs
from wikitrace.compiler.rules import call_fixes, errors
from wikitrace.compiler.rules.lesson import Seen, Witness
from wikitrace.compiler.rules.trace import Attempt, Trace
from wikitrace.format.refs import RunKey
from wikitrace.ingest import import_runs
from wikitrace.store import Run, Store
from wikitrace.store.create import create_store
from wikitrace.trust.outcomes import outcome_of

BATCH = 60


def cpu() -> float:
    return sum(sum(resource.getrusage(who)[:2]) for who in (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN))


def changed(trace: Trace, failed: Attempt) -> set[str]:
    """The arguments that differ in the next accepted call of the tool. This owes nothing to the rules."""
    later = (a for a in trace.attempts if a.call > failed.call and a.tool == failed.tool)
    fixed = next((a.input for a in later if a.fate == "worked"), failed.input)
    return {name for name in {*fixed, *failed.input} if fixed.get(name) != failed.input.get(name)}


def replay(runs: list[Run]) -> None:
    recovered: dict[tuple[str, str], set[str]] = {}
    seen: dict[str, list[Seen]] = {}
    due = named = 0
    for run in runs:
        trace = Trace(run)
        failures = [
            (a, (a.tool, errors.signature(errors.masked(a.error)))) for a in trace.attempts if a.error
        ]
        lessons = [lesson for item in seen.items() for lesson in call_fixes.weigh(*item) if lesson.ready]
        for _, error in failures:
            if fix := recovered.get(error):
                bodies = [one.page.body for one in lessons if error[1] in words(one.page.body)]
                due, named = due + 1, named + any(f"`{name}`" in body for body in bodies for name in fix)
        for failed, error in failures:
            recovered.setdefault(error, set()).update(changed(trace, failed))
        by = Witness(run.key, run.key.id, "", "", outcome_of(run, {}).value)
        for sighting in call_fixes.observe(trace):
            seen.setdefault(sighting.subject, []).append(Seen(by, *sighting[1:]))
    print(f"A page names the fix for {named} of {due} errors that an earlier run had recovered from.")


def words(text: str) -> str:
    return " | ".join(errors.signature(span) for span in text.split("`"))


def copy(run: Run, store: Store, key: RunKey) -> None:
    (store.root / key.trajectory).parent.mkdir(parents=True, exist_ok=True)
    shutil.copy(run.path, store.root / key.trajectory)


def pages(store: Store) -> dict[str, tuple[str, str, int]]:
    found = filter(None, map(store.page, store.page_files()))
    return {page.front.text("key"): (page.title, page.body, page.seen) for page in found}


def in_batches(whole: Store, runs: list[Run], store: Store) -> None:
    for start in range(0, len(runs), BATCH):
        for run in runs[start : start + BATCH]:
            copy(run, store, run.key)
        compile_runs(store)
    once, stepwise = pages(whole), pages(store)
    same = sum(stepwise.get(key) == page for key, page in once.items())
    print(f"In batches of {BATCH}: {len(stepwise)} pages against {len(once)}; {same} are the same.")
    for key in sorted(key for key in {*once, *stepwise} if once.get(key) != stepwise.get(key)):
        print(f"  differs: {key}")


def at_scale(runs: list[Run], store: Store, size: int) -> None:
    for first, last in ((0, size), (size, size + 1)):
        for number in range(first, last):
            copy(runs[number % len(runs)], store, RunKey(f"{number:08x}beef", "undated"))
        start = cpu()
        compile_runs(store)
        print(f"{last - first:,} runs on top of {first:,}: {cpu() - start:.1f} CPU s")


def main(corpus: str, size: str = "10000") -> None:
    with TemporaryDirectory() as folder:
        whole, stepwise, large = (create_store(Path(folder, name, ".wikitrace"))[0] for name in "abc")
        import_runs(whole, [corpus])
        start, result = cpu(), compile_runs(whole)
        print(f"{len(result.summaries)} runs, {len(result.added)} pages: {cpu() - start:.1f} CPU s")
        runs = [Run(key, Path(path)) for key, path in sorted(whole.trajectory_files().items())]
        tau = [run for run in runs if run.header["source"].startswith("tau")]
        replay(tau)
        in_batches(whole, runs, stepwise)
        at_scale(tau, large, int(size))


if __name__ == "__main__":
    main(*sys.argv[1:])
