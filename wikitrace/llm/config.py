"""The user's own settings. A wiki can be cloned from anyone, so it never names an endpoint or a command."""

import os
from pathlib import Path
from typing import Any, NamedTuple

from wikitrace.errors import WikiError

PROVIDERS = ("openai", "anthropic", "command")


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
    retries: int = 2
    calls_per_compile: int = 20
    tokens_per_compile: int = 200_000
    calls_per_day: int = 100
    tokens_per_day: int = 1_000_000
    after_session: bool = False


def config_path() -> Path:
    base = os.environ.get("XDG_CONFIG_HOME", "")
    return (Path(base) if os.path.isabs(base) else Path.home() / ".config") / "wikitrace/config.yaml"


def compiles_after_session() -> bool:
    """Whether the user opted in to a compile by model when a session ends. Broken settings do not."""
    try:
        return load_config().after_session
    except WikiError:
        return False


def load_config() -> Config:
    """Raises WikiError unless a model is set up."""
    given = _from_file(config_path())
    for field in Config._fields:
        if value := os.environ.get(f"WIKITRACE_MODEL_{field.upper()}"):
            given[field] = value
    config = Config(**{field: _typed(field, value) for field, value in given.items()})
    guess = "anthropic" if config.name.startswith("claude") and not config.url else "openai"
    config = config._replace(provider=config.provider or ("command" if config.command else guess))
    if config.provider not in PROVIDERS:
        raise WikiError(f"The model's provider must be one of {', '.join(PROVIDERS)}. Mend {config_path()}.")
    if not (config.command if config.provider == "command" else config.name):
        raise WikiError(
            f"No model is set up. In {config_path()}, write `model: {{name: llama3.2, url: "
            "'http://localhost:11434/v1'}` or `model: {command: claude}`, or set WIKITRACE_MODEL_NAME and "
            "WIKITRACE_MODEL_URL. An agent needs neither: give it `--brief`."
        )
    return config


def _from_file(path: Path) -> dict[str, Any]:
    if not path.is_file():
        return {}
    import yaml

    try:
        tree = yaml.load(path.read_bytes(), yaml.BaseLoader) or {}
    except (OSError, yaml.YAMLError) as error:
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
