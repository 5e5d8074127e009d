"""How the model in your settings fares at the gate, on the ten shortest airline runs that hold a tool error.

    python -m tools.bench.authors_model CORPUS WIKI

It makes WIKI and leaves it, since only a reader can tell whether a page that passed is junk.
"""

import sys
from pathlib import Path

from wikitrace.importing import import_runs
from wikitrace.learn.authors.by_model import compile_by_model
from wikitrace.learn.pipeline import compile_runs
from wikitrace.store.create import create_store


def main(corpus: Path, wiki: Path) -> None:
    store = create_store(wiki)[0]
    import_runs(store, [str(corpus / "tau-bench/gpt-4o-airline.json")])
    compile_runs(store)
    runs = [run for key in sorted(store.trajectory_files()) if (run := store.run(key))]
    erring = [run for run in runs if any(step.get("error") for _, step in run.numbered())]
    results = []
    for run in sorted(erring, key=len)[:10]:
        results.append(compile_by_model(store, run.key.id))
        print(results[-1], flush=True)
    print(
        f"\n{sum(len(result.answers) for result in results)} answers taken, "
        f"{sum(len(result.failed) for result in results)} refused twice. "
        f"{sum(result.passed for result in results)} proposals passed the gate, "
        f"{sum(result.refused for result in results)} did not. "
        f"{sum(result.usage.calls for result in results)} calls."
    )


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]))
