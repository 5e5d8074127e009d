"""What the two official SDKs have in common: how they take a key, and how they fail."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from types import ModuleType
from typing import Any

from wikitrace.errors import WikiError
from wikitrace.format.text import one_line
from wikitrace.learn.llm.backend import ModelError
from wikitrace.learn.llm.config import Config, config_path


def client_options(config: Config, usual_key: str) -> dict[str, Any]:
    """A provider's own key goes only to that provider, unless `key_env` names it."""
    variable = config.key_env or ("" if config.url else usual_key)
    if variable and not os.environ.get(variable):
        raise WikiError(f"The model needs a key, and {variable} is not set. Set it, or mend {config_path()}.")
    key = os.environ[variable] if variable else "none"
    # We retry ourselves, so that each try is counted against the caps.
    return {"api_key": key, "base_url": config.url or None, "timeout": config.timeout, "max_retries": 0}


@contextmanager
def failures(sdk: ModuleType, config: Config) -> Iterator[None]:
    try:
        yield
    except sdk.APITimeoutError as error:
        raise ModelError(f"{config.name} gave no reply in {config.timeout:g} s.", 0, billed=True) from error
    except sdk.APIConnectionError as error:
        raise ModelError(f"Cannot reach {config.url or config.provider}. Is it running?", 0.5) from error
    except sdk.APIStatusError as error:
        after = error.response.headers.get("retry-after", "")
        passing = error.status_code in (408, 409, 429) or error.status_code >= 500
        wait = (float(after) if after.isdecimal() else 0.5) if passing else None
        advice = " Check the model's name and the url, which often ends in /v1." * (error.status_code == 404)
        said = one_line(error.message, 300).rstrip(".")
        raise ModelError(f"{config.name} answered {said}.{advice}", wait) from error
    except (sdk.APIError, AttributeError, LookupError, TypeError, ValueError) as error:
        where = config.url or config.provider
        raise ModelError(
            f"{where} does not answer as {config.provider}'s API does. Check the url."
        ) from error
