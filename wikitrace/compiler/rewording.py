"""New words for a page. They apply at once only where they extend a text that no person has touched."""

from dataclasses import replace

from wikitrace.compiler.likeness import opposed, stems
from wikitrace.compiler.mentions import project_files
from wikitrace.compiler.merge import Merge
from wikitrace.compiler.proposal import Proposal
from wikitrace.format.page import AUTHORED, Page, add_line
from wikitrace.format.text import wt


def seal(merge: Merge, ref: str) -> None:
    """Mark the page's present words as a machine's."""
    page = merge.page(ref)
    assert page is not None
    merge.set(ref, "seal", page.seal)


def untouched(merge: Merge, page: Page) -> bool:
    """Whether its words are still as a machine left them."""
    return page.front.text("seal") == page.seal and words_of(page) in (merge.change.read(page.path) or "")


def put_words(merge: Merge, page: Page, proposal: Proposal) -> None:
    """Only for a page that is `untouched`."""
    merge.patch(page.ref, lambda text: text.replace(words_of(page), words_of(proposal), 1))
    if proposal.when:
        merge.set(page.ref, "when", proposal.when)
    if files := project_files(merge.change.store, f"{proposal.title}\n{proposal.body}"):
        merge.set(page.ref, "files", files)
    seal(merge, page.ref)


def reword(merge: Merge, page: Page, proposal: Proposal) -> tuple[str, str]:
    """What was done, if anything, and a remark for the author."""
    given, proposal = proposal.body, replace(proposal, body=proposal.body or page.body)
    if (proposal.title, proposal.body) == (page.title, page.body) and proposal.when in ("", page.when):
        return "", ""
    if _may_apply(merge, page, proposal):
        put_words(merge, page, proposal)
        return "reworded", ""
    headed = proposal.title != page.title or page.proposed
    wording = f"### {proposal.title}\n{given}".strip() if headed else given
    waits = f"The rewording waits for {wt('review')}."
    if wording in page.proposed or (given and proposal.title == page.title and given in page.proposed):
        return "", waits
    merge.patch(page.ref, lambda text: add_line(text, "Proposed", wording))
    return "proposed", waits


def _may_apply(merge: Merge, page: Page, proposal: Proposal) -> bool:
    """The old citations will stand under the new words, so the old claim must survive in them."""
    old = stems(f"{page.title} {page.body}")
    kept = len(old & stems(f"{proposal.title} {proposal.body}")) >= 0.8 * len(old)
    ours = page.front.text("key").startswith(AUTHORED) and untouched(merge, page)
    sound = bool(proposal.evidence) and merge.status_for(proposal) == "active"
    return kept and ours and sound and not opposed(page.title, proposal.title)


def words_of(lesson: Page | Proposal) -> str:
    return f"# {lesson.title}\n" + (f"\n{lesson.body}\n" if lesson.body else "")
