"""The commands, paths and names in a lesson: that they exist, and whose word we have for them."""

import re
import shutil
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

from wikitrace.compiler.draft import Proof
from wikitrace.compiler.gate.project import project_has
from wikitrace.compiler.gate.proofs import runs_with, went_wrong
from wikitrace.compiler.mentions import distinctive_in, names_in, project_file
from wikitrace.format.steps import text_of
from wikitrace.store import Run, Store
from wikitrace.trust.origin import is_ours, is_outside

_AMOUNT = re.compile(r"[$€£]\d+(?:[,.]\d+)*")


class Names(NamedTuple):
    unknown: list[str]  # found nowhere
    claimed: list[str]  # only the agent ever said them
    fetched: list[str]  # the run learned them from someone else's content


def trace_names(store: Store, text: str, proofs: Sequence[Proof]) -> Names:
    names = Names([], [], [])
    runs = list({proof.run.key: proof.run for proof in proofs}.values())
    for name in names_in(text):
        origins = {origin for run in runs for origin in _origins(run, name)}
        if origins <= {"agent"} and not (_is_at_hand(store, name) or _elsewhere(store, name)):
            (names.claimed if origins else names.unknown).append(name)
    for amount in _AMOUNT.findall(text):
        if {origin for run in runs for origin in _origins(run, amount)} == {"agent"}:
            names.claimed.append(amount)
    cited = (proof.run[number] for proof in proofs for number in proof.citation.steps)
    errors = " ".join(text_of(step) for step in cited if went_wrong(step))
    for name in distinctive_in(text):
        firsts = {next(iter(_origins(run, name)), "") for run in runs} - {""}
        if firsts == {"outside"} and name not in errors and not _is_at_hand(store, name):
            names.fetched.append(name)
    return names


def _is_at_hand(store: Store, name: str) -> bool:
    return bool(shutil.which(name) or project_file(store, name) or project_has(store, name))


def _origins(run: Run, name: str) -> Iterable[str]:
    """Who used the name, step by step. `order.status` also counts where its parts share a step."""
    parts = [name] if re.search(r"://|[ $€£]", name) else re.findall(r"[^./:~]+", name)
    whole = [re.compile(rf"(?<![A-Za-z0-9]){re.escape(part)}(?![A-Za-z0-9])") for part in parts]
    for number, step in run.numbered():
        text = text_of(step)
        if all(part in text for part in parts) and all(word.search(text) for word in whole):
            if step["kind"] in ("assistant", "thought") or step.get("tool") == "think":
                yield "agent"
            elif not is_ours(run, number):
                yield "outside" if is_outside(run, number) else "run"


def _elsewhere(store: Store, name: str) -> bool:
    """A remedy may name the very tool that the cited runs failed to call."""
    if any("run" in _origins(run, name) for run in runs_with(store, name)):
        return True
    pages = (store.page(ref) for ref, path in store.page_files().items() if _holds(path, name))
    return any(page and page.status == "active" and name in names_in(page.body) for page in pages)


def _holds(path: str, name: str) -> bool:
    return name.encode() in Path(path).read_bytes()
