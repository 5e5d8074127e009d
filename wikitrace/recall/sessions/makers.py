"""Finds the sessions behind a commit, a line or a symbol, and says what ties each to it.

A commit's id does not survive a rebase or a squash. Its subject, its author's time and its lines mostly do.
"""

import posixpath
import re
from array import array
from collections import defaultdict
from collections.abc import Iterable
from datetime import datetime, timedelta
from typing import NamedTuple

from wikitrace.format.text import count
from wikitrace.model.symbols import names_of
from wikitrace.recall.index.database import Db
from wikitrace.recall.index.session_tables import line_marks, name_key
from wikitrace.recall.index.sessions import is_same_file
from wikitrace.recall.sessions.blame import GitCommit
from wikitrace.store import Store

_SLACK = timedelta(minutes=5)  # between the clocks of git and of the transcript
_SAME_SITTING = timedelta(hours=2)
_OLDEST = timedelta(days=30)  # work that waits longer for its commit is rare, and a chance likeness is not
_LEAST_SHARE = 0.2  # of a commit's lines
_MANY_LINES = 20  # which are no chance, whatever their share
_MOST_FILES = 300  # of one commit


class Maker(NamedTuple):
    """A session, with what ties it to the thing asked about."""

    run: int  # its number in the index
    how: str
    step: int  # the call that shows it
    is_edit: bool = False


class Edit(NamedTuple):
    run: int
    step: int
    path: str
    time: str
    added: set[int]  # the marks of its lines


def edits_of(store: Store, db: Db, path: str) -> list[Edit]:
    """Return every edit to a file, oldest first."""
    sql = """SELECT run, step, cwd, path, iif(time = '', start, time) AS at, added
        FROM edits JOIN runs USING (run) WHERE base = ? ORDER BY at, step"""
    rows = db.execute(sql, (posixpath.basename(path),)).fetchall()
    places = {row[2:4] for row in rows}
    same = {(cwd, named): is_same_file(store, cwd, named, path) for cwd, named in places}
    return [
        Edit(run, step, path, time, set(array("I", added)))
        for run, step, cwd, named, time, added in rows
        if same[cwd, named]
    ]


def _shifted(time: str, by: timedelta) -> str:
    return (datetime.fromisoformat(time) + by).strftime("%Y-%m-%dT%H:%M:%S")


def makers_of_commit(store: Store, db: Db, commit: GitCommit) -> list[Maker]:
    """Return the sessions that committed it, then those that wrote its lines, then those that proposed it."""
    oldest, latest = _shifted(commit.time, -_OLDEST), _shifted(commit.committed, _SLACK)
    every = (edit for path in list(commit.added)[:_MOST_FILES] for edit in edits_of(store, db, path))
    edits = [edit for edit in every if not edit.time or oldest <= edit.time <= latest]
    found = [*_committers(db, commit, {edit.run for edit in edits}), *_writers(commit, edits)]
    if pull := re.search(r"\(#(\d+)\)$|^Merge pull request #(\d+)", commit.subject):
        found += makers_of_pull_request(db, pull[1] or pull[2])
    return found or _last_editors(commit, edits)


def makers_of_sha(db: Db, sha: str) -> list[Maker]:
    """Return the sessions in which git printed this id. It need no longer be in the repository."""
    sql = "SELECT run, step FROM commits WHERE sha != '' AND (instr(?1, sha) = 1 OR instr(sha, ?1) = 1)"
    return [Maker(run, "made the commit", step) for run, step in db.execute(sql, (sha.lower(),))]


def makers_of_pull_request(db: Db, number: str) -> list[Maker]:
    rows = db.execute("SELECT run, step, url FROM pulls WHERE url LIKE '%/' || ?", (number,))
    return [Maker(run, f"opened {url}", step) for run, step, url in rows]


def _committers(db: Db, commit: GitCommit, editors: set[int]) -> list[Maker]:
    """Return the sessions that committed it. Subjects come again, so the time or files must agree too."""
    if same := makers_of_sha(db, commit.sha):
        return same
    subject = re.sub(r" \(#\d+\)$", "", commit.subject)
    squashed = [line.strip().removeprefix("* ") for line in commit.body.split("\n") if line.strip()]
    early, late = _shifted(commit.time, -_SLACK), _shifted(commit.time, _SLACK)
    latest = _shifted(commit.committed, _SLACK)
    at_its_time, in_its_files = [], []
    for run, step, said, time in db.execute(
        "SELECT run, step, subject, time FROM commits ORDER BY time DESC"
    ):
        if said == subject and early <= time <= late:
            at_its_time.append(Maker(run, "made a commit with this subject at this time", step))
        elif run in editors and (said == subject or said in squashed) and time <= latest:
            in_its_files.append(Maker(run, "made a commit whose subject and files it has", step))
    return at_its_time or in_its_files


