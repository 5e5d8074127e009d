"""The commands, paths and names that a lesson mentions, and the project files among them."""

import re
from functools import partial

from wikitrace.store import Store
from wikitrace.trust.flags import file_digest

_CODE = r"(?s)```[^\n`]*\n(.*?)```|(`+)(.+?)\2"
_PLACEHOLDER = (
    r"(?<![\w./:-])[\w./:-]*(?:<[^<>\n]*>|\{[\w .-]*\}|\bpath/to\b|(?<![\w-])(?:your|my|some)[_-]"
    r"|\bexample\.(?:com|org)\b|\b(?:foo|bar|baz)\b|[Xx]{3}|\*|…)[\w./:-]*|\[REDACTED[^\]]*\]|\$\{?\w+\}?"
)
_WORD = r"(?a)https?://[\w./:@%-]*\w|(?<![\w])-{0,2}[A-Za-z_.~/][\w./:@-]*\w"
# Outside backticks, only what cannot be English counts as a name.
_UNLIKE_PROSE = (
    r"^--\w|^https?:|^[.~]?/\w+/|\w_\w|^[a-z]{2,}[A-Z][a-z]|^(?:[A-Z][a-z]+){3}|\w\w\.(?!js$)[a-z]{2,4}$"
)
_EVERYWHERE = ("cd", "export", "source", "sudo", "then", "done", "true", "false", "null", "none")


def names_in(text: str) -> list[str]:
    """Return the commands, paths and names in a text, less placeholders such as RUN in `wt open RUN`."""
    text = re.sub(r"\]\((?:\.\./)+[^()\s]*\)", "]", text)
    code = "\n".join(block or span for block, _, span in re.findall(_CODE, text))
    names = re.findall(_WORD, re.sub(_PLACEHOLDER, " ", re.sub(r"(?m)(?:^|\s)(?:#|//) .*", " ", code)))
    names += filter(
        partial(re.search, _UNLIKE_PROSE),
        re.findall(_WORD, re.sub(_PLACEHOLDER, " ", re.sub(_CODE, " ", text))),
    )
    real = (
        name for name in names if not re.fullmatch("[A-Z]{1,7}", name) and name.lower() not in _EVERYWHERE
    )
    return list(dict.fromkeys(name.removeprefix("./") for name in real))


def distinctive_in(text: str) -> list[str]:
    """Return the names that are no plain word, and whole commands: to meet one again is no chance."""
    spans = (
        line.strip() for block, _, span in re.findall(_CODE, text) for line in (block or span).splitlines()
    )
    names = (name for name in names_in(text) if re.search(r"\w[\W_]\w|^--|[a-z][A-Z]", name))
    return list(dict.fromkeys([*names, *(span for span in spans if " " in span)]))


def stands_in(name: str, text: str) -> bool:
    """Tell whether a text has the name. One of four letters or more may be part of a longer word."""
    if len(name) > 3 and not name[-1].isdigit():
        return name in text
    return name in text and bool(re.search(rf"(?<![A-Za-z0-9]){re.escape(name)}(?![A-Za-z0-9])", text))


def project_file(store: Store, name: str) -> str:
    """Return `path@digest`, as a page's `files` holds it, if the name is that of a project's file."""
    path = name.removeprefix(f"{store.project.as_posix()}/").partition(":")[0]
    inside = path and path[0] not in "/~" and ".." not in path and not path.startswith(f"{store.root.name}/")
    return f"{path}@{digest}" if inside and (digest := file_digest(store.project / path)) else ""


def project_files(store: Store, text: str) -> list[str]:
    return sorted({found for name in names_in(text) if (found := project_file(store, name))})
