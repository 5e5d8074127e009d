"""A project's past sessions, which each agent's reader knows where to find."""

from pathlib import Path
from typing import NamedTuple

from wikitrace.importing import readers
from wikitrace.importing.readers.project import Project
from wikitrace.importing.results import Skipped
from wikitrace.store import Store
from wikitrace.store.locate import NAME


def project_of(store: Store) -> Path:
    """Return the folder that a wiki serves: the one it lies in, or the current one if it is kept apart."""
    return store.project if store.root.name == NAME else Path.cwd()


class Found(NamedTuple):
    transcripts: list[Path]
    passed_over: list[Skipped]  # those that may be the project's too


def look_for_sessions(folder: Path) -> Found:
    """Return the transcripts of sessions that ran in a project, a folder of it or a worktree of it."""
    project = Project(folder)
    found = dict.fromkeys(path for agent in readers.agents().values() for path in agent.sessions(project))
    return Found(list(found), [Skipped(str(path), why) for path, why in project.passed_over.items()])


def find_sessions(folder: Path) -> list[Path]:
    return look_for_sessions(folder).transcripts


def session_folders(folder: Path) -> list[Path]:
    """Return the folders to watch for a project's sessions. They can hold other projects' too."""
    project = Project(folder)
    watched = (agent for agent in readers.agents().values() if hasattr(agent, "folders"))
    found = (path for agent in watched for path in agent.folders(project))
    return [path for path in dict.fromkeys(found) if path.is_dir()]
