"""Anthropic's Messages API."""

from typing import Any

import anthropic

from wikitrace.learn.llm.backend import Backend, Reply
from wikitrace.learn.llm.config import Config
from wikitrace.learn.llm.sdk import client_options, failures


def connect(config: Config) -> Backend:
    options = client_options(config, "ANTHROPIC_API_KEY")

    def ask(prompt: str, schema: dict[str, Any]) -> Reply:
        with failures(anthropic, config), anthropic.Anthropic(**options) as client:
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
