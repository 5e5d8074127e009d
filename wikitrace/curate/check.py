"""`wt check`: every link and quote, verified from the files. It says what it could not verify."""

import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass

from wikitrace.errors import WikiError
from wikitrace.format.frontmatter import parse_front
from wikitrace.format.markup import linked_pages, page_of
from wikitrace.format.page import conflict_line, parse_page
from wikitrace.format.refs import RunKey, name_of, page_path, ref_of
from wikitrace.format.text import count, encoding_problem, wt
from wikitrace.recall.links import Link, Places, leads_to, links_in, mend_links, unlist_pages
from wikitrace.redact.spans import MARK
from wikitrace.store import Store, files
from wikitrace.store.health import damaged_histories
from wikitrace.store.locate import JOURNAL, SETTINGS
from wikitrace.store.remote.fetch import fetch_run
from wikitrace.trust.citations import citation_problem, is_elsewhere
from wikitrace.trust.flags import Runs, recent_runs

_TRAJECTORY = re.compile(r"trajectories/([\w-]+)/(\w+)\.jsonl")


@dataclass(frozen=True)
class Problem:
    path: str
    message: str
    line: int = 0


@dataclass(frozen=True)
class Checked:
    problems: list[Problem]
    pages: int
    citations: int
    elsewhere: int  # citations whose trajectory is not on this machine
    fixed: list[str]

    def __str__(self) -> str:
        lines = [f"Mended {what}" for what in self.fixed]
        lines += [f"{p.path}{f':{p.line}' if p.line else ''}: {p.message}" for p in self.problems]
        verdict = count(len(self.problems), "problem") if self.problems else "no problems"
        scope = " in what could be checked" if self.elsewhere else ""
        lines.append(f"{count(self.pages, 'page')}, {count(self.citations, 'citation')}: {verdict}{scope}.")
        if self.elsewhere:
            lines.append(
                f"{count(self.elsewhere, 'citation')} went unchecked, as the steps are not on this machine. "
                f"{wt('check --strict')} fetches the runs that are shared, and fails on the rest."
            )
        return "\n".join(lines)


def check(
    store: Store,
    *,
    fix: bool = False,
    strict: bool = False,
    progress: Callable[[int, int], None] | None = None,
) -> Checked:
    fixed = _fix(store) if fix else []
    absent = _fetch_cited(store) if strict else None
    before = _activity(store)
    checked = _verify(store, fixed, absent, progress)
    if checked.problems and (before[0] or before != _activity(store)):
        with suppress(WikiError), store.lock():  # they may be no more than a change that was half made
            return _verify(store, fixed, absent, progress)
    return checked


def _fetch_cited(store: Store) -> dict[RunKey, str]:
    """Fetch the cited runs that are not here, and return for each why it still is not, if so."""
    pages = filter(None, map(store.page, store.page_files()))
    return {key: fetch_run(store, key) for key in {c.run for page in pages for c in page.citations}}


def _activity(store: Store) -> list[int]:
    indexes = (git.dir / "index" for git in (store.git, store.trajectories_git))
    return [files.stamp(path) for path in (store.root / JOURNAL, *indexes)]


