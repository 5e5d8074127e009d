"""The user's own settings. A wiki can be cloned from anyone, so it never names an endpoint or a command."""

import os
import re
import shutil
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

from wikitrace.errors import WikiError
from wikitrace.format.text import wt
from wikitrace.learn.llm.clients import CLIENTS, Client

PROVIDERS = ("openai", "anthropic", "command")
_CLIENT_WINDOW = 100_000  # behind a coding client is a large model
_LONG_REPLY = 8_000  # tokens, which hold some seventy lessons


class Config(NamedTuple):
    """Each field is a key under `model:`, and WIKITRACE_MODEL_<FIELD> in the environment overrides it."""

    provider: str = ""  # if left out, `command` where one is set, `anthropic` for a Claude, else `openai`
    name: str = ""
    url: str = ""
    key_env: str = ""  # the variable that holds the key
    command: str = ""
    window: int = 32_000
    reply_tokens: int = 2_000
    timeout: float = 180.0
    retries: int = 3
    calls_per_compile: int = 20
    tokens_per_compile: int = 200_000
    calls_per_day: int = 100
    tokens_per_day: int = 1_000_000
    after_session: bool = False  # the yes to distilling in the background
    batch: int = 1  # how many runs must await an author before that happens

    @property
    def program(self) -> str:
        """The command's program, without its folder or extension."""
        first_word = re.match(r"""\s*(?:"([^"]*)|'([^']*)|(\S*))""", self.command)
        return Path("".join(first_word.groups("")) if first_word else "").stem

    @property
    def client(self) -> Client | None:
        return CLIENTS.get(self.program.lower()) if self.provider == "command" else None

    @property
    def title(self) -> str:
        return self.name or self.program


def config_path() -> Path:
    base = os.environ.get("XDG_CONFIG_HOME", "")
    return (Path(base) if os.path.isabs(base) else Path.home() / ".config") / "wikitrace/config.yaml"


def load_config() -> Config:
    """Return the model that the user has set up. Raises WikiError if there is none."""
    return _complete(user_settings())


def available_models(hosts: Sequence[str] = ()) -> list[Config]:
    """Return the model that the user has set up, or else each client on the PATH: those of `hosts` first."""
    settings = user_settings()
    if names_a_model(settings):
        return [_complete(settings)]
    preferred = [host.partition("-")[0] for host in hosts]  # claude-code is run as `claude`
    programs = dict.fromkeys([*preferred, *CLIENTS])
    installed = [program for program in programs if program in CLIENTS and shutil.which(program)]
    return [_complete(settings | {"command": program}) for program in installed]


def background_model() -> Config | None:
    """Return the model that may distil in the background, if the user has said yes to that."""
    return load_config() if user_settings().get("after_session") else None


def names_a_model(settings: dict[str, Any]) -> bool:
    return bool(settings.keys() & {"provider", "name", "url", "command"})


def user_settings() -> dict[str, Any]:
    """Return only the keys that the user has set, in the file or in the environment."""
    path = config_path()
    try:
        given = parse_settings(path.read_bytes()) if path.is_file() else {}
    except OSError as error:
        raise WikiError(f"Cannot read {path}: {error.strerror}. Mend it.") from error
    for field in Config._fields:
        if value := os.environ.get(f"WIKITRACE_MODEL_{field.upper()}"):
            given[field] = value
    return {field: _typed(field, value) for field, value in given.items()}


def _complete(settings: dict[str, Any]) -> Config:
    config = Config(**settings)
    guess = "anthropic" if config.name.startswith("claude") and not config.url else "openai"
    config = config._replace(provider=config.provider or ("command" if config.command else guess))
    if config.provider not in PROVIDERS:
        raise WikiError(f"The model's provider must be one of {', '.join(PROVIDERS)}. Mend {config_path()}.")
    if not (config.command if config.provider == "command" else config.name):
        raise WikiError(
            f"No model is set up. {wt('learn --distil')} uses your own claude, codex or gemini. For another, "
            f"write `model: {{name: llama3.2, url: 'http://localhost:11434/v1'}}` in {config_path()}, or set "
            "WIKITRACE_MODEL_NAME and WIKITRACE_MODEL_URL. An agent needs neither: give it "
            f"{wt('compile --brief')}."
        )
    return _sized_for_surveys(config, settings)


def _sized_for_surveys(config: Config, settings: dict[str, Any]) -> Config:
    """Give a long answer the room and the time that it needs, where the user has set neither."""
    usual = Config()
    window = settings.get("window", _CLIENT_WINDOW if config.client else usual.window)
    reply = settings.get("reply_tokens", min(max(window // 4, usual.reply_tokens), _LONG_REPLY))
    timeout = settings.get("timeout", usual.timeout * max(reply / usual.reply_tokens, 1))
    return config._replace(window=window, reply_tokens=reply, timeout=timeout)


def parse_settings(content: bytes | str) -> dict[str, Any]:
    """Return the keys under `model:`, with their values as they are written."""
    import yaml

    path = config_path()
    try:
        tree = yaml.load(content, yaml.BaseLoader) or {}
    except yaml.YAMLError as error:
        raise WikiError(f"Cannot read {path}: {' '.join(str(error).split())}. Mend it.") from error
    model = tree.get("model") or {} if isinstance(tree, dict) else None
    if not isinstance(model, dict):
        raise WikiError(f"{path} must hold `model:` with `key: value` lines below it. Mend it.")
    if unknown := model.keys() - set(Config._fields):
        raise WikiError(f"{path} has an unknown key, model.{min(unknown)}. Use: {', '.join(Config._fields)}.")
    return {field: value for field, value in model.items() if value != ""}


def _typed(field: str, value: object) -> Any:
    kind = type(Config._field_defaults[field])
    try:
        if not isinstance(value, str):
            raise ValueError
        if kind is bool:
            return bool(("false", "true", "no", "yes", "0", "1").index(value.lower()) % 2)
        if kind is not str and not 0 <= kind(value) < 1e12:
            raise ValueError
        return kind(value)
    except ValueError:
        wanted = {bool: "true or false", str: "one line of text"}.get(kind, "a number, not below 0")
        places = f"{config_path()} or WIKITRACE_MODEL_{field.upper()}"
        raise WikiError(f"The model's {field} must be {wanted}. Mend it in {places}.") from None
