"""Splits a shell line into its commands, and tells what each does. What is unknown may change anything.

Hooks load this on every tool call, so patterns are kept as text and compiled on first use.
"""

import re
from functools import lru_cache
from typing import NamedTuple

# What a command or a call does.
LOOK = "look"  # reads or searches this machine; a failure is an answer, such as "no match"
FETCH = "fetch"  # reads from another machine
POLL = "poll"  # waits, or asks about something that changes by itself
EDIT = "edit"  # changes the project's files
RUN = "run"  # anything else

_TOKEN = r"""(?xs)
    (?P<comment>\#[^\n]*)
  | (?P<redirect>[\d&]?>>?&?[ \t]*(?P<target>[^\s;&|()]*))
  | (?P<operator>&&|\|\||[;|&\n()])
  | (?:\$\([^()]*\)|[^\s'"\\;&|>()]|\\[^\n]|'[^']*'|"(?:[^"\\]|\\.)*")+"""
_HEREDOC = r"""(?s)<<-?[ \t]*['"]?(\w+)['"]?([^\n]*)\n(.*?)(?:\n[ \t]*\1[ \t]*(?=\n)|\Z)"""
_QUOTING = r"""(?s)'([^']*)'|"((?:[^"\\]|\\.)*)"|\\(.)"""
_LONGEST = 20_000


def _names(text: str) -> frozenset[str]:
    return frozenset(text.split())


_KEYWORDS = _names("do then else elif if while until ! { time")
_VIEWERS = _names("cat sed nl head")
_LOOKERS = _VIEWERS | _names(
    "ls ll dir bat tail less more awk grep egrep fgrep rg ag find fd tree wc sort uniq cut tr jq diff cmp "
    "stat file du df pwd cd echo printf which type command whereis printenv test [ [[ true false exit man "
    "whoami uname seq set for done fi basename dirname realpath readlink column xxd od read"
)
_POLLERS = _names("sleep wait watch ps pgrep top date lsof ss netstat ping nc journalctl pg_isready squeue")
_EDITORS = _names("apply_patch patch tee mv cp rm touch ed edit vi vim nano")
_GIT_LOOKS = _names(
    "status diff log show grep blame ls-files ls-tree rev-parse rev-list check-ignore merge-base cat-file"
)
_GIT_EDITS = _names("apply checkout switch restore stash reset revert rebase merge cherry-pick pull mv rm")
# The options with which a program that mostly looks changes something.
_WRITING_OPTIONS = {
    "sed": r" -[a-zA-Z]*i| --in-place",
    "gsed": r" -[a-zA-Z]*i| --in-place",
    "perl": r" -[a-z]*i",
    "find": r" -delete\b",
    "sort": r" -o",
}
_SENDING = r" -\w*[XdFToO]| --(?:data|form|json|request|upload|output)"
_POLLING = (
    r"gh (?:run|pr) (?:view|list|watch|checks|status)"
    r"|(?:kubectl|docker|docker compose) (?:get|ps|logs|describe)"
    r"|\S+ status\b|curl .*(?:localhost|127\.0\.0\.1|health|status)"
)
_SUBCOMMAND = r"[a-z][a-z:_-]*(?:\d{1,2}[a-z]*)?"
_HAS_SUBCOMMANDS = _names("run exec -m -b compose mod tool pip submodule pr issue repo release manage.py")
_SCRIPT = r"[\w./-]+\.(?:py|js|mjs|ts|rb|sh|pl|php|exs)"
_INTERPRETER = r"python[\d.]*|node|deno|tsx|ruby|perl|php|(?:ba|z)?sh"
_TOOLCHAINS = {
    "python": r"python[\d.]*|pip3?|pytest|uv|poetry|tox|mypy|ruff|black|django-admin|.*\.py",
    "node": r"node|np[mx]|pnpm|yarn|bun|tsc|tsx|jest|vitest|eslint",
    "go": r"go|gofmt|golangci-lint",
    "rust": r"cargo|rustc|rustup",
    "java": r"javac?|mvnw?|gradlew?",
    "git": r"git|gh",
}


