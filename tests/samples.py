"""One short story in every format: a check fails, and passes once the path is set.

A sample is a list of JSON records, or for Aider a text. The secret in it is made up.
"""

import json
from urllib.parse import quote

SECRET = "ghp_" + "a1B2c3D4e5F6g7H8i9J0k1L2m3N4o5P6q7R8"
TASK = "Make check.py pass, s’il vous plaît."
THOUGHT = "The module lives in src."
DONE = "It passes now."
ERROR = "Traceback (most recent call last):\nModuleNotFoundError: No module named 'calc'"
PASSED = f"1 check passed with {SECRET}"
FIRST, SECOND = "python3 check.py", "PYTHONPATH=src python3 check.py"
# Each turn: a call's id, what the agent said first, the command, its output and its exit code.
TURNS = [("c1", "I will run it.", FIRST, ERROR, 1), ("c2", THOUGHT, SECOND, PASSED, 0)]
TIME = "2026-01-02T03:04:05.000Z"
SESSION = "0b0e7a10-1111-4222-8333-444455556666"


def jsonl(records):
    return "".join(json.dumps(record, ensure_ascii=False) + "\n" for record in records).encode()


def content(sample):
    return sample.encode() if isinstance(sample, str) else jsonl(sample)


def write(path, sample):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content(sample))
    return path


def openai():
    messages = [{"role": "system", "content": "# Airline Agent Policy"}, {"role": "user", "content": TASK}]
    for id, said, command, output, _ in TURNS:
        function = {"name": "bash", "arguments": json.dumps({"command": command})}
        messages.append(
            {"role": "assistant", "content": said, "tool_calls": [{"id": id, "function": function}]}
        )
        messages.append({"role": "tool", "tool_call_id": id, "content": output})
    return [*messages, {"role": "assistant", "content": DONE}]


def anthropic():
    messages = [{"role": "user", "content": TASK}]
    for id, said, command, output, code in TURNS:
        call = {"type": "tool_use", "id": id, "name": "Bash", "input": {"command": command}}
        result = {"type": "tool_result", "tool_use_id": id, "content": output, "is_error": code != 0}
        messages.append({"role": "assistant", "content": [{"type": "text", "text": said}, call]})
        messages.append({"role": "user", "content": [result]})
    return [*messages, {"role": "assistant", "content": [{"type": "text", "text": DONE}]}]


def claude_row(number, role, content, **more):
    message = {"role": role, "content": content}
    if role == "assistant":
        usage = {"input_tokens": 10, "cache_read_input_tokens": 90, "output_tokens": 20}
        message |= {"id": f"m{number}", "model": "claude", "usage": usage}
    row = {"type": role, "uuid": f"00000000-0000-4000-8000-{number:012}", "sessionId": SESSION}
    return {**row, "timestamp": TIME, "cwd": "/p", "gitBranch": "main", "message": message, **more}


def claude_code():
    return [claude_row(number, **message) for number, message in enumerate(anthropic())]


def codex_row(row, time=TIME, **payload):
    return {"timestamp": time, "type": row, "payload": payload}


def codex_said(role, text, **more):
    return codex_row(
        "response_item", type="message", role=role, content=[{"type": "text", "text": text}], **more
    )


def codex():
    rows = [
        codex_row("session_meta", id=SESSION, timestamp=TIME, cwd="/p", git={"branch": "main"}),
        codex_row("turn_context", model="gpt"),
        codex_said("user", TASK),
        codex_row("event_msg", type="user_message", message=TASK),
    ]
    for turn, (id, said, command, output, code) in enumerate(TURNS, 1):
        total = {"input_tokens": 100 * turn, "output_tokens": 20 * turn}
        call = {"name": "exec_command", "arguments": json.dumps({"cmd": command}), "call_id": id}
        shown = f"Process exited with code {code}\nOutput:\n{output}"
        rows += [
            codex_row("event_msg", type="agent_message", message=said),
            codex_said("assistant", said),
            codex_row("response_item", type="function_call", **call),
            codex_row("response_item", type="function_call_output", call_id=id, output=shown),
            codex_row("event_msg", type="token_count", info={"total_token_usage": total}),
        ]
    return [*rows, codex_said("assistant", DONE)]


