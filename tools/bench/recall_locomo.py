"""Evidence recall and silence on a file in LoCoMo's format, beside plain BM25 and vector search.

usage: python -m tools.bench.recall_locomo DATA.json [--embed] [--rerank MODEL]

A conversation is a wiki, a session a run, and a turn a step. Categories 1 to 4 are scored.
"""

import argparse
import json
import random
import re
import tempfile
from datetime import datetime
from pathlib import Path

from tools.bench.recall_baselines import Bm25, Vectors, answered_at, configure, percent, row
from wikitrace import Wiki
from wikitrace.store import Store


class Conversation:
    def __init__(self, sample, folder):
        talk = sample["conversation"]
        self.names = talk["speaker_a"], talk["speaker_b"]
        self.wiki = Wiki.init(folder / ".wikitrace")
        self.texts, self.turns = {}, {}  # by turn id; and turn ids by ref
        for name in (key for key in talk if re.fullmatch(r"session_\d+", key)):
            self._import(folder / f"{name}.jsonl", talk[name], talk[f"{name}_date_time"])
        self.questions = []
        for qa in sample["qa"]:
            cited = re.findall(r"D:?(\d+):(\d+)", " ".join(qa["evidence"]))
            gold = {f"D{int(session)}:{int(turn)}" for session, turn in cited} & self.texts.keys()
            if gold and qa["category"] <= 4:
                self.questions.append((qa["question"], gold))

    def _import(self, path, turns, when):
        steps = [{"kind": "run", "start": datetime.strptime(when, "%I:%M %p on %d %B, %Y").isoformat() + "Z"}]
        for turn in turns:
            text = f"{turn['text']} {turn.get('blip_caption', '')}".strip()
            steps.append({"kind": "user", "actor": turn["speaker"], "text": text})
            self.texts[turn["dia_id"]] = f"{turn['speaker']}: {text}"
        path.write_text("".join(json.dumps(step) + "\n" for step in steps), encoding="utf-8")
        run = self.wiki.import_runs(path).runs[0].id
        self.turns |= {f"{run[:8]}:{number}": turn["dia_id"] for number, turn in enumerate(turns, 2)}

    def search(self, question):
        hits = self.wiki.recall(question, limit=10, layer="steps", gate=False)
        return [(self.turns.get(hit.ref), hit.score) for hit in hits]

    def strangers(self, conversations):
        """As many questions about the other conversations, renamed to this one's speakers."""
        pool = []
        for other in conversations:
            swap = dict(zip(other.names, self.names, strict=True))
            for question, _ in other.questions if other is not self else ():
                pool.append("".join(swap.get(word, word) for word in re.split(r"(\W+)", question)))
        return random.Random(0).sample(pool, min(len(pool), len(self.questions)))


def report(name, conversations, search_of, gated=False):
    at5, at10, real, strange = [], [], [], []
    for talk in conversations:
        search, strangers = search_of(talk), talk.strangers(conversations)
        for question, gold in talk.questions:
            found = search(question)
            at5.append(len(gold & {turn for turn, _ in found[:5]}) / len(gold))
            at10.append(len(gold & {turn for turn, _ in found[:10]}) / len(gold))
            real.append(found[0][1] if found else 0)
        strange += [found[0][1] if (found := search(question)) else 0 for question in strangers]
    least = Store.open(conversations[0].wiki.path).settings["recall.gate"]  # it judges the first hit's score
    gate = (
        f"{percent([s >= least for s in real])} / {percent([s < least for s in strange])}" if gated else "-"
    )
    row(name, percent(at5), percent(at10), answered_at(real, strange), gate)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--embed", action="store_true", help="also vector search, and recall with the extra")
    parser.add_argument("--rerank", metavar="MODEL", help="also with this cross-encoder")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        samples = json.loads(options.data.read_text(encoding="utf-8"))
        talks = [Conversation(sample, Path(folder, str(n))) for n, sample in enumerate(samples)]
        print(f"{sum(len(talk.questions) for talk in talks)} questions\n")
        print("| Method | Recall@5 | Recall@10 | Answered at 90% silent | Default gate: answered / silent |")
        print("| --- | --- | --- | --- | --- |")
        report("BM25", talks, lambda talk: Bm25(talk.texts).search)
        report("WikiTrace", talks, lambda talk: talk.search, gated=True)
        if options.embed:
            report("Vectors", talks, lambda talk: Vectors(talk.texts).search)
            configure([talk.wiki for talk in talks], embed=True)
            report("WikiTrace, embed", talks, lambda talk: talk.search, gated=True)
        if options.rerank:
            configure([talk.wiki for talk in talks], embed=options.embed, rerank=options.rerank)
            report("WikiTrace, reranked", talks, lambda talk: talk.search)


if __name__ == "__main__":
    main()