class Command(NamedTuple):
    """One simple command of a shell line."""

    env: tuple[tuple[str, str], ...]
    words: tuple[str, ...]  # without their quotes
    typed: tuple[str, ...]  # the same words, as they were written
    writes: tuple[str, ...] = ()  # files that it redirects to
    exit_hidden: bool = False  # by a pipe, or by what follows it

    def __str__(self) -> str:
        return " ".join([*(f"{name}={value}" for name, value in self.env), *self.typed])

    @property
    def program(self) -> str:
        return self.words[0].rpartition("/")[2] if self.words else ""

    @property
    def inline(self) -> bool:
        """Whether it holds a program or a text of its own, which will never be seen again."""
        script = {"-c", "-e", "-"} & set(self.words) and re.fullmatch(_INTERPRETER, self.program)
        return bool(script) or any("\n" in word or word.startswith("<<") for word in self.words)

    @property
    def effect(self) -> str:
        if any(not file.startswith("/tmp/") for file in self.writes):
            return EDIT
        return _effect(self.words)

    @property
    def edits(self) -> bool:
        return self.effect == EDIT

    @property
    def looks(self) -> bool:
        """Whether it only shows something on this machine."""
        return self.effect == LOOK or (self.effect == POLL and self.program in _LOOKERS | _POLLERS)

    @property
    def viewed_files(self) -> list[str]:
        """The files that it prints, if that is all that it does."""
        if self.program not in _VIEWERS or self.effect != LOOK:
            return []
        return [word for word in self.words[1:] if not re.fullmatch(r"-.*|[0-9,$]+p?", word)]

    @property
    def head(self) -> str:
        """What it does, without what it does it to: `git checkout -b`, `npm run lint`, `python3 check.py`."""
        return _head(self.words)

    @property
    def is_known(self) -> bool:
        """Whether its program is a toolchain's, or one that looks at files or edits them."""
        toolchains = (re.fullmatch(programs, self.program) for programs in _TOOLCHAINS.values())
        return _takes_data(self.program) or any(toolchains)

    @property
    def toolchain(self) -> str:
        """The toolchain that it belongs to, or else its program."""
        known = (name for name, programs in _TOOLCHAINS.items() if re.fullmatch(programs, self.program))
        return next(known, "shell" if _takes_data(self.program) or "." in self.program else self.program)


def _takes_data(program: str) -> bool:
    """Tell whether a program's first argument is data, and no subcommand."""
    return program in _LOOKERS or program in _EDITORS or program in _POLLERS or program == "mkdir"


@lru_cache(maxsize=2048)
def _effect(words: tuple[str, ...]) -> str:
    if not words:
        return LOOK
    program, line = words[0].rpartition("/")[2], " ".join(words)
    if program in _EDITORS or (program in _WRITING_OPTIONS and re.search(_WRITING_OPTIONS[program], line)):
        return EDIT
    if words[-1] in ("--help", "--version"):
        return LOOK
    if program == "git":
        return _git_effect(words[3:] if words[1:2] == ("-C",) else words[1:])
    if program == "xargs":
        return _effect(next((words[at:] for at in range(1, len(words)) if words[at][:1].isalpha()), ()))
    if runs := next((at for at, word in enumerate(words) if program == "find" and word[:5] == "-exec"), 0):
        return _effect(words[runs + 1 :])
    if program in _LOOKERS:
        follows = program == "tail" and any(not w.lstrip("-+n").isdigit() and w != "-n" for w in words[1:])
        return POLL if follows or re.search(r"(?:\.log|\.output|/proc/\S+)\b", line) else LOOK
    if program == "curl" and re.search(_SENDING, line):
        return RUN
    asks = program in ("gh", "kubectl", "docker", "curl") or words[1:2] == ("status",)
    if program in _POLLERS or (asks and re.match(_POLLING, line)):
        return POLL
    if program == "curl":
        return FETCH
    return LOOK if re.match(r"(?:go (?:doc|env)|pip3? (?:show|list|freeze))\b", line) else RUN


