"""Writing to the user's own settings. Only the keys that are set change; every other byte stays."""

import json

import yaml

from wikitrace.errors import WikiError
from wikitrace.format.frontmatter import newline_of
from wikitrace.learn.llm.config import config_path, parse_settings
from wikitrace.store import files


def save_settings(**settings: str | int | bool) -> None:
    """Set keys under `model:`. A file that is a link, as into a dotfiles folder, stays one."""
    path = config_path().resolve()
    words = {key: value if isinstance(value, str) else json.dumps(value) for key, value in settings.items()}
    by_hand = f"Write these under `model:` yourself: {', '.join(map(': '.join, words.items()))}."
    try:
        text = files.decode(path.read_bytes()) if path.exists() else ""
        wanted = parse_settings(text) | words
        for key, value in reversed(settings.items()):
            text = _with_setting(text, key, json.dumps(value))
        if parse_settings(text) != wanted:
            raise WikiError("its layout is not one that can be patched")
        files.rewrite(path, text)
    except (OSError, yaml.YAMLError, WikiError) as error:
        reason = error.strerror if isinstance(error, OSError) else str(error).partition("\n")[0].rstrip(".")
        raise WikiError(f"Cannot change {config_path()}: {reason}. {by_hand}") from error


def _with_setting(text: str, key: str, value: str) -> str:
    """Return the text with one setting changed.

    A new key goes first under `model:`. It is JSON inside braces, so that a file of JSON stays so.
    """
    newline = newline_of(text)
    if text and not text.endswith("\n"):
        text += newline
    root = yaml.compose(text, yaml.BaseLoader)
    if not (entry := _entry(root, "model")):
        if isinstance(root, yaml.MappingNode) and root.flow_style:
            return _inside_braces(text, root, f'"model": {{"{key}": {value}}}')
        return f"{text}model:{newline}  {key}: {value}{newline}"
    heading, model = entry
    if old := _entry(model, key):
        start, end = old[1].start_mark.index, old[1].end_mark.index
        return text[:start] + (value if start < end else f" {value}") + text[end:]
    if isinstance(model, yaml.MappingNode) and model.flow_style:
        return _inside_braces(text, model, f'"{key}": {value}')
    indent = model.start_mark.column if model.value else heading.start_mark.column + 2
    next_line = text.index("\n", heading.end_mark.index) + 1
    return f"{text[:next_line]}{' ' * indent}{key}: {value}{newline}{text[next_line:]}"


def _entry(node: yaml.Node | None, key: str) -> tuple[yaml.Node, yaml.Node] | None:
    """Return the nodes of a key and its value. Of a key that stands twice, the last one counts."""
    pairs = node.value if isinstance(node, yaml.MappingNode) else []
    return next((pair for pair in reversed(pairs) if pair[0].value == key), None)


def _inside_braces(text: str, mapping: yaml.MappingNode, entry: str) -> str:
    inside = text.index("{", mapping.start_mark.index) + 1
    return text[:inside] + entry + (", " if mapping.value else "") + text[inside:]
