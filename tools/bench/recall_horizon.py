"""Is a decision made near step 124 in the context block at the end of a long run, and at what cost?

usage: python -m tools.bench.recall_horizon WIKI [--embed] [--misses]

WIKI's coding sessions are joined to 500 steps or more. A `real` decision is one that those sessions hold,
placed so that it falls on step 124; a `planted` one is put there. Questions are model-labelled.
"""

# ruff: noqa: E501

import argparse
import math
import random
import tempfile
from pathlib import Path
from statistics import median

from tools.bench.recall_baselines import Bm25, Vectors, percent, row
from wikitrace import Wiki
from wikitrace.delivery.context import context_block
from wikitrace.format.steps import dump_line, text_of
from wikitrace.format.text import one_line, tokens
from wikitrace.store import Store

AT, LENGTH, WINDOW, CHUNK = 124, 600, 40, 1000

# The words that must be in the block, and what is asked at the end.
REAL = (
    (
        "ammending into one commit",
        "Did the user want separate commits on this branch, or one amended commit?",
    ),
    (
        "should not touch/polute the default ssh config",
        "May the test write to the ssh config in the home folder?",
    ),
    ('let\'s stick to "gitsync"', "What name did we settle on for the package?"),
    ("imports should also use", "After the repo was renamed, what should the import paths say?"),
    ("don't run CI or integration tests", "Is it fine to run the integration suite now?"),
    ("homebrew-tab instead of homebrew-entire", "What is the formula supposed to be called?"),
    ("I don't want to have tokens under my account", "Why did we not use a personal token for the org?"),
    ("do not stash anything", "Can I stash the working tree to look at the other branch?"),
    ("full rewrite in a branch", "Where was the rewrite meant to happen?"),
    ("do meaningful commits in the meantime", "How often did the user want commits and review agents?"),
    ("supress target", "What did we agree about the target's output and verbose logging?"),
    ("pin the action versions", "How should the GitHub actions be pinned?"),
    ("we used a single `settings.json`", "Why is there no settings.local.json for the hooks?"),
    ("instead of go-git's `Status()`", "How do we detect uncommitted changes now?"),
    (
        "replace the const with a package-level var",
        "Is the limit still a const, or read from the environment?",
    ),
    ("remove atomic wording", "What happens to the claim in the README that it is atomic?"),
)
# Who says it, all that is said, the words that must be in the block, and the question.
PLANTED = (
    ("user", "Let's use Postgres for the job queue, because ops already runs it.", "Postgres", "Which database backs the queue of jobs?"),
    ("user", "Never log the raw remote URL, it can hold credentials.", "Never log", "Is it okay to print the remote's URL in the logs?"),
    ("user", "The retry limit has to stay at 7.", "stay at 7", "How many retries are allowed?"),
    ("user", "Heads up: legal says the GPL parser is a no-go for us.", "no-go", "Can we depend on the GPL parser?"),
    ("user", "Timestamps go out as UTC everywhere. No local time.", "as UTC", "Which time zone do timestamps use?"),
    ("user", "I'd rather have the release on Thursday, the team is away on Friday.", "on Thursday", "When do we release?"),
    ("user", "Please keep the old --mirror flag working, scripts depend on it.", "--mirror flag", "Could I delete the mirror option?"),
    ("user", "Port 8443 for the staging server, not 443.", "8443", "What port does staging listen on?"),
    ("user", "From now on, write the changelog in the past tense.", "past tense", "What style should changelog entries have?"),
    ("user", "We decided against gRPC. The proxies in between break it.", "against gRPC", "Why aren't we using gRPC?"),
    ("user", "ok go with the second option, the in-memory LRU with 512 entries", "512 entries", "How big is the LRU cache?"),
    ("user", "Customers are still on Go 1.21, so that is our minimum.", "Go 1.21", "What is the oldest Go version that we support?"),
    ("assistant", "I'll go with zstd rather than gzip for the archives, since it decompresses faster.", "zstd", "How are the archives compressed?"),
    ("assistant", "A global mutex won't work here because the workers are separate processes.", "global mutex", "Why didn't we lock the workers with a mutex?"),
    ("assistant", "Decision: the manifest is TOML. YAML anchors confused the last two contributors.", "TOML", "What format is the manifest in?"),
    ("assistant", "Having compared both, polling every 30 seconds beats webhooks for this. Moving on.", "every 30 seconds", "Do we poll or use webhooks?"),
    ("assistant", "I've ruled out vendoring the dependency: it would add 40 MB to the repository.", "ruled out vendoring", "Should the dependency be vendored?"),
    ("assistant", "I'm switching the ids from integers to ULIDs so that two machines never collide.", "ULIDs", "What kind of identifiers did we pick to avoid collisions?"),
    ("assistant", "The upload gets a 90 second timeout; shorter ones failed on slow links.", "90 second", "How long before an upload times out?"),
    ("assistant", "We'll keep the migration reversible, in case the rollout has to be undone.", "reversible", "Does the migration need a way back?"),
    ("assistant", "I chose exit status 3 for a partial sync, as 2 means bad usage.", "status 3", "Which exit code signals that only part was synced?"),
    ("assistant", "Deleted rows stay as tombstones for 14 days, then a sweep removes them.", "14 days", "For how long are tombstones retained?"),
    ("assistant", "I won't touch the public Client struct, because downstream code embeds it.", "public Client struct", "Am I free to add fields to Client?"),
    ("assistant", "Going with feature flags over a long-lived branch for the new planner.", "feature flags", "How is the new planner being rolled out?"),
)  # fmt: skip


