"""Keys and tokens that are known by their look.

Each holds a long unbroken word. Those words are found at the speed of a byte search, and only the shapes
whose prefix opens one of them are tried. An open repeat ends its pattern or cannot be started twice.
"""

import re
from collections.abc import Iterator

from wikitrace.redact.spans import Span, rx

_B62 = "[A-Za-z0-9]"
_B64 = r"[\w-]"
_HEX = "[0-9a-f]"


def _shapes(prefixes: str, rest: str) -> dict[str, str]:
    return dict.fromkeys(prefixes.split(), rest)


# What follows each prefix.
SHAPES = {
    **_shapes("sk-ant- sk-proj- sk-svcacct- sk-admin- sk-or-v1- sk-lf-", _B64 + "{16,}"),
    "sk-": rf"(?={_B64}{{0,40}}(?:{_B62}{{20}}|[0-9][A-Za-z]+[0-9])){_B64}{{20,}}",  # not a CSS class
    **_shapes("sk_live_ sk_test_ rk_live_ rk_test_ whsec_", _B62 + "{16,}"),  # Stripe
    **_shapes("ghp_ gho_ ghu_ ghs_ ghr_", _B62 + r"{20}\w*"),
    "github_pat_": _B62 + r"{20}\w*",
    **_shapes("glpat- gldt- glrt- glptt- glcbt- gloas-", rf"{_B64}{{20,}}(?:\.\w\w\.\w{{9}})?"),  # GitLab
    **_shapes("AKIA ASIA", "[A-Z0-9]{16}(?![A-Za-z0-9])"),  # AWS
    **_shapes("ABSK IQoJb3JpZ2lu FwoGZXIvYXdz", "[A-Za-z0-9+/]{60,}=*"),
    "AIza": _B64 + "{30,}",  # Google
    "GOCSPX-": _B64 + "{20,}",
    "ya29.": r"[\w.-]{19,}[\w-]",
    **_shapes("xoxa- xoxb- xoxc- xoxe- xoxp- xoxr- xoxs- xapp-", "[0-9][A-Za-z0-9-]{14,}"),  # Slack
    **_shapes("hf_ r8_ gsk_ npm_ pplx- xai- tvly- tvly-dev- csk- lin_api_ ntn_ sbp_", _B62 + "{30,}"),
    **_shapes("shpat_ shpss_ shpca_ shppa_ dop_v1_ doo_v1_ dor_v1_ rubygems_ pul- sk_ fc-", _HEX + "{32,}"),
    **_shapes("nvapi- dckr_pat_ sb_secret_ figd_ pscale_tkn_ pscale_pw_ sq0atp- sq0csp-", _B64 + "{22,}"),
    **_shapes("lsv2_pt_ lsv2_sk_ pcsk_ glsa_ nfp_ phx_ wandb_v1_", _B62 + r"{5}\w{25,}"),
    **_shapes("tskey-auth- tskey-api- tskey-client- xkeysib- PMAK- NRAK- CFPAT-", _B64 + "{24,}"),
    **_shapes("sntrys_ sntryu_ glc_ ops_eyJ fm2_ ATATT3", r"[\w+/=-]{40,}"),
    **_shapes("hvs. hvb.", _B64 + "{24,}"),  # Vault
    "pypi-AgE": _B64 + "{30,}",
    "dapi": _HEX + r"{32}(?:-\d)?(?![A-Za-z0-9])",  # Databricks
    "SG.": rf"{_B64}{{20,24}}\.{_B64}{{30,}}",  # SendGrid
    "SK": _HEX + "{32}(?![A-Za-z0-9])",  # Twilio
    "dp.": rf"(?:pt|st|sa|ct)\.(?:[\w-]{{1,35}}\.)?{_B62}{{40,}}",  # Doppler
    "AGE-SECRET-KEY-1": "[A-Z0-9]{50,}",
    "LS0tLS1CRUdJTiB": "(?:QUklWQVRF|SU0EgUFJJVkFU|FQyBQUklWQVRF|PUEVOU1NIIFBS)[A-Za-z0-9+/]+=*",  # PEM
    **_shapes("eyJhdXRocyI6 ewoJImF1dGhz", "[A-Za-z0-9+/]{8,}=*"),  # Docker's config.json in base64
    "eyJ": rf"(?<![_-]eyJ){_B64}{{8,}}+\.{_B64}*+\.{_B64}{{8,}}(?:\.{_B64}{{8,}}){{0,2}}",  # JWT, JWE
}

# A token starts a word, or follows an escape: \n in JSON, %3D in a URL, a terminal's colour.
_EDGE = (
    r"(?:(?<![A-Za-z0-9])|(?<=\\[nrtbf])|(?<=%[0-9A-F]{2})|(?<=\\u00[0-9a-fA-F]{2})"
    r"|(?<=[\[;0-9][0-9]m)|(?<=\[m))"
)
_WORD = b"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_-."
_AS_RUNS = bytes(ord("a") if byte in _WORD else ord(" ") for byte in range(256))
_LONG = b"a" * 20
_HEADS: dict[str, list[str]] = {}
for _prefix in SHAPES:
    _HEADS.setdefault(_prefix[:3], []).append(_prefix)
_ANY_HEAD = rf"[ _.-](?:[nrtbf]|[0-9][0-9A-F]|u00..|[0-9]{{0,3}}m)?({'|'.join(map(re.escape, _HEADS))})"


def _long_words(text: str, runs: bytes) -> str:
    find = (runs + b" ").find
    words = [""]
    start = find(_LONG)
    while start >= 0:
        end = find(b" ", start + 20)
        words.append(text[start:end])
        start = find(_LONG, end)
    return " ".join(words)


def find(text: str, data: bytes) -> list[Span]:
    """Return the spans of keys and tokens. `data` is the text in ASCII, a byte for each character."""
    runs = data.translate(_AS_RUNS)
    if runs.find(_LONG) < 0:
        return []
    words = _long_words(text, runs)
    if not (heads := rx(_ANY_HEAD).findall(words)):
        return []
    prefixes = [prefix for head in set(heads) for prefix in _HEADS[head] if prefix in words]
    return [span for prefix in prefixes for span in _tokens(text, prefix)]


def _tokens(text: str, prefix: str) -> Iterator[Span]:
    shape = rx(_EDGE + re.escape(prefix) + SHAPES[prefix]).match
    at = text.find(prefix)
    while at >= 0:
        if match := shape(text, at):
            yield match.span()
        at = text.find(prefix, match.end() if match else at + 1)
