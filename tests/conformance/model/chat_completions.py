"""The script behind OpenAI's chat completions API."""

import json
import secrets

from tests.conformance.model.script import OUT_OF_ORDER, next_reply, pieces
from tests.conformance.server import Reply

_USAGE = {"prompt_tokens": 120, "completion_tokens": 20, "total_tokens": 140}


def answer(_http, request):
    tools = {tool["function"]["name"]: tool["function"].get("parameters") for tool in request.get("tools") or ()}
    step, made = next_reply(request["messages"], tools)
    if step.breaks:
        return Reply.of({"error": {"message": OUT_OF_ORDER, "type": "invalid_request_error"}}, 400)
    calls = [{"id": id, "type": "function", "function": {"name": name, "arguments": text}} for id, name, text in made]
    head = {"id": f"chatcmpl-{secrets.token_hex(6)}", "created": 1_800_000_000, "model": request["model"]}
    return (_streamed if request.get("stream") else _whole)(head, step, calls)


def _whole(head, step, calls):
    message = {"role": "assistant", "content": step.text or None}
    message |= {key: value for key, value in (("tool_calls", calls), ("reasoning_content", step.reasoning)) if value}
    choice = {"index": 0, "message": message, "finish_reason": "tool_calls" if calls else "stop"}
    return Reply.of(head | {"object": "chat.completion", "choices": [choice], "usage": _USAGE})


def _streamed(head, step, calls):
    deltas = [{"role": "assistant", "content": ""}]
    deltas += [{"reasoning_content": piece} for piece in pieces(step.reasoning)]
    deltas += [{"content": piece} for piece in pieces(step.text)]
    for index, made in enumerate(calls):
        function = made["function"]
        deltas.append({"tool_calls": [made | {"index": index, "function": function | {"arguments": ""}}]})
        deltas += [
            {"tool_calls": [{"index": index, "function": {"arguments": piece}}]}
            for piece in pieces(function["arguments"])
        ]
    chunks = [{"choices": [{"index": 0, "delta": delta, "finish_reason": None}]} for delta in deltas]
    chunks.append({"choices": [{"index": 0, "delta": {}, "finish_reason": "tool_calls" if calls else "stop"}]})
    chunks.append({"choices": [], "usage": _USAGE})
    events = [json.dumps(head | {"object": "chat.completion.chunk"} | chunk) for chunk in chunks]
    return Reply(200, "text/event-stream", "".join(f"data: {event}\n\n" for event in [*events, "[DONE]"]))
