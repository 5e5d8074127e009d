"""Models behind an API, through the official SDKs, each of which loads when it is used."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from types import ModuleType
from typing import Any

from wikitrace.errors import WikiError
from wikitrace.format.text import one_line
from wikitrace.importing.readers.drafts import dig, number
from wikitrace.learn.llm.backend import Backend, ModelError, Reply
from wikitrace.learn.llm.config import Config, config_path

_BUSY = (429, 503, 529)
_BUSY_WAIT, _FAULT_WAIT = 10.0, 1.0  # seconds before the first retry, where the server names none
_FILTERED = "Its provider's content filter stopped the answer."
_SMALLEST_WINDOW = 1000  # tokens. A count below this is no sign of a cut, as no server's window is so small.


def connect_openai(config: Config) -> Backend:
    """Connect to any endpoint with OpenAI's chat completions: OpenAI, Ollama, llama.cpp, vLLM."""
    import openai

    options = _client_options(openai, config)
    # OpenAI's newer models refuse the name for this that other servers know, and those ignore the new one.
    limit = "max_tokens" if config.url or os.environ.get("OPENAI_BASE_URL") else "max_completion_tokens"
    takes_schema = True

    def complete(prompt: str, most: int, schema: dict[str, Any] | None = None) -> Any:
        """Send a request, and again without whatever the server turns out not to take."""
        nonlocal limit, takes_schema
        request: dict[str, Any] = {"model": config.name, limit: most}
        request["messages"] = [{"role": "user", "content": prompt}]
        if schema and takes_schema:
            named = {"name": "answer", "schema": schema}
            request["response_format"] = {"type": "json_schema", "json_schema": named}
        try:
            with openai.OpenAI(**options) as client:
                return client.chat.completions.create(**request)
        except (openai.BadRequestError, openai.UnprocessableEntityError) as error:
            if limit == "max_tokens" and "max_completion_tokens" in error.message:
                limit = "max_completion_tokens"
            elif "response_format" in request and error.code != "content_filter":
                takes_schema = False
            else:
                raise
        return complete(prompt, most, schema)

    def ask(prompt: str, schema: dict[str, Any]) -> Reply:
        with _failures(openai, config):
            try:
                done = complete(prompt, config.reply_tokens, schema)
            except openai.BadRequestError as error:
                if error.code != "content_filter":  # Azure's, on the prompt
                    raise
                return Reply("", declined=_FILTERED)
            reply = _openai_reply(done)
            if done.system_fingerprint == "fp_ollama" or _looks_cut(config, prompt, reply):
                return _read_whole(
                    openai, config, prompt, reply, lambda text: _openai_reply(complete(text, 1))
                )
            return reply

    return ask


def _openai_reply(done: Any) -> Reply:
    choice, usage = done.choices[0], done.usage
    counts = (usage.prompt_tokens or 0, usage.completion_tokens or 0) if usage else (0, 0)
    declined = choice.message.refusal or _FILTERED * (choice.finish_reason == "content_filter")
    return Reply(choice.message.content or "", *counts, choice.finish_reason == "length", declined)


def connect_anthropic(config: Config) -> Backend:
    """Connect to Anthropic's Messages API."""
    import anthropic

    options = _client_options(anthropic, config)

    def complete(prompt: str, most: int) -> Reply:
        with anthropic.Anthropic(**options) as client:
            messages: Any = [{"role": "user", "content": prompt}]
            return _anthropic_reply(
                client.messages.create(model=config.name, max_tokens=most, messages=messages)
            )

    def ask(prompt: str, schema: dict[str, Any]) -> Reply:
        with _failures(anthropic, config):
            reply = complete(prompt, config.reply_tokens)
            if _looks_cut(config, prompt, reply):
                return _read_whole(anthropic, config, prompt, reply, lambda text: complete(text, 1))
            return reply

    return ask


def _anthropic_reply(done: Any) -> Reply:
    usage = done.usage
    read = (
        usage.input_tokens + (usage.cache_read_input_tokens or 0) + (usage.cache_creation_input_tokens or 0)
    )
    why = dig(done.to_dict(warnings=False), "stop_details", "explanation") or "It gave no reason."
    return Reply(
        "".join(block.text for block in done.content if block.type == "text"),
        read,
        usage.output_tokens,
        cut_off=done.stop_reason in ("max_tokens", "model_context_window_exceeded"),
        declined=why if done.stop_reason == "refusal" else "",
    )


