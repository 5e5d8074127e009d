"""What memory holds about one file: the runs that touched it and the lessons that name it."""

import json
import posixpath
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from wikitrace.format.page import LISTED
from wikitrace.format.refs import RunKey
from wikitrace.format.steps import Step, load_step
from wikitrace.format.text import one_line
from wikitrace.model.calls import CHANGE, Call
from wikitrace.store import Store
from wikitrace.trust.flags import flags_of, named_files, standing

_MOST_RUNS = 5
_MOST_STEPS = 6


@dataclass(frozen=True)
class Use:
    ref: str  # the run's last steps that name the file, its edits first
    day: str
    task: str
    outcome: str
    did: dict[str, int]  # how many calls `read`, `edited` or `used` it, and how many `failed`


@dataclass(frozen=True)
class Lesson:
    ref: str
    title: str
    flags: list[str]


def lessons(store: Store, path: str) -> list[Lesson]:
    """Best first. A page names a file by its path or by any last part of it."""
    name = posixpath.basename(path)
    found = []
    for ref in store.page_files():
        if name in (store.read(f"insights/{ref}.md") or "") and (page := store.page(ref)):
            words = _mentions(" ".join([page.title, page.when, page.body, *page.front.items("paths")]), name)
            named = path in named_files(page) or any(
                f"/{path}".endswith("/" + w.removeprefix("./")) for w in words
            )
            if named and page.status in LISTED:
                flags = flags_of(store, page)
                found.append((-standing(page, flags), ref, Lesson(ref, page.title, list(flags))))
    return [lesson for *_, lesson in sorted(found)]


def _mentions(text: str, name: str) -> Iterator[str]:
    """Each path in the text that ends in this name."""
    for match in re.finditer(re.escape(name) + r"(?![\w/-]|\.\w)", text):
        folder = re.split(r"[^\w./~@+-]", text[max(0, match.start() - 300) : match.start()])[-1]
        if folder[-1:] in ("", "/"):
            yield folder + name


def uses(store: Store, path: str) -> list[Use]:
    """The latest runs whose calls name the file. Older trajectories are not opened once there are enough."""
    found: list[tuple[str, Use]] = []
    for key, file in sorted(store.trajectory_files().items(), key=lambda item: _day(item[0]), reverse=True):
        if len(found) >= _MOST_RUNS and key.day != found[-1][1].day:
            break
        if store.run(key) and (use := _use(store, key, Path(file).read_bytes(), path)):
            found.append(use)
    found.sort(key=lambda item: (item[0], item[1].ref), reverse=True)
    return [use for _, use in found[:_MOST_RUNS]]


def _day(key: RunKey) -> str:
    return key.day.replace("undated", "")


def _use(store: Store, key: RunKey, data: bytes, path: str) -> tuple[str, Use] | None:
    needle = json.dumps(posixpath.basename(path), ensure_ascii=False)[1:-1].encode(errors="replace")
    if needle not in data:
        return None
    lines = data.split(b"\n")[:-1] or [b""]
    header = load_step(lines[0])
    verbs = {}
    for number, line in enumerate(lines, 1):
        step = load_step(line) if b'"call"' in line and (needle in line or b'"error"' in line) else None
        if not step or step.get("inherited"):
            continue
        if step["kind"] == "call" and (verb := _verb(store, step, header.get("cwd", ""), path)):
            verbs[number] = verb
        elif step["kind"] == "result" and step.get("error") and step.get("call") in verbs:
            verbs[step["call"]] = "failed"
    if not verbs:
        return None
    done = list(verbs.values())
    shown = sorted(verbs, key=lambda number: (verbs[number] == "edited", number))[-_MOST_STEPS:]
    summary, last = store.summary(key), load_step(lines[-1])
    task = summary and summary.task_at(shown[-1])
    title = task.title if task else header.get("task", "")
    outcome = summary.outcome if summary else last.get("outcome", "unknown")
    did: dict[str, int] = {
        verb: done.count(verb) for verb in ("edited", "read", "used", "failed") if verb in done
    }
    return header.get("start", ""), Use(key.ref(shown), key.day, one_line(title, 80), outcome, did)


def _verb(store: Store, step: Step, cwd: str, path: str) -> str:
    call = Call.of(step)
    direct = call.writes or call.paths
    named = direct or _mentions(call.line, posixpath.basename(path))
    folder = call.folder
    if not any(_same(store, cwd, posixpath.join(folder, one), path) for one in named):
        return ""
    if call.effect != CHANGE:
        return "read"
    return "edited" if direct else "used"


def _same(store: Store, cwd: str, named: str, path: str) -> bool:
    """The run may have been in a folder of this project, or at the top of another checkout."""
    project, cwd = store.project.as_posix(), cwd.replace("\\", "/")
    named = named.replace("\\", "/")
    full = posixpath.normpath(named if named[1:3] == ":/" else posixpath.join(cwd, named))
    if full == posixpath.join(project, path):
        return True
    if cwd:
        return not PurePosixPath(cwd).is_relative_to(project) and full == posixpath.join(cwd, path)
    return full == path or ("/" in path and full.endswith(f"/{path}"))
