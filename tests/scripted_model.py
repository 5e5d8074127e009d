"""A local model that says what a test tells it to, in the words of four APIs.

It serves Anthropic Messages, OpenAI Chat Completions and Responses, and Gemini, whole or streamed.

    with ScriptedModel() as model:
        model.play(["Let me look.", Call("Bash", {"command": "ls"})], "Done.")
        ...  # point a client at model.url; OpenAI's takes model.url + "/v1"
        assert "ls" in model.heard()

A turn is text, a `Call`, a list of those, a `Fault`, or a function from the request to any of them.
For Anthropic, a dict is a content block.
"""

import json
import threading
from collections import deque
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple
from uuid import uuid4

from wikitrace.format.steps import leaves

UNSCRIPTED = "Nothing to add."
TOKENS_OUT = 20


class Call(NamedTuple):
    tool: str
    input: dict
    namespace: str = ""  # Responses only


class Fault(NamedTuple):
    status: int
    body: dict | None = None  # to send in place of the usual error
    headers: tuple = ()


class ScriptedModel:
    """With `agent=True`, a request that offers no tools (a title, a summary) uses up no turn."""

    def __init__(self, agent=False):
        self.agent = agent
        self.turns = deque()
        self.requests = []  # the bodies, in order
        self.headers = {}  # of the last request
        self.counted = None  # the last body whose tokens were asked for
        self.tokens_in = 100  # what usage reports; a large number makes a client compact
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._server.model = self
        self.url = f"http://127.0.0.1:{self._server.server_port}"

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *error):
        self._server.shutdown()
        self._server.server_close()

    def play(self, *turns):
        """Start a new script, and forget the requests so far."""
        self.turns, self.requests = deque(turns), []

    def heard(self, index=-1):
        """All the text in one request."""
        return "\n".join(leaves(self.requests[index]))

    def answer(self, request):
        if self.agent and not _offers_tools(request):
            return [UNSCRIPTED]
        self.requests.append(request)
        turn = self.turns.popleft() if self.turns else UNSCRIPTED
        turn = turn(request) if callable(turn) else turn
        return turn if isinstance(turn, list | Fault) else [turn]


def _offers_tools(request):
    items = [item for item in request.get("input") or [] if isinstance(item, dict)]
    tools = [tool for holder in (request, *items) for tool in holder.get("tools") or []]
    return any(tool.get("functionDeclarations", True) for tool in tools)


def _id(prefix):
    return f"{prefix}_{uuid4().hex[:24]}"


