"""Secrets known by where they stand: in a URL, a header, a key block or a command's flag."""

from collections.abc import Iterator

from wikitrace.redact.names import is_reference, looks_random
from wikitrace.redact.spans import Span, rx

_STOP = r"\s\"'`\\<>"
_IS = r"(?:\\{0,7}[\"']\]?)?(?: ?[:=] ?|, )\\{0,7}[\"']?"
_SCHEMES = "(?:bearer|basic|token|bot|apikey|api-key|negotiate|ntlm)"
_ARG = rf"\\?[\"']?([^{_STOP}]+)"
_FLAGS = r"(?: [^\n|;]{0,200}?)?"

# A cue, and the pattern tried where the cue stands in the lower-cased text. Its group is the secret.
_SURE = {
    "://": (
        rf"://(?:[^{_STOP}/:@]{{0,128}}(?:@[\w.-]{{1,64}})?:(?!\d+[/?,])"
        rf"([^{_STOP}/]{{1,256}}|[^{_STOP}@]{{1,64}})@[\w\[$]"
        r"|([0-9a-z]{32,128})@"
        r"|(?:hooks\.slack\.com/services|discord(?:app)?\.com/api/webhooks|api\.telegram\.org)/"
        r"(?:bot)?([0-9t][\w/:-]{30,}))"
    ),
    "authorization": rf"authorization{_IS}{_SCHEMES} ([^{_STOP},;)]{{6,}})",
    "curl ": rf"curl{_FLAGS} (?:-u ?|--user[ =])\\?[\"']?[^{_STOP}:]{{0,128}}:([^{_STOP}]+)",
    "sshpass -p": rf"sshpass -p ?{_ARG}",
    "docker login": rf"docker login{_FLAGS} -p {_ARG}",
    "redis-cli": rf"redis-cli{_FLAGS} -a {_ARG}",
    "identified by": r"identified by \\?'([^'\\\n]{1,200})",
    "with password": r"with password \\?'([^'\\\n]{1,200})",
}
# The same, for places that prose and code also have: the value must look random.
_LOOSE = {
    "bearer ": r"bearer ([\w.~+/=-]{15,}[\w=])",
    "authorization": rf"authorization{_IS}([\w.~+/=-]{{12,}})",
    "sig=": r"sig(?<=[?&;]sig)=([\w%+/=-]{20,})",
    "signature=": r"signature=([\w%+/=-]{20,})",
}
# One character is found many times faster than a word, so each cue's rarest is looked for first.
_CUES = [
    (min(cue, key=f"zq=-/kywbu{cue}".index), cue)
    for cue in (*_SURE | _LOOSE, "mysql", "cookie", "-----begin")
]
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


def find(text: str, low: str) -> list[Span]:
    """Return the spans of secrets in known places. `low` is the text in lower case, at the same offsets."""
    spans: list[Span] = []
    for rare, cue in _CUES:
        if rare in low and cue in low:
            spans += _after(cue, text, low)
    return spans


def _after(cue: str, text: str, low: str) -> Iterator[Span]:
    if cue in _SURE:
        yield from ((a, b) for a, b in _at(low, cue, _SURE[cue]) if not is_reference(text[a:b]))
    if cue in _LOOSE:
        yield from ((a, b) for a, b in _at(low, cue, _LOOSE[cue]) if looks_random(text[a:b].replace("%", "")))
    if cue == "mysql":  # case matters: -P is the port
        yield from _at(text, cue, rf"mysql\w{{0,8}}{_FLAGS} -p\\?[\"']?([^{_STOP}$]{{3,}})")
    elif cue == "-----begin":
        yield from _at(low, cue, rf"-----begin [a-z0-9 ]{{0,30}}private key(?: block)?-----{_KEY_BODY}")
    elif cue == "cookie":
        for start, end in _at(low, cue, rf"cookie{_IS}([\w.-]{{1,80}}=[^\n\"'\\]+)"):
            values = rx(r"=([^;\s]{8,})").finditer(text, start, end)
            yield from (v.span(1) for v in values if rx(r"\d").search(v[1]) and not is_reference(v[1]))


def emails(text: str) -> Iterator[Span]:
    """Yield the spans of addresses, but not of `git@host:repo` or `logo@2x.png`."""
    for match in rx(r"@(?!\dx\.)(?:[A-Za-z0-9-]{1,63}\.){1,8}[A-Za-z]{2,24}\b").finditer(text):
        at = match.start()
        user = rx(r"(?:\\[nrt])?([\w.%+-]+)$").search(text, max(0, at - 64), at)
        if user and user[1] != "git":
            yield user.start(1), match.end()


def phones(text: str) -> Iterator[Span]:
    """Return the spans of numbers with a country code or North American grouping. Bare digits are left."""
    pattern = (
        r"(?<![\w.+-])(?:\+[1-9](?:[ .()-]{0,2}\d){8,14}"
        r"|(?:1[ -])?(?:\(\d{3}\) ?|\d{3}[.-])\d{3}[.-]\d{4})(?![\w-])"
    )
    return (match.span() for match in rx(pattern).finditer(text))
