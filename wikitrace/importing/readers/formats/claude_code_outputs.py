"""Large tool outputs, which Claude Code moves to files beside a transcript, leaving a preview."""

import re
from contextlib import suppress
from pathlib import Path

from wikitrace.format.text import clip
from wikitrace.importing.readers import chat
from wikitrace.importing.readers.drafts import unwrap
from wikitrace.importing.readers.parsing import LENIENT, MAX_LINE, MB

_LONGEST = 4 * MB  # characters; of a longer one, the start and the end are kept
_FILE = r"[^\n]*[/\\](?P<session>[\w-]+)[/\\]tool-results[/\\](?P<name>[\w.-]+\.(?:txt|json))"
_PREVIEW = re.compile(rf"(?ms)^<persisted-output>\n[^\n]* saved to: {_FILE}\n.*</persisted-output>")
_POINTER = re.compile(rf"(?s)(?:Error: )?result \([^\n]* Output has been saved to {_FILE}.*")


def in_full(text: str, transcript: Path) -> str:
    """Return a result's text with the saved output in place of its preview, if the file is still there.

    Any tool can print such a notice, so the file is looked for only among the transcript's own folders.
    """
    notice = "tool-results" in text and (_PREVIEW.search(text) or _POINTER.match(text))
    if not notice:
        return text
    # A subagent's transcript lies below the session's folder, and the session's own lies beside it.
    folders = (folder / notice["session"] / "tool-results" for folder in transcript.absolute().parents[:5])
    for path in (folder / notice["name"] for folder in folders):
        with suppress(OSError):
            if path.is_file() and not path.is_symlink() and path.stat().st_size <= MAX_LINE:
                saved = path.read_bytes().decode(errors=LENIENT)
                saved = chat.flatten(unwrap(saved))["text"] if path.suffix == ".json" else saved
                return text[: notice.start()] + clip(saved, _LONGEST) + text[notice.end() :]
    return text
