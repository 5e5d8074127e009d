"""Turns matching passages, work and exact text into hits: single steps, or each run's as a dialogue."""

from collections.abc import Iterator
from functools import partial
from itertools import islice

from wikitrace.format.refs import RunKey
from wikitrace.format.steps import label_of, text_of
from wikitrace.format.text import (
    clip,
    ends_as_question,
    one_line,
    strip_controls,
)
from wikitrace.model.run import Run
from wikitrace.model.words import term_set
from wikitrace.recall.search.found import Found, Preview
from wikitrace.recall.search.passages import PieceMatch, find_matches
from wikitrace.recall.search.pieces import TALK, WORK, Piece, is_ours, pieces_at
from wikitrace.recall.search.query import Query, exact_text
from wikitrace.recall.search.quoting import excerpt, takes_back
from wikitrace.store import Store

_SHOWN = 500  # characters of a single step
_FIRST, _LEADING, _FURTHER = 650, 330, 200  # of the best passage, of each run's best, and of the others
_DEPTH = 20  # matches that may join a run's best one in its dialogue
_TURNS = 3  # passages in one dialogue
_COVERED = 0.9
_SAME_SUBJECT = 0.8  # the share of the best passage's coverage that a later word on it must have


def find_steps(store: Store, query: Query, limit: int, *, dialogues: bool) -> Iterator[list[Found]]:
    """Yield what was said; then, unless that covers the query, the work and exact text."""
    talk = _Passages(store, query, limit, TALK)
    yield talk.as_dialogues() if dialogues else talk.as_steps()
    if query.runs:
        return
    exact = exact_text(query)
    was_said = bool(exact) and talk.says(exact)
    covered = max((match.signals["coverage"] for match in talk.matches), default=0) > _COVERED
    if not (covered or ends_as_question(query.text)) or "\n" in query.text or ": " in query.text:
        yield _Passages(store, query, limit, WORK).as_steps()
    if exact and (" " in exact or not was_said):
        yield _find_exact(store, query, exact, limit)


class _Passages:
    """The matches of one query on one shelf. Their texts are read when they are first wanted."""

    def __init__(self, store: Store, query: Query, limit: int, shelf: str) -> None:
        self.store, self.query, self.shelf = store, query, shelf
        self.runs: dict[RunKey, Run] = {}
        by_step: dict[tuple[RunKey, int], PieceMatch] = {}
        for match in find_matches(store, query, limit, shelf):
            by_step.setdefault((match.run, match.step), match)
        self.matches = list(by_step.values())
        self.later = self._later_word() if shelf == TALK else None
        if self.later:
            self.matches.remove(self.later)
            self.later = self.later._replace(rank=self.matches[0].rank * 1.01)
            self.matches.insert(0, self.later)

    def says(self, text: str) -> bool:
        return any(term_set(text) <= match.held.keys() for match in self.matches)

    def as_steps(self) -> list[Found]:
        return [self._found([match], partial(self._show_step, match)) for match in self.matches]

    def as_dialogues(self) -> list[Found]:
        by_run: dict[RunKey, list[PieceMatch]] = {}
        for place, match in enumerate(self.matches):
            turns = by_run.setdefault(match.run, [])
            if not turns or (place < _DEPTH and len(turns) < _TURNS):
                turns.append(match)
        return [self._found(turns, partial(self._show_dialogue, turns)) for turns in by_run.values()]

    def _later_word(self) -> PieceMatch | None:
        """Return the last passage that takes back what the best one says, in its run or a later one."""
        if not self.matches:
            return None
        best, *others = self.matches[:_DEPTH]
        least = max(_SAME_SUBJECT * best.signals["coverage"], 0.5)
        later = [m for m in others if m.signals["coverage"] >= least and _is_after(m, best)]
        for match in sorted(later, key=lambda match: (match.start, match.step), reverse=True):
            if takes_back(self._piece(match).text, self._piece(best).text, self.query.text, match.held):
                return match
        return None

    def _run(self, key: RunKey) -> Run:
        return self.runs.setdefault(key, Run(key, self.store.root / key.trajectory))

    def _piece(self, match: PieceMatch) -> Piece:
        """Return a match's piece, or an empty one if its file was cut or removed a moment ago."""
        run = self._run(match.run)
        pieces = pieces_at(run, match.step) if run.path.exists() and match.step <= len(run) else []
        return pieces[match.part] if match.part < len(pieces) else Piece(self.shelf, "", "")

    def _speaker(self, match: PieceMatch) -> str:
        return one_line(strip_controls(self._piece(match).speaker), 80) + ", later" * (match is self.later)

    def _found(self, turns: list[PieceMatch], show: "partial[Preview | None]") -> Found:
        best = turns[0]
        signals = best.signals | {"work": float(self.shelf == WORK)}
        for name in signals.keys() & {"coverage", "cosine"}:
            signals[name] = max(match.signals.get(name, 0) for match in turns)
        held = [term for match in turns for term in match.held]
        ref = best.run.ref(match.step for match in turns)
        down = f"open {best.run.ref([best.step])} --talk"
        if self.shelf == WORK:
            down = f"open {best.run.ref(range(max(best.step - 1, 1), best.step + 1))}"
        return Found(ref, "steps", best.run.day, down, best.rank, signals, held, show)

    def _show_step(self, match: PieceMatch) -> Preview | None:
        text = excerpt(self._piece(match).text, match.held, _SHOWN)
        return Preview(self._speaker(match), text, (), term_set(text)) if text else None

    def _show_dialogue(self, turns: list[PieceMatch]) -> Preview | None:
        if not self._piece(turns[0]).text:
            return None
        lines = []
        for match in sorted(turns, key=lambda match: (match is not self.later, match.step)):
            size = _FIRST if match is self.matches[0] else _LEADING if match is turns[0] else _FURTHER
            said = excerpt(self._piece(match).text, match.held, size)
            lines.append(f"{match.step} {self._speaker(match)}: {said}")
        title = _title(self.store, self._run(turns[0].run))
        return Preview(title, "\n".join(lines), (), term_set(self._piece(turns[0]).text))


def _is_after(match: PieceMatch, other: PieceMatch) -> bool:
    return match.step > other.step if match.run == other.run else match.start > other.start


def _title(store: Store, run: Run) -> str:
    lines = (store.read(run.key.summary) or "").split("\n")
    heading = next((line[2:].replace("\\", "") for line in lines if line.startswith("# ")), "")
    return one_line(strip_controls(heading or text_of(run.header)), 70)


def _find_exact(store: Store, query: Query, text: str, limit: int) -> list[Found]:
    """Return the newest steps that hold a text letter for letter, one from each run."""
    from wikitrace.recall.search.exact import steps_with

    found: dict[RunKey, Found] = {}
    for run, number, step, match in islice(steps_with(store, text, any_case=False), 200 * limit):
        if run.key in found or step.get("inherited") or step["kind"] == "event" or is_ours(run, step):
            continue
        words = strip_controls(one_line(clip(match.string, _SHOWN, match.span())))
        shown = Preview(one_line(strip_controls(label_of(step)), 80), words, (), term_set(words))
        held = [term for term in query.words if term in shown.terms]
        signals = {"literal": 1.0, "coverage": len(held) / (len(query.words) or 1)}
        down = f"open {run.key.ref(range(number - 1, min(number + 1, len(run)) + 1))}"
        rank = 1 + signals["coverage"] - len(found) / 100
        ref = run.key.ref([number])
        found[run.key] = Found(ref, "steps", run.key.day, down, rank, signals, held, partial(Preview, *shown))
        if len(found) == limit:
            break
    return list(found.values())
