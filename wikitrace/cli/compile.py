"""`wt compile`."""

from wikitrace.cli.common import command, emit, open_store, progress_bar


@command("compile")
def compile_command() -> None:
    """Summarise the new runs and distil lessons from them by rules. No model is called."""
    from wikitrace.compiler import compile_runs

    with progress_bar("Compiling") as progress:
        result = compile_runs(open_store(), progress)
    emit(result)
