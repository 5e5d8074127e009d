"""Themes as a survey shows them: a count, and the few lines from their sessions that tell most."""

from collections.abc import Iterator, Mapping
from hashlib import sha256

from wikitrace.format.steps import text_of
from wikitrace.format.text import one_line
from wikitrace.learn.authors.survey.lines import ERROR, SAID, Line, call_line, is_citable, remedy_lines
from wikitrace.learn.repeats import find_themes
from wikitrace.learn.themes.theme import Observation, Theme
from wikitrace.store import Run, Store
from wikitrace.trust.origin import is_outside
from wikitrace.trust.quotes import find_quote

_HEADINGS = {
    "failure": "Met",
    "request": "Asked for",
    "procedure": "Worked out",
    "subject": "Looked into",
    "cause": "Cost tasks",
}
_EXAMPLES = {"failure": 2, "request": 3, "subject": 2}  # sessions; one of any other kind
_TRIED = 8  # sessions, for those examples
_LEAST_COST = 1  # calls; below it are slips of the edit tool and of the compiler


def digest_of(theme: Theme) -> str:
    """Return a name for the records, which must not hold a person's words."""
    return sha256(theme.key.encode(errors="replace")).hexdigest()[:12]


class Recurring:
    """A wiki's themes, found once for all the surveys of a compile."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._themes = find_themes(store)
        self.errors = {
            theme.key.removeprefix("failure ") for theme in self._themes if theme.kind == "failure"
        }

    def due(self, shown: Mapping[str, int]) -> Iterator[Theme]:
        """Yield the costliest first. One that was shown is due again once it has twice the sessions."""
        for theme in self._themes:
            if theme.cost >= _LEAST_COST and theme.sessions >= 2 * shown.get(digest_of(theme), 0):
                yield theme

    def render(self, theme: Theme, names: Mapping[str, str]) -> str:
        """Return a theme's heading and lines, or nothing if none of it can be quoted."""
        examples: list[str] = []
        for occurrence in [one for one in theme.seen if not one.outside][:_TRIED]:
            if len(examples) == _EXAMPLES.get(theme.kind, 1):
                break
            run = self._store.run(occurrence.run)
            lines = list(_lines(theme, occurrence, run)) if run else []
            if run and lines and is_citable(run, lines[0]):
                lines = [line for line in lines if is_citable(run, line)]
                examples.append("\n".join(f"{names[occurrence.run.id]}:{line}" for line in lines))
        return "\n".join([_heading(theme), *examples]) if examples else ""


def _heading(theme: Theme) -> str:
    people = list(dict.fromkeys(occurrence.person for occurrence in theme.seen if occurrence.person))
    by = f" by {one_line(', '.join(people), 40)}" if people and theme.kind == "request" else ""
    last = max(occurrence.run.day for occurrence in theme.seen)
    about = f": {one_line(theme.text, 200)}" if theme.kind in ("procedure", "cause") else ""
    return f"# {_HEADINGS.get(theme.kind, 'Came up')}{by} in {theme.sessions} sessions, last {last}{about}"


def _lines(theme: Theme, occurrence: Observation[None], run: Run) -> Iterator[Line]:
    steps = [step for step in occurrence.steps if step <= len(run) and not is_outside(run, step)]
    if theme.kind == "procedure":
        yield from (call_line(run, step) for step in steps if run[step]["kind"] == "call")
        return
    is_error = theme.kind in ("failure", "cause")
    places = (step for step in steps if run[step]["kind"] not in ("call", "assistant", "thought"))
    quoted = next((step for step in places if find_quote(text_of(run[step]), occurrence.quote)), 0)
    if theme.kind == "subject":  # what was asked or sought tells nothing without what was found
        if not occurrence.said:
            return
    elif not quoted:
        return
    if quoted:
        yield Line(quoted, ERROR if is_error else SAID, one_line(occurrence.quote))
    yield from remedy_lines(run, occurrence.said, occurrence.said_at, occurrence.did, occurrence.did_at)
