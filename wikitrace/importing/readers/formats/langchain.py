"""LangChain messages, as `messages_to_dict`, `dumpd` or `model_dump` write them."""

from collections.abc import Iterator

from wikitrace.importing.readers import chat
from wikitrace.importing.readers.drafts import Draft, as_text, dig, number, stamped, usage_of
from wikitrace.importing.readers.formats.messages import conversations, first_messages, timed
from wikitrace.importing.readers.source import Source

_TYPES = ("human", "ai", "system", "tool", "function", "chat")


def _fields(message: Draft) -> tuple[str, Draft]:
    if "lc" in message:
        name, fields = dig(message, "id", -1), message.get("kwargs")
    else:
        name, fields = message.get("type"), message.get("data", message)
    type = as_text(name).removesuffix("Chunk").removesuffix("Message").lower()
    return (type, fields) if type in _TYPES and isinstance(fields, dict) and "content" in fields else ("", {})


def detect(source: Source) -> bool:
    return any(_fields(message)[0] in ("human", "ai") for message in first_messages(source))


def _message(message: Draft) -> list[Draft]:
    type, fields = _fields(message)
    if not type:
        return timed(message)
    extra = fields.get("additional_kwargs") or {}
    calls = [*(fields.get("tool_calls") or ()), *(fields.get("invalid_tool_calls") or ())]
    plain = {
        **extra,
        **fields,
        "role": fields["role"] if type == "chat" else type,
        "tool_calls": calls or extra.get("tool_calls"),
        "is_error": fields.get("status") == "error" or None,
    }
    usage = usage_of(fields.get("usage_metadata"))
    usage["cached"] = number(dig(fields, "usage_metadata", "input_token_details", "cache_read"))
    return stamped(chat.message(plain), usage=usage)


def read(source: Source) -> Iterator[Draft]:
    return conversations(source, _message)
