"""Runs in: from files, folders, stdin or memory to redacted trajectories."""

from wikitrace.importing.commits import commit_runs
from wikitrace.importing.discovery import find_sessions, look_for_sessions, project_of, session_folders
from wikitrace.importing.importer import append_steps, import_data, import_runs, session_run
from wikitrace.importing.inputs import read_steps
from wikitrace.importing.results import Imported, ImportedRun, LeftOut, Skipped

__all__ = [
    "Imported",
    "ImportedRun",
    "LeftOut",
    "Skipped",
    "append_steps",
    "commit_runs",
    "find_sessions",
    "import_data",
    "import_runs",
    "look_for_sessions",
    "project_of",
    "read_steps",
    "session_folders",
    "session_run",
]
