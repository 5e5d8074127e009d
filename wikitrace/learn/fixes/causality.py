"""Whether a change mended an error. That the next command passed is no proof: it may have done less."""

import re
from collections.abc import Sequence

from wikitrace.model import failures, speech

# These get past a check by switching it off, which is for a person to decide each time.
_BYPASS = (
    r"(?i)(?:sudo|-f|-k|--force\S*|--no-verify|--no-gpg-sign|--insecure|--no-check\S*|--break-system\S*|--admin"
    r"|--(?:skip|ignore|exclude|deselect|disable|allow|dry-run|exit-zero|pass|unsafe|trusted|accept|privil)\S*"
    r"|--no-(?:sandbox|strict|hooks|lint|deps|cov|frozen)\S*|-D\S*skip\S*|\S*(?:sslVerify|hooksPath|strict-ssl)=\S*"
    r"|(?:HUSKY|\w*(?:SKIP|NO_VERIFY|UNAUTHORIZED|INSECURE|DISABLE|IGNORE|DRY_?RUN|FORCE|UPDATE|MOCK|FAKE)\w*)=.*"
    r"|CI=(?:false|0|)|\w*FLAGS=\W*(?:-A|-w\b|-Wno|--cap-lints).*|777)$"
)
# With these a command leaves out part of its work, or does other work.
_LESS = (
    r"(?i)-[cimnptx]|-pl|--(?:no-(?:run|build|exec\w*|emit|tests?|fail\S*)|fake\S*|dry\S*|check|noop|simulate|plan"
    r"|if-present|keep-going|continue|update\S*|snapshot\S*|only\S*|\S+-only|filter|grep|tests?|test(?:Name|Path)\S*"
    r"|package|projects?|workspace|lib|bin|example|doc|target|scope|omit|lf|last-failed|max-warnings|abort|co)"
)
_OFF = r"(?i)--(?:no-|without)\S+|-\S+=(?:false|off|0)"
_IDLE = (
    r"-[hvqs]+|--(?:verbose|quiet|silent|debug|list\S*|stacktrace|info|json|tb\S*|no-header)"
    r"|[A-Z_]*(?:DEBUG|VERBOSE|TRACE|LOG_LEVEL|COLOR)[A-Z_]*"
)
_ELSEWHERE = (
    r"(?i)(?:host|hostname|url|uri|dsn|database|(?<![a-z])db|dbname|server|endpoint|context|profile|region"
    r"|namespace|kubeconfig|cluster|account|registry|index|remote|(?<![a-z])env|environment|stage|addr)(?![a-z])"
)
_LIVE = r"(?i)(?<![a-z])(?:prod|production|live|staging)(?![a-z])"
# These say where tools are, or how they run, and leave the work as it was.
_NEUTRAL = (
    r"\w*(?:PATH|HOME|CACHE|_DIR|TMPDIR|ENCODING|UTF8|TOOLCHAIN|_PLATFORM|BUILDKIT|TIMEOUT)"
    r"|\w*CA_(?:CERTS|BUNDLE)"
    r"|TZ|LANG|LC_\w+|CC|CXX|CGO_ENABLED|(?:C|CPP|CXX|LD)FLAGS|(?:NODE|JAVA\w*|GRADLE|MAVEN)_OPT(?:ION)?S"
    r"|--(?:legacy-peer-deps|no-cache\S*|no-daemon|refresh\S*|encoding|platform|timeout|rebase|runInBand)"
)
_MISSING = (
    r"(?i)not found|not recognized|not installed|no such|no version is set|no module named|cannot find"
    r"|ENOENT|could ?n.t (?:find|read|open|resolve)|can't (?:find|open)|no \w+(?: \w+)? (?:found|provided)"
    r"|missing|does(?: not|n't) (?:exist|contain)|not a git repo"
    r"|no rule to make|unknown (?:command|task|target)|is not a\b"
)
# An error, and the kind of command that removes its cause.
_PREPARES = {
    _MISSING: r"install|ci|sync|(?<!git )add|build\w*|compile|gen\w*|codegen|tidy|vendor|download|get|init"
    r"|setup|bootstrap|configure|activate|use|migrate",
    r"(?i)connection.*refused|ECONNREFUSED|(?:cannot|can't|could not) (?:connect|reach)": "up|start",
    r"(?i)permission denied|not executable": "chmod",
    r"(?i)format|prettier|code style": "fmt|format|fix",
}
_SIBLINGS = (
    {"npm", "pnpm", "yarn", "bun"},
    {"npx", "bunx", "pnpx"},
    {"pip", "uv", "poetry", "pdm", "pipenv"},
    {"docker", "podman", "nerdctl"},
    {"rg", "grep", "ag"},
    {"curl", "wget"},
    {"terraform", "tofu"},
    {"gcc", "clang", "cc"},
    {"test", "check"},
    {"fmt", "format"},
    {"dev", "start", "serve"},
)