def gemini_cli():
    rows = [
        {"sessionId": SESSION, "projectHash": "ab", "startTime": TIME},
        {"id": "u", "type": "user", "content": [{"text": TASK}]},
    ]
    for id, said, command, output, code in TURNS:
        row = {"id": f"m{id}", "type": "gemini", "content": said, "tokens": {"input": 100, "output": 20}}
        call = {"id": id, "name": "run_shell_command", "args": {"command": command}, "status": "scheduled"}
        response = {"output": f"Output: {output}\nExit Code: {code}"}
        answer = [{"functionResponse": {"id": id, "name": call["name"], "response": response}}]
        rows += [row, {**row, "toolCalls": [call]}, {"$set": {"lastUpdated": TIME}}]
        rows += [{**row, "toolCalls": [{**call, "status": "success", "result": answer}]}]
        rows += [{"id": f"u{id}", "type": "user", "content": answer}]
    return [*rows, {"id": "end", "type": "gemini", "content": DONE}]


def opencode():
    def message(role, id, text, *parts):
        return {"info": {"id": id, "role": role}, "parts": [{"type": "text", "id": id, "text": text}, *parts]}

    messages = [message("user", "u", TASK)]
    for id, said, command, output, code in TURNS:
        state = {"status": "completed", "input": {"command": command}, "output": output}
        tool = {"type": "tool", "id": f"p{id}", "callID": id, "tool": "bash"}
        finish = {"type": "step-finish", "id": f"f{id}", "tokens": {"input": 100, "output": 20}}
        messages.append(
            message("assistant", id, said, {**tool, "state": state | {"metadata": {"exit": code}}}, finish)
        )
    return [
        {"info": {"id": "ses_1", "directory": "/p"}, "messages": [*messages, message("assistant", "e", DONE)]}
    ]


def numbered(rows, id="id"):
    return [{id: f"e{number}", "timestamp": TIME, **row} for number, row in enumerate(rows)]


def copilot_row(type, **data):
    return {"type": type, "data": data}


def copilot(cwd="/p"):
    rows = [
        copilot_row("session.start", sessionId=SESSION, producer="copilot-agent", context={"cwd": cwd}),
        copilot_row("user.message", content=TASK, transformedContent=f"{TASK}\nNever use vim."),
        copilot_row("user.message", content="Never use vim.", source="skill-editing"),
    ]
    for id, said, command, output, code in TURNS:
        call = {"toolCallId": id, "arguments": {"command": command}}
        result = {"content": f"{output}\n<exited with exit code {code}>"}
        rows += [
            copilot_row("assistant.turn_start"),
            copilot_row("assistant.message", content=said, toolRequests=[{**call, "name": "bash"}]),
            copilot_row("tool.execution_start", **call, toolName="bash"),
            copilot_row("tool.execution_complete", toolCallId=id, success=True, result=result),
        ]
    return numbered([*rows, copilot_row("assistant.message", content=DONE)])


def opencode_v2():
    def message(id, type, **fields):
        return {"id": id, "type": type, "time": {"created": 1790000000000}, **fields}

    messages = [message("u", "user", text=TASK, files=[]), message("s", "synthetic", text="Never use vim.")]
    for id, said, command, output, code in TURNS:
        state = {"status": "completed", "input": {"command": command}, "metadata": {"exit": code}}
        state["content"] = [{"type": "text", "text": output}]
        parts = [{"type": "text", "text": said}, {"type": "tool", "id": id, "name": "shell", "state": state}]
        messages.append(message(id, "assistant", content=parts, tokens={"input": 100, "output": 20}))
    messages.append(message("e", "assistant", content=[{"type": "text", "text": DONE}]))
    messages.append(message("i", "idle", outcome="succeeded"))
    return [{"info": {"id": "ses_1", "location": {"directory": "/p"}}, "messages": messages}]


