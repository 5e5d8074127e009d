"""Which calls read memory. A sandboxed `wt open` cannot write to the log, so whoever sees the call does."""

import re
from collections.abc import Iterator
from typing import Any

from wikitrace.format.steps import command_of

_TOOL = r"(?:^|_)(?:wt|wikitrace)[_.]+(open|descend|recall)$"
_COMMAND = (
    r"""(?:^|[;&|(\n])\s*(?:\w+=\S*\s+|uv run\s+|uvx\s+|\S*python[\d.]*['"]?\s+(?:-P )?-m\s+)*"""
    r"""(?:'[^']*/|"[^"]*[/\\]|[^\s;&|]*[/\\])?(?:wt|wikitrace)(?:\.exe)?['"]?\s+"""
    r"""(?:--json\s+|--wiki[ =](?:'[^']*'|"[^"]*"|\S+)\s+)*(open|descend|recall)\s"""
    r"""((?:'[^']*'|"[^"]*"|[^;&|\n])*)"""
)
_OPTION = r"--(?:wiki|budget|page|limit|layer)[ =]\S+|(?<!\S)--\S+|\d?>.*"
_PAGE_FILE = r"\.wikitrace/insights/(.+)\.md$"


def reads_in(tool: str, given: Any, files: tuple[str, ...] = ()) -> Iterator[tuple[str, str]]:
    """Each `open`, `descend` or `recall` in a call, with its ref or query. The call reads `files`."""
    if ("wt" in tool or "wikitrace" in tool) and (named := re.search(_TOOL, tool)):
        asked = (given.get("ref") or given.get("query")) if isinstance(given, dict) else given
        yield named[1], str(asked or "")
    command = command_of({"input": given})[:4000]
    if "wt" in command or "wikitrace" in command:
        for verb, rest in re.findall(_COMMAND, command):
            if asked := re.sub(_OPTION, "", rest).strip(" )'\""):
                yield verb, asked
    for file in files:
        if ".wikitrace" in file and (page := re.search(_PAGE_FILE, file.replace("\\", "/"))):
            yield "open", page[1]
