"""Messages, from the shapes in which Bedrock, LangChain, OpenAI and OpenTelemetry serialise them."""

import re
from dataclasses import dataclass, field
from typing import NamedTuple

from gate.model.values import Document, Json, as_text, decoded, section

_ROLES = {"human": "user", "ai": "assistant", "model": "assistant", "AIMessageChunk": "assistant"} | {
    role: role for role in ("user", "assistant", "system", "tool")
}
_WRAPPERS = ("messages", "inputs", "outputs", "generations", "choices", "output", "input", "message")
_TASKS = ("task", "prompt", "query", "question", "input", "output", "answer", "response", "result")
_REQUESTS = ("tool_call", "tool_use", "function_call")
_RESULTS = ("tool_call_response", "tool_result", "function_call_output")
_BLOCK_KEYS = {"text", "json", "toolUse", "toolResult", "reasoningContent", "image", "document", "cachePoint"}
_BLOCK_TYPES = ("text", "output_text", "input_text", *_REQUESTS, *_RESULTS)
# ADOT records the OpenAI SDK's tool requests as Python reprs.
_REQUEST_REPR = re.compile(r"call_id='([\w-]+)', name='([\w.-]+)', type='function_call'")


class ToolRequest(NamedTuple):
    """A model's request for a tool."""

    id: str | None
    name: str | None
    arguments: Json = None


@dataclass(slots=True)
class Message:
    role: str
    text: str = ""
    requests: list[ToolRequest] = field(default_factory=list)
    result: str | None = None
    failed: bool = False


def read_messages(content: Json, role: str) -> list[Message]:
    """Content that is in no known shape is one message's text, since an agent may well answer in JSON."""
    return _structured(decoded(content), _ROLES.get(role, role)) or [Message(_ROLES.get(role, role), as_text(content))]


def _structured(value: Json, role: str) -> list[Message]:
    if isinstance(value, list):
        if len(value) == 2 and isinstance(value[0], str) and value[0] in _ROLES:
            return [Message(_ROLES[value[0]], as_text(value[1]))]
        if any(map(_is_block, value)) and not any(_is_message(item) for item in value):
            return [_from_blocks(value, role)]
        return [message for item in value for message in _structured(item, role)]
    if not isinstance(value, dict):
        return []
    inner = next((body for key in ("kwargs", "data") if "content" in (body := section(value, key))), value)
    if _is_message(inner):
        return [
            _from_message(inner, _ROLES.get(str(inner.get("role") or inner.get("type") or value.get("type")), role))
        ]
    if inner.get("type") in (*_REQUESTS, *_RESULTS):
        return [_from_blocks([inner], role)]
    return _unwrapped(value, role)


def _unwrapped(value: Document, role: str) -> list[Message]:
    for key in _WRAPPERS:
        if found := _structured(value.get(key), role):
            return found
    task = next((value[key] for key in _TASKS if isinstance(value.get(key), str)), None)
    return [Message(role, task)] if task is not None and role == "user" else []


def _is_block(item: Json) -> bool:
    if not isinstance(item, dict) or "message" in item:
        return False
    return item.get("type") in _BLOCK_TYPES or not _BLOCK_KEYS.isdisjoint(item)


def _is_message(item: Json) -> bool:
    if not isinstance(item, dict):
        return False
    labelled = "role" in item or "tool_call_id" in item or str(item.get("type")) in _ROLES
    return "tool_calls" in item or (labelled and ("content" in item or "parts" in item))


def _from_message(given: Document, role: str) -> Message:
    content = given.get("content", given.get("parts"))
    is_blocks = isinstance(content, list) and any(map(_is_block, content))
    message = _from_blocks(content, role) if is_blocks else Message(role, as_text(content or ""))  # type: ignore[arg-type]
    for call in given.get("tool_calls") or ():
        if isinstance(call, dict) and call.get("id") not in [request.id for request in message.requests if request.id]:
            message.requests.append(
                ToolRequest(call.get("id"), call.get("name") or section(call, "function").get("name"))
            )
    if role == "tool" or "tool_call_id" in given:
        message.role, message.failed = "tool", message.failed or given.get("status") == "error"
        message.result = message.text if message.result is None else message.result
    return message


def _from_blocks(blocks: list[Json], role: str) -> Message:
    message, texts = Message(role), []
    for block in blocks:
        if not isinstance(block, dict):
            texts.append(as_text(block))
        elif "toolUse" in block or block.get("type") in _REQUESTS:
            use = section(block, "toolUse") or block
            call_id = use.get("toolUseId") or use.get("call_id") or use.get("id")
            message.requests.append(ToolRequest(call_id, use.get("name"), use.get("input", use.get("arguments"))))
        elif "toolResult" in block or block.get("type") in _RESULTS:
            _add_result(message, section(block, "toolResult") or block)
        elif "text" in block or "json" in block or block.get("type") == "text":
            texts.append(as_text(block.get("text", block.get("json", block.get("content", "")))))
    message.text = "\n".join(texts)
    if message.text.startswith("Response"):
        message.requests += [ToolRequest(*found) for found in _REQUEST_REPR.findall(message.text)]
    return message


def _add_result(message: Message, result: Document) -> None:
    message.result = blocks_text(
        next((result[k] for k in ("content", "response", "result", "output") if k in result), "")
    )
    message.failed = result.get("status") == "error"


def blocks_text(content: Json) -> str:
    """A tool's result: content blocks, or any other value as it stands."""
    blocks = decoded(content)
    if (
        isinstance(blocks, list)
        and blocks
        and all(_is_block(b) and len(b.keys() - {"type", "annotations"}) == 1 for b in blocks)
    ):
        return _from_blocks(blocks, "tool").text
    return as_text(content)
