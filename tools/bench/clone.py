"""What a clone of a large wiki moves: `python -m tools.bench.clone CORPUS [RUNS]`.

The corpus is learned, then copied up to RUNS. Each copy swaps the letters of its words by a table of its own,
so it compresses as real text does, and git cannot store it as a difference from another copy.
"""

import json
import os
import random
import re
import string
import subprocess
import sys
import time
from contextlib import contextmanager
from itertools import count, islice
from pathlib import Path
from tempfile import TemporaryDirectory

from wikitrace.format.frontmatter import parse_front, set_field
from wikitrace.format.steps import dump_line
from wikitrace.importing import import_runs
from wikitrace.learn.pipeline import compile_runs
from wikitrace.sharing.clone import clone
from wikitrace.sharing.sync import sync
from wikitrace.store import Store, files
from wikitrace.store.create import create_store
from wikitrace.store.remote.fetch import fetch_run


def swapped(value, table):
    if isinstance(value, dict):
        return {name: swapped(item, table) for name, item in value.items()}
    if isinstance(value, list):
        return [swapped(item, table) for item in value]
    return value.translate(table) if isinstance(value, str) else value


def swapped_prose(text, table):
    body = parse_front(text).body
    parts = re.split(r"(\[[^\]\n]*\]\([^)]*\)|\n## (?:Insights|Evidence|Against))", text[body:])
    parts[::2] = (part.translate(table) for part in parts[::2])
    return text[:body] + "".join(parts)


def copies(store, keys, pages):
    """Writes one more run for each item that is taken."""
    for copy in count(1):
        dice = random.Random(copy)
        table = str.maketrans(string.ascii_lowercase, "".join(dice.sample(string.ascii_lowercase, 26)))
        for page in pages:
            text = set_field(swapped_prose(store.read(page), table), "key", f"{page} {copy}")
            files.write_new(store.root / f"{page[:-3]}-{copy}.md", text.encode(), durable=False)
        for key in keys:
            new = key._replace(id=dice.randbytes(6).hex())
            steps = [json.loads(line) for line in store.read(key.trajectory).split("\n")[:-1]]
            steps = [{n: v if n == "kind" else swapped(v, table) for n, v in step.items()} for step in steps]
            summary = swapped_prose(store.read(key.summary), table).replace(key.id, new.id)
            files.write_new(store.root / new.trajectory, b"".join(map(dump_line, steps)), durable=False)
            files.write_new(store.root / new.summary, summary.encode(), durable=False)
            yield


def size(paths):
    return sum(path.stat().st_size for path in paths if path.is_file())


def received(folder):
    """The objects as they came: in a pack, or loose when there were few."""
    return size([*folder.rglob("objects/pack/*.pack"), *folder.rglob("objects/??/*")])


@contextmanager
def timed(what):
    cpu, wall = sum(os.times()[:4]), time.monotonic()
    yield
    print(f"{what}: {sum(os.times()[:4]) - cpu:.2f} CPU s, {time.monotonic() - wall:.2f} s", flush=True)


def main(corpus, runs, folder):
    store, remote = create_store(folder / "wiki")[0], folder / "remote.git"
    import_runs(store, corpus)
    compile_runs(store)
    keys, pages = sorted(store.summary_files()), sorted(f"insights/{ref}.md" for ref in store.page_files())
    list(islice(copies(store, keys, pages), max(runs - len(keys), 0)))
    subprocess.run(["git", "init", "--quiet", "--bare", remote], check=True)
    with timed("first sync, sharing all"):
        sync(store, remote.as_uri(), "all")
    with timed("clone"):
        copy = Store.open(clone(remote.as_uri(), folder / "copy").path)
    moved = received(copy.root)
    with timed("fetch one run"):
        assert fetch_run(copy, keys[0]) == ""
    with timed("sync, nothing new"):
        sync(copy)
    (copy.root / "insights/new.md").write_text("One more page.\n")
    with timed("sync, one page out"):
        sync(copy)
    (store.root / "insights/newer.md").write_text("And another.\n")
    with timed("sync, one page each way"):
        sync(store)
    whole = size(path for path in store.root.rglob("*") if not {".git", ".local"} & set(path.parts))
    print(
        f"{len(store.summary_files()):,} runs, {len(store.page_files()):,} pages; moved {moved / 1e6:.1f} MB"
    )
    for name, total in (("the wiki's files", whole), ("the remote's packs", received(remote))):
        print(f"  {moved / total:.1%} of {name}, {total / 1e6:.0f} MB")


if __name__ == "__main__":
    with TemporaryDirectory() as scratch:
        main(Path(sys.argv[1]), int(sys.argv[2]) if sys.argv[2:] else 10_000, Path(scratch))