def cursor():
    def turn(role, text, *calls):
        return {"role": role, "message": {"content": [{"type": "text", "text": text}, *calls]}}

    stamp = "<timestamp>Monday, Aug 24, 2026, 9:01 PM (UTC-5)</timestamp>"
    turns = [turn("user", f"<rules>Never use vim.</rules>\n{stamp}\n<user_query>\n{TASK}\n</user_query>")]
    reports = []
    for _, said, command, output, code in TURNS:
        call = {"type": "tool_use", "name": "Shell", "input": {"command": command}}
        turns.append(turn("assistant", f"{said}\n\n[REDACTED]", call))
        result = {"text": output, "error": bool(code)}
        reports.append({"call": {"tool": "Shell", "input": call["input"]}, "result": result})
    ending = [turn("assistant", DONE), {"type": "turn_ended", "status": "success"}]
    return [{"run": {"session": SESSION}, "hook_reports": reports}, *turns, *ending]


def qwen_code(cwd="/p"):
    def row(type, *parts, **more):
        return {"type": type, "sessionId": SESSION, "cwd": cwd, "message": {"parts": list(parts)}, **more}

    attached = [{"text": "\n--- Content from referenced files ---"}, {"text": "Never use vim."}]
    rows = [row("user", {"text": TASK}, *attached)]
    for id, said, command, output, code in TURNS:
        about = {"id": id, "name": "run_shell_command"}
        call = {"functionCall": {**about, "args": {"command": command}}}
        answer = {"functionResponse": {**about, "response": {"output": f"{output}\nExit Code: {code}"}}}
        usage = {"promptTokenCount": 100, "cachedContentTokenCount": 90, "candidatesTokenCount": 20}
        rows += [row("assistant", {"text": said}, call, usageMetadata=usage), row("tool_result", answer)]
    return numbered([*rows, row("assistant", {"text": DONE})], "uuid")


def vscode_chat():
    rounds, results, shown = [], {}, []
    for id, said, command, output, code in TURNS:
        call = {"id": id, "name": "run_in_terminal", "arguments": json.dumps({"command": command})}
        rounds.append({"response": said, "toolCalls": [call]})
        lines = [{"text": line, "lineBreakBefore": True} for line in output.splitlines()]
        results[id] = {"content": [{"value": {"node": {"children": lines}}}]}
        terminal = {
            "commandLine": {"original": command},
            "terminalCommandState": {"exitCode": code},
            "terminalCommandOutput": {"text": output},
        }
        about = {"kind": "toolInvocationSerialized", "toolId": "run_in_terminal", "toolCallId": f"shown {id}"}
        shown += [{"value": said}, {**about, "toolSpecificData": terminal}]
    metadata = {"toolCallRounds": [*rounds, {"response": DONE}], "toolCallResults": results}
    request = {"message": {"text": TASK}, "response": [*shown, {"value": DONE}]}
    return [{"sessionId": SESSION, "requests": [{**request, "result": {"metadata": metadata}}]}]


def turn(role, *blocks):
    return {
        "role": role,
        "content": [{"type": "text", "text": b} if isinstance(b, str) else b for b in blocks],
    }


def cline(cwd="/p"):
    details = f"<environment_details>\n# Current Working Directory ({cwd}) Files\n</environment_details>"
    messages = [turn("user", f"<task>\n{TASK}\n</task>", "Never use vim.", details)]
    for _, said, command, output, code in TURNS:
        messages += [
            turn("assistant", f"{said}\n<execute_command>\n<command>{command}</command>\n</execute_command>"),
            turn(
                "user",
                f"[execute_command for '{command}'] Result:",
                f"Command executed in terminal. Exit code: {code}\nOutput:\n{output}",
                details,
            ),
        ]
    return [*messages, turn("assistant", DONE)]