def _halves(text):
    """Streams come in pieces, so that whoever reads them has to join them."""
    return text[: len(text) // 2], text[len(text) // 2 :]


def _messages(request, parts, tokens):
    blocks = [
        {"type": "tool_use", "id": _id("toolu"), "name": part.tool, "input": part.input}
        if isinstance(part, Call)
        else ({"type": "text", "text": part} if isinstance(part, str) else part)
        for part in parts
    ]
    calls = any(block["type"] == "tool_use" for block in blocks)
    end = {"stop_reason": "tool_use" if calls else "end_turn", "stop_sequence": None}
    usage = {"input_tokens": tokens, "output_tokens": TOKENS_OUT}
    head = {"id": _id("msg"), "type": "message", "role": "assistant", "model": request["model"]}
    whole = head | end | {"content": blocks, "usage": usage}
    events = [{"type": "message_start", "message": whole | {"content": [], "stop_reason": None}}]
    for index, block in enumerate(blocks):
        if block["type"] == "text":
            empty = {"text": ""}
            deltas = [{"type": "text_delta", "text": half} for half in _halves(block["text"])]
        elif block["type"] == "thinking":
            empty, deltas = {"signature": ""}, [{"type": "signature_delta", "signature": block["signature"]}]
        elif "input" not in block:
            empty, deltas = {}, []
        else:
            empty = {"input": {}}
            halves = _halves(json.dumps(block["input"]))
            deltas = [{"type": "input_json_delta", "partial_json": half} for half in halves]
        events.append({"type": "content_block_start", "index": index, "content_block": block | empty})
        events += [{"type": "content_block_delta", "index": index, "delta": delta} for delta in deltas]
        events.append({"type": "content_block_stop", "index": index})
    return whole, [*events, {"type": "message_delta", "delta": end, "usage": usage}, {"type": "message_stop"}]


def _chat(request, parts, tokens):
    text = "".join(part for part in parts if isinstance(part, str))
    functions = [{"name": p.tool, "arguments": json.dumps(p.input)} for p in parts if isinstance(p, Call)]
    calls = [{"id": _id("call"), "type": "function", "function": function} for function in functions]
    message = {"role": "assistant", "content": text or None} | ({"tool_calls": calls} if calls else {})
    end = {"index": 0, "finish_reason": "tool_calls" if calls else "stop"}
    usage = {"prompt_tokens": tokens, "completion_tokens": TOKENS_OUT, "total_tokens": tokens + TOKENS_OUT}
    head = {"id": _id("chatcmpl"), "created": 1, "model": request["model"]}
    deltas = [{"role": "assistant"}, *({"content": half} for half in _halves(text) if half)]
    for index, call in enumerate(calls):
        first, rest = _halves(call["function"]["arguments"])
        opening = call | {"index": index, "function": call["function"] | {"arguments": first}}
        closing = {"index": index, "function": {"arguments": rest}}
        deltas += [{"tool_calls": [opening]}, {"tool_calls": [closing]}]
    chunk = head | {"object": "chat.completion.chunk"}
    events = [chunk | {"choices": [{"index": 0, "delta": delta, "finish_reason": None}]} for delta in deltas]
    events.append(chunk | {"choices": [end | {"delta": {}}]})
    if request.get("stream_options", {}).get("include_usage"):
        events.append(chunk | {"choices": [], "usage": usage})
    whole = head | {"object": "chat.completion", "choices": [end | {"message": message}], "usage": usage}
    return whole, [*events, "[DONE]"]


def _response_item(part):
    """An output item, what it is before its first piece, and the events that fill it."""
    if isinstance(part, Call):
        arguments = json.dumps(part.input)
        item = {"type": "function_call", "id": _id("fc"), "call_id": _id("call"), "name": part.tool}
        item |= {"namespace": part.namespace} if part.namespace else {}
        pieces = [{"type": "response.function_call_arguments.delta", "delta": h} for h in _halves(arguments)]
        return item | {"arguments": arguments}, item | {"arguments": ""}, pieces
    item = {"type": "message", "id": _id("msg"), "role": "assistant", "status": "completed"}
    content = {"type": "output_text", "text": part, "annotations": []}
    pieces = [{"type": "response.content_part.added", "part": content | {"text": ""}}]
    pieces += [{"type": "response.output_text.delta", "delta": h, "logprobs": []} for h in _halves(part)]
    pieces = [piece | {"content_index": 0} for piece in pieces]
    return item | {"content": [content]}, item | {"content": []}, pieces


def _responses(request, parts, tokens):
    head = {"id": _id("resp"), "object": "response", "created_at": 1, "model": request["model"]}
    events = [{"type": "response.created", "response": head | {"status": "in_progress", "output": []}}]
    items = []
    for index, (item, empty, pieces) in enumerate(map(_response_item, parts)):
        items.append(item)
        events.append({"type": "response.output_item.added", "output_index": index, "item": empty})
        events += [piece | {"output_index": index, "item_id": item["id"]} for piece in pieces]
        events.append({"type": "response.output_item.done", "output_index": index, "item": item})
    usage = {"input_tokens": tokens, "output_tokens": TOKENS_OUT, "total_tokens": tokens + TOKENS_OUT}
    whole = head | {"status": "completed", "output": items, "usage": usage}
    events.append({"type": "response.completed", "response": whole})
    return whole, [event | {"sequence_number": number} for number, event in enumerate(events)]


def _gemini(request, parts, tokens):
    said = [
        {"functionCall": {"name": part.tool, "args": part.input}}
        if isinstance(part, Call)
        else {"text": part}
        for part in parts
    ]
    usage = {"promptTokenCount": tokens, "candidatesTokenCount": TOKENS_OUT}
    whole = {
        "candidates": [{"index": 0, "content": {"role": "model", "parts": said}, "finishReason": "STOP"}],
        "usageMetadata": usage | {"totalTokenCount": tokens + TOKENS_OUT},
    }
    return whole, [whole]


_APIS = {
    "/messages": _messages,
    "/chat/completions": _chat,
    "/responses": _responses,
    "generatecontent": _gemini,
}


class _Handler(BaseHTTPRequestHandler):
    def log_message(self, *arguments):
        pass

    def do_GET(self):
        self._fail(404)

    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers.get("Content-Length", 0))) or "{}")
        path, model = self.path.partition("?")[0].lower(), self.server.model
        model.headers = dict(self.headers)
        if path.endswith(("count_tokens", "counttokens")):
            model.counted = request
            return self._send(json.dumps({"input_tokens": model.tokens_in, "totalTokens": model.tokens_in}))
        api = next((api for ending, api in _APIS.items() if path.endswith(ending)), None)
        parts = model.answer(request) if api else Fault(404)
        if isinstance(parts, Fault):
            return self._fail(*parts)
        whole, events = api(request, parts, model.tokens_in)
        if request.get("stream") or "stream" in path:
            return self._send("".join(map(_frame, events)), kind="text/event-stream")
        return self._send(json.dumps(whole))

    def _fail(self, status, body=None, headers=()):
        error = {"type": "api_error", "message": f"scripted fault {status}"}
        self._send(json.dumps(body or {"type": "error", "error": error}), status, headers=headers)

    def _send(self, text, status=200, kind="application/json", headers=()):
        self.send_response(status)
        for header in headers:
            self.send_header(*header)
        self.send_header("Content-Type", kind)
        self.send_header("Content-Length", str(len(text.encode())))
        self.end_headers()
        self.wfile.write(text.encode())


def _frame(event):
    if isinstance(event, str):
        return f"data: {event}\n\n"
    name = f"event: {event['type']}\n" if "type" in event else ""
    return f"{name}data: {json.dumps(event)}\n\n"
