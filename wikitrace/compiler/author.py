"""What an author may do to the wiki: add, support, refine, contradict. Each passes the gate."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from wikitrace.compiler.draft import Draft, Proof, Refused
from wikitrace.compiler.filing import topic_for, twin
from wikitrace.compiler.gate import admit
from wikitrace.compiler.gate.doubts import outside_reason, what_followed
from wikitrace.compiler.gate.proofs import stored_proofs
from wikitrace.compiler.likeness import lesson_key
from wikitrace.compiler.merge import Merge
from wikitrace.compiler.proposal import Proposal
from wikitrace.compiler.rewording import reword, seal
from wikitrace.compiler.summarize import ensure_summary
from wikitrace.format.markup import page_link
from wikitrace.format.page import AUTHORED, Page, add_line
from wikitrace.format.refs import page_path, way_up
from wikitrace.store import Store
from wikitrace.trust.flags import flags_of


@dataclass(frozen=True)
class Written:
    """What became of one lesson. `ref` is empty if no page took it."""

    action: str  # added, supported, reworded, proposed, contradicted, corrected, unchanged or dropped
    ref: str
    status: str = ""
    flags: tuple[str, ...] = ()
    evidence: tuple[str, ...] = ()  # refs of the steps that were cited
    remarks: tuple[str, ...] = ()

    def __str__(self) -> str:
        state = f" ({', '.join((self.status, *self.flags))})" if self.status else ""
        proof = f", citing {' and '.join(self.evidence)}" if self.evidence else ""
        return "\n  ".join((f"{self.action.title()} {self.ref}".strip() + f"{state}{proof}.", *self.remarks))

    def settled(self, store: Store) -> "Written":
        """With the page's status and flags, once the change is on disk."""
        if not self.ref or (page := store.page(self.ref)) is None:
            return self
        flags = flags_of(store, page)
        reasons = (f"{flag}: {flags[flag]}." for flag in ("thin", "outside") if flag in flags)
        return replace(self, status=page.status, flags=tuple(flags), remarks=(*reasons, *self.remarks))


