"""Compaction on real runs, beside its peers: `python -m tools.bench.compaction CORPUS [--peer DIR]`.

DIR is where `pip install --target DIR tracegc tracegc-storage` put the peer. Each method is asked what it
would send before every reply that makes a call, once the run has 12 results. Only what it returns is scored.

- saved: bytes of the request's JSON. text: only what is said, called and returned, without thinking.
- lost: id-like words that the call uses, that only results held, and that are no longer in view.
- edit: how often the whole text that an edit replaces is in view.
- cost: the input bill over all replies, with a cached prefix at 0.1 and new text at 1.25, against no cuts.
"""

import argparse
import json
import re
import sys
import tempfile
from collections import Counter
from functools import cache
from pathlib import Path

from wikitrace.compaction import Compactor, recover
from wikitrace.compaction.files import load
from wikitrace.format.steps import leaves
from wikitrace.store.create import create_store

SETS = {
    "claude-code": ("claude-code/cli/*.jsonl", "claude-code/git-sync/*.jsonl"),
    "mini-swe-agent": ("mini-swe-agent/*/*.traj.json",),
    "tau-airline": ("tau-bench/gpt-4o-airline.json",),
    "codex": ("codex/git-sync/*.jsonl",),
    "tau2": ("tau2-bench/*.json",),
}
WARM_UP = 12
MASK = "[output omitted]"


@cache
def values(text):
    words = {word.strip("./-") for word in re.findall(r"[\w./#@-]{6,}", text)}
    return {word for word in words if len(word) >= 6 and re.search(r"[\d_/]|[a-z][A-Z]", word)}


def arguments(text):
    try:
        return json.loads(text)
    except ValueError:
        return text


def contents(message):
    """The texts, calls and results of a message, read apart from the code that is measured."""
    kind, content = message.get("type", ""), message.get("content")
    if kind.endswith("_output"):
        yield "result", message["output"]
    elif kind.endswith("_call"):
        yield "call", arguments(message.get("arguments") or message.get("input") or "")
    elif message.get("role") == "tool" or str(content).startswith("<returncode>"):
        yield "result", content
    elif isinstance(content, list):
        for block in content:
            if block["type"] == "tool_result":
                held = block.get("content")
                yield "result", [part.get("text") for part in held] if isinstance(held, list) else held
            elif block["type"] == "tool_use":
                yield "call", block["input"]
            elif "text" in block:
                yield "text", block["text"]
    elif content:
        yield "call" if message["role"] == "assistant" and "```bash" in content else "text", content
    for call in message.get("tool_calls") or ():
        yield "call", arguments(call["function"]["arguments"])


def flat(value):
    return value if isinstance(value, str) else "\n".join(leaves(value))


def texts(messages, *kinds):
    return [
        flat(value) for message in messages for kind, value in contents(message) if not kinds or kind in kinds
    ]


def words(found):
    return set().union(*map(values, found))


def by_model(message):
    kind = message.get("type", "")
    return message.get("role") == "assistant" or kind == "reasoning" or kind.endswith("_call")


def masking(keep):
    def mask(messages):
        left, masked = keep, []

        def hide(held, field):
            nonlocal left
            left -= 1
            return {**held, field: MASK} if left < 0 and len(str(held.get(field))) > len(MASK) else held

        for message in reversed(messages):
            if message.get("role") == "user" and isinstance(message["content"], list):
                blocks = [
                    hide(b, "content") if b["type"] == "tool_result" else b for b in message["content"][::-1]
                ]
                message = {**message, "content": blocks[::-1]}
            elif texts([message], "result"):
                message = hide(message, "output" if "output" in message else "content")
            masked.append(message)
        return masked[::-1]

    return mask


def truncation(messages, replies=10):
    starts = [n for n in range(1, len(messages)) if by_model(messages[n]) and not by_model(messages[n - 1])]
    return messages[: starts[0]] + messages[starts[-replies:][0] :] if starts else messages