def cline_cli():
    messages = [turn("user", f'<user_input mode="act">{TASK}</user_input>')]
    for id, said, command, output, code in TURNS:
        call = {"type": "tool_use", "id": id, "name": "run_commands", "input": {"commands": [command]}}
        answer = {"query": command, "error" if code else "result": output, "success": code == 0}
        result = {"type": "tool_result", "tool_use_id": id, "content": [answer]}
        messages += [turn("assistant", said, call), turn("user", result)]
    messages.append(turn("assistant", DONE))
    return [{"version": 1, "agent": "lead", "sessionId": SESSION, "messages": messages}]


def amp(cwd="/p"):
    messages = [turn("user", TASK), turn("info", "Never use vim.")]
    for id, said, command, output, code in TURNS:
        call = {"type": "tool_use", "id": id, "name": "Bash", "input": {"cmd": command}}
        run = {"status": "done", "result": {"output": output, "exitCode": code}}
        usage = {"inputTokens": 10, "cacheReadInputTokens": 90, "outputTokens": 20}
        messages.append({**turn("assistant", said, call), "usage": usage})
        messages.append(turn("user", {"type": "tool_result", "toolUseID": id, "run": run}))
    env = {"initial": {"trees": [{"uri": f"file://{quote(cwd)}"}]}}
    return [{"v": 9, "id": f"T-{SESSION}", "messages": [*messages, turn("assistant", DONE)], "env": env}]


def pi(cwd="/p"):
    messages = [turn("user", TASK), turn("custom", "Never use vim.")]
    for id, said, command, output, code in TURNS:
        call = {"type": "toolCall", "id": id, "name": "bash", "arguments": {"command": command}}
        usage = {"input": 10, "cacheRead": 90, "output": 20}
        messages.append({**turn("assistant", said, call), "usage": usage})
        messages.append({**turn("toolResult", output), "toolCallId": id, "isError": code != 0})
    rows = [{"type": "message", "message": message} for message in [*messages, turn("assistant", DONE)]]
    return numbered([{"type": "session", "id": SESSION, "cwd": cwd}, *rows])


def droid(cwd="/p"):
    messages = [{**turn("user", "Never use vim."), "visibility": "llm_only"}, *anthropic()]
    rows = [{"type": "message", "message": message} for message in messages]
    return [{"type": "session_start", "id": SESSION, "title": "Check", "cwd": cwd}, *numbered(rows)]


def kimi_code():
    def message(text, kind):
        return {"type": "context.append_message", "message": {**turn("user", text), "origin": {"kind": kind}}}

    events = []
    for id, said, command, output, code in TURNS:
        events += [
            {"type": "content.part", "part": {"type": "text", "text": said}},
            {"type": "tool.call", "toolCallId": id, "name": "Bash", "args": {"command": command}},
            {"type": "tool.result", "toolCallId": id, "result": {"output": output, "isError": code != 0}},
            {"type": "step.end", "uuid": id, "usage": {"inputOther": 10, "inputCacheRead": 90, "output": 20}},
        ]
    events.append({"type": "content.part", "part": {"type": "text", "text": DONE}})
    return [
        {"type": "metadata", "protocol_version": "1.4", "created_at": 1767323045000},
        {"type": "turn.prompt", "input": [{"type": "text", "text": TASK}]},
        message(TASK, "user"),
        message("Never use vim.", "injection"),
        *({"type": "context.append_loop_event", "event": event} for event in events),
    ]


def kimi_cli():
    def row(kind, /, **payload):
        return {"message": {"type": kind, "payload": payload}}

    rows = [{"type": "metadata", "protocol_version": "1.3"}, row("TurnBegin", user_input=TASK)]
    for id, said, command, output, code in TURNS:
        arguments = json.dumps({"command": command})
        rows += [
            row("ContentPart", type="text", text=said),
            row("ToolCall", id=id, function={"name": "Shell", "arguments": arguments[:5]}),
            row("ToolCallPart", arguments_part=arguments[5:]),
            row("ToolResult", tool_call_id=id, return_value={"output": output, "is_error": code != 0}),
        ]
    return [*rows, row("ContentPart", type="text", text=DONE)]