def _git_effect(arguments: tuple[str, ...]) -> str:
    verb, *rest = next((arguments[at:] for at, word in enumerate(arguments) if word[:1] != "-"), ("",))
    lists = verb in ("branch", "remote") and all(
        re.fullmatch(r"-[avr]+|--(?!de|mo|se|un).*", w) for w in rest
    )
    return LOOK if verb in _GIT_LOOKS or lists else EDIT if verb in _GIT_EDITS else RUN


@lru_cache(maxsize=2048)
def _head(words: tuple[str, ...]) -> str:
    if not words:
        return ""
    first, *rest = words
    far = first.startswith(("/", "~", "$"))
    head = ["/".join(first.split("/")[-1 if "bin/" in first else -2 :]) if far else first]
    for word in () if _takes_data(first.rpartition("/")[2]) else rest[:4]:
        last = head[-1].rpartition("/")[2]
        interprets = re.fullmatch(_INTERPRETER, last)
        open_ended = len(head) == 1 or interprets or last in _HAS_SUBCOMMANDS
        if word == "-b" or last == "-m" or (interprets and (word == "-m" or re.fullmatch(_SCRIPT, word))):
            head.append(word.rpartition("/")[2] if word.startswith("/") else word)
        elif open_ended and last != "-b" and re.fullmatch(_SUBCOMMAND, word):
            head.append(word)
        else:
            break
    return " ".join(head)


def _unquoted(word: str) -> str:
    if "'" not in word and '"' not in word and "\\" not in word:
        return word
    return re.sub(_QUOTING, lambda found: found[1] or found[2] or found[3] or "", word)


def _command(typed: list[str], writes: list[str], exit_hidden: bool) -> Command:
    env = []
    while typed:
        name, equals, value = typed[0].partition("=")
        if equals and name.isidentifier():
            env.append((name, value))
        elif typed[0] not in _KEYWORDS and not (typed[0] in ("env", "export") and typed[1:]):
            break
        typed = typed[1:]
    return Command(tuple(env), tuple(map(_unquoted, typed)), tuple(typed), tuple(writes), exit_hidden)


@lru_cache(maxsize=512)
def parse_shell(line: str) -> tuple[Command, ...]:
    """Return the commands of a shell line, less the filters that only trim another's output.

    A variable that is set on its own is carried over to the commands after it.
    """
    if line.startswith("edit ") and (edit := re.fullmatch(r"(?s)(edit \d+:\d+)\n(.*)end_of_edit\s*", line)):
        line = f"{edit[1]} <<{len(edit[2])}"  # SWE-agent's
    if "<<" in line:
        line = re.sub(_HEREDOC, lambda found: f"<<{len(found[3])} {found[2]}", line)
    commands: list[Command] = []
    typed: list[str] = []
    writes: list[str] = []
    carried: tuple[tuple[str, str], ...] = ()
    after_pipe = False
    for token in re.finditer(_TOKEN, line[:_LONGEST].replace("\\\n", " ").strip() + "\n"):
        if token["redirect"]:
            target = token["target"]
            writes += [] if target in ("", "-", "1", "2") or target.startswith("/dev/") else [target]
        elif operator := token["operator"]:
            command = _command(typed, writes, operator in ("|", "||", ";"))
            if not command.words:
                carried += command.env
            elif _is_program(command.program) and not (after_pipe and _is_filter(command)):
                commands.append(command._replace(env=carried + command.env))
            typed, writes, after_pipe = [], [], operator == "|"
        elif not token["comment"]:
            typed.append(token[0])
    return tuple(commands)


def _is_program(word: str) -> bool:
    """Tell whether a word can name a program, and is not left over from syntax that is not read here."""
    return word.isalpha() or bool(re.fullmatch(r"(?!\d+$)[\w.$\[][\w.+{}\[\\:-]*", word))


def _is_filter(command: Command) -> bool:
    copies_to_scratch = command.program == "tee" and command.words[-1].startswith(("/tmp/", "/dev/"))
    return not command.writes and (command.looks or copies_to_scratch)
