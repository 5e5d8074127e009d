"""Sessions in which a person states a wish, and an author that makes a lesson of each wish in a brief.

Run as a program, it is that author: it reads a brief on stdin, and notes the call in ~/calls.
"""

import json
import re
import sys
from pathlib import Path

WISHES = {
    "squash": ("Could you merge it without a squash?", "Merge without a squash"),
    "changelog": ("The changelog entry goes under Unreleased.", "File changelog entries under Unreleased"),
    "staging": ("Try the migration on staging first, please.", "Try each migration on staging first"),
}


def write_session(folder, wish, more="", chores=0):
    folder.mkdir(exist_ok=True)
    name = f"{wish}-{len(list(folder.iterdir()))}"
    steps = [
        {"kind": "run", "session": name},
        {"kind": "user", "text": f"{WISHES[wish][0]} {more}".strip()},
        {"kind": "assistant", "text": "Done."},
    ]
    for number in range(chores):
        asked = f"Please rework part {number} of the {wish} report, and keep it short."
        steps += [{"kind": "user", "text": asked}, {"kind": "assistant", "text": "Done."}]
    (folder / f"{name}.jsonl").write_text("".join(json.dumps(step) + "\n" for step in steps))
    return folder / f"{name}.jsonl"


def answer(brief):
    changes = []
    for words, title in WISHES.values():
        found = re.findall(rf"(?m)^# ([0-9a-f]+) .*\n(\d+) P {re.escape(words)}", brief)
        if evidence := [f"{run}:{step} {words}" for run, step in found]:
            changes.append({"title": title, "kind": "preference", "topic": "team", "evidence": evidence})
    return json.dumps({"changes": changes})


if __name__ == "__main__":
    with open(Path.home() / "calls", "a") as calls:
        print(sys.argv[1], file=calls)
    print(answer(sys.stdin.read()))
