"""Messages, read from the shapes in which Bedrock, Gemini, LangChain, OpenAI and OpenTelemetry serialise them."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from gate.model.values import Document, Json, as_text, decoded, section

ROLES = {"human": "user", "ai": "assistant", "model": "assistant", "AIMessageChunk": "assistant"} | {
    role: role for role in ("user", "assistant", "system", "tool")
}
_WRAPPERS = (
    *("messages", "inputs", "outputs", "generations", "choices", "output", "input", "message"),
    *("new_message", "contents", "content", "update"),
)
_TASKS = ("task", "prompt", "query", "question", "input", "output", "answer", "response", "result")
_REQUESTS = ("tool_call", "tool_use", "function_call")
_RESULTS = ("tool_call_response", "tool_result", "function_call_output")
_REASONING = ("reasoning", "thinking", "redacted_thinking", "reasoning_content")
_REASONING_KEYS = ("text", "content", "summary", "reasoningContent", "reasoningText", *_REASONING)
BLOCK_TYPES = ("text", "output_text", "input_text", *_REQUESTS, *_RESULTS, *_REASONING)
_BLOCK_KEYS = {
    *("text", "json", "toolUse", "toolResult", "reasoningContent", "citationsContent", "image", "document"),
    *("cachePoint", "guardContent", "interruptResponse", "function_call", "function_response"),
}
# One instrumentation of the OpenAI Agents SDK records tool requests as Python reprs.
_REQUEST_REPR = re.compile(r"call_id='([\w-]+)', name='([\w.-]+)', type='function_call'")


class ToolRequest(NamedTuple):
    """A model's request for a tool."""

    id: str | None
    name: str
    arguments: Json = None


class ToolResult(NamedTuple):
    """What a model was told in answer to a request."""

    id: str | None
    text: str
    failed: bool = False


@dataclass(slots=True)
class RecordedMessage:
    """A chat message as a span records it, with any tool requests and results."""

    role: str
    text: str = ""
    requests: list[ToolRequest] = field(default_factory=list)
    results: list[ToolResult] = field(default_factory=list)
    parts: list[str] = field(default_factory=list)  # the text's blocks, where it came in blocks

    @property
    def open_requests(self) -> list[ToolRequest]:
        """The requests left for the agent. A tool that the model's provider runs has its result in the same message."""
        answered = {result.id for result in self.results if result.id}
        return [request for request in self.requests if request.id not in answered]

    @property
    def is_prompt(self) -> bool:
        return self.role == "user" and bool(self.text) and not self.results


def this_turn(messages: list[RecordedMessage]) -> list[RecordedMessage]:
    """The messages that follow the user's last words."""
    last = max((n for n, message in enumerate(messages) if message.is_prompt), default=-1)
    return messages[last + 1 :]


def read_messages(content: Json, role: str) -> list[RecordedMessage]:
    """The messages in some content. In no known shape it is one message's text, since an agent may answer in JSON."""
    role = ROLES.get(role, role)
    if content == "[]" and role == "user":
        return []
    return structured_messages(decoded(content), role) or [RecordedMessage(role, as_text(content))]


def structured_messages(value: Json, role: str) -> list[RecordedMessage]:
    """The messages in a JSON value, or none if it has no known shape."""
    if isinstance(value, list):
        if len(value) == 2 and isinstance(value[0], str) and value[0] in ROLES:
            return [RecordedMessage(ROLES[value[0]], as_text(value[1]))]
        if any(map(_is_block, value)) and not any(map(_is_message, value)):
            return [_from_blocks(value, role)]
        return [message for item in value for message in structured_messages(item, role)]
    if not isinstance(value, dict):
        return []
    inner = next((body for key in ("kwargs", "data") if "content" in (body := section(value, key))), value)
    if _is_message(inner):
        return [_from_message(inner, ROLES.get(str(inner.get("role") or inner.get("type") or value.get("type")), role))]
    if inner.get("type") in (*_REQUESTS, *_RESULTS):
        return [_from_blocks([inner], "assistant" if inner["type"] in _REQUESTS else "tool")]
    return _unwrapped(value, role)


def _unwrapped(value: Document, role: str) -> list[RecordedMessage]:
    for key in _WRAPPERS:
        if key in value and (found := structured_messages(value[key], role)):
            return found
    if value.get("resume") is not None and "goto" in value:  # the Command with which a LangGraph graph is resumed
        return [RecordedMessage("user", as_text(value["resume"]))]
    task = next((value[key] for key in _TASKS if isinstance(value.get(key), str)), None)
    return [RecordedMessage(role, task)] if task is not None and role == "user" else []