def tracegc(messages):
    import tracegc

    try:
        return tracegc.compact(messages).messages
    except ValueError:  # It refuses some of its own events, and its caller then has to send everything.
        return messages


def methods(store, peer):
    def ours(now):
        compactor = Compactor(store)

        def send(messages):
            done = compactor.compact(messages, now=now)
            refs.update(receipt.ref for receipt in done.receipts)
            return done.messages

        return send

    refs = set()
    found = {
        "none": list,
        "mask all but 10": masking(10),
        "mask all but 3": masking(3),
        "last 10 replies": truncation,
    }
    return found | ({"tracegc": tracegc} if peer else {}) | {
        "wt": ours(True),
        "wt in batches": ours(False),
    }, refs


def unnumbered(text):
    return re.sub(r"(?m)^ *\d+(?:→|\t)", "", text)


def replaced(calls):
    for given in calls:
        if isinstance(given, dict) and given.get("old_string"):
            yield given["old_string"]


def score_run(messages, store, peer, tallies):
    senders, refs = methods(store, peer)
    before = dict.fromkeys(senders, ())
    starts = [n for n in range(1, len(messages)) if by_model(messages[n]) and not by_model(messages[n - 1])]
    if len(texts(messages, "result")) <= WARM_UP:
        return set()
    for start in starts:
        history = messages[:start]
        end = next((n for n in range(start, len(messages)) if not by_model(messages[n])), len(messages))
        calls = [
            value for message in messages[start:end] for kind, value in contents(message) if kind == "call"
        ]
        results = texts(history, "result")
        needed = (words(map(flat, calls)) & words(results)) - words(texts(history, "text", "call"))
        for name, send in senders.items():
            sent, tally = send(history), tallies.setdefault(name, Counter())
            lines = [json.dumps(message, ensure_ascii=False, separators=(",", ":")) for message in sent]
            same = next(
                (n for n, (a, b) in enumerate(zip(lines, before[name], strict=False)) if a != b),
                len(before[name]),
            )
            tally["cost"] += 0.1 * sum(map(len, lines[:same])) + 1.25 * sum(map(len, lines[same:]))
            before[name] = lines
            if calls and len(results) >= WARM_UP:
                shown = texts(sent)
                tally.update(bytes=sum(map(len, lines)), text=sum(map(len, shown)), needed=len(needed))
                tally["lost"] += len(needed - words(shown)) if needed else 0
                for old in replaced(calls):
                    tally.update(edits=1, seen=any(old in text or old in unnumbered(text) for text in shown))
    return refs


def report(name, tallies):
    whole = tallies["none"]
    print(f"\n{name}: {whole['needed']} needed values, {whole['edits']} edits")
    for method, tally in tallies.items():
        saved, text, cost = (1 - tally[field] / whole[field] for field in ("bytes", "text", "cost"))
        edit = f"  edit {tally['seen'] / tally['edits']:6.1%}" if tally["edits"] else ""
        lost = tally["lost"] / (tally["needed"] or 1)
        print(
            f"  {method:16} saved {saved:6.1%}  text {text:6.1%}  lost {lost:6.1%}  cost {-cost:+7.1%}{edit}"
        )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("--peer")
    parser.add_argument("--only", choices=SETS, nargs="+", default=list(SETS))
    given = parser.parse_args()
    sys.path += [given.peer] if given.peer else []
    with tempfile.TemporaryDirectory() as folder:
        store = create_store(folder)[0]
        for name in given.only:
            tallies, refs = {}, set()
            for path in sorted(path for pattern in SETS[name] for path in given.corpus.glob(pattern)):
                for run in load(str(path)):
                    refs |= score_run(run.items, store, given.peer, tallies)
            report(name, tallies)
            print(f"  {sum(bool(recover(store, ref)) for ref in refs)} of {len(refs)} receipts recovered")


if __name__ == "__main__":
    main()