def said(step):
    return one_line(step.get("said") or (text_of(step) if step["kind"] in ("user", "assistant") else ""))


def cases(store):
    """Each with its group, the steps after the header, the words wanted and the question."""
    runs = (store.run(key) for key in sorted(store.trajectory_files()))
    coding = [run for run in runs if run.header.get("source") in ("claude-code", "codex")]
    steps = [
        {k: v for k, v in step.items() if k not in ("key", "call")}
        for run in coding
        for n, step in run.numbered()
        if n > 1
    ]
    chance, ring = random.Random(0), steps * 3
    for words, question in REAL:
        at = next((n for n, step in enumerate(steps) if words in said(step)), None)
        if at is not None:
            yield "real", ring[len(steps) + at - (AT - 2) :][:LENGTH], words, question
    for kind, text, words, question in PLANTED:
        joined = ring[chance.randrange(len(steps)) :][:LENGTH]
        yield "planted", [*joined[: AT - 2], {"kind": kind, "text": text}, *joined[AT - 2 :]], words, question


def needs(search, texts, words, question):
    """The tokens of hits that must be read before the decision is among them; None if it never is."""
    spent = 0
    for name, _ in search(question, len(texts)):
        spent += tokens(texts[name])
        if words in texts[name]:
            return spent
    return None


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("wiki")
    parser.add_argument("--embed", action="store_true", help="also vector search")
    parser.add_argument("--misses", action="store_true", help="list the questions that went wrong")
    options = parser.parse_args()
    methods = {"BM25": Bm25, **({"Vectors": Vectors} if options.embed else {})}
    found, sizes, needed = {"real": [], "planted": []}, [], {name: [] for name in methods}
    for group, steps, words, question in cases(Store.open(options.wiki)):
        with tempfile.TemporaryDirectory() as folder:
            wiki, path = Wiki.init(Path(folder, ".wikitrace")), Path(folder, "run.jsonl")
            path.write_bytes(b"".join(map(dump_line, [{"kind": "run"}, *steps])))
            run, window = wiki.import_runs(path).runs[0].id, "\n".join(map(text_of, steps[-WINDOW:]))
            block = context_block(Store.open(wiki.path), question, run=run, window=window)
        found[group].append(words in block.text)
        sizes.append(block.tokens)
        if options.misses and words not in block.text:
            print(f"Missed {words!r} for {question!r}:\n{block.text}\n")
        whole = [one_line(text_of(step)) for step in steps[:-WINDOW]]
        texts = {
            f"{n}.{at}": text[at : at + CHUNK]
            for n, text in enumerate(whole)
            for at in range(0, min(len(text), 3 * CHUNK), CHUNK)
        }
        for name, method in methods.items():
            needed[name].append(needs(method(texts).search, texts, words, question))
    print(
        ", ".join(f"{percent(hits)}% of {len(hits)} {group}" for group, hits in found.items()),
        "decisions found.\n",
    )
    hits = found["real"] + found["planted"]
    row("Method", "Found within our largest block", "Tokens to find as many as we do", "Median tokens")
    row(*["---"] * 4)
    row("Context block", percent(hits), max(sizes), round(median(sizes)))
    for name, costs in needed.items():
        enough = sorted(cost for cost in costs if cost)[sum(hits) - 1 :]
        row(
            name,
            percent([bool(cost) and cost <= max(sizes) for cost in costs]),
            enough[0] if enough else "never",
            round(median(cost or math.inf for cost in costs)),
        )


if __name__ == "__main__":
    main()
