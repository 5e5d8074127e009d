"""A project's past sessions, which each agent's reader knows where to find."""

from pathlib import Path

from wikitrace.importing import readers
from wikitrace.importing.readers.project import Project
from wikitrace.store import Store
from wikitrace.store.locate import NAME


def project_of(store: Store) -> Path:
    """Return the folder that a wiki serves: the one it lies in, or the current one if it is kept apart."""
    return store.project if store.root.name == NAME else Path.cwd()


def find_sessions(folder: Path) -> list[Path]:
    """Return the transcripts of sessions that ran in a project, a folder of it or a worktree of it."""
    project = Project(folder)
    found = (path for agent in readers.agents().values() for path in agent.sessions(project))
    return list(dict.fromkeys(found))


def session_folders(folder: Path) -> list[Path]:
    """Return the folders to watch for a project's sessions. They can hold other projects' too."""
    project = Project(folder)
    watched = (agent for agent in readers.agents().values() if hasattr(agent, "folders"))
    found = (path for agent in watched for path in agent.folders(project))
    return [path for path in dict.fromkeys(found) if path.is_dir()]
