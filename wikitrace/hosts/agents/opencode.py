"""OpenCode as a host. It has no command hooks, so a plugin of ours, opencode.js, passes its events on."""

import json
import re
from pathlib import Path
from typing import TYPE_CHECKING

from wikitrace.errors import WikiError
from wikitrace.hosts.host import Host

if TYPE_CHECKING:
    from wikitrace.hosts.wiring import Wiring
    from wikitrace.importing import Imported
    from wikitrace.store import Store


class OpenCode(Host):
    name = "opencode"
    title = "OpenCode"
    program = "opencode"
    folders = (".opencode", ".config/opencode")
    to_start = "Restart it here, without --pure."
    can_resume = False
    names_transcripts = False

    def wire(self, wiring: "Wiring") -> None:
        plugin = Path(__file__).with_name("opencode.js").read_text(encoding="utf-8")
        plugin = plugin.replace("__COMMAND__", json.dumps(wiring.command("hook", self.name)))
        wiring.add_plugin(".opencode/plugins/wikitrace.js", plugin, "// {}")
        wiring.add_habit("AGENTS.md")
        settings = "opencode.jsonc" if (wiring.project / "opencode.jsonc").is_file() else "opencode.json"
        server = {"type": "local", "command": wiring.command("serve", "--mcp")}
        wiring.add_server(settings, ("mcp",), {"wikitrace": server})

    def program_in(self, hook: str) -> str | None:
        listed = re.search(r'ARGUMENTS\] = \["(.+?)",', hook)
        return listed[1] if listed else None

    def capture(self, store: "Store", session: str, transcript: str, ended: bool) -> "Imported":
        """Import what `opencode export` writes. It cuts a long export short in a pipe, but not in a file."""
        from shutil import which
        from subprocess import DEVNULL, run
        from tempfile import TemporaryFile

        from wikitrace.importing import import_data

        program = which(self.program)  # on Windows it is a batch file, whose arguments a shell reads
        if program is None or not re.fullmatch(r"\w[\w-]*", session):
            raise WikiError(f"Could not run `opencode export {session}`. Put `opencode` on the PATH.")
        with TemporaryFile() as export:
            command = [program, "export", session]
            run(command, stdin=DEVNULL, stdout=export, stderr=DEVNULL, timeout=120, check=True)
            export.seek(0)
            return import_data(store, export.read(), format="opencode", live=True)