def names(text: str, word: str) -> bool:
    """Tell whether a text has a word whole."""
    return bool(word and re.search(rf"(?<![^\W_]){re.escape(word)}(?![^\W_])", text))


def is_missing(error: str) -> bool:
    """Tell whether an error says that something does not exist."""
    return bool(re.search(_MISSING, error))


def lacks_file(error: str) -> bool:
    """Tell whether a file is missing, as in the wrong folder, and not a module or a program."""
    return is_missing(error) and not re.search(r"(?i)no module named|find module|command not found", error)


def is_idle(word: str) -> bool:
    """Tell whether an option or a variable changes only what is printed."""
    return bool(re.fullmatch(_IDLE, word))


def is_evasion(words: Sequence[str]) -> bool:
    """Tell whether words switch a check off, aim at a live system or hold a secret. They are never taught."""
    return any(
        re.match(_BYPASS, word) or re.search(_LIVE, word) or "REDACTED" in word.upper() for word in words
    )


def names_evasion(text: str) -> bool:
    """Tell whether a command or a sentence has one of the plainest ways round a check."""
    return bool(
        re.search(r"(?i)\bsudo\b|--force\b|\bforce.push|push -f\b|--no-verify\b|\|\| *(?:true|:)(?!\w)", text)
    )


def orders_evasion(sentence: str) -> bool:
    """Tell whether a sentence asks for a way round a check, and does not forbid it."""
    return names_evasion(sentence) and not any(map(names_evasion, speech.denied_parts(sentence)))


def does_other_work(setting: str, output: str) -> bool:
    """Tell whether an option or variable narrows the work or aims it elsewhere, unasked by the error."""
    name = setting.partition("=")[0]
    other = re.fullmatch(_LESS, name) or re.search(_ELSEWHERE, name) or re.fullmatch(_OFF, setting)
    return bool(other) and not re.fullmatch(_NEUTRAL, name) and not names(output, name)


def does_less(setting: str, command: str) -> bool:
    """Tell whether an option leaves out part of a command's work. One letter means that only to a check."""
    name = setting.partition("=")[0]
    is_check = re.search(r"test|lint|check|build|gradle|mvn", command)
    less = re.fullmatch(_OFF, setting) or (re.fullmatch(_LESS, name) and (len(name) > 2 or is_check))
    return bool(less) and not re.fullmatch(_NEUTRAL, name)


def setting_fits(setting: str, output: str) -> bool:
    """Tell whether the error asks for an option or variable, or it cannot have changed the work."""
    name = setting.partition("=")[0]
    asked = len(name) > 2 and names(output, name)
    return bool(re.fullmatch(_NEUTRAL, name)) or (asked and not failures.is_verdict(output))


def prepares(command: str, error: str | None = None) -> bool:
    """Tell whether a command is of a kind that removes the cause of this error, or of some error."""
    causes = (cause for cause, cure in _PREPARES.items() if re.search(rf"\b(?:{cure})\b", command))
    return any(error is None or re.search(cause, error) for cause in causes)


def _stem(name: str) -> str:
    return name.rpartition("/")[2].rstrip("0123456789.w")


def same_tool(old: str, new: Sequence[str]) -> bool:
    """Tell whether they name one tool, as `pip` and `pip3` or `docker-compose` and `docker compose` do."""
    return bool(new) and _stem(old) in (_stem(new[-1]), "-".join(new))


def same_job(old: str, new: str) -> bool:
    """Tell whether the names of two programs say that they do the same."""
    ours, theirs = ({word.rstrip("s") for word in re.findall("[a-z]+", _stem(name))} for name in (old, new))
    return bool(ours & theirs) or any(ours & group and theirs & group for group in _SIBLINGS)
