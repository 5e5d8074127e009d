"""Secrets known by where they stand: in a URL, a header, a key block or a command's flag."""

from collections.abc import Iterator

from wikitrace.redact.names import is_reference, looks_random
from wikitrace.redact.spans import Span, rx

_STOP = r"\s\"'`\\<>"
_IS = r"(?:\\{0,7}[\"']\]?)?(?: ?[:=] ?|, )\\{0,7}[\"']?"
_SCHEMES = "(?:bearer|basic|token|bot|apikey|api-key|negotiate|ntlm)"
_ARG = rf"\\?[\"']?([^{_STOP}]+)"
_FLAGS = r"(?: [^\n|;]{0,200}?)?"

# A cue, and the pattern tried where the cue stands in the lower-cased text. Group 1 is the secret.
_PLACES = (
    (
        "://",
        rf"://[^{_STOP}/:@]{{0,128}}(?:@[\w.-]{{1,64}})?:(?!\d+[/?,])([^{_STOP}/]{{1,256}}|[^{_STOP}@]{{1,64}})@[\w\[$]",
    ),
    (
        "://",
        rf"://([0-9a-z]{{32,128}})@|://(?:hooks\.slack\.com/services|discord(?:app)?\.com/api/webhooks"
        rf"|api\.telegram\.org)/(?:bot)?([0-9t][\w/:-]{{30,}})",
    ),
    ("authorization", rf"authorization{_IS}{_SCHEMES} ([^{_STOP},;)]{{6,}})"),
    ("curl ", rf"curl{_FLAGS} (?:-u ?|--user[ =])\\?[\"']?[^{_STOP}:]{{0,128}}:([^{_STOP}]+)"),
    ("sshpass", rf"sshpass -p ?{_ARG}"),
    ("docker login", rf"docker login{_FLAGS} -p {_ARG}"),
    ("redis-cli", rf"redis-cli{_FLAGS} -a {_ARG}"),
    ("identified by", r"identified by \\?'([^'\\\n]{1,200})"),
    ("with password", r"with password \\?'([^'\\\n]{1,200})"),
)
# The same, for places that prose and code also have: the value must look random.
_LOOSE = (
    ("bearer ", r"bearer ([\w.~+/=-]{15,}[\w=])"),
    ("authorization", rf"authorization{_IS}([\w.~+/=-]{{12,}})"),
    ("sig=", r"sig(?<=[?&;]sig)=([\w%+/=-]{20,})"),
    ("signature=", r"signature=([\w%+/=-]{20,})"),
)
_BREAK = r"(?:\s|\\{1,8}[nr])"
_KEY_LINE = r"(?:[a-z0-9+=]|\\?/)"
# A viewer or a diff may put a number, a sign or a quote before each line of the key.
_KEY_BODY = (
    rf"(?:(?:{_BREAK}|[\"',+>#*|?-]|\d{{1,6}}(?=[\s?:|])|:){{0,60}}+"
    rf"(?:{_KEY_LINE}{{16,}}+|(?:proc-type|dek-info|version|comment): [^\n\\]{{0,80}}))++"
    rf"(?:[^-]{{0,80}}-{{1,6}}end [a-z0-9 ]{{0,30}}private key(?: block)?-----)?"
)


def _at(low: str, cue: str, pattern: str) -> Iterator[Span]:
    at = low.find(cue)
    while at >= 0:
        if match := rx(pattern).match(low, at):
            yield match.span(match.lastindex or 0)
        at = low.find(cue, match.end() if match else at + 1)


def find(text: str, low: str) -> Iterator[Span]:
    """`low` is the text in lower case, at the same offsets."""
    for cue, pattern in _PLACES:
        if cue in low:
            yield from (s for s in _at(low, cue, pattern) if not is_reference(text[s[0] : s[1]]))
    for cue, pattern in _LOOSE:
        if cue in low:
            yield from (s for s in _at(low, cue, pattern) if looks_random(text[s[0] : s[1]].replace("%", "")))
    if "mysql" in low:
        yield from _at(text, "mysql", rf"mysql\w{{0,8}}{_FLAGS} -p\\?[\"']?([^{_STOP}$]{{3,}})")
    if "cookie" in low:
        for start, end in _at(low, "cookie", rf"cookie{_IS}([\w.-]{{1,80}}=[^\n\"'\\]+)"):
            yield from cookies(text, start, end)
    if "-----begin" in low:
        yield from _at(
            low, "-----begin", rf"-----begin [a-z0-9 ]{{0,30}}private key(?: block)?-----{_KEY_BODY}"
        )


def cookies(text: str, start: int, end: int) -> Iterator[Span]:
    for match in rx(r"=([^;\s]{8,})").finditer(text, start, end):
        if rx(r"\d").search(match[1]) and not is_reference(match[1]):
            yield match.span(1)


def emails(text: str) -> Iterator[Span]:
    """Not `git@host:repo`, nor `logo@2x.png`."""
    for match in rx(r"@(?!\dx\.)(?:[A-Za-z0-9-]{1,63}\.){1,8}[A-Za-z]{2,24}\b").finditer(text):
        at = match.start()
        user = rx(r"(?:\\[nrt])?([\w.%+-]+)$").search(text, max(0, at - 64), at)
        if user and user[1] != "git":
            yield user.start(1), match.end()


def phones(text: str) -> Iterator[Span]:
    """With a country code, or grouped as in North America. A bare run of digits may be an order number."""
    pattern = r"(?<![\w.+-])(?:\+[1-9](?:[ .()-]{0,2}\d){8,14}|(?:1[ -])?(?:\(\d{3}\) ?|\d{3}[.-])\d{3}[.-]\d{4})(?![\w-])"
    return (match.span() for match in rx(pattern).finditer(text))
