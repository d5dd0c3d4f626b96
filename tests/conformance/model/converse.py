"""The script behind Bedrock's Converse and ConverseStream."""

import json
import struct
import zlib

from tests.conformance.model.script import OUT_OF_ORDER, next_reply, pieces
from tests.conformance.server import Reply

_METADATA = {"usage": {"inputTokens": 120, "outputTokens": 20, "totalTokens": 140}, "metrics": {"latencyMs": 5}}
_SIGNATURE = "c2lnbmVk"


def answer(http, request):
    if http.path.endswith("/count-tokens"):
        return Reply.of({"inputTokens": 120})
    specs = [tool["toolSpec"] for tool in request.get("toolConfig", {}).get("tools", ())]
    tools = {spec["name"]: spec["inputSchema"]["json"] for spec in specs}
    step, calls = next_reply([request.get("system"), request["messages"]], tools)
    if step.breaks:
        return Reply.of({"__type": "ValidationException", "message": OUT_OF_ORDER}, 400)
    stop = {"stopReason": "tool_use" if calls else "end_turn"}
    if http.path.endswith("/converse"):
        return Reply.of(
            {"output": {"message": {"role": "assistant", "content": _blocks(step, calls)}}} | stop | _METADATA
        )
    events = [
        ("messageStart", {"role": "assistant"}),
        *_block_events(step, calls),
        ("messageStop", stop),
        ("metadata", _METADATA),
    ]
    return Reply(200, "application/vnd.amazon.eventstream", b"".join(_frame(*event) for event in events))


def _blocks(step, calls):
    thought = {"reasoningContent": {"reasoningText": {"text": step.reasoning, "signature": _SIGNATURE}}}
    uses = [{"toolUse": {"toolUseId": id, "name": name, "input": json.loads(text)}} for id, name, text in calls]
    return [block for block, has in ((thought, step.reasoning), ({"text": step.text}, step.text)) if has] + uses


def _block_events(step, calls):
    blocks = []  # each one's start, which only a tool use has, and its deltas
    if step.reasoning:
        parts = [*({"text": piece} for piece in pieces(step.reasoning)), {"signature": _SIGNATURE}]
        blocks.append((None, [{"reasoningContent": part} for part in parts]))
    if step.text:
        blocks.append((None, [{"text": piece} for piece in pieces(step.text)]))
    for id, name, text in calls:
        blocks.append(
            ({"toolUse": {"toolUseId": id, "name": name}}, [{"toolUse": {"input": piece}} for piece in pieces(text)])
        )
    for index, (start, deltas) in enumerate(blocks):
        place = {"contentBlockIndex": index}
        if start:
            yield "contentBlockStart", place | {"start": start}
        yield from (("contentBlockDelta", place | {"delta": delta}) for delta in deltas)
        yield "contentBlockStop", place


def _frame(kind, event):
    """One message of AWS's binary event stream."""
    fields = {":event-type": kind, ":content-type": "application/json", ":message-type": "event"}
    headers = b"".join(
        bytes([len(name)]) + name.encode() + struct.pack(">BH", 7, len(text)) + text.encode()  # 7: a string
        for name, text in fields.items()
    )
    body = json.dumps(event).encode()
    return _checksummed(_checksummed(struct.pack(">II", 16 + len(headers) + len(body), len(headers))) + headers + body)


def _checksummed(data):
    return data + struct.pack(">I", zlib.crc32(data))