def _verify(
    store: Store,
    fixed: list[str],
    absent: dict[RunKey, str] | None,
    progress: Callable[[int, int], None] | None,
) -> Checked:
    """Verify the files. With `absent`, a citation that cannot be checked is a problem."""
    places, runs, paths = Places(store), recent_runs(store), _markdown_files(store)
    problems = [Problem(SETTINGS, problem) for problem in store.settings.problems]
    problems += (Problem(*damage) for damage in damaged_histories(store, thorough=True))
    pages = citations = elsewhere = 0
    for done, path in enumerate(paths, 1):
        text = store.read(path) or ""
        found = [(link.line, _link_problem(path, link, places, runs)) for link in links_in(text)]
        if path.startswith("insights/"):
            page = parse_page(ref_of(path), text)
            cited = [(citation, runs(citation.run)) for citation in page.citations]
            cited = [(c, None if run and is_elsewhere(store, run, c.steps[-1]) else run) for c, run in cited]
            found += page.problems + [
                (c.line, citation_problem(run, c)) for c, run in cited if run is not None
            ]
            pages, citations = pages + 1, citations + len(cited)
            unchecked = [citation for citation, run in cited if run is None]
            elsewhere += len(unchecked)
            if absent is not None:
                longer = "Its steps are in a longer copy of the run, on another machine."
                found += [
                    (c.line, f"this quote cannot be checked. {absent.get(c.run) or longer}")
                    for c in unchecked
                ]
        elif line := conflict_line(text):
            found.append((line, f"git conflict markers: {wt('check --fix')} merges the two sides"))
        elif problem := encoding_problem(text) or parse_front(text).problem:
            found.append(problem)
        problems += [Problem(path, message, line) for line, message in sorted(set(found)) if message]
        if progress:
            progress(done, len(paths))
    return Checked([*problems, *_lost_trajectories(store)], pages, citations, elsewhere, fixed)


def _markdown_files(store: Store) -> list[str]:
    summaries = (key.summary for key in store.summary_files())
    return ["core.md", *sorted(map(page_path, store.page_files())), *sorted(summaries)]


def _link_problem(path: str, link: Link, places: Places, runs: Runs) -> str:
    if MARK in link.target:  # its address was forgotten
        return ""
    if link.by_name:
        there = places.named(link.target) or any(
            places.exists(name) for name in (link.target, f"{link.target}.md", leads_to(path, link))
        )
        return "" if there else f"no page is called [[{link.target}]]: write it, or mend the name"
    target = leads_to(path, link)
    if found := _TRAJECTORY.fullmatch(target):
        run, last = runs(RunKey(found[2], found[1])), re.search(r"L(\d{1,9})$", link.anchor)
        if (
            run is not None
            and last
            and int(last[1]) > len(run)
            and not is_elsewhere(places.store, run, int(last[1]))
        ):
            return f"run {run.key.short} has no step {last[1]}: mend the link"
        return ""
    if places.exists(target):
        return ""
    home = places.now_at(link.target) or places.now_at(target)
    mendable = (home and home != target) or _is_listed_page(path, link)
    return f"the link to {link.target} leads nowhere: " + (
        f"run {wt('check --fix')}" if mendable else "mend or remove it"
    )


def _is_listed_page(path: str, link: Link) -> bool:
    return path.startswith("summaries/") and bool(page_of(link.target))


def _lost_trajectories(store: Store) -> Iterator[Problem]:
    """Yield the stored steps that were edited or deleted by hand. Git can tell, as steps never change."""
    git = store.trajectories_git
    if not (git.dir / "index").is_file():
        return
    listing = git.attempt("diff", "--numstat", "--no-renames", "--no-ext-diff", "-z", "HEAD").stdout
    for row in filter(None, listing.decode(errors="replace").split("\0")):
        _, removed, name = row.split("\t", 2)
        if removed not in ("0", "-"):
            advice = (
                f"`git restore {name}` in trajectories/ undoes it, and {wt('forget')} removes a run properly"
            )
            yield Problem(
                f"trajectories/{name}", f"{count(int(removed), 'stored step')} changed or gone: {advice}"
            )


def _fix(store: Store) -> list[str]:
    from wikitrace.sharing.mend import mend_merge

    fixed = mend_merge(store)
    with store.write("Mend links") as change:
        places = Places(store)
        for path in _markdown_files(store):
            if text := change.read(path):
                text = mend_links(path, text, places)
                if path.startswith("summaries/"):
                    gone = (ref for ref in linked_pages(text) if not places.exists(page_path(ref)))
                    text = unlist_pages(text, {name_of(ref) for ref in gone})
                change.put(path, text)
        return [*fixed, *(f"links in {path}" for path in change.paths)]
