"""Splitting a crowded topic by the words that its pages' titles share."""

import re
from collections import Counter, defaultdict

from wikitrace.compiler.likeness import stems
from wikitrace.format.markup import slug


def split_topics(titles: dict[str, str], movable: set[str], fan_out: int, depth: int) -> dict[str, str]:
    """Old and new refs, such that no topic holds more than `fan_out` pages where that can be helped."""
    topics: dict[str, list[str]] = defaultdict(list)
    for ref in titles:
        topics[ref.rpartition("/")[0]].append(ref)
    moves: dict[str, str] = {}
    for level in range(depth):
        for topic in [name for name in topics if len(name.split("/") if name else ()) == level]:
            for word, group in _groups(topic, topics[topic], titles, movable, fan_out):
                below = f"{topic}/{word}".lstrip("/")
                topics[below] += group
                moves |= {ref: f"{below}/{ref.rpartition('/')[2]}" for ref in group}
    return {old: new for old, new in moves.items() if new not in titles}


def _words(title: str, topic: str) -> dict[str, str]:
    """The words that could name a topic, by their stems."""
    words = (word for word in re.findall(r"[^\W\d_]{3,}", title.lower()) if not stems(word) & stems(topic))
    return {stem: word for word in words for stem in stems(word)}


def _groups(
    topic: str, refs: list[str], titles: dict[str, str], movable: set[str], fan_out: int
) -> list[tuple[str, list[str]]]:
    """Takes the largest group each time. A word that nearly every title has splits nothing."""
    words = {ref: _words(titles[ref], topic) for ref in refs if ref in movable}
    left = len(refs)
    groups: list[tuple[str, list[str]]] = []
    while left > fan_out and len(groups) < fan_out:
        uses = Counter(stem for found in words.values() for stem in found)
        fitting = [(number, stem) for stem, number in uses.items() if 2 <= number <= len(refs) * 2 / 3]
        if not fitting:
            break
        stem = max(fitting)[1]
        group = [ref for ref, found in words.items() if stem in found]
        groups.append((slug(min(words.pop(ref)[stem] for ref in group)), group))
        left -= len(group)
    return groups
