"""Receipts, and the originals that they open. Nothing is cut until it is on disk.

A receipt says what was there, gives its ref, and keeps the values that may still be needed. The originals are
a trajectory in which each step's key starts with the hash of its content, which is how a recovered one is
checked. Every step is `inherited`: the same run may be imported too, and must not count as evidence twice.
"""

import re
from collections import Counter
from collections.abc import Callable, Iterable
from itertools import groupby
from operator import itemgetter
from pathlib import PurePosixPath
from typing import Any

from wikitrace.errors import NotFound, WikiError
from wikitrace.format.refs import RunKey, show_span
from wikitrace.format.text import count, fitting, wt
from wikitrace.importing.originals import SOURCE, altered, hash_of, original_of
from wikitrace.importing.readers.drafts import Draft, digest
from wikitrace.store import Store

_WORD = re.compile(r"[\w./#@~+-]{4,200}")
_VALUE = re.compile(r"[\d_/@]|[a-z][A-Z]|\w\.[a-z]{1,4}$|^[A-Z]{6}$")
_ID = re.compile(r"(?:\d\D*){4}|\d[a-z]+\d|[A-Z]\d|\d[A-Z]|^[A-Z]{6}$")
_NO_VALUE = re.compile(r"\d{4}|[\d.]+[mµn]?s|[\d-]{10}T\d\d")  # line numbers, durations and half a time
_RECEIPT = re.compile(r"\[(?:cut|folded) [^\n\]]{0,80}wt open [0-9a-f]{8}:\d")

_VALUE_CHARS = 400  # characters of values that any receipt may keep
_VALUE_SHARE = 16  # and a long text, one part in this many

_NAMING_STEPS = 12  # Without a session, this many steps name the run, so a grown list lands in the same one.
_DRY_RUN = "00000000"  # the run that a dry run's receipts name
_NOTE = {"kind": "system", "text": "The steps that follow are a copy, kept so that receipts can be opened."}


def is_receipt(text: str) -> bool:
    return bool(_RECEIPT.match(text))


def is_id(value: str) -> bool:
    return "/" not in value and bool(_ID.search(value))


def values_in(text: str) -> Counter[str]:
    """Count the words that cannot be guessed again: ids, paths and names."""
    found: Counter[str] = Counter()
    for word, times in Counter(_WORD.findall(text)).items():
        word = word.rstrip("./-").lstrip("+-")
        if len(word) >= 4 and _VALUE.search(word) and not _NO_VALUE.fullmatch(word):
            found[word] += times
    return found


def worth_keeping(text: str, known: set[str]) -> list[str]:
    """Return the best of a text's values that are not `known` already, in the text's order."""
    new = {value: times for value, times in values_in(text).items() if value not in known}

    def rank(value: str) -> tuple[bool, float]:
        return not is_id(value), len(value) / new[value]

    kept = set(fitting(sorted(new, key=rank), max(_VALUE_CHARS, len(text) // _VALUE_SHARE)))
    return [value for value in new if value in kept]


def receipt(what: str, ref: str, values: Iterable[str] = (), excerpt: str = "") -> str:
    """Return the text that stands in the place of a cut."""
    named = " ".join(value for value in values if value not in excerpt)
    return "\n".join(filter(None, [f"[cut {what}: wt open {ref}] {named}".rstrip(), excerpt]))


def lines_in(text: str) -> str:
    """Say how long a text is, or that it is JSON."""
    return "JSON" if text.startswith(('{"', '[{"')) else count(text.count("\n") + 1, "line")


class Archive:
    """Stores the originals when a ref is first needed. `steps(start)` gives them, counting from 0."""

    def __init__(self, store: Store | None, session: str | None, steps: Callable[[int], list[Draft]]) -> None:
        self._store, self._session, self._steps = store, session, steps
        self._keys: list[str] = []
        self._repeats: Counter[str] = Counter()
        self._places: dict[str, tuple[str, int]] = {}
        self._read: dict[str, tuple[int, int]] = {}  # how many lines and bytes of each file were indexed

    def ref(self, index: int) -> str:
        run, line = self._place(index)
        return f"{run}:{line}"

    def refs(self, indexes: Iterable[int]) -> list[str]:
        """Return one ref for these steps, or one for each run where a long run goes on as another."""
        runs = groupby(map(self._place, indexes), itemgetter(0))
        return [f"{run}:{show_span(map(itemgetter(1), places))}" for run, places in runs]

    def _place(self, index: int) -> tuple[str, int]:
        if self._store is None:
            return _DRY_RUN, index + 3
        if index >= len(self._keys):
            self._save(self._store)
        return self._places[self._keys[index]]

    def _save(self, store: Store) -> None:
        from wikitrace.importing import import_data

        keys, repeats, lines = self._keys.copy(), self._repeats.copy(), []
        for step in self._steps(len(keys)):
            repeats[content := hash_of(step)] += 1
            keys.append(f"{content}{repeats[content]:05x}")
            lines.append({**step, "key": keys[-1], "inherited": True})
            if "call" in step:
                lines[-1]["answers"] = keys[lines[-1].pop("call")]
        self._session = self._session or digest("".join(keys[:_NAMING_STEPS]))
        task = next((step.get("text") for step in lines if step["kind"] == "user"), None)
        header = {"kind": "run", "source": SOURCE, "task": task}
        with store.lock():
            done = import_data(
                store,
                [header, {**_NOTE, "key": f"{hash_of(_NOTE)}00000"}, *lines],
                session=f"{SOURCE}/{self._session}",
                format="wikitrace",
                live=bool(self._keys),
            )
            if done.skipped:
                raise WikiError(
                    f"Nothing was cut, as the originals cannot be kept: {done.skipped[0].reason}."
                )
            for run in done.runs:
                self._index(store, RunKey(run.id, PurePosixPath(run.path).parent.name))
        self._keys, self._repeats = keys, repeats

    def _index(self, store: Store, key: RunKey) -> None:
        """Note the line of each key, since another writer or branch may have taken the next lines."""
        number, offset = self._read.get(key.id, (0, 0))
        with open(store.root / key.trajectory, "rb") as file:
            file.seek(offset)
            for line in file:
                number += 1
                self._places[line.partition(b'"key":"')[2][:16].decode(errors="replace")] = key.short, number
            self._read[key.id] = number, file.tell()


def recover(store: Store, ref: str) -> list[Any]:
    """Return each original that a receipt names: a text, a call's input, content blocks or an event."""
    from wikitrace.store.lookup import Steps, find, require_run

    found = find(store, ref)
    if not isinstance(found, Steps) or not found.span:
        raise NotFound(f"{ref} is no receipt. A receipt names steps, as 3fa9c2d4:12 does.")
    run = require_run(store, found.run)
    for number in found.span:
        if altered(run.header, run[number]):
            raise WikiError(
                f"Step {run.key.ref([number])} has changed since it was stored. Restore {run.path} "
                f"from its git history; {wt(f'open {ref}')} shows it as it is now."
            )
    return [original_of(run[number]) for number in found.span]
