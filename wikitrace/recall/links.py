"""Links in the wiki's Markdown: finding them, telling where they lead, and mending them after a move."""

import posixpath
import re
from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple
from urllib.parse import quote, unquote

from markdown_it import MarkdownIt

from wikitrace.format.frontmatter import newline_of, parse_front
from wikitrace.format.markup import linked_pages
from wikitrace.format.refs import name_of, page_path, ref_of, way_up
from wikitrace.format.summary import summary_parts
from wikitrace.store import Store, files
from wikitrace.store.moves import Moves

_MARKDOWN = MarkdownIt("js-default")
_WIKI_LINK = re.compile(r"\[\[([^\[\]|#]+)(?:[|#][^\[\]]*)?\]\]")
_RUN_FILE = re.compile(r"(?:summaries|trajectories)/[\w-]+/\w+\.(?:md|jsonl)$")


class Link(NamedTuple):
    line: int
    target: str  # decoded, without its anchor
    anchor: str
    by_name: bool = False  # a [[wiki link]]


def links_in(text: str) -> Iterator[Link]:
    """Yield the links to other files. Those in code, and those to the web, are left out."""
    body = parse_front(text).body
    above = text.count("\n", 0, body)
    for block in _MARKDOWN.parse(text[body:]):
        line = above + 1 + (block.map[0] if block.map else 0)
        for token in block.children or ():
            line += token.type in ("softbreak", "hardbreak")
            if token.type == "text":
                yield from (Link(line, name.strip(), "", True) for name in _WIKI_LINK.findall(token.content))
            elif token.type in ("link_open", "image"):
                target, _, anchor = str(token.attrGet("href") or token.attrGet("src") or "").partition("#")
                if target and not re.match(r"[A-Za-z][\w+.-]*:|//", target):
                    yield Link(line, unquote(target), anchor)


def leads_to(path: str, link: Link) -> str:
    """Return the link's target, relative to the wiki's root."""
    return posixpath.normpath(posixpath.join(posixpath.dirname(path), link.target))


class Places:
    """Where the files that links name are now. `planned` is as for `Moves`."""

    def __init__(self, store: Store, planned: dict[str, str] | None = None) -> None:
        self.store = store
        self._moves = Moves(store, planned)

    @cached_property
    def _renames(self) -> dict[str, str]:
        """A person's page has no key, so only git's sense of likeness tells that it was renamed."""
        options = ("--reverse", "--diff-filter=R", "--find-renames", "--name-status", "--format=", "-z")
        renames = files.decode(self.store.git.attempt("log", *options, "--", "insights").stdout)
        return dict(re.findall(r"\0insights/([^\0]+)\.md\0insights/([^\0]+)\.md(?=\0)", renames))

    def named(self, name: str) -> list[str]:
        """Return the pages that a [[wiki link]] can mean."""
        return self._moves.ending_in(ref_of(name))

    def exists(self, path: str) -> bool:
        ref, planned = ref_of(path), self._moves.planned
        if ref in planned or ref in planned.values():
            return ref not in planned
        return (self.store.root / path).exists()

    def now_at(self, target: str) -> str:
        """Return where the file that a broken link meant has gone, or nothing."""
        if found := _RUN_FILE.search(target):
            return found[0]
        if not target.endswith(".md"):
            return ""
        ref, tried = target.rpartition("insights/")[2].removesuffix(".md"), set()
        while ref and ref not in tried:
            if home := self._moves.follow(ref):
                return page_path(home)
            tried.add(ref)
            ref = self._renames.get(ref, "")
        return ""


def mend_links(path: str, text: str, places: Places) -> str:
    """Point each broken link at where its file is now. Only the targets change."""
    for link in links_in(text) if "](" in text else ():
        if link.by_name or places.exists(leads_to(path, link)):
            continue
        home = places.now_at(link.target) or places.now_at(leads_to(path, link))
        if home and home != leads_to(path, link):
            text = _retarget(text, link.target, way_up(path) + quote(home))
    return text


def _retarget(text: str, old: str, new: str) -> str:
    written = re.compile(r"(?<=\]\()(?:<([^<>#\n]*)(?=[#>])|([^()\s#<]+))")
    return written.sub(
        lambda found: (
            ("<" if found[1] else "") + new if unquote(found[1] or found[2] or "") == old else found[0]
        ),
        text,
    )


def unlist_pages(summary: str, names: set[str]) -> str:
    """Drop pages, by the last part of their refs, from a summary's list of insights. That list is ours."""
    insights = summary_parts(summary)[1]
    rows = insights.splitlines(keepends=True)
    kept = [row for row in rows if not any(name_of(ref) in names for ref in linked_pages(row))]
    if kept == rows:
        return summary
    head = summary.removesuffix(insights)
    return head + "".join(kept) if "".join(kept[1:]).strip() else head.rstrip() + newline_of(summary)