def _is_block(item: Json) -> bool:
    if not isinstance(item, dict) or "message" in item:
        return False
    return item.get("type") in BLOCK_TYPES or ("output" not in item and not _BLOCK_KEYS.isdisjoint(item))


def _is_message(item: Json) -> bool:
    if not isinstance(item, dict):
        return False
    labelled = "role" in item or "tool_call_id" in item or str(item.get("type")) in ROLES
    return "tool_calls" in item or (labelled and ("content" in item or "parts" in item or "blocks" in item))


def _from_message(given: Document, role: str) -> RecordedMessage:
    content = given.get("content", given.get("parts", given.get("blocks")))
    if isinstance(content, list) and any(map(_is_block, content)):
        message = _from_blocks(content, role)
    else:
        message = RecordedMessage(role, as_text(content or ""))
    calls = (call for call in given.get("tool_calls") or () if isinstance(call, dict))
    requests = (*message.requests, *(_request(call | section(call, "function")) for call in calls))
    # LangChain keeps a request in the provider's form and again in its own, which has the parsed arguments.
    message.requests = list({request.id or n: request for n, request in enumerate(requests)}.values())
    if role == "tool" or "tool_call_id" in given:
        message.role = "tool"
        message.results = message.results or [
            ToolResult(given.get("tool_call_id"), message.text, given.get("status") == "error")
        ]
    return message


def _from_blocks(blocks: list[Json], role: str) -> RecordedMessage:
    message = RecordedMessage(role)
    texts = message.parts
    for block in blocks:
        if not isinstance(block, dict):
            texts.append(as_text(block))
        elif use := _member(block, ("toolUse", "function_call"), _REQUESTS):
            message.requests.append(_request(use))
        elif result := _member(block, ("toolResult", "function_response"), _RESULTS):
            message.results.append(_result(result))
        elif (text := _text(block)) is not None:
            texts.append(text)
    message.text = "\n".join(texts)
    if message.text.startswith("Response"):
        message.requests += [ToolRequest(*found) for found in _REQUEST_REPR.findall(message.text)]
        message.text = "" if message.requests else message.text
    return message


def _member(block: Document, keys: tuple[str, str], types: tuple[str, ...]) -> Document | None:
    """The block's fields if it is of one kind, which some formats give as a key and others as a type."""
    return block if block.get("type") in types else block.get(keys[0]) or block.get(keys[1])


def reasoning_in(output: Json) -> Iterator[str]:
    """The reasoning in a model's output, at whatever depth its API puts it."""
    if isinstance(output, dict) and (output.get("thought") or output.get("type") in _REASONING):
        yield _reasoning_text(output)
    elif isinstance(output, dict):
        for key, member in output.items():
            yield from [_reasoning_text(member)] if key in (*_REASONING, "reasoningContent") else reasoning_in(member)
    elif isinstance(output, list):
        for member in output:
            yield from reasoning_in(member)


def _reasoning_text(value: Json) -> str:
    if isinstance(value, list):
        return "".join(map(_reasoning_text, value))
    if isinstance(value, dict):
        return next(filter(None, (_reasoning_text(value.get(key)) for key in _REASONING_KEYS)), "")
    return value if isinstance(value, str) else ""


def _text(block: Document) -> str | None:
    if block.get("thought") or block.get("type") in _REASONING:
        return None
    if "citationsContent" in block:
        return _from_blocks(block["citationsContent"].get("content", []), "assistant").text
    text = block.get("text", block.get("json", block.get("content") if block.get("type") == "text" else None))
    return None if text is None else as_text(text)


def _call_id(fields: Document) -> str | None:
    found = fields.get("toolUseId") or fields.get("call_id") or fields.get("tool_use_id") or fields.get("id")
    return str(found) if found else None


def _request(use: Document) -> ToolRequest:
    arguments = use.get("input", use.get("arguments", use.get("args")))
    return ToolRequest(_call_id(use), str(use.get("name") or ""), decoded(arguments))


def _result(result: Document) -> ToolResult:
    content = next((result[key] for key in ("content", "response", "result", "output") if key in result), "")
    failed = result.get("status") == "error" or result.get("is_error") is True
    return ToolResult(_call_id(result), blocks_text(content), failed)


def blocks_text(content: Json) -> str:
    """A tool's result as text: the text of its content blocks, or any other value unchanged."""
    blocks = decoded(content)
    if isinstance(blocks, list) and blocks and all(map(_is_bare_block, blocks)):
        return _from_blocks(blocks, "tool").text
    return as_text(content)


def _is_bare_block(item: Json) -> bool:
    return _is_block(item) and len(item.keys() - {"type", "annotations"}) == 1
