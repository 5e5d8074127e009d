"""The parts of a file, by line: definitions in code, headings in prose, keys in settings."""

import ast
import re
import warnings
from collections.abc import Iterator
from dataclasses import dataclass


@dataclass(frozen=True)
class Part:
    line: int
    depth: int
    text: str


_CODE = (
    "py pyi js jsx mjs cjs ts tsx vue svelte go rs java kt scala swift cs c h cc cpp hpp rb php "
    "ex exs lua pl sh bash zsh sql proto dart zig jl tf"
)
_MODIFIERS = (
    r"(?:(?:export|default|pub(?:\(\w+\))?|public|private|protected|internal|static|final|abstract|async|unsafe"
    r"|override|open|data|sealed|local|declare) ){0,5}"
)
_DEFINITION = re.compile(
    rf"\s{{0,8}}{_MODIFIERS}(?:class|struct|enum|interface|trait|impl|module|defmodule|namespace|object|message"
    r"|def|defp|fn|fun|func|function\*?|sub|resource|CREATE)[ <][\w(\"<'$]"
    rf"|{_MODIFIERS}type \w|export (?:const|let) \w"
    r"|(?:const|let) \w+ = (?:async )?(?:function|\([^)]*\)[^=]*=>)"
    r"|\s{0,8}(?:public|private|protected) [^=;(]*\([^;]*$"
    # C, shell functions and methods: a name and its parameters, and then a body.
    r"|\s{0,4}(?!\s|(?:if|else|for|while|switch|catch|return|do|with|go|defer|match|select|case)\b)"
    r"[\w:*&<>~ ]{1,80}\([^;=\"']*\)[\w\s:<>\[\]|]*\{\s*$"
    r"|\w[\w:*&<> ]{0,80}[ *]\w+ ?\([^;=]*(?:\);?|,)$|\w+ ?\(\)$"
)
_COMMENT = re.compile(r"^[ \t]*/\*(?:.*?\*/|.*)", re.MULTILINE | re.DOTALL)
_KEY = r"\[[^\]]{1,100}\]+|(?:export )?[\w.-]{1,100}(?=\s*[=:])"
_KEYS = {
    **dict.fromkeys(("yaml", "yml"), r" {0,2}[\w.-]{1,100}(?=:(?: |$))"),
    **dict.fromkeys(("toml", "ini", "cfg", "env", "properties", "makefile"), _KEY),
    "json": r"(?: {1,4}|\t)\"[^\"]{1,100}\"(?=:)",
}
_RULE = re.compile(r"([=~^-])\1{2,}\s*")


def outline(name: str, text: str) -> list[Part]:
    """Return the parts of a text, read as its file's name suggests."""
    kind = "env" if name.startswith(".env") else name.lower().rpartition(".")[2]
    lines = text.split("\n")
    if kind in ("py", "pyi") and (parts := _python(text)):
        return parts
    if kind in _KEYS:
        parts = _nested(lines, re.compile(_KEYS[kind]), whole=False)
    elif kind in _CODE.split() or text.startswith("#!"):
        code = _COMMENT.sub(lambda comment: "\n" * comment[0].count("\n"), text)
        parts = _nested(code.split("\n"), _DEFINITION, whole=True)
    else:
        parts = list(_headings(lines))
    return parts or _paragraphs(lines)


def _python(text: str) -> list[Part]:
    try:
        with warnings.catch_warnings(action="ignore"):
            tree = ast.parse(text)
        about = ast.get_docstring(tree)
        return [*([Part(1, 0, about.partition("\n")[0])] if about else []), *_definitions(tree, 0)]
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return []


def _definitions(parent: ast.AST, depth: int) -> Iterator[Part]:
    for node in ast.iter_child_nodes(parent):
        if isinstance(node, ast.ClassDef):
            bases = ", ".join(map(ast.unparse, node.bases))
            yield Part(node.lineno, depth, f"class {node.name}" + (f"({bases})" if bases else ""))
            yield from _definitions(node, depth + 1)
        elif isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef):
            names = (arg.arg for arg in (*node.args.posonlyargs, *node.args.args, *node.args.kwonlyargs))
            word = "def" if isinstance(node, ast.FunctionDef) else "async def"
            yield Part(node.lineno, depth, f"{word} {node.name}({', '.join(names)})")
        elif isinstance(node, ast.If | ast.Try):
            yield from _definitions(node, depth)


def _nested(lines: list[str], pattern: re.Pattern[str], whole: bool) -> list[Part]:
    """Return the lines that match, as deep as they are indented."""
    parts: list[Part] = []
    indents: list[int] = []
    for number, line in enumerate(lines, 1):
        if len(line) < 400 and (match := pattern.match(line)):
            indent = -1 if line[0] == "[" else len(line) - len(line.lstrip())  # a section holds its keys
            indents = [*(outer for outer in indents if outer < indent), indent]
            parts.append(Part(number, len(indents) - 1, (line if whole else match[0]).strip().rstrip("{: ")))
    return parts


def _headings(lines: list[str]) -> Iterator[Part]:
    """Yield the lines marked with # or underlined, outside frontmatter and fenced code."""
    fence = ""
    for number, line in enumerate(lines, 1):
        marks = re.match(r" {0,3}(`{3,}(?!.*`)|~~~(?!~))", line[:200])
        if fence:
            fence = "" if line.lstrip().startswith(fence) else fence
        elif marks or (number == 1 and line == "---"):
            fence = marks[1] if marks else line
        elif heading := re.match(r"(#{1,6}) +(\S.*)", line):
            yield Part(number, len(heading[1]) - 1, heading[2])
        elif line[:1].isalnum() and number < len(lines) and _RULE.fullmatch(lines[number]):
            yield Part(number, int(lines[number][0] != "="), line)


def _paragraphs(lines: list[str]) -> list[Part]:
    """Return the first line of each paragraph."""
    pairs = enumerate(zip(["", *lines], lines, strict=False), 1)
    return [Part(number, 0, line) for number, (above, line) in pairs if line.strip() and not above.strip()]
