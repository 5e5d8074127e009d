"""In a bulk import, workers read and redact the next files while this process stores the last.

They take only what is plain to take. Any other file, and any with a fault, is read in the usual way.
"""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

from wikitrace.errors import WikiError
from wikitrace.importing import cursors, opencode_db, readers
from wikitrace.importing.cleaning import Clean, Cleaner
from wikitrace.importing.inputs import STDIN, opened
from wikitrace.importing.readers.source import Source
from wikitrace.redact import Redactor
from wikitrace.store import Store, files
from wikitrace.store.parallel import parallel_map, workers_for

_LARGEST = 16 << 20  # bytes; a file that is read ahead is held whole
_USUAL = 128 << 10  # bytes that take as long to read as a run takes to compile
_GZIP = b"\x1f\x8b"  # its size says nothing of what it holds


class Ahead(NamedTuple):
    stamp: int
    format: str
    runs: list[readers.Run]
    offset: int
    state: dict[str, Any]


@contextmanager
def read_ahead(store: Store, sizes: dict[str, int], format: str | None) -> Iterator[Iterator[Ahead | None]]:
    """An item for each file, in order."""
    small = (name for name, size in sizes.items() if name != STDIN and size <= _LARGEST)
    jobs = {
        name: (name, format, store.redactor)
        for name in small
        if os.path.isfile(name) and not cursors.exists(store, Path(name))
    }
    count = workers_for(sum(sizes[name] for name in jobs) // _USUAL)
    with parallel_map(_read, list(jobs.values()), count) as results:
        yield (next(results) if count and name in jobs else None for name in sizes)


def _read(name: str, format: str | None, redactor: Redactor) -> Ahead | None:
    stamp = files.stamp(name)
    with suppress(WikiError), opened(name) as file:
        if not file.read(100).startswith((_GZIP, opencode_db.MAGIC)):
            file.seek(0)
            source = Source.of(file, Path(name))
            format = format or readers.detect(source)
            runs = [_cleaned(run, Cleaner(redactor)) for run in readers.read(source, format)]
            return Ahead(stamp, format, runs, source.offset, source.state)
    return None


def _cleaned(run: readers.Run, cleaner: Cleaner) -> readers.Run:
    cleaner.header(run.header)  # a secret that it names is masked in the steps too
    return replace(run, steps=iter([Clean(cleaner.step(step)) for step in run.steps]))