def continue_dev(cwd="/p"):
    history = [{"message": turn("user", TASK), "contextItems": [{"content": "Never use vim."}]}]
    for id, said, command, output, code in TURNS:
        call = {"id": id, "function": {"name": "Bash", "arguments": json.dumps({"command": command})}}
        status = f"Command failed with exit code {code}" if code else "Command completed"
        state = {"toolCallId": id, "status": "done", "output": [{"content": output, "status": status}]}
        history.append(
            {"message": {**turn("assistant", said), "toolCalls": [call]}, "toolCallStates": [state]}
        )
        history.append({"message": {"role": "tool", "toolCallId": id, "content": output}})
    history.append({"message": turn("assistant", DONE)})
    return [{"sessionId": SESSION, "workspaceDirectory": f"file://{quote(cwd)}", "history": history}]


def aider():
    edits = "".join(f"{said}\n\n> Running {command}  \n" for _, said, command, _, _ in TURNS)
    return (
        f"\n# aider chat started at 2026-01-02 03:04:05\n\n#### {TASK}  \n\n{edits}> {PASSED}  \n\n{DONE}\n"
    )


def mini_swe_agent():
    messages = [{"role": "user", "content": f"<pr_description>\n{TASK}\n</pr_description>\nNever use vim."}]
    for _, said, command, output, code in TURNS:
        messages.append({"role": "assistant", "content": f"{said}\n```bash\n{command}\n```"})
        messages.append({"role": "user", "content": f"<returncode>{code}</returncode>\n<output>\n{output}"})
    return [
        {
            "trajectory_format": "mini-swe-agent-1",
            "messages": [*messages, {"role": "assistant", "content": DONE}],
        }
    ]


def swe_agent():
    history = [{"role": "user", "content": "Watch this.", "is_demo": True}]
    history += [{"role": "user", "content": f"ISSUE:\n{TASK}\nINSTRUCTIONS:\nNever use vim."}]
    turns = [
        {"response": said, "action": command, "observation": output} for _, said, command, output, _ in TURNS
    ]
    turns[-1]["response"] += f" {DONE}"
    return [{"trajectory": turns, "history": history, "info": {}}]


def openhands():
    events = [{"id": 0, "timestamp": TIME, "source": "user", "action": "message", "args": {"content": TASK}}]
    for id, said, command, output, code in TURNS:
        events.append(
            {"id": id, "source": "agent", "action": "run", "args": {"command": command, "thought": said}}
        )
        seen = {"observation": "run", "content": output, "extras": {"metadata": {"exit_code": code}}}
        events.append({"source": "agent", "cause": id, **seen})
    return [*events, {"source": "agent", "action": "message", "args": {"content": DONE}}]


def atif():
    steps = [{"step_id": 1, "source": "user", "message": TASK}]
    for id, said, command, output, _ in TURNS:
        calls = [{"tool_call_id": id, "function_name": "bash", "arguments": {"command": command}}]
        seen = {"results": [{"source_call_id": id, "content": output}]}
        steps.append({"source": "agent", "message": said, "tool_calls": calls, "observation": seen})
    steps.append({"source": "agent", "message": DONE})
    about = {"schema_version": "ATIF-v1.5", "session_id": "s", "agent": {"name": "a"}}
    return [{**about, "steps": steps, "extra": {"success": True}}]


def inspect():
    messages = openai()
    for message in messages[2:-1:2]:
        [call] = message["tool_calls"]
        call.update(function="bash", arguments=json.loads(call["function"]["arguments"]))
    messages[-1]["content"] = "attachment://1"
    sample = {"id": 1, "epoch": 1, "target": "ANSWER-KEY", "messages": messages, "attachments": {"1": DONE}}
    return [{"eval": {"task": "t", "task_id": "x"}, "samples": [{**sample, "scores": {"s": {"value": "C"}}}]}]


def span(id, name, start, parent="", **attributes):
    pairs = [
        {
            "key": f"gen_ai.{key}",
            "value": {"intValue" if isinstance(value, int) else "stringValue": str(value)},
        }
        for key, value in attributes.items()
    ]
    about = {"traceId": "t1", "spanId": id, "parentSpanId": parent, "name": name}
    return {**about, "startTimeUnixNano": str(1767323045 * 10**9 + start), "attributes": pairs}


