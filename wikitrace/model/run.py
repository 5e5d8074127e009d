"""Reads one trajectory. A line is parsed only when it is asked for; an unfinished last line waits."""

from collections.abc import Iterator
from functools import cached_property
from itertools import accumulate
from pathlib import Path

from wikitrace.errors import NotFound
from wikitrace.format.refs import RunKey
from wikitrace.format.steps import Step, load_step
from wikitrace.format.text import wt

_BUFFER = 1 << 16


class Run:
    """`run[n]` is step n, counted from 1."""

    def __init__(self, key: RunKey, path: Path) -> None:
        self.key = key
        self.path = path
        self._parsed: dict[int, Step] = {}

    @cached_property
    def _ends(self) -> list[int]:
        with open(self.path, "rb", _BUFFER) as file:
            ends = list(accumulate(map(len, file), initial=0))
            file.seek(max(ends[-1] - 1, 0))
            return ends if not ends[-1] or file.read(1) == b"\n" else ends[:-1]

    @cached_property
    def header(self) -> Step:
        with open(self.path, "rb") as file:
            return load_step(file.readline())

    @property
    def size(self) -> int:
        """How many bytes its steps take."""
        return self._ends[-1]

    def __len__(self) -> int:
        return len(self._ends) - 1

    def __getitem__(self, number: int) -> Step:
        if number not in self._parsed:
            if not 1 <= number <= len(self):
                raise NotFound(
                    f"Run {self.key.short} has steps 1-{len(self)}, and no step {number}. "
                    f"{wt(f'descend {self.key.short}')} lists them."
                )
            with open(self.path, "rb") as file:
                file.seek(self._ends[number - 1])
                self._parsed[number] = load_step(file.readline())
        return self._parsed[number]

    def numbered(self) -> Iterator[tuple[int, Step]]:
        """Yield every step with its number, from the header on."""
        with open(self.path, "rb", _BUFFER) as file:
            for number, line in zip(range(1, len(self) + 1), file, strict=False):
                if number not in self._parsed:
                    self._parsed[number] = load_step(line)
                yield number, self._parsed[number]
