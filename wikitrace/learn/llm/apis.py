"""Models behind an API, through the official SDKs, each of which loads when it is used."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from types import ModuleType
from typing import Any

from wikitrace.errors import WikiError
from wikitrace.format.text import one_line
from wikitrace.learn.llm.backend import Backend, ModelError, Reply
from wikitrace.learn.llm.config import Config, config_path


def connect_openai(config: Config) -> Backend:
    """Connect to any endpoint with OpenAI's chat completions: OpenAI, Ollama, llama.cpp, vLLM."""
    import openai

    options = _client_options(config, "OPENAI_API_KEY")
    # OpenAI's newer models refuse the name for this that every other server knows.
    limit = "max_tokens" if config.url or os.environ.get("OPENAI_BASE_URL") else "max_completion_tokens"
    takes_schema = True

    def ask(prompt: str, schema: dict[str, Any]) -> Reply:
        nonlocal takes_schema
        request: dict[str, Any] = {"model": config.name, limit: config.reply_tokens}
        request["messages"] = [{"role": "user", "content": prompt}]
        bound = {
            "response_format": {"type": "json_schema", "json_schema": {"name": "answer", "schema": schema}}
        }
        with _failures(openai, config), openai.OpenAI(**options) as client:
            try:
                done = client.chat.completions.create(**(request | bound if takes_schema else request))
            except (openai.BadRequestError, openai.UnprocessableEntityError):
                if not takes_schema:
                    raise
                takes_schema = False
                done = client.chat.completions.create(**request)
            choice, usage = done.choices[0], done.usage
            counts = (usage.prompt_tokens or 0, usage.completion_tokens or 0) if usage else (0, 0)
            return Reply(choice.message.content or "", *counts, cut_off=choice.finish_reason == "length")

    return ask


def connect_anthropic(config: Config) -> Backend:
    """Connect to Anthropic's Messages API."""
    import anthropic

    options = _client_options(config, "ANTHROPIC_API_KEY")

    def ask(prompt: str, schema: dict[str, Any]) -> Reply:
        with _failures(anthropic, config), anthropic.Anthropic(**options) as client:
            done = client.messages.create(
                model=config.name,
                max_tokens=config.reply_tokens,
                messages=[{"role": "user", "content": prompt}],
            )
            text = "".join(block.text for block in done.content if block.type == "text")
            return Reply(
                text, done.usage.input_tokens, done.usage.output_tokens, done.stop_reason == "max_tokens"
            )

    return ask


def _client_options(config: Config, usual_key: str) -> dict[str, Any]:
    """Return the SDK's settings.

    A provider's own key goes only to that provider, unless `key_env` names it.
    """
    variable = config.key_env or ("" if config.url else usual_key)
    if variable and not os.environ.get(variable):
        raise WikiError(f"The model needs a key, and {variable} is not set. Set it, or mend {config_path()}.")
    key = os.environ[variable] if variable else "none"
    # We retry ourselves, so that each try is counted against the caps.
    return {"api_key": key, "base_url": config.url or None, "timeout": config.timeout, "max_retries": 0}


@contextmanager
def _failures(sdk: ModuleType, config: Config) -> Iterator[None]:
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
