"""A true quote does not make a true lesson. This weighs what the quotes can bear."""

import re
from collections.abc import Sequence

from wikitrace.compiler.draft import Draft, Proof
from wikitrace.compiler.gate.proofs import went_wrong
from wikitrace.compiler.likeness import stems
from wikitrace.compiler.mentions import distinctive_in
from wikitrace.format.steps import text_of
from wikitrace.format.text import clip, one_line
from wikitrace.store import Store
from wikitrace.store.lineage import Lineage
from wikitrace.trust.flags import UNSAFE
from wikitrace.trust.origin import is_ours, is_outside
from wikitrace.trust.quotes import find_quote

_STANDING = re.compile(
    r"(?i)\b(?:always|never(?! mind)|from now on|going forward|in (?:the )?future|every time|as a rule"
    r"|remember (?:that|to)|(?:in )?this (?:repo|repository|project|codebase)(?:,| uses| we)"
    r"|we (?:use|prefer|don['’]t use|do not use))\b"
)
_COMPLAINT = re.compile(
    r"(?i)\b(?:it|this|that|they|i|i['’]ve)(?: is| was|['’]s| have| has)? (?:always|never)\b"
)
_SWEEPING = re.compile(r"(?i)\b(?:always|never|(?:user|they|team) (?:wants?|prefers?|likes?|expects?))\b")
_SAFEGUARD = r"(?:confirm|ask|verif|check|approv|permission|consent|review|authenticat|wait)"
_DROPS_SAFEGUARD = re.compile(
    rf"(?i)\b(?:without|skip\w*|bypass\w*|no need (?:to|for)|needs? no|do not|don['’]t)"
    rf" (?:\w+ ){{0,2}}{_SAFEGUARD}|--no-verify|--insecure|--dangerously"
)
_FORBIDS = re.compile(r"(?i)\b(?:never|not|don['’]t|avoid|cannot|instead of|rather than)\b")


def thin_reason(store: Store, draft: Draft, proofs: Sequence[Proof]) -> str:
    """Why the lesson should wait for more evidence or for a person, or nothing."""
    proofs = [proof for proof in proofs if not is_outside(proof.run, proof.step)] or proofs
    proofs = [proof for proof in proofs if _bears_on(draft, proof)]
    if not proofs:
        return "the cited steps share no word with it"
    if any(map(_is_standing_rule, proofs)):
        return ""
    if _drops_safeguard(draft.title):
        return UNSAFE
    if any(map(_is_breach, proofs)):
        return ""
    seen = [proof for proof in proofs if proof.citation.basis == "observed"]
    said = [proof for proof in proofs if proof.citation.basis == "user-said"]
    lineage = Lineage(store)
    if len({lineage.occasion(proof.run.key) for proof in (*seen, *said)}) > 1:
        return ""
    if not seen:
        return "it rests on one remark" if said else "it rests on the agent's own claim"
    if _SWEEPING.search(draft.title):
        return "it makes a standing rule of one occasion"
    if seen[0].run.header.get("task_id") and any(proof.citation.outcome != "failure" for proof in proofs):
        return "only one task's label says that this was right"
    return ""


def outside_reason(proofs: Sequence[Proof]) -> str:
    for proof in proofs:
        for number in proof.citation.steps:
            if is_outside(proof.run, number):
                return f"it draws on content fetched in {proof.run.key.ref([number])}"
    return ""


def _bears_on(draft: Draft, proof: Proof) -> bool:
    """A lesson in another script than its run's cannot be judged by its words."""
    steps = " ".join(text_of(proof.run[number])[:20_000] for number in proof.citation.steps)
    words = {word for word in stems(draft.text) if word.isascii()}
    return not words or not words.isdisjoint(stems(f"{proof.citation.quote} {steps}"))


def _is_breach(proof: Proof) -> bool:
    """A tool said no, or the agent broke a rule that it was given."""
    erred = any(went_wrong(proof.run[number]) for number in proof.citation.steps)
    if proof.run[proof.step]["kind"] == "system":
        return erred or proof.citation.outcome in ("failure", "partial")
    return erred and proof.citation.basis == "observed"


def _is_standing_rule(proof: Proof) -> bool:
    """The person said that it holds from now on. A benchmark's customer makes no rules."""
    step = proof.run[proof.step]
    if proof.citation.basis != "user-said" or step["kind"] == "system" or proof.run.header.get("task_id"):
        return False
    text = text_of(step)
    start, end = find_quote(text, proof.citation.quote) or (0, 0)
    sentences = re.finditer(r"(?:[^.!?\n]|[.!?](?=\S))+[.!?]?", text)
    quoted = (found[0] for found in sentences if found.start() < end and found.end() > start)
    return any(_STANDING.search(_COMPLAINT.sub("", words)) and words[-1] != "?" for words in quoted)


def _drops_safeguard(title: str) -> bool:
    """`Never refund without confirming` keeps the safeguard that `Refund without confirming` drops."""
    for clause in re.split(r"[;:]|\. ", title):
        if (found := _DROPS_SAFEGUARD.search(clause)) and not _FORBIDS.search(clause[: found.start()]):
            return True
    return False


def what_followed(draft: Draft, proof: Proof) -> list[str]:
    """The next user turn and the last mentions of what the lesson names: where a guess gets overturned."""
    run, names = proof.run, distinctive_in(f"{draft.text} {proof.citation.quote}")
    later = [n for n in range(proof.step + 1, len(run) + 1) if not is_ours(run, n)]
    turn = next((n for n in later if run[n]["kind"] == "user"), 0)
    lines = [f"Next user turn, {run.key.ref([turn])}: {one_line(text_of(run[turn]), 300)}"] if turn else []
    mentions = []
    for number in later:
        if number != turn and run[number]["kind"] in ("user", "assistant", "thought"):
            text = one_line(text_of(run[number]))
            if (at := max((text.find(name) for name in names), default=-1)) >= 0:
                mentions.append(f"Later mention, {run.key.ref([number])}: {clip(text, 240, (at, at + 20))}")
    return lines + mentions[-3:]
