"""A page's rows in the catalog. Only a read that finds a changed page loads this."""

import json
import re
from contextlib import suppress
from functools import cached_property
from typing import NamedTuple

from wikitrace.format.citation import Citation
from wikitrace.format.markup import with_refs
from wikitrace.format.page import LISTED, Page
from wikitrace.format.steps import Step, text_of
from wikitrace.format.text import inert
from wikitrace.model.calls import FAILED, REFUSED, Attempt
from wikitrace.model.failures import is_trouble
from wikitrace.search import cues, documents
from wikitrace.search.cache import Db
from wikitrace.store import Run, Store, files
from wikitrace.trust.flags import Runs, flags_of, named_files, recent_runs, standing

_BODY = 4000  # characters kept to show
_AROUND = 2  # steps
_SCENES = 5  # citations that lend their words and cues
_SCENE = 300  # characters from each step
_STEPS = 6  # from each end of a citation


class Rows(NamedTuple):
    entry: tuple[object, ...]
    details: tuple[int, str, str] | None  # only a page that is listed can be found
    words: list[str]
    cues: set[tuple[str, str]]


def write_page(db: Db, ref: str, stamp: int | None, rows: Rows | None) -> None:
    for (number,) in db.execute("SELECT id FROM files WHERE name = ?", (ref,)).fetchall():
        for table in ("files", "details", "words"):
            db.execute(f"DELETE FROM {table} WHERE rowid = ?", (number,))
        db.execute("DELETE FROM cues WHERE id = ?", (number,))
    if rows is None:
        return
    entry = (ref, stamp, *rows.entry)
    number = db.execute("INSERT INTO files VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?)", entry).lastrowid
    if rows.details and number:
        db.execute("INSERT INTO details VALUES (?, ?, ?, ?)", (number, *rows.details))
        documents.put(db, number, rows.words)
        db.executemany("INSERT INTO cues VALUES (?, ?, ?)", [(cue, number, trap) for cue, trap in rows.cues])


class PageReader:
    def __init__(self, store: Store) -> None:
        self.store = Store(store.root)  # with nothing loaded, so that it can be sent to a worker

    @cached_property
    def runs(self) -> Runs:
        return recent_runs(self.store)

    def read(self, ref: str) -> Rows | None:
        with suppress(OSError):  # one page that cannot be read must not take the others with it
            seen = files.stamp(f"{self.store.root}/insights/{ref}.md")
            if page := self.store.page(ref):
                return self._rows(page, seen)
        return None

    def _rows(self, page: Page, seen: int) -> Rows:
        paths = [c.run.trajectory for c in page.evidence] + [f"../{path}" for path in named_files(page)]
        depends = json.dumps({path: files.stamp(f"{self.store.root}/{path}") for path in paths})
        flags = flags_of(self.store, page, self.runs)
        facts = map(inert, (page.title, page.when, page.status, page.front.text("key")))
        entry = (*facts, standing(page, flags), " ".join(flags), depends)
        if page.status not in LISTED:
            return Rows(entry, None, [], set())
        cited = [(c, run) for c in page.evidence[:_SCENES] if (run := self.runs(c.run))]
        spans = [_steps(run, citation) for citation, run in cited]
        body = inert(with_refs(page.body))
        scope = {
            "hosts": page.front.items("hosts"),
            "paths": page.front.items("paths"),
            "files": list(named_files(page)),
            "tools": sorted(
                {str(step["tool"]).lower() for span in spans for step in span.values() if "tool" in step}
            ),
        }
        scene = [text_of(step)[:_SCENE] for span in spans for step in span.values()]
        scene += [text_of(run.header)[:_SCENE] for _, run in cited]
        scene += [said for citation, run in cited for said in _talk(run, citation)]
        quotes = dict.fromkeys(citation.quote for citation in page.evidence)
        said = "\n".join([page.ref, body, *quotes, *scope["paths"]])
        words = documents.columns_of(page.title, page.when, said, "\n".join(dict.fromkeys(scene)))
        found = {(cue, "") for cue in _errors(page)} | {cue for span in spans for cue in _traps(span)}
        found |= self._overturned(page, spans)
        found |= {("@", inert(glob)) for glob in scope["paths"]}
        return Rows(entry, (seen, body[:_BODY], json.dumps(scope)), words, found)

    def _overturned(self, page: Page, spans: list[dict[int, Step]]) -> set[tuple[str, str]]:
        """A correction also warns of the calls that the old page warned of, and of its remedy."""
        name = page.front.text("corrects")
        old = self.store.page(name) if name and ".." not in name else None
        wrong: list[Step] = []
        for citation in old.evidence[:_SCENES] if old else ():
            span = _steps(run, citation) if (run := self.runs(citation.run)) else {}
            wrong += [span[n] for n in _failed(span)] + [s for s in span.values() if s["kind"] == "call"][-1:]
        inputs = [step.get("input") for step in wrong]
        calls = (step for span in spans for step in span.values() if step["kind"] == "call")
        right = [step for step in calls if step.get("input") not in inputs]
        return {_cue(trap) for step in wrong for trap in cues.traps(step, right)}


def _steps(run: Run, citation: Citation) -> dict[int, Step]:
    """The cited steps, and the call of each cited result."""
    numbers = (*citation.steps[:_STEPS], *citation.steps[-_STEPS:])
    span = {number: run[number] for number in numbers if number <= len(run)}
    calls = (step.get("call") for step in span.values())
    span |= {call: run[call] for call in calls if isinstance(call, int) and 0 < call <= len(run)}
    return dict(sorted(span.items()))


def _talk(run: Run, citation: Citation) -> list[str]:
    """What was said round the cited steps, which is the lesson in the words that people use for it."""
    around = range(max(citation.steps[0] - _AROUND, 2), min(citation.steps[-1], len(run)))
    near = {n for cited in citation.steps[:_STEPS] for n in range(cited - _AROUND, cited + _AROUND + 1)}
    steps = (run[n] for n in sorted(near) if n in around)
    return [text_of(step)[:_SCENE] for step in steps if step["kind"] in ("user", "assistant")]


def _errors(page: Page) -> list[str]:
    """Of the errors that the page quotes: in its evidence, and in code spans, as a person would.

    Only the whole line and the message after its prefixes count: `no such file` alone ends too many.
    """
    quoted = f"{page.when}\n{page.title}\n{page.body}".split("`")[1::2]
    texts = [c.quote for c in page.evidence if c.basis == "observed"] + list(filter(is_trouble, quoted))
    bare = (re.sub(r"(?i)^(?:(?:error|fatal|\S*:\d+): )+", "", text) for text in texts)
    return [line for text in {*texts, *bare} for line in cues.fingerprints(text)[:1]]


def _failed(span: dict[int, Step]) -> list[int]:
    """The calls among these steps that failed or were refused."""
    pairs = (
        (step["call"], span[step["call"]], step) for step in span.values() if step.get("call") in list(span)
    )
    return [
        number
        for number, call, result in pairs
        if Attempt(str(call.get("tool", "")), call.get("input"), result).fate in (FAILED, REFUSED)
    ]


def _cue(trap: cues.Trap) -> tuple[str, str]:
    return inert(f"${trap.head}"), json.dumps(trap)


def _traps(span: dict[int, Step]) -> list[tuple[str, str]]:
    failed = _failed(span)
    calls = {n: step for n, step in span.items() if step["kind"] == "call" and n not in failed}
    found = (trap for at in failed for trap in cues.traps(span[at], [calls[n] for n in calls if n > at]))
    return list(map(_cue, found))
