"""Groups sentences that say the same in other words, by a pair of words that they keep using together."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from itertools import chain
from typing import NamedTuple

from wikitrace.learn.themes.theme import HasPage, Observation
from wikitrace.model.words import PLAIN, terms

Pair = tuple[str, str]

_NEAR = 3  # terms between which a pair is looked for
_LONGEST = 12  # terms of a clause
_UNSEEN = 300  # clauses assumed beyond the history: a short one says little about which words are rare
_COMPARED = 30
_NAMED = 3  # uses, beyond which two words that keep together are a name
_SAME_GROUP = 0.5  # two groups that share this much of the smaller one are the same
_CLAUSE_END = r"[,;:，、]\s|\.\.+|\s[-–—]+>?\s|\s(?:and then|then|and also|but|so that|because)\s"
# Words of assent, of going on and of any work, which ask for nothing in particular.
_ASSENT = frozenset(
    terms(
        "yeah yep sure cool great fine ahead proceed continue left sense sounds lets maybe figure"
        " double now up out down changes"
    )
)


class Facts(NamedTuple):
    """One sentence that a person typed."""

    clauses: list[list[str]]  # the terms of each
    is_request: bool = False
    order: str = ""  # the key of the standing order or objection in the same turn, if there is one
    opening: int = 0  # a digest of the session's first words, if the sentence is among them
    ran: dict[str, str] = {}  # what the agent ran in answer, as first typed, by its head  # noqa: RUF012


Seen = Observation[Facts]


class Group(NamedTuple):
    key: str
    members: list[Seen]
    pair: Pair


def clauses_of(sentence: str) -> list[list[str]]:
    """Return the distinct terms of each clause. A path counts as its name, and a link as nothing."""
    text = re.sub(r"https?://\S+|\b[ei]\.[ge]\.|\(agent\)", " ", sentence)
    text = re.sub(r"@?(?:[\w.~-]*/)+([\w-]+)(?:\.\w{1,5})?|\b([\w-]+)\.[a-z]{1,4}\b", r"\1\2", text)
    found = (
        [term for term in dict.fromkeys(terms(clause)) if _tells(term)]
        for clause in re.split(_CLAUSE_END, text.lower())
    )
    return [clause for clause in found if 2 <= len(clause) <= _LONGEST]


def _tells(term: str) -> bool:
    return term not in _ASSENT and not any(map(str.isdigit, term)) and (len(term) > 1 or not term.isascii())


def _pairs(clause: list[str]) -> list[Pair]:
    """Return the terms that stand near each other, unless both are plain."""
    return [
        (one, other) if one < other else (other, one)
        for at, one in enumerate(clause, 1)
        for other in clause[at : at + _NEAR]
        if one not in PLAIN or other not in PLAIN
    ]


def groups(
    prefix: str,
    wanted: list[Seen],
    others: list[Seen],
    has_page: HasPage,
    least: float = 0.4,
) -> Iterator[Group]:
    """Group the `wanted` sentences. A pair that the `others` use too is only a subject.

    A pair whose key has a page chooses first, so that a page keeps its sentences as more arrive.
    `least` is the share of their words, weighed by rarity, that two clauses must have in common.
    """
    uses: dict[Pair, dict[int, list[str]]] = defaultdict(dict)
    for number, item in enumerate(wanted):
        for clause in item.facts.clauses:
            for pair in _pairs(clause):
                uses[pair][number] = clause
    clauses = [clause for item in (*wanted, *others) for clause in item.facts.clauses]
    spread = Counter(chain.from_iterable(clauses))
    other_clauses = (clause for item in others for clause in item.facts.clauses)
    elsewhere = Counter(chain.from_iterable(map(_pairs, other_clauses)))
    rarity = {term: math.log((len(clauses) + _UNSEEN) / times) for term, times in spread.items()}

    def strength(pair: Pair) -> float:
        days = {wanted[number].run.day for number in uses[pair]}
        lift = len(uses[pair]) * (len(clauses) + _UNSEEN) / (spread[pair[0]] * spread[pair[1]])
        return len(days) * math.log(max(lift, 1))

    repeated = (
        pair for pair, found in uses.items() if len(found) > 1 and len(found) >= 1.5 * elsewhere[pair]
    )
    keys = {pair: f"{prefix} {' '.join(pair)}" for pair in repeated}
    claimed: dict[int, list[Pair]] = defaultdict(list)
    sizes: dict[Pair, int] = {}
    for pair in sorted(keys, key=lambda pair: (not has_page(keys[pair]), -strength(pair), pair)):
        taken = {number for number in uses[pair] if any({*pair} & {*other} for other in claimed[number])}
        free = {number: clause for number, clause in uses[pair].items() if number not in taken}
        if len(free) * 2 <= len(uses[pair]) or not strength(pair):
            continue
        # Words that are seldom apart are a name for the wish, whatever else is said with them.
        is_name = len(free) > _NAMED and len(uses[pair]) * 2 > min(spread[pair[0]], spread[pair[1]])
        members = list(free) if is_name else _alike(wanted, free, rarity, least)
        overlaps = Counter(other for number in members for other in claimed[number])
        repeats = any(
            times >= _SAME_GROUP * min(len(members), sizes[other]) for other, times in overlaps.items()
        )
        if members and not repeats:
            sizes[pair] = len(members)
            for number in members:
                claimed[number].append(pair)
            yield Group(keys[pair], [wanted[number] for number in members], pair)


def _alike(
    wanted: list[Seen], clauses: dict[int, list[str]], rarity: dict[str, float], least: float
) -> list[int]:
    """Return the clauses that are much like one of another session. The fewer the sessions, the more so."""
    families = {number: wanted[number].family for number in clauses}
    sessions = len(set(families.values()))
    words = {number: set(clause) for number, clause in clauses.items()}
    weight = {number: sum(map(rarity.__getitem__, clause)) for number, clause in clauses.items()}

    def shared(one: int, other: int) -> float:
        return 2 * sum(map(rarity.__getitem__, words[one] & words[other])) / (weight[one] + weight[other])

    latest, least = list(clauses)[-_COMPARED:], max(least, 0.7 - 0.05 * sessions)
    alike = [
        number
        for number in clauses
        if any(shared(number, other) >= least for other in latest if families[other] != families[number])
    ]
    return alike if len({families[number] for number in alike}) * 2 >= max(sessions, 3) else []
