"""`wt doctor`: whether the hooks are in place and have really run, and what to do if not."""

import os
import re
import shlex
import tomllib
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from time import gmtime, strftime, time
from typing import Any

from wikitrace.errors import WikiError
from wikitrace.format.steps import leaves
from wikitrace.format.text import count, wt
from wikitrace.hosts import inbox
from wikitrace.hosts.answer import beats
from wikitrace.hosts.edits import Edit, Entries
from wikitrace.hosts.plan import Plan
from wikitrace.hosts.program import is_us, on_path, typed
from wikitrace.hosts.wiring import HOSTS
from wikitrace.store import Store, state
from wikitrace.store.events import read_events

_SLOW = 120  # seconds in the inbox
_RECENT = 86400  # seconds for which an error is worth telling


@dataclass(frozen=True)
class Problem:
    path: str
    message: str


@dataclass(frozen=True)
class Connection:
    host: str
    ran: dict[str, str]  # when each event's hook last ran, since the hooks last changed


@dataclass(frozen=True)
class Diagnosis:
    hosts: list[Connection]
    problems: list[Problem]
    notes: list[str]

    def __str__(self) -> str:
        lines = [
            f"{HOSTS[one.host].title}: hooks last ran {max(one.ran.values())} ({', '.join(one.ran)})."
            for one in self.hosts
            if one.ran
        ]
        lines += [*self.notes, *(f"{problem.path}: {problem.message}" for problem in self.problems)]
        return "\n".join([*lines, f"{count(len(self.problems), 'problem')}."])


def doctor(store: Store) -> Diagnosis:
    plan = Plan(store)
    names = [host for host in HOSTS if plan.is_connected(host) or host in plan.since]
    hosts = [Connection(host, _ran(store, host, plan.since.get(host, 0))) for host in names]
    problems = [problem for one in hosts for problem in _host_problems(store, plan, one)]
    if not hosts:
        problems.append(Problem(str(plan.place.project), f"No agent is connected. Run {wt('connect')}."))
    problems += _learning_problems(store)
    notes = []
    if (other := on_path("wt")) and not is_us(other):
        notes.append(f"`wt` is another program here ({other}). Type `{typed()}` instead.")
    return Diagnosis(hosts, list(dict.fromkeys(problems)), notes + list(_recent_error(store)))


def _when(seconds: float) -> str:
    return strftime("%Y-%m-%d %H:%M:%S UTC", gmtime(seconds))


def _ran(store: Store, host: str, since: float) -> dict[str, str]:
    times = sorted((path.stat().st_mtime, path.name) for path in beats(store, host).glob("*"))
    return {event: _when(ran) for ran, event in times if ran >= since - 0.05}  # file times lag the clock


def _host_problems(store: Store, plan: Plan, connection: Connection) -> Iterator[Problem]:
    host = HOSTS[connection.host]
    hooks = host.wiring(plan.place).hooks
    file, again = hooks[0].file, wt(f"connect {connection.host}")
    try:
        found = [plan.present(edit) for edit in hooks]
        fresh = Plan(store)
        fresh.connect([connection.host])
    except WikiError as error:
        yield Problem(file, str(error))
        return
    if gone := next((path for path in _programs(found) if not _can_run(path)), None):
        yield Problem(file, f"The hooks run {gone}, which is gone or cannot start. {again} mends them.")
    elif not all(found):
        yield Problem(file, f"Some of the hooks are missing. {again} puts them back.")
    elif off := next(_switched_off(plan.place.project, connection.host, hooks), None):
        yield off
    elif not connection.ran:
        yield Problem(file, f"{host.title} has not run these hooks yet. {host.to_start}")
    for stale in [] if gone or not all(found) else fresh.changes:
        why = "`wt` is another program here, so this" if on_path("wt") and typed() != "wt" else "This"
        yield Problem(stale, f"{why} is not what {again} would write now. Run it again.")


def _programs(found: list[list[Any]]) -> Iterator[str]:
    for text in leaves(found):
        if listed := re.search(r'ARGUMENTS\] = \["(.+?)",', text):
            yield listed[1]
        elif re.search(r"wikitrace\S* hook \w", text):
            with suppress(ValueError):
                yield shlex.split(text)[0]


def _can_run(program: str) -> bool:
    """A script outlives the Python that it names when an environment is moved or upgraded."""
    path = program if os.path.dirname(program) else on_path(program)
    if not path or not os.path.isfile(path) or not os.access(path, os.X_OK):
        return False
    with open(path, "rb") as file:
        named = re.match(rb"#!(/\S+)", file.readline(1000))
    return not named or os.path.exists(named[1])


def _switched_off(project: Path, host: str, hooks: list[Edit]) -> Iterator[Problem]:
    if host == "codex":
        yield from _unapproved(project, [edit.keys[-1] for edit in hooks if isinstance(edit, Entries)])
    if host == "claude-code":
        for path in (project / ".claude/settings.local.json", project / ".claude/settings.json"):
            if state.load(path).get("disableAllHooks") is True:
                yield Problem(str(path), "`disableAllHooks` turns every hook off. Remove it.")


def _unapproved(project: Path, events: list[str]) -> Iterator[Problem]:
    """With only some hooks approved, those run and hide the rest. Approvals are in the user's settings."""
    path = Path(os.environ.get("CODEX_HOME") or Path.home() / ".codex") / "config.toml"
    with suppress(OSError, ValueError, AttributeError, IndexError):
        states = tomllib.loads(path.read_text(encoding="utf-8")).get("hooks", {}).get("state", {})
        ours = {key: state for key, state in states.items() if key.startswith(str(project / ".codex"))}
        approved = {
            key.rsplit(":", 3)[1].replace("_", "")
            for key, state in ours.items()
            if state.get("trusted_hash") and state.get("enabled", True)
        }
        if ours and (missing := ", ".join(event for event in events if event.lower() not in approved)):
            yield Problem(str(path), f"Codex skips our hooks for {missing}. Approve them under /hooks.")


def _learning_problems(store: Store) -> Iterator[Problem]:
    if not os.access(store.local if store.local.exists() else store.root, os.W_OK):
        yield Problem(str(store.root), "It cannot be written, so nothing is learned. Mend its permissions.")
    if stuck := [path for path in inbox.waiting(store) if path.suffix == ".due" and inbox.age(path) > _SLOW]:
        waits = f"{count(len(stuck), 'session')} could not be captured"
        yield Problem(str(stuck[0].parent), f"{waits}. Mend the last error; the next session tries again.")


def _recent_error(store: Store) -> Iterator[str]:
    since = strftime("%Y-%m-%dT%H:%M:%S", gmtime(time() - _RECENT))
    errors = [row for row in read_events(store.root) if row.get("event") == "error"]
    if errors and (str(errors[-1].get("time")) > since or inbox.waiting(store)):
        yield f"Last error, in {errors[-1].get('where')}: {errors[-1].get('message')}"
