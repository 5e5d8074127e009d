"""A user's agent loop for each API, written as its SDK's manual would."""

import asyncio
import json

import anthropic
import openai

from tests.made import ERROR
from tests.scripted_model import Call
from wikitrace import flush, wrap_anthropic, wrap_openai

TASK = "Make check.py pass."
BROKEN = Call("bash", {"command": "python3 check.py"})
MENDED = Call("bash", {"command": "PYTHONPATH=src python3 check.py"})
FIXING = (["Let me run it.", BROKEN], MENDED, "It passes now.")
FIXED = ["system", "user", "assistant", "call", "result", "call", "result", "assistant"]


def bash(command):
    if command == BROKEN.input["command"]:
        return f"Exit code 1\nTraceback (most recent call last):\n{ERROR}"
    return "all 3 checks passed" if "check.py" in command else f"{command} gave:\n" + "a line of it\n" * 300


def runs(store):
    assert flush(60)
    return [store.run(key) for key in store.trajectory_files()]


def kinds(run):
    return [step["kind"] for _, step in run.numbered() if step["kind"] not in ("run", "memory", "outcome")]


class Agent:
    """`how` is whole, helper (the SDK's `stream()`), async or async-helper."""

    field = "messages"

    def __init__(self, model, how="whole", tools=None, **options):
        self.how, self.tools, self.messages = how, tools, []
        self.client = self.connect(model.url, "async" in how, options)

    def connect(self, url, waits, options):
        kind = openai.AsyncOpenAI if waits else openai.OpenAI
        return wrap_openai(kind(base_url=f"{url}/v1", api_key="none", max_retries=0), **options)

    def run(self, task=TASK):
        return asyncio.run(self.arun(task))

    async def arun(self, task=TASK):
        self.messages.append({"role": "user", "content": task})
        while calls := self.take(await self.ask()):
            for id, name, given in calls:
                given = json.loads(given) if isinstance(given, str) else given
                text = self.tools.call(name, given) if self.tools and name in self.tools else bash(**given)
                self.messages.append(self.result(id, text))
        return self

    async def ask(self):
        request = {"model": "scripted", **self.request()}
        if self.how == "whole":
            return self.api.create(**request)
        if self.how == "async":
            return await self.api.create(**request)
        if self.how == "helper":
            with self.api.stream(**request) as stream:
                return getattr(stream, self.final)()
        async with self.api.stream(**request) as stream:
            return await getattr(stream, self.final)()


class Chat(Agent):
    final = "get_final_completion"
    api = property(lambda self: self.client.chat.completions)

    def request(self):
        tools = {"tools": self.tools.openai()} if self.tools else {}
        return {"messages": [{"role": "system", "content": "Be brief."}, *self.messages], **tools}

    def take(self, reply):
        self.messages.append(message := reply.choices[0].message)
        return [(call.id, call.function.name, call.function.arguments) for call in message.tool_calls or ()]

    def result(self, id, text):
        return {"role": "tool", "tool_call_id": id, "content": text}


class Responses(Agent):
    final, field = "get_final_response", "input"
    api = property(lambda self: self.client.responses)

    def request(self):
        tools = {"tools": self.tools.responses()} if self.tools else {}
        return {"instructions": "Be brief.", "input": self.messages, **tools}

    def take(self, reply):
        self.messages += reply.output
        return [(c.call_id, c.name, c.arguments) for c in reply.output if c.type == "function_call"]

    def result(self, id, text):
        return {"type": "function_call_output", "call_id": id, "output": text}


class Messages(Agent):
    final = "get_final_message"
    api = property(lambda self: self.client.messages)

    def connect(self, url, waits, options):
        kind = anthropic.AsyncAnthropic if waits else anthropic.Anthropic
        return wrap_anthropic(kind(base_url=url, api_key="none", max_retries=0), **options)

    def request(self):
        tools = {"tools": self.tools.anthropic()} if self.tools else {}
        return {"system": "Be brief.", "messages": self.messages, "max_tokens": 100, **tools}

    def take(self, reply):
        self.messages.append({"role": "assistant", "content": reply.content})
        return [(block.id, block.name, block.input) for block in reply.content if block.type == "tool_use"]

    def result(self, id, text):
        block = {"type": "tool_result", "tool_use_id": id, "content": text, "is_error": "Exit code" in text}
        return {"role": "user", "content": [block]}


APIS = (Chat, Responses, Messages)
