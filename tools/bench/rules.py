"""Whether learning in small batches gives the pages of one compile: `python -m tools.bench.rules CORPUS`."""

import resource
import shutil
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from wikitrace.compiler import compile_runs
from wikitrace.format.refs import RunKey
from wikitrace.ingest import import_runs
from wikitrace.store import Run, Store
from wikitrace.store.create import create_store

BATCH = 60


def cpu() -> float:
    return sum(sum(resource.getrusage(who)[:2]) for who in (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN))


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


def main(corpus: str) -> None:
    with TemporaryDirectory() as folder:
        whole, stepwise = (create_store(Path(folder, name, ".wikitrace"))[0] for name in "ab")
        import_runs(whole, [corpus])
        start, result = cpu(), compile_runs(whole)
        print(f"{len(result.summaries)} runs, {len(result.added)} pages: {cpu() - start:.1f} CPU s")
        runs = [Run(key, Path(path)) for key, path in sorted(whole.trajectory_files().items())]
        in_batches(whole, runs, stepwise)


if __name__ == "__main__":
    main(*sys.argv[1:])
