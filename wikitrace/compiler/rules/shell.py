"""Shell commands, read well enough to compare two of them and to tell looking from doing."""

import re
from functools import lru_cache
from typing import NamedTuple

_TOKEN = re.compile(
    r"""(?P<comment>\#[^\n]*)
      | (?P<redirect>[\d&]?>>?&?[ \t]*(?P<target>[^\s;&|()]*))
      | (?P<operator>&&|\|\||[;|&\n()])
      | (?:\$\([^()]*\)|[^\s'"\\;&|>()]|\\[^\n]|'[^']*'|"(?:[^"\\]|\\.)*")+""",
    re.VERBOSE | re.DOTALL,
)
_HEREDOC = re.compile(r"""<<-?[ \t]*['"]?(\w+)['"]?([^\n]*)\n(.*?)(?:\n[ \t]*\1[ \t]*(?=\n)|\Z)""", re.DOTALL)
_QUOTING = re.compile(r"""'([^']*)'|"((?:[^"\\]|\\.)*)"|\\(.)""", re.DOTALL)
_ASSIGNMENT = re.compile(r"([A-Za-z_]\w*)=(.*)", re.DOTALL)
_LONGEST = 20_000

# Programs that show something and change nothing. A failure of one is an answer, such as "no match".
_LOOK = re.compile(
    r"(?:ls|ll|dir|cat|bat|nl|head|tail|less|more|sed|awk|[ef]?grep|rg|ag|find|fd|tree|wc|sort|uniq|cut|tr"
    r"|jq|diff|cmp|stat|file|du|df|ps|pgrep|lsof|pwd|cd|echo|printf|which|type|command|whereis|printenv|test"
    r"|\[+|true|false|exit|date|sleep|man|whoami|uname|seq|set|for|do|done|if|then|else|fi|while"
    r"|git (?:-\S+ )*(?:status|diff|log|show|grep|blame|ls-\w+|rev-\w+|check-ignore|merge-base"
    r"|remote -v|branch --\S+)"
    r"|go (?:doc|env)|pip3? (?:show|list|freeze))(?: |$)|.* (?:--help|--version)$"
)
_EDIT = re.compile(
    r"(?:g?sed|perl) (?:.* )?-[a-z]*i|(?:apply_patch|patch|tee|mv|cp|rm|touch|ed|edit|vim?|nano)(?: |$)"
    r"|git (?:apply|checkout|switch|restore|stash|reset|revert|rebase|merge|cherry-pick|pull|mv|rm)\b"
)
_PROGRAM = re.compile(r"(?!\d+$)[\w.$\[][\w.+{}\[\\:-]*")
_NAME = re.compile(r"[a-z][a-z:_-]*(?:\d{1,2}[a-z]*)?")
_RUNS_NEXT = re.compile(r"run|exec|-m|-b|compose|mod|tool|pip|submodule|pr|issue|repo|release|manage\.py")
_SCRIPT = re.compile(r"[\w./-]+\.(?:py|js|mjs|ts|rb|sh|pl|php|exs)")
_INTERPRETER = re.compile(r"python[\d.]*|node|deno|tsx|ruby|perl|php|(?:ba|z)?sh")
_TOPICS = {
    "python": r"python[\d.]*|pip3?|pytest|uv|poetry|tox|mypy|ruff|black|django-admin|.*\.py",
    "node": r"node|np[mx]|pnpm|yarn|bun|tsc|tsx|jest|vitest|eslint",
    "go": r"go|gofmt|golangci-lint",
    "rust": r"cargo|rustc|rustup",
    "java": r"javac?|mvnw?|gradlew?",
    "git": r"git|gh",
}


