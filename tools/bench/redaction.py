"""What redaction costs and what it masks: `python -m tools.bench.redaction CORPUS`."""

import json
import sys
import time
from collections import Counter
from pathlib import Path

from wikitrace.format.steps import leaves
from wikitrace.redact import Redactor
from wikitrace.redact.spans import PLACEHOLDER, rx


def cpu(work):
    best = float("inf")
    for _ in range(3):
        start = time.process_time()
        work()
        best = min(best, time.process_time() - start)
    return best


def is_json(line):
    try:
        json.loads(line)
    except ValueError:
        return False
    return True


def lines_of(path):
    text = path.read_text(encoding="utf-8")
    if path.suffix == ".jsonl":
        return [line if is_json(line) else json.dumps(line) for line in text.split("\n")]
    return [text if path.suffix == ".json" else json.dumps(text)]


def speed(name, lines):
    """On the raw records, which hold more than the steps that an import redacts."""
    records = [json.loads(line) for line in lines]
    floor = cpu(lambda: [json.dumps(json.loads(line)) for line in lines])
    ours = cpu(lambda: Redactor().value(records))
    print(
        f"{name}: {sum(map(len, lines)) / ours / 1e6:.0f} MB/s, {ours / floor:.1f} times json.loads and dumps"
    )


def masked(lines):
    """Each placeholder with the words before it, to be read and judged."""
    redactor, counts, places = Redactor(), Counter(), {}
    for line in lines:
        for text in leaves(redactor.value(json.loads(line))):
            for match in rx(PLACEHOLDER).finditer(text):
                counts[match[0]] += 1
                places[match[0]] = text[max(0, match.start() - 50) : match.end()]
    print(f"{counts.total()} masks of {len(counts)} values in {sum(map(len, lines)) / 1e6:.0f} MB")
    for mark, count in counts.most_common():
        print(f"{count:5} {places[mark]!r}")


def main(corpus):
    files = sorted(path for path in corpus.glob("*/**/*") if path.is_file() and path.suffix != ".eval")
    for host in ("claude-code", "codex"):
        speed(host, [line for path in files if corpus / host in path.parents for line in lines_of(path)])
    masked([line for path in files for line in lines_of(path)])


if __name__ == "__main__":
    main(Path(sys.argv[1]))
