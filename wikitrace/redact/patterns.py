"""The user's own patterns, held to linear time.

`re` backtracks, so a pattern is refused if one stretch of text can be matched in very many ways. An open
repeat that more must follow gets a bound as well, or each failed try could run to the end of the text.
"""

import re
from importlib import import_module
from typing import Any

from wikitrace.errors import WikiError

_parser: Any = import_module("re._parser")
_compiler: Any = import_module("re._compiler")

_LEADING, _INNER = 256, 4096  # bounds for a repeat that opens the pattern, and for one further in
_MOST_WAYS = 16 * _INNER
_Chars = frozenset[str]


class _Slow(Exception):
    pass


def compile_linear(pattern: str) -> re.Pattern[str]:
    try:
        if re.fullmatch(pattern, ""):
            raise re.error("it matches empty text")
        tree = _parser.parse(pattern)
        alphabet = "".join(map(chr, range(256))) + pattern
        _Survey(tree.state, alphabet).sequence(tree, frozenset(), last=True, leading=True)
        compiled: re.Pattern[str] = _compiler.compile(tree)
    except (re.error, OverflowError, RecursionError, TypeError) as error:
        raise WikiError(
            f"The redaction pattern {pattern!r} is not valid: {error}. Mend it in wikitrace.yaml."
        ) from None
    except _Slow as error:
        raise WikiError(
            f"The redaction pattern {pattern!r} could take minutes on a long line: {error}. "
            "In wikitrace.yaml, write it as a fixed prefix and one repeat, such as 'acme_[a-z0-9]{20,}'."
        ) from None
    return compiled


class _Survey:
    """Walks a parsed pattern from its end. `after` is what can come next; `last` means that nothing must."""

    def __init__(self, state: Any, alphabet: str) -> None:
        self._state, self._alphabet = state, alphabet

    def sequence(self, nodes: Any, after: _Chars, last: bool, leading: bool = False) -> tuple[_Chars, int]:
        """The characters that can start these nodes, and in how many ways they can match one text."""
        ways = 1
        for index in reversed(range(len(nodes))):
            after, more = self._node(nodes, index, after, last, leading and index == 0)
            last = last and nodes[index][0].name.endswith("REPEAT") and nodes[index][1][0] == 0
            ways *= more
        if ways > _MOST_WAYS:
            raise _Slow("its repeats can match the same characters")
        return after, ways

    def _node(self, nodes: Any, index: int, after: _Chars, last: bool, leading: bool) -> tuple[_Chars, int]:
        code, args = nodes[index]
        match code.name:
            case "GROUPREF" | "GROUPREF_EXISTS":
                raise _Slow("it refers back to a group")
            case "AT" | "FAILURE":
                return after, 1
            case "ASSERT" | "ASSERT_NOT":
                return after, self.sequence(args[1], frozenset(), last=False)[1]
            case "SUBPATTERN":
                return self.sequence(args[3], after, last, leading)
            case "ATOMIC_GROUP":
                return self.sequence(args, after, last, leading)
            case "BRANCH":
                starts, ways = zip(
                    *(self.sequence(way, after, last, leading) for way in args[1]), strict=True
                )
                first = frozenset().union(*starts)
                return first, sum(ways) if sum(map(len, starts)) > len(first) else max(ways)
            case "MAX_REPEAT" | "MIN_REPEAT" | "POSSESSIVE_REPEAT":
                least, most, body = args
                if most == _parser.MAXREPEAT and not last:
                    most = least + (_LEADING if leading else _INNER)
                    nodes[index] = code, (least, most, body)
                return self._repeat(least, most, body, after, last, leading)
        one = _compiler.compile(_parser.SubPattern(self._state, [(code, args)]), re.DOTALL | re.IGNORECASE)
        return frozenset(filter(one.match, self._alphabet)), 1

    def _repeat(
        self, least: int, most: int, body: Any, after: _Chars, last: bool, leading: bool
    ) -> tuple[_Chars, int]:
        first, ways = self.sequence(body, frozenset(), last and most == 1, leading)
        if most > 1:
            ways = self.sequence(body, first, last=False)[1] ** min(most, 20)
            if ways > _MOST_WAYS or body.getwidth()[0] == 0:
                raise _Slow("it repeats something that itself repeats or overlaps")
        if first & after and not last:
            ways *= most - least + 1
        return first if least else first | after, ways
