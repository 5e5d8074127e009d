"""From a ref, as anyone may type it, to a page or a run."""

import re
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from wikitrace.errors import NotFound
from wikitrace.format.page import Page
from wikitrace.format.refs import RunKey, Span, parse_span
from wikitrace.format.text import wt
from wikitrace.model.run import Run
from wikitrace.store import files
from wikitrace.store.core import Store
from wikitrace.store.runs import run_files

_RUN_REF = r"(?:(?:summaries|trajectories)/[\w-]+/)?([0-9a-fA-F]+)(?:\.md|\.jsonl)?(?:[:#](.*))?"


class Steps(NamedTuple):
    """A run, or with a span some steps of it."""

    run: RunKey
    span: Span


def find(store: Store, ref: str) -> Page | Steps:
    """A whole page ref wins, then a run, then the last part of a page's ref, then a host's session id."""
    name = _tidy(ref)
    if page := _exact(store, name):
        return page
    if (match := re.fullmatch(_RUN_REF, name)) and (key := _run(store, match[1].lower())):
        return Steps(key, parse_span(match[2].replace("L", "")) if match[2] is not None else ())
    if page := _by_ending(store, name):
        return page
    if steps := _by_session(store, name):
        return steps
    raise _missing(store, name)


def find_page(store: Store, ref: str) -> Page:
    name = _tidy(ref)
    if page := _exact(store, name) or _by_ending(store, name):
        return page
    raise _missing(store, name, runs=False)


def find_run(store: Store, ref: str) -> RunKey:
    match = re.fullmatch(_RUN_REF, _tidy(ref))
    if match and (key := _run(store, match[1].lower())):
        return key
    if steps := _by_session(store, _tidy(ref)):
        return steps.run
    raise _missing(store, ref, pages=False)


def require_run(store: Store, key: RunKey) -> Run:
    if (run := store.run(key)) is None:
        raise NotFound(
            f"The trajectory of run {key.short} is not on this machine. "
            f"{wt(f'open {key.short}')} shows its summary."
        )
    return run


def _tidy(ref: str) -> str:
    name = ref.strip().strip("`").replace("\\", "/").removeprefix("[[").removesuffix("]]")
    return re.sub(r"^(?:\.\.?/)*(?:\.wikitrace/)?(?:insights/)?", "", name).removesuffix(".md")


def _exact(store: Store, name: str) -> Page | None:
    parts = name.split("/")
    plain = all(part and part[0] != "." and len(part.encode(errors="replace")) < 250 for part in parts)
    return store.page(name) if plain and len(name) < 900 and name.isprintable() else None


def _run(store: Store, prefix: str) -> RunKey | None:
    keys = set(run_files(store.root / "summaries", ".md", prefix))
    if not keys or len(prefix) < 8:  # a run that is not compiled yet hardly shares eight digits with one
        keys.update(run_files(store.root / "trajectories", ".jsonl", prefix))
    if len(keys) > 1:
        some = ", ".join(sorted(key.id for key in keys)[:5])
        raise NotFound(f"{len(keys)} runs start with {prefix}. Give more of the id: {some}.")
    return keys.pop() if keys else None


def _by_session(store: Store, name: str) -> Steps | None:
    """Find a run by the id that its host gave the session, or by the start of that id."""
    given = re.fullmatch(r"(.+?)(?:\.jsonl)?(?::([\d,-]+))?", name)
    if not given:
        return None
    headers = {key: Run(key, Path(path)).header for key, path in store.trajectory_files().items()}
    sessions = {str(header.get("session", "")) for header in headers.values()}
    starting = [id for id in sessions if id.lower().startswith(given[1].lower()) and len(given[1]) >= 8]
    fitting = [given[1]] if given[1] in sessions else sorted(starting)
    if len(fitting) > 1:
        some = ", ".join(fitting[:5])
        raise NotFound(f"{len(fitting)} sessions start with {given[1]}. Give more of the id: {some}.")
    keys = [key for key, header in headers.items() if str(header.get("session")) in fitting]
    if not keys:
        return None
    # Its subagents and its later parts have the same id.
    first = min(keys, key=lambda key: ("parent" in headers[key], "continues" in headers[key], key))
    return Steps(first, parse_span(given[2]) if given[2] else ())


def _by_ending(store: Store, name: str) -> Page | None:
    """Also follows a page that was moved, by us or by hand."""
    last = name.rpartition("/")[2]
    spelled = [start + last for start, _ in files.walk(store.root / "insights", f"{last}.md")]
    if len(found := [ref for ref in spelled if f"/{ref}".endswith(f"/{name}")]) == 1:
        return store.page(found[0])  # the usual case, which need not list every page
    refs = store.page_files()
    moves: dict[str, str] | None = None
    tried = set()
    while name not in tried:
        tried.add(name)
        ending = f"/{name.lower()}"
        matches = (
            [name] if name in refs else sorted(ref for ref in refs if f"/{ref.lower()}".endswith(ending))
        )
        if len(matches) > 1:
            raise NotFound(f"{len(matches)} pages end in {name}. Name one: {', '.join(matches[:5])}.")
        if matches:
            return store.page(matches[0])
        if moves is None:
            moves = {str(row.get("from")): str(row.get("to")) for row in store.records("redirects")}
        moved = [new for old, new in moves.items() if f"/{old.lower()}".endswith(ending)]
        name = moved[-1] if moved else name.rpartition("/")[2]
    return _renamed(store, name, refs)


def _renamed(store: Store, name: str, refs: Iterable[str]) -> Page | None:
    """A compiled page that a person gave another name still has its key."""
    keys = {
        row.get("key") for row in store.records("lessons") if str(row.get("ref")).rpartition("/")[2] == name
    }
    pages = map(store.page, sorted(refs)) if keys else ()
    return next((page for page in pages if page and page.key in keys), None)


def _missing(store: Store, name: str, *, pages: bool = True, runs: bool = True) -> NotFound:
    from difflib import get_close_matches

    refs = sorted(store.page_files()) if pages else []
    if any(f"/{name.strip('/')}/" in f"/{ref}" for ref in refs):
        return NotFound(f"{name} is a topic. {wt(f'ls {name}')} lists its pages.")
    names = {ref.rpartition("/")[2]: ref for ref in refs}
    if runs:
        names |= {key.short: key.short for key in (*store.summary_files(), *store.trajectory_files())}
    typed = name.rpartition("/")[2].partition(":")[0].lower()[:200]
    close = [known for known in names if len(typed) > 2 and typed in known] + get_close_matches(typed, names)
    nearest = ", ".join(names[known] for known in list(dict.fromkeys(close))[:3])
    what = "page or run" if pages and runs else "page" if pages else "run"
    advice = (
        f"Nearest: {nearest}." if nearest else f"{wt('ls')} lists the pages; {wt('grep TEXT')} finds a run."
    )
    return NotFound(f"No {what} is called {name[:200]!r}. {advice}")
