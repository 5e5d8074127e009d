"""Where VS Code and its forks keep their data, and how editors name a folder."""

from collections.abc import Iterator
from pathlib import Path
from urllib.parse import unquote, urlsplit

from wikitrace.importing.readers.project import home

_EDITORS = ("Code", "Code - Insiders", "Code - OSS", "VSCodium", "Cursor", "Windsurf")


def in_editors(pattern: str) -> Iterator[Path]:
    """Yield what matches a pattern in each editor's `User` folder, on a desktop or a remote server."""
    systems = (
        home("XDG_CONFIG_HOME", ".config"),
        home("APPDATA", "AppData/Roaming"),
        Path.home() / "Library/Application Support",
    )
    desktops = (system / editor for system in systems for editor in _EDITORS)
    for folder in (*desktops, *sorted(Path.home().glob(".*-server*/data"))):
        yield from sorted(folder.glob(f"User/{pattern}"))


def folder_of(uri: object) -> str | None:
    """Return the path in a URI such as `file:///c%3A/my%20app`. A plain path is left as it is."""
    if not isinstance(uri, str):
        return None
    if not uri.startswith(("file://", "vscode-remote://")):
        return uri
    path = unquote(urlsplit(uri).path)
    return path[1:] if path[2:3] == ":" else path
