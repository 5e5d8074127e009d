"""Every loop and guard warning on a corpus, to be read and judged: `python -m tools.bench.advice CORPUS`."""

import json
import sys
import tempfile
import time
from collections import Counter
from contextlib import chdir
from pathlib import Path

from wikitrace.delivery.loops import Watch
from wikitrace.errors import WikiError
from wikitrace.format.steps import text_of
from wikitrace.format.text import one_line
from wikitrace.importing import readers
from wikitrace.importing.readers.source import Source
from wikitrace.model.calls import Attempt


def runs(corpus, folder="*"):
    """Each run once, though the corpus holds snapshots of some."""
    found = {}
    for path in sorted(path for path in corpus.glob(f"{folder}/**/*") if path.is_file()):
        with open(path, "rb") as file:
            source = Source(file, path)
            try:
                for index, run in enumerate(readers.read(source, readers.detect(source))):
                    steps = [step for step in run.steps if not step.get("inherited")]
                    if len(steps) > len(found.get(run.header["id"], ("", ()))[1]):
                        found[run.header["id"]] = f"{path.relative_to(corpus)}#{index}", steps
            except WikiError:
                continue  # a sidecar file
    return list(found.values())


def replay(steps):
    """Yield each warning with the calls so far. The state goes through JSON, as it does between hooks."""
    state, waiting, done = None, {}, []
    for step in steps:
        watch = Watch(state)
        if step["kind"] == "user":
            watch.prompted()
        elif step["kind"] == "event" and "compact" in step.get("type", ""):
            watch.compacted()
        elif step["kind"] == "call" and not step.get("actor"):
            waiting[step["key"]] = step
        elif call := waiting.pop(step.get("answers"), None):
            done.append((call, step))
            attempt = Attempt(call["tool"], call.get("input"), step)
            for advice in watch.before(attempt), watch.after(attempt):
                if advice:
                    yield advice, done
        state = json.loads(json.dumps(watch.state))


def stubborn(steps):
    """Whether one call fails three times with one message, at any distance and whatever came between."""
    calls = {step["key"]: text_of(step) for step in steps if step["kind"] == "call"}
    failures = Counter((calls.get(s.get("answers")), s.get("text")) for s in steps if s.get("error"))
    return max(failures.values(), default=0) >= 3


def main(corpus):
    kinds, caught, all_runs = Counter(), [], runs(corpus)
    start = time.process_time()
    for name, steps in all_runs:
        looped = False
        for advice, done in replay(steps):
            (call, result), earlier = done[-1], done[-1 - advice.ago][1]
            same = "same result" if result.get("text") == earlier.get("text") else "result differs"
            kinds[advice.kind, same] += 1
            looped |= advice.kind != "repeat"
            print(f"{name} call {len(done)}: {advice.kind}, {advice.ago} ago, {same}")
            print(f"    {one_line(text_of(call), 90)} -> {one_line(result.get('text', ''), 70)}")
        if stubborn(steps):
            caught.append(looped)
            print(f"{name}: one failure three times, {'caught' if looped else 'NOT caught'}")
    calls = sum(step["kind"] == "call" for _, steps in all_runs for step in steps)
    print(
        f"{len(all_runs)} runs, {calls} calls, {(time.process_time() - start) / calls * 1000:.2f} ms a call"
    )
    print(
        f"warnings: {dict(kinds)}; runs with one failure three times: {sum(caught)} of {len(caught)} caught"
    )


if __name__ == "__main__":
    folder = Path(sys.argv[1]).resolve()
    # The runs name files by relative paths, which must not be taken for ours.
    with tempfile.TemporaryDirectory() as empty, chdir(empty):
        main(folder)