class Author:
    def __init__(self, merge: Merge) -> None:
        self.merge = merge
        self.store = merge.change.store

    def add(self, draft: Draft, proofs: Sequence[Proof]) -> Written:
        """A lesson that has a page already, in these words or others, supports that page."""
        proposal = admit(self.store, draft, proofs)
        if self.merge.forgot(proposal.key) and not self.merge.page(self.merge.ref_of(proposal.key)):
            return Written("dropped", "", remarks=("A page that said this was forgotten on purpose.",))
        if ref := self.merge.ref_of(proposal.key) or twin(self.store, self.merge.pages, proposal):
            if (page := self.merge.page(ref)) is None or page.status == "retired":
                return Written("dropped", "", remarks=(f"{ref} said this, and was removed on purpose.",))
            written = self.support(page, proofs)
            return replace(written, remarks=(f"That page already says: {page.title}", *written.remarks))
        return self.start(draft, proposal, proofs)

    def start(self, draft: Draft, proposal: Proposal, proofs: Sequence[Proof]) -> Written:
        self._summarise(proofs)
        ref = self.merge.start(replace(proposal, topic=topic_for(self.store, self.merge.pages, proposal)))
        self.merge.join(ref, proposal)
        seal(self.merge, ref)
        context = what_followed(draft, proofs[0]) if proofs and proposal.thin else []
        return Written("added", ref, evidence=_refs(proofs), remarks=tuple(context))

    def support(self, page: Page, proofs: Sequence[Proof]) -> Written:
        page = self.living(page.ref)
        fresh = [proof for proof in proofs if not self.merge.repeats(page, proof.citation)]
        if proofs and not fresh:
            return Written(
                "unchanged", page.ref, remarks=("The run was shown this page, so it adds nothing.",)
            )
        self._summarise(fresh)
        before = self.merge.change.read(page.path)
        citations = tuple(proof.citation for proof in fresh)
        doubt = self._doubt(page, fresh) if page.front.text("thin") else ""
        self.merge.join(
            page.ref, Proposal("", "", evidence=citations, thin=doubt, outside=outside_reason(fresh))
        )
        if self.merge.change.read(page.path) == before:
            return Written(
                "unchanged",
                page.ref,
                remarks=("The run was counted for this page before.",) if proofs else (),
            )
        return Written("supported", page.ref, evidence=_refs(fresh))

    def _doubt(self, page: Page, fresh: Sequence[Proof]) -> str:
        """Whether a thin page stays thin. What a rule doubted, only that rule or a person clears."""
        cited = {citation.run for citation in page.evidence}
        new = [proof for proof in fresh if proof.run.key not in cited]
        if not new or not page.front.text("key").startswith(AUTHORED):
            return page.front.text("thin")
        draft, proofs = (
            Draft(page.title, page.body, page.when),
            [*stored_proofs(self.store, page.evidence), *new],
        )
        try:
            return admit(self.store, draft, proofs).thin
        except Refused as refusal:
            return str(refusal)

    def refine(self, page: Page, draft: Draft, proofs: Sequence[Proof]) -> Written:
        page = self.living(page.ref)
        proposal = admit(self.store, replace(draft, title=draft.title or page.title), proofs)
        written = self.support(page, proofs)
        action, remark = reword(self.merge, page, proposal)
        return replace(written, action=action or written.action, remarks=(remark,) if remark else ())

    def contradict(self, page: Page, draft: Draft, proofs: Sequence[Proof]) -> Written:
        """Both sides stay, and both are flagged."""
        page = self.living(page.ref)
        rival = self._rival(page, draft, proofs) if draft.title else None
        self.oppose(page.ref, proofs)
        if rival is None:
            return Written("contradicted", page.ref, evidence=_refs(proofs))
        self.link(page.ref, "Contradicted by", draft.title, rival.ref)
        self.link(rival.ref, "Contradicts", page.title, page.ref)
        return replace(rival, remarks=(f"It contradicts {page.ref}; both are flagged.", *rival.remarks))

    def _rival(self, page: Page, draft: Draft, proofs: Sequence[Proof]) -> Written:
        proposal = admit(self.store, draft, proofs)
        if lesson_key(draft.title) == lesson_key(page.title):
            raise Refused(f"The title is that of {page.ref}. Say what holds instead, or leave the title out.")
        others = [entry for entry in self.merge.pages if entry.ref != page.ref]
        known = self.merge.page(self.merge.ref_of(proposal.key) or twin(self.store, others, proposal))
        if known and known.ref != page.ref:
            return self.support(known, proofs)
        return self.start(draft, replace(proposal, topic=draft.topic or page.ref.rpartition("/")[0]), proofs)

    def oppose(self, ref: str, proofs: Sequence[Proof]) -> None:
        self._summarise(proofs)
        self.merge.join(ref, Proposal("", "", against=tuple(proof.citation for proof in proofs)))

    def link(self, ref: str, relation: str, title: str, other: str) -> None:
        line = f"- {relation} {page_link(title, other, way_up(page_path(ref)))}"
        self.merge.patch(ref, lambda text: text if line in text else add_line(text, "Against", line))

    def living(self, ref: str) -> Page:
        found = self.merge.page(ref)
        if found is None or found.status == "retired":
            raise Refused(f"{ref} is retired. Leave it out, or add a new lesson.")
        return found

    def _summarise(self, proofs: Sequence[Proof]) -> None:
        for proof in proofs:
            ensure_summary(self.merge.change, proof.run)


def _refs(proofs: Sequence[Proof]) -> tuple[str, ...]:
    return tuple(proof.citation.ref for proof in proofs)


def commit_message(subject: str, run_ids: Sequence[str], by: str) -> str:
    runs = " ".join(dict.fromkeys(run_ids))
    return f"{subject}\n\n" + (f"Runs: {runs}\n" if runs else "") + f"By: {by}"
