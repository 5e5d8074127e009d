"""Small runs in our own format, told as a list of what happened."""

from tests.made import ERROR
from wikitrace.format.steps import dump_line
from wikitrace.importing import import_data

BROKEN = ("python3 check.py", ERROR, True)
MENDED = ("PYTHONPATH=src python3 check.py", "all checks passed", False)


def lines(name, *happenings, outcome=None, end=None, **header):
    """A happening is what memory said, or a command (or a tool and its input), its output and its failure."""
    steps = [
        {"kind": "run", "session": name, **header},
        {"kind": "user", "text": f"Make check.py pass, {name}."},
    ]
    for one in happenings:
        if isinstance(one, str):
            steps.append({"kind": "memory", "text": f"<wikitrace>\n{one}\n</wikitrace>"})
            continue
        tool, given = ("bash", {"command": one[0]}) if isinstance(one[0], str) else one[0]
        steps.append({"kind": "call", "tool": tool, "input": given})
        steps.append({"kind": "result", "call": len(steps), "text": one[1], "error": one[2]})
    steps += [{"kind": "assistant", "text": "Done.", **end}] if end else []
    steps += [{"kind": "outcome", "outcome": outcome}] if outcome else []
    return b"".join(map(dump_line, steps))


def stored(store, *runs):
    return [run.id for run in import_data(store, b"".join(runs)).runs]
