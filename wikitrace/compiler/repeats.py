"""Memory must not become its own evidence: a run that follows a page says nothing new about it."""

from wikitrace.format.citation import Citation
from wikitrace.format.page import Page
from wikitrace.format.steps import text_of
from wikitrace.store import Run
from wikitrace.trust.origin import is_ours


def merely_repeats(run: Run | None, page: Page, citation: Citation) -> bool:
    """The run was shown the page before the cited steps, and in them neither a tool nor a person objected."""
    if run is None or citation.basis == "user-said" or citation.steps[-1] > len(run):
        return False
    if citation.basis == "observed" and any(
        run[n].get("error") or run[n].get("exit") for n in citation.steps
    ):
        return False
    signs = (page.ref if "/" in page.ref else f" {page.ref}", page.title)
    for number, step in run.numbered():
        if number >= citation.steps[-1]:
            break
        shown = step["kind"] in ("memory", "result") and any(sign in text_of(step) for sign in signs)
        if shown and is_ours(run, number):
            return True
    return False
