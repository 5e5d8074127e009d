"""Text that is no lesson, whatever it quotes: an echo, a provider's notice, or one customer's affair."""

import re
from collections.abc import Sequence

from wikitrace.compiler.draft import Draft, Proof, Refused
from wikitrace.compiler.instructions import EVERYTHING
from wikitrace.format.page import add_line, parse_page, render_page
from wikitrace.format.steps import text_of
from wikitrace.format.text import one_line
from wikitrace.store import Run

_LIMITS = {"title": 160, "when": 160, "body": 2000}
_NOTICE = re.compile(
    r"(?im)(?:^|[.!:] )\W*(?:api error|(?:\w+ ){0,3}(?:usage|rate|session|weekly|5-hour)[ _-]limit "
    r"(?:is |has been )?(?:reached|exceeded|hit)|you(?:['’]ve| have)? (?:hit|reached|exceeded) (?:your|the)"
    r"|(?:error )?429\W+too many|too many requests|please (?:try again|run /login|log in)|invalid api key"
    r"|(?:your )?credit balance is too low|as an ai\b|i(?:['’]m| am) (?:sorry|unable)|i can['’]t help)"
)
_ID_FIELD = re.compile(r"\b(?:\w*(?:_ids?|Ids?|_number)|id|email)[\"']?: ?(\[[^\]]{0,400}\]|[\"']?[#\w@.-]+)")
_NAMED_ID = re.compile(
    r"\b(?i:order|customer|reservation|booking|ticket|account|invoice|user)(?i: id| number)?[ :`]+"
    r"(#?[A-Za-z_-]*\d[\w-]*)"
)
_WORD = re.compile(r"#?\w(?:[\w@.-]*\w)?")


def check_wording(draft: Draft) -> None:
    for name, limit in _LIMITS.items():
        if len(getattr(draft, name)) > limit:
            raise Refused(f"The {name} is over {limit} characters. Keep to one lesson, and shorten it.")
    probe = parse_page("", add_line(render_page("Title", draft.body, {}), "Proposed", "probe"))
    if (probe.body, probe.proposed) != (draft.body, "probe") or probe.problems:
        raise Refused(
            "The body would break the page. Close its code fences, and leave out conflict markers and the "
            "headings Evidence, Against and Proposed."
        )
    for name in _LIMITS:
        check_own_words(getattr(draft, name), name)


def check_own_words(text: str, name: str) -> None:
    if notice := _NOTICE.search(re.sub(r"`[^`]*`", "x", text)):
        raise Refused(
            f"The {name} reads as a notice from a model's provider ({notice[0].strip(' .!:')!r}). "
            "If the lesson is about that message, put it in backticks and say what to do."
        )
    if _copied(text, EVERYTHING) or re.fullmatch(r"\W+|<[^<>]*>", text):
        raise Refused(f"The {name} repeats the instructions ({one_line(text, 60)!r}). Write about the run.")


def check_account(text: str, name: str, run: Run) -> None:
    """A rule may be quoted in an account of the run, but is none by itself."""
    check_own_words(text, name)
    if any(step["kind"] == "system" and _copied(text, text_of(step)) for _, step in run.numbered()):
        raise Refused(
            f"The {name} only repeats the system prompt. Say what the agent did, and what came of it."
        )


def check_against_runs(draft: Draft, proofs: Sequence[Proof]) -> None:
    cites_rule = any(proof.run[proof.step]["kind"] == "system" for proof in proofs)
    ids = {found for found in _NAMED_ID.findall(draft.text) if len(found) > 4}
    for proof in proofs:
        for _, step in proof.run.numbered():
            if step["kind"] in ("call", "result"):
                values = (word for field in _ID_FIELD.findall(text_of(step)) for word in _WORD.findall(field))
                ids.update(word for word in values if len(word) > 4 and re.search(r"[\d@]|^[A-Z]{6}$", word))
            elif step["kind"] == "system" and not cites_rule and _copied(draft.text, text_of(step)):
                raise Refused("The lesson only repeats the system prompt. Say what the run adds to it.")
    said = {word.lstrip("#") for word in _WORD.findall(draft.text)}
    if tied := sorted(said & {word.lstrip("#") for word in ids}):
        raise Refused(
            f"The lesson is tied to one case by {', '.join(tied[:3])}. Word it for the next case: "
            "name the field, or use a placeholder such as <order_id>."
        )


def _copied(text: str, source: str) -> bool:
    """Whether most of the text, in runs of five words, stands in the source."""
    words, known = re.findall(r"\w+", text.lower()), " ".join(["", *re.findall(r"\w+", source.lower()), ""])
    runs = [words[start : start + 5] for start in range(max(len(words) - 4, 1))]
    return len(words) > 3 and sum(f" {' '.join(run)} " in known for run in runs) > 0.6 * len(runs)
