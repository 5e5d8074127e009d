"""What it costs to brief a whole history, and whether each line of its surveys can be cited as it is shown.

    python -m tools.bench.authors_survey WIKI

WIKI has learned the history, and is left as it is.
"""

import re
import sys
from collections.abc import Iterator
from pathlib import Path

from wikitrace.format.text import tokens
from wikitrace.learn.authors.answer import suggestion
from wikitrace.learn.authors.brief import briefs
from wikitrace.learn.authors.citing import Citer
from wikitrace.learn.authors.survey.queue import Queue
from wikitrace.store import Store


def citations(text: str) -> Iterator[str]:
    """Yield each line of a survey, as the evidence that an author would copy from it."""
    run = ""
    for line in text.split("\n"):
        if heading := re.match(r"# ([0-9a-f]{4,}) \S", line):
            run = heading[1]
        elif found := re.match(r"([0-9a-f]+:)?\d+ [PAEF] ", line):
            yield line if found[1] else f"{run}:{line}"


def problems_of(citer: Citer, citation: str) -> list[str]:
    return citer.proofs(suggestion({"op": "support", "page": "any", "evidence": citation}).quotes)[1]


def main(wiki: Path) -> None:
    store = Store.open(wiki)
    queue = Queue(store)
    runs = queue.ranked()
    texts = [made.text for made in briefs(queue, runs, store.settings["budget.brief"])]
    lines = refused = 0
    for text in texts:
        citer = Citer(store, "")
        for citation in citations(text):
            lines += 1
            if problems := problems_of(citer, citation):
                refused += 1
                print(citation[:100], problems[0][:100], sep="\n  ")
    size = f"{sum(map(tokens, texts)):,} tokens, the longest {max(map(len, texts), default=0):,} characters"
    print(
        f"{len(runs)} runs in {len(texts)} briefs: {size}.\n"
        f"{lines - refused:,} of {lines:,} lines can be cited."
    )


if __name__ == "__main__":
    main(Path(sys.argv[1]))
