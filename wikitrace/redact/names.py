"""What a name says about its value, and whether a value is a secret or only stands for one."""

from functools import lru_cache

from wikitrace.redact.randomness import is_random
from wikitrace.redact.spans import MARK, rx

PASSWORD = "password"  # any literal is secret
KEY = "key"  # any literal but a short one
TOKEN = "token"  # a long word with a digit, or a very long one
MAYBE = "maybe"  # only a value that looks random

STEMS = ("pass", "pw", "secret", "token", "key", "auth", "cred", "salt", "psk")
SUFFIX = r"(?:[_-]?(?:base|value|string|hex|b64|base64|data|prod|production|live|dev|test|old|new|\d{1,2}))?"
_KINDS = (
    (
        "",
        r"(?:page|next|prev|previous|continuation|cursor|sync|cancel|cancellation|pad|eos|bos|stop|max|resume)"
        r"_token|(?:public|pub|publishable|cache|primary|foreign|sort|partition|idempotency|object|s3|row|host"
        r"|gpg|storage|dedupe?|routing)_key|^(?:old_?)?pwd|^key|(?:^|_)(?:is|has|use|show|no)_\w+",
    ),
    (
        PASSWORD,
        r"pass_?(?:word|wd|phrase|code)|(?:db|mysql|pg|smtp|mail|user|admin|root|redis|ssh|bind|store|key"
        r"|require)_?(?:pass|pwd?)|masterauth",
    ),
    (
        KEY,
        r"secret|(?:api|access|secret|private|auth|account|signing|encryption|master|license|subscription|client"
        r"|app|service|role|admin)_?key|(?:api|access|auth|refresh|bearer|session|bot|private|security)_?token",
    ),
    (TOKEN, r"token|_pass|_pwd?"),
    (MAYBE, r"_key|(?:^|_)(?:auth|salt|psk|creds|pass|pw)|credentials?"),
)
_ABOUT = r"_(?:ids?|hash|sha\d*|digest|name|file|path|url|uri|arn|ref|uuid|version|type|at|prefix)$"
_REFERENCE = (
    r"(?i)\$(?:[{(]|[a-z_]+$|(?-i:[A-Z_][A-Z0-9_]*)\b|\d$)|\{\{|[#%]?\{[\w.\[\]'\"()]*\}|<[^>]*>$|%[sdvq(]|%\w+%$"
    r"|\[[\w ]*\]$|[~.]{0,2}/[a-z_.-]+/|\w+://|(?:your|my)[_ -](?:\w+[_ -])*(?:here|key|token)$|your[_ -]"
    r"|[\w-]{0,16}(?:\.\.\.|…|\*\*\*|xxxx)|[\W_]*$|[\^~v]?\d+\.\d+\.\d+(?:-[a-z]+[.\d]*)?$|(?:os|process)\.env|env[(:.]"
    r"|(?:true|false|null|none|nil|undefined|yes|no|on|off|str|string|text|bytes|bool|boolean|int|number|any"
    r"|required|optional|redacted|hidden|empty|unset|not set|todo|placeholder|include|omit|same-origin)$"
)


@lru_cache(maxsize=4096)
def kind_of(name: str) -> str:
    """Return how secret a value of this name is, or nothing."""
    name = name[-80:]
    if not any(stem in name.lower() for stem in STEMS):
        return ""
    words = rx(r"(?<=[a-z0-9])(?=[A-Z])|[-. ]").sub("_", name).lower()
    for kind, pattern in _KINDS:
        if rx(rf"(?:{pattern}){SUFFIX}$").search(words):
            if kind == TOKEN and name.isupper():
                return PASSWORD if words.endswith(("_pass", "_pwd", "_pw")) else KEY
            return kind
    # `API_KEY_OPENAI`, but not `API_KEY_ID`.
    inner = rx(r"(?:password|secret|(?:api|access|private)_?key|token)_").search(words)
    return MAYBE if inner and not rx(_ABOUT).search(words) else ""


def is_reference(value: str) -> bool:
    """Tell whether a value only stands for a secret, as a variable, a template or a path does."""
    return value.removeprefix("\\").startswith(MARK) or bool(rx(_REFERENCE).match(value[:200]))


def looks_random(value: str) -> bool:
    if len(value) < 12 or not rx(r"[\w+/=.~:|-]+").fullmatch(value):
        return False
    value = value[:200]
    changes = len(rx(r"[A-Za-z][0-9]|[0-9][A-Za-z]").findall(value))
    return changes >= 3 or is_random(value)


def looks_chosen(value: str) -> bool:
    """Tell whether a word looks like a password: it has letters and digits, and names no file."""
    mixed = rx(r"(?=.*[A-Za-z])(?=.*\d)(?!.*\.[a-z]{1,4}(?::\d+)*$)[^(\[ ]{6,}").fullmatch(value[:200])
    return (bool(mixed) or is_random(value)) and not is_reference(value)


def is_a_name(value: str) -> bool:
    """Tell whether a bare word is a variable, a type or a resource: `api_key`, `SecretStr`, `app-secret`."""
    word = r"(?:pass(?:word|wd|phrase)|secret|token|key|credential)s?"
    return bool(
        rx(rf"(?:[a-z]+[_-])+{word}\d?|{word}(?:\d|(?:_[a-z]+)+)?").fullmatch(value)
        or rx(r"(?:[A-Z][a-z]+\d*)+(?:Key|Token|Str|String|Bytes|Field|Type|Ref)").fullmatch(value)
    )


def _speaks_of_secrets(value: str) -> bool:
    """Tell whether a value is a label or another name: `Enter your password`, `API_KEY`, `accessToken`."""
    return bool(rx(r"(?i)pass|pwd|secret|token|key|auth|cred").search(value)) and bool(
        rx(
            r"[A-Z_]+|[a-z]+(?:[A-Z][a-z]+)*|[a-z]+_[a-z_]+|[Xx]-[A-Za-z-]+|[A-Z][a-z]*(?: [^0-9]*)?"
        ).fullmatch(value)
    )


def is_secret(kind: str, value: str, *, sure: bool = False) -> bool:
    """Judge a literal. `sure` is for places where only data can stand, such as a line of a .env file."""
    if len(value) < (3 if kind == PASSWORD else 6) or is_reference(value):
        return False
    if kind == TOKEN and rx(r"(?=.*\d)(?=.*[A-Za-z])[\w-]{12,}|[a-z]{20,}").fullmatch(value[:200]):
        return True
    if kind in (TOKEN, MAYBE):
        return looks_random(value)
    return sure or not (_speaks_of_secrets(value) or (kind == KEY and " " in value))
