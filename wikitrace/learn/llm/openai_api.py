"""Any endpoint that speaks OpenAI's chat completions: OpenAI, Ollama, llama.cpp, vLLM, DeepSeek."""

import os
from typing import Any

import openai

from wikitrace.learn.llm.backend import Backend, Reply
from wikitrace.learn.llm.config import Config
from wikitrace.learn.llm.sdk import client_options, failures


def connect(config: Config) -> Backend:
    options = client_options(config, "OPENAI_API_KEY")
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
        with failures(openai, config), openai.OpenAI(**options) as client:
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