def otel():
    def chat(id, start, *parts):
        reply = {"role": "assistant", "parts": list(parts)}
        talk = {"input.messages": json.dumps(history), "output.messages": json.dumps([reply])}
        history.append(reply)
        usage = {"usage.input_tokens": 100, "usage.output_tokens": 20}
        return [
            span(f"o{id}", "call_llm", start, **usage),
            span(id, "chat", start + 1, f"o{id}", **talk, **usage),
        ]

    history, spans = [{"role": "user", "parts": [{"type": "text", "content": TASK}]}], []
    for turn, (id, said, command, output, _) in enumerate(TURNS):
        call = {"type": "tool_call", "id": id, "name": "bash", "arguments": {"command": command}}
        spans += chat(id, 10 * turn, {"type": "text", "content": said}, call)
        spans.append(span(f"t{id}", "execute_tool bash", 10 * turn + 5, **{"tool.call.id": id}))
        history.append(
            {"role": "tool", "parts": [{"type": "tool_call_response", "id": id, "response": output}]}
        )
    spans += chat("end", 30, {"type": "text", "content": DONE})
    return [{"resourceSpans": [{"scopeSpans": [{"spans": spans[::-1]}]}]}]


def react_text():
    trace = (
        f" {FIRST}\nNothing happens.\n> think: {THOUGHT}\nOK.\n>\n\n {SECOND}\n{PASSED}\n> think: {DONE}\nOK."
    )
    episode = {"problem": f"You see a desk.\nYour task is to: {TASK}", "trace": trace, "reward": True}
    return [{"fixing": {"episode-1": episode}, "overall": {"rate": 1}}]


def tau_bench():
    return [{"task_id": 7, "trial": 0, "reward": 1.0, "info": {"task": "ANSWER-KEY"}, "traj": openai()}]


def tau2_bench():
    messages = openai()[1:]
    for call, result in zip(messages[1:-1:2], messages[2::2], strict=True):
        call["tool_calls"] = [{"id": c["id"], **c["function"]} for c in call["tool_calls"]]
        result.update(id=result.pop("tool_call_id"), error=result["content"] == ERROR)
    verdict = {"reward": 1, "action_checks": "ANSWER-KEY"}
    simulation = {"id": "s1", "task_id": "7", "messages": messages, "reward_info": verdict}
    info = {"environment_info": {"domain_name": "airline", "policy": "Be kind."}}
    return [{"info": info, "tasks": ["ANSWER-KEY"], "simulations": [simulation]}]


def langchain():
    messages = [{"type": "human", "data": {"content": TASK}}]
    for id, said, command, output, code in TURNS:
        calls = [{"id": id, "name": "bash", "args": {"command": command}}]
        messages.append(
            {"lc": 1, "id": ["messages", "AIMessage"], "kwargs": {"content": said, "tool_calls": calls}}
        )
        messages.append(
            {"type": "tool", "tool_call_id": id, "content": output, "status": "error" if code else "ok"}
        )
    return [*messages, {"type": "ai", "content": DONE}]


def wikitrace():
    steps = [{"kind": "run"}, {"kind": "user", "text": TASK}]
    for _, said, command, output, code in TURNS:
        steps.append({"kind": "assistant", "text": said})
        steps.append({"kind": "call", "tool": "bash", "input": {"command": command}})
        steps.append({"kind": "result", "call": len(steps), "text": output, "error": code != 0})
    return [*steps, {"kind": "assistant", "text": DONE}, {"kind": "outcome", "outcome": "success"}]


def events():
    texts = [TASK, FIRST, THOUGHT, SECOND, PASSED, DONE]
    return [
        {"id": f"e{n}", "timestamp": n, "type": "text_chunk", "content": text} for n, text in enumerate(texts)
    ]


def sample(format):
    return globals()["continue_dev" if format == "continue" else format.replace("-", "_")]()
