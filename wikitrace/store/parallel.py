"""Bulk work on every core.

A worker is a new Python, not a fork, so it holds none of our locks and never runs the caller's script.
It only reads and computes, and it ends when its parent does, however that happens. What a worker cannot
do is done here instead, so an error is raised just as it would be without workers.
"""

import os
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from typing import IO, Any, TypeVar

T = TypeVar("T")
Jobs = Sequence[tuple[Any, ...]]

_SHARE = 150  # runs that repay the start of a worker
_MOST = 8  # the parent stores every result, and cannot keep up with more


def cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def workers_for(runs: int) -> int:
    """Return how many workers to start for as much work as reading this many runs. One gains nothing."""
    count = min(runs // _SHARE, cores(), _MOST)
    return 0 if count < 2 or getattr(sys, "frozen", False) else count


@contextmanager
def parallel_map(function: Callable[..., T], jobs: Jobs) -> Iterator[Iterator[T]]:
    """Give `function(*job)` for each job, in order, from workers. All three must pickle."""
    if not (count := workers_for(len(jobs))):
        yield (function(*job) for job in jobs)
        return
    with ExitStack() as stack:
        yield _gather(function, jobs, [_start(stack, function, jobs[n::count]) for n in range(count)])


def _gather(function: Callable[..., T], jobs: Jobs, pipes: list[IO[bytes] | None]) -> Iterator[T]:
    import pickle

    for index, job in enumerate(jobs):
        if pipe := pipes[turn := index % len(pipes)]:
            try:
                result = pickle.load(pipe)
            except Exception:  # it has died, or something else wrote to its output
                pipes[turn] = None
        yield result if pipes[turn] else function(*job)


def _start(stack: ExitStack, function: object, jobs: Jobs) -> IO[bytes] | None:
    import pickle
    from subprocess import DEVNULL, PIPE, Popen

    def stop() -> None:
        with suppress(OSError), worker:
            worker.kill()

    command = [sys.executable, "-P", "-m", __name__]
    environment = {**os.environ, "PYTHONPATH": os.pathsep.join(map(str, sys.path))}
    with suppress(OSError):
        worker = Popen(command, stdin=PIPE, stdout=PIPE, stderr=DEVNULL, env=environment)
        stack.callback(stop)
        assert worker.stdin
        pickle.dump((function, jobs), worker.stdin)
        worker.stdin.flush()
        return worker.stdout
    return None


def _end_with_parent() -> None:
    os.read(0, 1)  # nothing more is sent, so this returns only when the pipe closes
    os._exit(0)


def _work() -> None:
    import pickle
    import threading

    function, jobs = pickle.load(sys.stdin.buffer)
    threading.Thread(target=_end_with_parent, daemon=True).start()
    results, sys.stdout = sys.stdout.buffer, sys.stderr
    for job in jobs:
        results.write(pickle.dumps(function(*job)))
        results.flush()


if __name__ == "__main__":
    _work()
