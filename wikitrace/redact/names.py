"""Values that are secret because of what they are called: `DB_PASSWORD=…`, `"api_key": "…"`, `--token …`.

The name says how much doubt the value gets, and the syntax says whether it is data or a piece of code.
"""

from functools import lru_cache

from wikitrace.redact.spans import MARK, Span, rx

PASSWORD = "password"  # any literal is secret
KEY = "key"  # any literal but a short one
MAYBE = "maybe"  # only a value that looks random

_STEMS = ("pass", "pwd", "secret", "token", "key", "auth", "credential")
_SUFFIX = r"(?:[_-]?(?:base|value|string|hex|b64|base64|data|prod|production|live|dev|test|old|new|\d{1,2}))?"
_KINDS = (
    (
        "",
        r"(?:page|next|prev|previous|continuation|cursor|sync|cancel|cancellation|pad|eos|bos|stop|max|resume)"
        r"_token|(?:public|pub|publishable|cache|primary|foreign|sort|partition|idempotency|object|s3|row|host"
        r"|gpg|storage|dedupe?|routing)_key|^(?:old_?)?pwd|^key|^pass|(?:^|_)(?:is|has|use|show|no)_\w+",
    ),
    (
        PASSWORD,
        r"pass_?(?:word|wd|phrase|code)|(?:db|mysql|pg|smtp|mail|user|admin|root|redis|ssh)_?(?:pass|pwd)",
    ),
    (
        KEY,
        r"secret|(?:api|access|secret|private|auth|account|signing|encryption|master|license|subscription|client"
        r"|app|service|role|admin)_?key|(?:api|access|auth|refresh|bearer|session|bot|private|security)_?token",
    ),
    (MAYBE, r"token|_key|(?:^|_)auth|credentials?|_pass|_pwd"),
)
# After a stem: the rest of the name, what joins it to a value, and an open quote.
_SIGN = (
    rf"(?P<rest>(?:word|wd|phrase|code|s)?{_SUFFIX})(?:\\{{0,7}}[\"'`]\]?|\*\*)?"
    r"(?P<sign>(?:: ?(?:str|string|&str))?[ \t]{0,40}(?::=|=>|=(?![=~])|:(?!:)(?:\*\*(?= ))?)[ \t]{0,40}"
    r"|>|, |,?(?:\s|\\{1,4}n){0,40}\\{0,7}\"?value\\{0,7}\"?: ?| (?:is )?)"
    r"(?P<quote>\\{0,7}[\"'`])?"
)
_REFERENCE = (
    r"(?i)\$(?:[{(]|[a-z_]+$|(?-i:[A-Z_][A-Z0-9_]*)\b|\d$)|\{\{|[#%]?\{[\w.\[\]'\"()]*\}|<[^>]*>$|%[sdvq(]|%\w+%$"
    r"|\[[\w ]*\]$|[~.]{0,2}/[a-z_.-]+/|\w+://|(?:your|my)[_ -](?:\w+[_ -])*(?:here|key|token)$|your[_ -]"
    r"|[\w-]{0,16}(?:\.\.\.|…|\*\*\*|xxxx)|[\W_]*$|(?:os|process)\.env|env[(:.]"
    r"|(?:true|false|null|none|nil|undefined|yes|no|on|off|str|string|text|bytes|bool|boolean|int|number|any"
    r"|required|optional|redacted|hidden|empty|unset|not set|todo|placeholder|include|omit|same-origin)$"
)


@lru_cache(maxsize=4096)
def kind_of(name: str) -> str:
    """How secret a value of this name is, or nothing."""
    name = name[-80:]
    if not any(stem in name.lower() for stem in _STEMS):
        return ""
    words = rx(r"(?<=[a-z0-9])(?=[A-Z])|[-. ]").sub("_", name).lower()
    for kind, pattern in _KINDS:
        if rx(rf"(?:{pattern}){_SUFFIX}$").search(words):
            if kind == MAYBE and name.isupper() and not words.endswith(("_key", "auth", "credentials")):
                return PASSWORD if words.endswith(("_pass", "_pwd")) else KEY
            return kind
    return ""


def is_reference(value: str) -> bool:
    """A variable, a template, a path or a stand-in: it says where the secret is, not what it is."""
    return value.startswith(MARK) or bool(rx(_REFERENCE).match(value[:200]))


def looks_random(value: str) -> bool:
    if len(value) < 12 or not rx(r"[\w+/=.~:|-]+").fullmatch(value):
        return False
    value = value[:200]
    changes = len(rx(r"[A-Za-z][0-9]|[0-9][A-Za-z]").findall(value))
    return changes >= 3 or len(rx(r"[a-z][A-Z]").findall(value)) * 5 > len(value)


def _speaks_of_secrets(value: str) -> bool:
    """`Enter your password`, `API_KEY`, `accessToken`: a label or another name."""
    return bool(rx(r"(?i)pass|pwd|secret|token|key|auth|cred").search(value)) and bool(
        rx(
            r"[A-Z_]+|[a-z]+(?:[A-Z][a-z]+)*|[a-z]+_[a-z_]+|[Xx]-[A-Za-z-]+|[A-Z][a-z]*(?: [^0-9]*)?"
        ).fullmatch(value)
    )


def is_secret(kind: str, value: str, *, sure: bool = False) -> bool:
    """Judge a literal. `sure` is for places where only data can stand, such as a line of a .env file."""
    if len(value) < (3 if kind == PASSWORD else 6) or is_reference(value):
        return False
    if kind == MAYBE:
        return looks_random(value)
    return sure or not (_speaks_of_secrets(value) or (kind == KEY and " " in value))