def _writers(commit: GitCommit, edits: list[Edit]) -> list[Maker]:
    """Take the session that wrote most of its lines, the latest if they are level, and so on for the rest."""
    unclaimed = {(path, mark) for path, lines in commit.added.items() for mark in line_marks(lines)}
    total = len(unclaimed)
    written: dict[int, dict[int, set[tuple[str, int]]]] = defaultdict(dict)  # by run, then by step
    for edit in sorted(edits, key=lambda edit: edit.time, reverse=True):
        if lines := {(edit.path, mark) for mark in edit.added} & unclaimed:
            written[edit.run].setdefault(edit.step, set()).update(lines)
    found = []
    while written:
        shares = {run: unclaimed & set().union(*steps.values()) for run, steps in written.items()}
        run = max(shares, key=lambda run: len(shares[run]))
        if len(shares[run]) < min(_LEAST_SHARE * total, _MANY_LINES):
            break
        steps = written.pop(run)
        largest = max(steps, key=lambda step: len(steps[step]))
        found.append(
            Maker(run, f"wrote {len(shares[run]):,} of its {count(total, 'new line')}", largest, True)
        )
        unclaimed -= shares[run]
    return found


def _last_editors(commit: GitCommit, edits: list[Edit]) -> list[Maker]:
    """Return the session that had just edited most of its files. A removal leaves no more to go by."""
    early, late = _shifted(commit.time, -_SAME_SITTING), _shifted(commit.time, _SLACK)
    recent = [edit for edit in edits if early <= edit.time <= late]
    if not recent:
        return []
    last = max(recent, key=lambda edit: edit.time)
    if 2 * len({edit.path for edit in recent if edit.run == last.run}) < len(commit.added):
        return []
    return [Maker(last.run, "edited its files just before, which is only a likely tie", last.step, True)]


def makers_of_line(
    store: Store, db: Db, paths: Iterable[str], line: str, around: list[str], commit: GitCommit | None
) -> list[Maker]:
    """Return the session that wrote a line, then the one that committed it.

    `paths` are the file's names, now and in the commit. The lines `around` tell like lines apart.
    """
    of_commit = makers_of_commit(store, db, commit) if commit else []
    behind_commit = {maker.run for maker in of_commit}
    latest = _shifted(commit.committed, _SLACK) if commit else "9"
    edits = [edit for path in set(paths) for edit in edits_of(store, db, path) if edit.time <= latest]
    mark, near = line_marks([line]), line_marks(around)
    is_telling = len(line.strip()) > 40 or not commit
    writers = [
        edit
        for edit in edits
        if (mark <= edit.added if mark else len(near & edit.added) > 1)
        and (edit.run in behind_commit or is_telling or len(near & edit.added) > 2)
    ]
    if not writers:
        return [_at_file(maker, edits, near) for maker in of_commit]
    best = max(writers, key=lambda edit: (edit.run in behind_commit, len(near & edit.added), edit.time))
    how = "wrote this line" if mark else "wrote the lines round it"
    return [Maker(best.run, how, best.step, True), *(maker for maker in of_commit if not maker.is_edit)]


def _at_file(maker: Maker, edits: list[Edit], near: set[int]) -> Maker:
    """Lead with the session's edit to this file, rather than with its largest."""
    own = [edit for edit in edits if edit.run == maker.run]
    nearest = max(reversed(own), key=lambda edit: len(near & edit.added), default=None)
    return maker._replace(step=nearest.step) if nearest and maker.is_edit else maker


def makers_of_symbol(db: Db, symbol: str) -> list[Maker]:
    """Return the sessions that edited a line with it, oldest first; or else those that concluded on it."""
    sql = "SELECT run, edited, closing FROM names JOIN runs USING (run) WHERE key = ? ORDER BY start"
    rows = db.execute(sql, (name_key(names_of(symbol)[0]),)).fetchall()
    editors = [Maker(run, "edited lines with this name", edited, True) for run, edited, _ in rows if edited]
    return editors or [Maker(run, "spoke of it, with no edit", closing) for run, _, closing in rows]
