"""Reading trajectories. A line is parsed only when it is asked for; an unfinished last line waits."""

from collections.abc import Iterator
from functools import cached_property
from pathlib import Path

from wikitrace.errors import NotFound
from wikitrace.format.refs import RunKey
from wikitrace.format.steps import Step, load_step
from wikitrace.format.text import wt
from wikitrace.store import files


class Run:
    """`run[n]` is step n, counted from 1."""

    def __init__(self, key: RunKey, path: Path) -> None:
        self.key = key
        self.path = path
        self._parsed: dict[int, Step] = {}

    @cached_property
    def _ends(self) -> list[int]:
        ends = [0]
        with open(self.path, "rb") as file:
            for line in file:
                if line.endswith(b"\n"):
                    ends.append(ends[-1] + len(line))
        return ends

    @cached_property
    def header(self) -> Step:
        with open(self.path, "rb") as file:
            return load_step(file.readline())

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
        """Every step with its number, from the header on."""
        with open(self.path, "rb") as file:
            for number, line in zip(range(1, len(self) + 1), file, strict=False):
                if number not in self._parsed:
                    self._parsed[number] = load_step(line)
                yield number, self._parsed[number]


def run_files(folder: Path, suffix: str) -> dict[RunKey, str]:
    """The `<day>/<id>` files of `trajectories/` or `summaries/`."""
    found = ((name.split("/"), path) for name, path in files.walk(folder, suffix))
    return {RunKey(parts[1], parts[0]): path for parts, path in found if len(parts) == 2}
