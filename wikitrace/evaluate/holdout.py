"""Setting the share of sessions that get no memory."""

import re

from wikitrace.errors import WikiError
from wikitrace.format.frontmatter import newline_of
from wikitrace.store import Store
from wikitrace.store.locate import SETTINGS


def set_holdout_rate(store: Store, rate: float) -> None:
    """Patches the one value, so that the file keeps its comments."""
    if not 0 <= rate <= 1:
        raise WikiError(f"The holdout rate is {rate}. Give a share from 0 to 1, such as 0.2.")
    with store.write(f"Hold out {rate:.0%} of sessions\n\nBy: {store.git.person()[0]}") as change:
        text, value = change.read(SETTINGS) or "", f"{rate:.4f}".rstrip("0").rstrip(".")
        patched, found = re.subn(r"(?m)^([^#\n]*\bholdout_rate:)[ \t]*[^\s,}#]*", rf"\g<1> {value}", text)
        if not found and re.search(r"(?m)^impact:", text):
            raise WikiError(f"Write `holdout_rate: {value}` under `impact:` in {store.root / SETTINGS}.")
        added = f"\nimpact:\n  holdout_rate: {value}\n".replace("\n", newline_of(text))
        change.put(SETTINGS, patched if found else text + added)
