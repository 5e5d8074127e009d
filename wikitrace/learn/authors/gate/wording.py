"""Text that is no lesson, whatever it quotes: an echo, a provider's notice, or one customer's affair."""

import re
from collections.abc import Iterator, Sequence

from wikitrace.format.page import KINDS, add_line, parse_page, render_page
from wikitrace.format.steps import text_of
from wikitrace.format.text import one_line
from wikitrace.learn.authors.draft import Draft, Proof, Refused
from wikitrace.learn.authors.gate.proofs import is_system_prompt
from wikitrace.learn.authors.instructions import EVERYTHING
from wikitrace.model.calls import SERVICE, Call
from wikitrace.store import Run
from wikitrace.trust.origin import call_of
from wikitrace.trust.quotes import likely_steps, raw_steps

_LIMITS = {"title": 200, "when": 160, "body": 2000}
_NOTICE = re.compile(
    r"(?im)(?:^|[.!:] )\W*(?:api error|(?:\w+ ){0,3}(?:usage|rate|session|weekly|5-hour)[ _-]limit "
    r"(?:is |has been )?(?:reached|exceeded|hit)|you(?:['’]ve| have)? (?:hit|reached|exceeded) (?:your|the)"
    r"|(?:error )?429\W+too many|too many requests|please (?:try again|run /login|log in)|invalid api key"
    r"|(?:your )?credit balance is too low|as an ai\b|i(?:['’]m| am) (?:sorry|unable)|i can['’]t help)"
)
_MOST_TRIGGERS, _LONGEST_TRIGGER = 20, 200
_CASE = "order|customer|reservation|booking|account|invoice"
_ID_FIELD = re.compile(r"\b(\w*(?:_ids?|Ids?|_number)|id|email)[\"']?: ?(\[[^\]]{0,400}\]|[\"']?[#\w@.-]+)")
_NAMED_ID = re.compile(rf"\b(?i:({_CASE}|ticket|user)(?: id| number)?)[ :`]+(#?[A-Za-z_-]*\d[\w-]*)")
_TICKET = re.compile(r"[A-Z][A-Z0-9]+-\d+")  # as an issue tracker names them
_WORD = re.compile(r"#?\w(?:[\w@.-]*\w)?")


def check_wording(draft: Draft) -> None:
    for name, limit in _LIMITS.items():
        if len(getattr(draft, name)) > limit:
            raise Refused(f"The {name} is over {limit} characters. Keep to one lesson, and shorten it.")
    check_labels(draft)
    probe = parse_page("", add_line(render_page("Title", draft.body, {}), "Proposed", "probe"))
    if (probe.body, probe.proposed) != (draft.body, "probe") or probe.problems:
        raise Refused(
            "The body would break the page. Close its code fences, and leave out conflict markers and the "
            "headings Evidence, Against and Proposed."
        )
    for name in _LIMITS:
        check_own_words(getattr(draft, name), name)


def check_labels(draft: Draft) -> None:
    if draft.kind not in ("", *KINDS):
        raise Refused(f"{one_line(draft.kind, 40)!r} is no kind of lesson. Use one of {', '.join(KINDS)}.")
    if len(draft.triggers) > _MOST_TRIGGERS or not all(
        1 < len(t) <= _LONGEST_TRIGGER for t in draft.triggers
    ):
        raise Refused(
            f"Give at most {_MOST_TRIGGERS} triggers of 2 to {_LONGEST_TRIGGER} characters: "
            "an error's words, a command, a file or a symbol."
        )


def check_own_words(text: str, name: str) -> None:
    if notice := _NOTICE.search(re.sub(r"`[^`]*`", "x", text)):
        raise Refused(
            f"The {name} reads as a notice from a model's provider ({notice[0].strip(' .!:')!r}). "
            "If the lesson is about that message, put it in backticks and say what to do."
        )
    if _copied(text, EVERYTHING) or re.fullmatch(r"\W+|<[^<>]*>", text):
        raise Refused(f"The {name} repeats the instructions ({one_line(text, 60)!r}). Write about the run.")


def check_account(text: str, name: str, run: Run) -> None:
    """Refuse an account of a run that only copies its prompts.

    A rule may be quoted in an account of the run, but is none by itself.
    """
    check_own_words(text, name)
    if _copies_system_prompt(text, run):
        raise Refused(
            f"The {name} only repeats the system prompt. Say what the agent did, and what came of it."
        )


def _copies_system_prompt(text: str, run: Run) -> bool:
    steps = (number for number, line in raw_steps(run) if b'"system"' in line)
    return any(is_system_prompt(run, number) and _copied(text, text_of(run[number])) for number in steps)


def check_against_runs(draft: Draft, proofs: Sequence[Proof]) -> None:
    """Refuse a lesson that only repeats the system prompt, or is about one customer.

    A written rule may have a page if its breach is cited, a person said it, or triggers bring it up.
    """
    runs = {proof.run.key: proof.run for proof in proofs}.values()
    may_repeat = draft.triggers or any(
        proof.citation.basis == "user-said" or is_system_prompt(proof.run, proof.step) for proof in proofs
    )
    if not may_repeat and any(_copies_system_prompt(draft.text, run) for run in runs):
        raise Refused("The lesson only repeats the system prompt. Say what the run adds to it.")
    words = {word.lstrip("#") for word in _WORD.findall(draft.text) if len(word) > 4}
    labelled = [*_NAMED_ID.findall(draft.text)]
    for word in (word for word in words if re.search(r"[\d@]|^[A-Z]{6}$", word)):
        labelled += [(field, word) for run in runs for field in _id_fields(run, word)]
    ids = {
        word.lstrip("#")
        for label, word in labelled
        if re.search(f"(?i){_CASE}", label) or not _TICKET.match(word)
    }
    if tied := sorted(ids & words):
        raise Refused(
            f"The lesson is tied to one case by {', '.join(tied[:3])}. Word it for the next case: "
            "name the field, or use a placeholder such as <order_id>."
        )


def _id_fields(run: Run, word: str) -> Iterator[str]:
    """Yield the id fields in which a service had the word. One in code or logs is no customer's."""
    for number in likely_steps(run, word):
        if (call := call_of(run, number)) and Call.of(call).reach == SERVICE:
            for field, value in _ID_FIELD.findall(text_of(run[number])):
                if word in _WORD.findall(value.replace("#", "")):
                    yield field


def _copied(text: str, source: str) -> bool:
    """Tell whether most of the text, in runs of five words, stands in the source."""
    words, known = re.findall(r"\w+", text.lower()), " ".join(["", *re.findall(r"\w+", source.lower()), ""])
    runs = [words[start : start + 5] for start in range(max(len(words) - 4, 1))]
    return len(words) > 3 and sum(f" {' '.join(run)} " in known for run in runs) > 0.6 * len(runs)
