"""What `wt learn` makes of a real history with no model, and what that costs.

python -m tools.bench.learning REPEATS.json SESSIONS [--beside OTHER_WT] [--keep FOLDER]

REPEATS.json lists lessons, each with `keys`: patterns that any fair wording of it matches.
"""

import argparse
import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

SEARCHED = 1000  # characters of a page in which a lesson's keys must stand
LATER = 5  # sessions; the time of a single one varies too much to compare
WT = Path(sys.executable).with_name("wt")


def run(wt, project, *arguments):
    """Run a command in a throw-away HOME. Return its CPU seconds, its peak megabytes and its exit code."""
    project.mkdir(parents=True, exist_ok=True)
    environment = {"HOME": str(project.parent), "PATH": "/usr/bin:/bin", "LANG": "C.UTF-8"}
    quiet = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.DEVNULL)
    process = subprocess.Popen([wt, *arguments], cwd=project, env=environment, **quiet)
    _, status, usage = os.wait4(process.pid, 0)
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024, os.waitstatus_to_exitcode(status)


def costs(projects, sessions):
    """Have each wt learn all sessions but the last few, and then those, one by one and in turn."""
    wholes = []
    for wt, project in projects.items():
        seconds, megabytes, _ = run(wt, project, "learn", *sessions[:-LATER])
        print(f"{wt}: {seconds:.1f} CPU s and {megabytes:.0f} MB")
        wholes.append(seconds)
    for session in sessions[-LATER:]:
        each = (f"{run(wt, project, 'learn', session)[0]:.2f} s" for wt, project in projects.items())
        print(f"One more session, of {session.stat().st_size // 1000:,} kB: {' beside '.join(each)}")
    return wholes[0]


def lessons_with_a_page(project, lessons):
    paths = (project / ".wikitrace/insights").rglob("*.md")
    pages = [path.read_text().partition("\n## Evidence")[0].replace("\n", " ")[:SEARCHED] for path in paths]

    def has_page(lesson):
        return any(all(re.search(key, page, re.IGNORECASE) for key in lesson["keys"]) for page in pages)

    return sum(map(has_page, lessons)), len(pages)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("labels", type=Path)
    parser.add_argument("sessions", type=Path)
    parser.add_argument("--beside", type=Path, help="another release's wt, to compare costs with")
    parser.add_argument("--keep", type=Path, help="copy the wiki here")
    given = parser.parse_args()
    sessions, lessons = sorted(given.sessions.resolve().glob("*.jsonl")), json.loads(given.labels.read_text())
    with TemporaryDirectory() as home:
        project = Path(home, "all")
        beside = {given.beside: Path(home, "beside")} if given.beside else {}
        whole = costs({WT: project} | beside, sessions)
        tenth = sessions[::10]
        share = sum(path.stat().st_size for path in tenth) / sum(path.stat().st_size for path in sessions)
        seconds, _, _ = run(WT, Path(home, "tenth"), "learn", *tenth)
        print(
            f"All sessions take {whole / seconds:.1f} times as long as every tenth ({share:.0%} of the bytes)"
        )
        found, pages = lessons_with_a_page(project, lessons)
        print(f"{found} of {len(lessons)} lessons have a page, among {pages} pages")
        print("wt check is", "not clean" if run(WT, project, "check")[2] else "clean")
        if given.keep:
            shutil.copytree(project, given.keep)


if __name__ == "__main__":
    main()
