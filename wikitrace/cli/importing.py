"""`wt import` and `wt learn`."""

from collections import Counter
from collections.abc import Callable, Sequence
from pathlib import Path

import click

from wikitrace.cli.common import command, emit, named_wiki, notice, open_store, progress_bar, wants_json
from wikitrace.errors import WikiError
from wikitrace.format.results import to_json
from wikitrace.format.steps import OUTCOMES
from wikitrace.format.text import count, wt
from wikitrace.importing import Imported, find_sessions, import_runs, project_of, readers
from wikitrace.store import Store
from wikitrace.store.create import create_store

_TOP_THEMES = 5


def _known_format(context: click.Context, parameter: click.Parameter, name: str | None) -> str | None:
    try:
        return name if name is None or readers.reader(name) else None
    except WikiError as error:
        raise click.BadParameter(str(error)) from None


def _overrides(function: Callable[..., None]) -> Callable[..., None]:
    format = click.option(
        "--format",
        metavar="NAME",
        callback=_known_format,
        shell_complete=lambda _, __, typed: [name for name in readers.BUILT_IN if name.startswith(typed)],
        help=f"Instead of detecting it: {', '.join(readers.BUILT_IN)}.",
    )
    outcome = click.option("--outcome", type=click.Choice(OUTCOMES), help="How these runs ended.")
    return format(outcome(function))


def _import(store: Store, paths: Sequence[str | Path], format: str | None, outcome: str | None) -> Imported:
    with progress_bar("Importing") as progress:
        imported = import_runs(store, paths, format=format, outcome=outcome, progress=progress)
    for skipped in imported.skipped:
        notice(f"Skipped {skipped.path}: {skipped.reason}.")
    return imported


def _finish(imported: Imported, paths: Sequence[str]) -> None:
    """A stray file in a folder is no failure. One that was named is, and so is getting nothing."""
    if paths and any(not imported.runs or skipped.path in paths for skipped in imported.skipped):
        raise click.exceptions.Exit(1)


@command("import")
@click.argument("paths", nargs=-1, required=True, type=click.Path(allow_dash=True, readable=False))
@_overrides
def import_command(paths: tuple[str, ...], format: str | None, outcome: str | None) -> None:
    """Store the runs in PATHS (files, folders, or - for stdin), with secrets redacted.

    The format is detected by content. Importing twice changes nothing, and a grown session appends.
    """
    imported = _import(open_store(), paths, format, outcome)
    lines = [str(imported)]
    if len(imported.runs) <= 10:
        lines += (
            f"  {run.id[:8]}  {run.state}, {count(run.steps, 'step')}, {count(run.tool_calls, 'call')}, "
            f"outcome {run.outcome}"
            for run in imported.runs
        )
    if any(run.state != "unchanged" for run in imported.runs):
        lines.append(f"Next: {wt('compile')} distils lessons.")
    emit(imported, "\n".join(lines))
    _finish(imported, paths)


def _home_of(path: Path) -> Path:
    """The host's folder, such as ~/.codex, or the one file in which it keeps everything."""
    hidden = (folder for folder in path.parents if folder.name.startswith("."))
    return next(hidden, path.parent) if path.suffix.startswith(".json") else path


def _past_sessions(store: Store) -> list[Path]:
    found = find_sessions(project_of(store))
    if not found:
        notice(
            f"Found no past sessions of {project_of(store)} from Claude Code, Codex, Gemini CLI, "
            "OpenCode or Aider. "
            f"{wt('learn PATH')} reads any transcript, and {wt('connect')} records the sessions to come."
        )
    for home, files in Counter(map(_home_of, found)).items():
        what = "sessions" if home.is_file() else count(files, "transcript")
        notice(f"Found {what} of this project in {home}.")
    return found


@command("learn")
@click.argument("paths", nargs=-1, type=click.Path(allow_dash=True, readable=False))
@_overrides
@click.option(
    "--distil/--no-distil",
    default=None,
    help="Have your model or coding client distil the runs, without asking; or do not offer it.",
)
def learn_command(
    paths: tuple[str, ...], format: str | None, outcome: str | None, distil: bool | None
) -> None:
    """Make the wiki if there is none, import PATHS, and compile.

    With no path, this project's past sessions are found in the agents' own folders. At a terminal it then
    offers to distil them with your own claude, codex or gemini, and shows what that would cost.
    """
    from wikitrace.cli import distilling
    from wikitrace.learn import compiling

    if distil:
        distilling.require_model()
    made, new = create_store(named_wiki())
    if new:
        notice(f"Made a wiki at {made.root}.")
    store = open_store()
    imported = _import(store, paths or _past_sessions(store), format, outcome)
    upkeep: list[str] = []
    with progress_bar("Compiling") as progress:
        compiled = compiling.by_rules(store, progress, upkeep.append)
    if not wants_json():
        emit(f"{imported}\n{compiled}")
    for line in upkeep:
        notice(line)
    _show_repeats(store)
    hosts = [host for host, _ in Counter(run.format for run in imported.runs).most_common()]
    distilled = None if distil is False else distilling.offer_now(store, hosts, agreed=bool(distil))
    if wants_json():
        emit({**to_json(compiled), **to_json(imported), "distilled": to_json(distilled)})
    _finish(imported, paths)
    if distilled and distilled.went_wrong:
        raise click.exceptions.Exit(1)


def _show_repeats(store: Store) -> None:
    from wikitrace.learn.repeats import repeats

    if not wants_json() and (top := repeats(store, limit=_TOP_THEMES)).themes:
        emit(top, f"\nWhat keeps coming up:\n{top}")