def find(text: str, low: str) -> list[Span]:
    """`low` is the text in lower case, at the same offsets."""
    spans = []
    for stem in _STEMS:
        at = low.find(stem) if stem in low else -1
        while at >= 0:
            at += len(stem)
            if (sign := rx(_SIGN).match(low, at)) and (
                span := _value(text, sign.end("rest"), sign["sign"], sign["quote"], sign.end())
            ):
                spans.append(span)
                at = span[1]
            at = low.find(stem, at)
    return spans


_JUDGED = 256  # a value is judged by its start, and read to its end only if it is a secret
_NAME = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-"


def _value(text: str, name_end: int, sign: str, quote: str | None, start: int) -> Span | None:
    line = text[max(0, name_end - 80) : name_end]
    before = line.rstrip(_NAME)
    name = line[len(before) :]
    if before.endswith("\\"):
        before, name = "\n", name[1:]
    if not _assigns(before, name, sign, text[name_end : name_end + 1], bool(quote)):
        return None
    if sign == " is ":
        return _spoken(text, start, name.lower())
    if not (
        kind := kind_of(name.lstrip("-")) or (MAYBE if name == "key" and before[-1:] in ("?", "&") else "")
    ):
        if name.lower() != "pwd" or not before.endswith(
            ";"
        ):  # not the shell's PWD, but a connection string's
            return None
        kind = PASSWORD
    setting = sign == "=" and (
        name.isupper() or name.startswith("-") or before[-1:] in ("", "\n", ";", "?", "&")
    )
    if quote:
        found = _quoted(text, start, quote)
        secret = is_secret(kind, found, sure=setting)
    else:
        whole, tag = setting and name.isupper(), sign == ">"
        found = _bare(text, start, whole=whole, tag=tag)
        after = text[start + len(found) : start + len(found) + 2]
        secret = is_secret(kind, found, sure=setting) and _is_data(kind, found, after, setting, sign)
        if secret:
            found = _bare(text, start, whole=whole, tag=tag, most=len(text))
    return (start, start + len(found)) if secret else None


def _assigns(before: str, name: str, sign: str, after: str, quoted: bool) -> bool:
    """A space, a comma or a `>` joins a name to a value in a few places only."""
    if sign == " ":
        return name.startswith(("--", "aws_")) or before.endswith("ENV ") or _in_netrc(before)
    if sign == " is ":
        return name.lower() in ("password", "passphrase", "key", "token", "secret")
    if sign == ", ":
        return quoted and name.isupper() and before.rstrip("\\\"'").endswith("(")
    return before.endswith("<") and after == ">" if sign == ">" else not before.endswith(("${", "? "))


def _spoken(text: str, start: int, name: str) -> Span | None:
    """`My password is hunter2`, but not `the password is empty`."""
    value = _bare(text, start, whole=False, tag=False)
    mixed = rx(r"(?=.*[A-Za-z])(?=.*\d)[^(\[]{6,}").fullmatch(value[:200])
    secret = (
        mixed if name.startswith("pass") else looks_random(value) and len(value) >= 20
    ) and not is_reference(value)
    return (start, start + len(value)) if secret else None


def _in_netrc(before: str) -> bool:
    return "login " in before and bool(rx(r"\blogin \S+\s+$").search(before))


def _quoted(text: str, start: int, quote: str) -> str:
    if len(quote) > 1:  # inside another string, where its quotes are escaped
        end = text.find(quote, start, start + 8192)
        value = text[start:end] if end >= 0 else ""
    else:
        match = rx(rf"(?:[^{quote}\\\n]|\\.){{1,8192}}+(?={quote})").match(text, start)
        value = match[0] if match else ""
    # `"password: " + name + "…"`: that quote closed a string.
    return "" if "\n" in value or value.startswith((" ", ",", ")", "+", ";", "\\n")) else value


def _bare(text: str, start: int, *, whole: bool, tag: bool, most: int = _JUDGED) -> str:
    stops = "<" if tag else r"\s\"'`\\" if whole else r"\s\"'`\\,;<"
    match = rx(rf"(?:[^{stops}&]++|&(?!\w{{1,30}}=|&))++").match(text, start, start + most)
    value = match[0] if match else ""
    if not rx(r"[(\[{]").search(value):
        value = value.rstrip(")]}")
    return value.rstrip(".,;:")


def _is_data(kind: str, value: str, after: str, setting: bool, sign: str) -> bool:
    """Without quotes, a value may be a variable, a type, a call or the next word of a sentence."""
    if rx(r"[*&!@(\[{]*[A-Za-z_][\w.?:]*(?:[(\[]|(?:\.|->|::)[A-Za-z_]+!?$)|[(\[{]|[-*&][A-Za-z_-]+$").match(
        value
    ):
        return looks_random(value)
    if sign == ">":
        return after == "</"
    if setting:
        return not (after.startswith((",", ")")) and value.isidentifier()) or looks_random(value)
    if after == " |" or (rx(r"[A-Z][a-z]+\d*(?:[A-Z][a-z]+)*(?:Key|Token)").fullmatch(value)):  # a type
        return False
    if not rx(r"[A-Za-z_-]+").fullmatch(value):
        return not value.isdigit() or kind == PASSWORD
    ends_line = after[:1] in ("", "\n", "\r") or after == "\\n"
    return looks_random(value) or sign == " " or (ends_line and sign.startswith(": ") and value.islower())