def _looks_cut(config: Config, prompt: str, reply: Reply) -> bool:
    """Tell whether a server counted too few tokens for a prompt, or about as many as a window would hold."""
    read = reply.tokens_in
    is_round = any((read + 4) % unit <= 8 for unit in (1000, 1024))
    return bool(config.url) and read >= _SMALLEST_WINDOW and (is_round or read < len(prompt) / 6)


def _read_whole(
    sdk: ModuleType, config: Config, prompt: str, reply: Reply, probe: Callable[[str], Reply]
) -> Reply:
    """Return the reply, with the cost of this check, if the server's window held both it and the prompt.

    Ollama drops what does not fit and says nothing. So the prompt is sent again, longer by the length of the
    reply, for an answer of one token. A count that does not grow in step has met the window's end.
    """
    more, longer = max(reply.tokens_out, 50), None
    with suppress(sdk.BadRequestError):  # a server that refuses long prompts does not cut them
        longer = probe(prompt + " word" * more)
    if longer is None or not reply.tokens_in:
        return reply
    if longer.tokens_in - reply.tokens_in < 0.8 * more:
        held = max(reply.tokens_in, longer.tokens_in)
        raise ModelError(
            f"{config.name} read only {held:,} tokens and dropped the rest. Its answer is not used. "
            f"Give its server a window of {config.window:,} (for Ollama, start it with "
            f"OLLAMA_CONTEXT_LENGTH={config.window}), or set model.window to {held} in {config_path()}.",
            billed=True,
        )
    return reply._replace(tokens_in=reply.tokens_in + longer.tokens_in)


def _client_options(sdk: ModuleType, config: Config) -> dict[str, Any]:
    """Return the SDK's settings.

    What the environment holds for a provider goes only to that provider, unless `key_env` names it.
    """
    provider = config.provider.upper()
    variable = config.key_env or ("" if config.url else f"{provider}_API_KEY")
    if variable and not os.environ.get(variable):
        raise WikiError(f"The model needs a key, and {variable} is not set. Set it, or mend {config_path()}.")
    key = os.environ[variable] if variable else "none"
    # We retry ourselves, so that each try is counted against the caps.
    options = {"api_key": key, "timeout": config.timeout, "max_retries": 0}
    if not config.url:
        return options
    # The SDKs fill these headers from the environment, whatever key and url they are given.
    lines = os.environ.get(f"{provider}_CUSTOM_HEADERS", "").split("\n")
    names = ["OpenAI-Organization", "OpenAI-Project", *(line.partition(":")[0].strip() for line in lines)]
    headers = dict.fromkeys(filter(None, names), sdk.Omit()) | {"Authorization": f"Bearer {key}"}
    return options | {"base_url": config.url, "default_headers": headers}


@contextmanager
def _failures(sdk: ModuleType, config: Config) -> Iterator[None]:
    try:
        yield
    except sdk.APITimeoutError as error:
        raise ModelError(f"{config.name} gave no reply in {config.timeout:g} s.", 0, billed=True) from error
    except sdk.APIConnectionError as error:
        raise ModelError(f"Cannot reach {config.url or config.provider}. Is it running?", 0.5) from error
    except sdk.APIStatusError as error:
        raise _refusal(error, config) from error
    except (sdk.APIError, AttributeError, LookupError, TypeError, ValueError) as error:
        where = config.url or config.provider
        raise ModelError(
            f"{where} does not answer as {config.provider}'s API does. Check the url."
        ) from error


def _refusal(error: Any, config: Config) -> ModelError:
    """Return an error status as what the server said, what to do, and how long to wait if it may pass."""
    status = error.status_code
    said = dig(error.body, "error", "message") or dig(error.body, "message") or error.message
    message = f"{config.name} answered {status}: {one_line(str(said), 300).rstrip('.')}."
    if status == 404:
        return ModelError(f"{message} Check the model's name and the url, which often ends in /v1.")
    if (status < 500 and status not in (408, 409, 429)) or dig(error.body, "code") == "insufficient_quota":
        return ModelError(message)
    wait = number(error.response.headers.get("retry-after")) or (
        _BUSY_WAIT if status in _BUSY else _FAULT_WAIT
    )
    return ModelError(f"{message} Try again later, or raise model.retries.", wait)
