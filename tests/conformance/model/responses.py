"""The script behind OpenAI's Responses API."""

import json
import secrets

from tests.conformance.model.script import OUT_OF_ORDER, next_reply, pieces
from tests.conformance.server import Reply

_USAGE = {
    "input_tokens": 120,
    "input_tokens_details": {"cached_tokens": 0, "cache_write_tokens": 0},
    "output_tokens": 20,
    "output_tokens_details": {"reasoning_tokens": 0},
    "total_tokens": 140,
}


def answer(_http, request):
    tools = request.get("tools") or []
    step, calls = next_reply(
        [request["instructions"], request["input"]], {tool["name"]: tool["parameters"] for tool in tools}
    )
    if step.breaks:
        return Reply.of({"error": {"message": OUT_OF_ORDER, "type": "invalid_request_error"}}, 400)
    response = {
        "id": f"resp_{secrets.token_hex(6)}",
        "object": "response",
        "created_at": 1_800_000_000,
        "model": request["model"],
        "instructions": request["instructions"],
        "tools": tools,
        "tool_choice": "auto",
        "parallel_tool_calls": True,
        "status": "completed",
        "output": [item | {"id": f"item_{secrets.token_hex(6)}"} for item in _items(step, calls)],
        "usage": _USAGE,
    }
    if not request.get("stream"):
        return Reply.of(response)
    events = [
        fields | {"type": f"response.{kind}", "sequence_number": number}
        for number, (kind, fields) in enumerate(_events(response))
    ]
    return Reply(
        200, "text/event-stream", "".join(f"event: {each['type']}\ndata: {json.dumps(each)}\n\n" for each in events)
    )


def _items(step, calls):
    if step.reasoning:
        yield {"type": "reasoning", "summary": [{"type": "summary_text", "text": step.reasoning}]}
    if step.text:
        content = [{"type": "output_text", "text": step.text, "annotations": []}]
        yield {"type": "message", "role": "assistant", "status": "completed", "content": content}
    for id, name, text in calls:
        yield {"type": "function_call", "status": "completed", "call_id": id, "name": name, "arguments": text}


def _events(response):
    yield "created", {"response": response | {"status": "in_progress", "output": [], "usage": None}}
    for index, item in enumerate(response["output"]):
        place = {"item_id": item["id"], "output_index": index}
        if item["type"] == "reasoning":
            kind, text, empty = "reasoning_summary_text", item["summary"][0]["text"], {"summary": []}
            place["summary_index"] = 0
        elif item["type"] == "message":
            kind, text, empty = "output_text", item["content"][0]["text"], {"content": []}
            place |= {"content_index": 0, "logprobs": []}
        else:
            kind, text, empty = "function_call_arguments", item["arguments"], {"arguments": ""}
        yield "output_item.added", {"output_index": index, "item": item | empty}
        yield from ((f"{kind}.delta", place | {"delta": piece}) for piece in pieces(text))
        yield "output_item.done", {"output_index": index, "item": item}
    yield "completed", {"response": response}