class Part(NamedTuple):
    """One simple command. The filters that its output is piped through are no parts."""

    env: tuple[tuple[str, str], ...]
    words: tuple[str, ...]  # without their quotes
    typed: tuple[str, ...]  # the same words, as they were written
    writes: tuple[str, ...] = ()  # files that it redirects to
    piped: bool = False  # its exit code is hidden by a pipe or by what follows it

    def __str__(self) -> str:
        return " ".join([*(f"{name}={value}" for name, value in self.env), *self.typed])

    @property
    def program(self) -> str:
        return self.words[0].rpartition("/")[2] if self.words else ""

    @property
    def inline(self) -> bool:
        """It holds a program or a text of its own, which will never be seen again."""
        script = _INTERPRETER.fullmatch(self.program) and {"-c", "-e", "-"} & set(self.words)
        return bool(script) or any("\n" in word or word.startswith("<<") for word in self.words)

    @property
    def edits(self) -> bool:
        return bool(self.writes or _EDIT.match(" ".join(self.words)))

    @property
    def looks(self) -> bool:
        return not self.edits and (not self.words or bool(_LOOK.match(" ".join(self.words))))

    @property
    def head(self) -> str:
        """What it does, without what it does it to: `git checkout -b`, `npm run lint`, `python3 check.py`."""
        if not self.words:
            return ""
        first, *rest = self.words
        far = first.startswith(("/", "~", "$"))
        head = ["/".join(first.split("/")[-1 if "bin/" in first else -2 :]) if far else first]
        for word in rest[:4]:
            runs = _INTERPRETER.fullmatch(head[-1].rpartition("/")[2])
            open_ended = len(head) == 1 or runs or _RUNS_NEXT.fullmatch(head[-1].rpartition("/")[2])
            if word == "-b" or head[-1] == "-m" or (runs and (word == "-m" or _SCRIPT.fullmatch(word))):
                head.append(word.rpartition("/")[2] if word.startswith("/") else word)
            elif open_ended and head[-1] != "-b" and not self.looks_at_words and _NAME.fullmatch(word):
                head.append(word)
            else:
                break
        return " ".join(head)

    @property
    def looks_at_words(self) -> bool:
        """Its first argument is data, not a subcommand."""
        return bool(_LOOK.match(self.program) or _EDIT.match(self.program) or self.program == "mkdir")


def _unquoted(word: str) -> str:
    return _QUOTING.sub(lambda found: found[1] or found[2] or found[3] or "", word)


def _part(typed: list[str], writes: list[str], piped: bool) -> Part:
    env = []
    while typed and (
        (pair := _ASSIGNMENT.fullmatch(typed[0])) or (typed[0] in ("env", "export") and typed[1:])
    ):
        env += [(pair[1], pair[2])] if pair else []
        typed = typed[1:]
    return Part(tuple(env), tuple(map(_unquoted, typed)), tuple(typed), tuple(writes), piped)


@lru_cache(maxsize=512)
def parts_of(command: str) -> tuple[Part, ...]:
    """A variable that is set on its own is carried over to the commands after it."""
    if edit := re.fullmatch(r"(edit \d+:\d+)\n(.*)end_of_edit\s*", command, re.DOTALL):  # SWE-agent's
        command = f"{edit[1]} <<{len(edit[2])}"
    text = _HEREDOC.sub(lambda found: f"<<{len(found[3])} {found[2]}", command)[:_LONGEST]
    parts: list[Part] = []
    typed: list[str] = []
    writes: list[str] = []
    carried: tuple[tuple[str, str], ...] = ()
    filtering = False
    for token in _TOKEN.finditer(text.replace("\\\n", " ").strip() + "\n"):
        if token["redirect"]:
            writes += [] if re.match(r"[\d-]?$|/dev/|/tmp/", token["target"]) else [token["target"]]
        elif operator := token["operator"]:
            part = _part(typed, writes, operator in ("|", "||", ";"))
            if not part.words:
                carried += part.env
            elif not _PROGRAM.fullmatch(part.program):
                pass  # the remains of syntax that is not read here
            elif not filtering or part.writes or (part.program == "xargs" and "-i" in part.words):
                parts.append(part._replace(env=carried + part.env))
            typed, writes, filtering = [], [], operator == "|"
        elif not token["comment"]:
            typed.append(token[0])
    return tuple(parts)


def topic_of(part: Part) -> str:
    """The toolchain that a command belongs to, or else its program."""
    known = (topic for topic, programs in _TOPICS.items() if re.fullmatch(programs, part.program))
    return next(known, "shell" if part.looks_at_words or "." in part.program else part.program)
