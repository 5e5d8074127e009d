"""Runs in: from files, folders, stdin or memory to redacted trajectories."""

from wikitrace.ingest.commits import commit_runs
from wikitrace.ingest.discovery import find_sessions, project_of, session_folders
from wikitrace.ingest.importer import import_data, import_runs, session_run
from wikitrace.ingest.inputs import read_steps
from wikitrace.ingest.results import Imported, ImportedRun, Skipped

__all__ = [
    "Imported",
    "ImportedRun",
    "Skipped",
    "commit_runs",
    "find_sessions",
    "import_data",
    "import_runs",
    "project_of",
    "read_steps",
    "session_folders",
    "session_run",
]
