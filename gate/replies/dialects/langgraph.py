"""LangChain's messages, and LangGraph's states and stream modes."""

from gate.model.values import Document, Json
from gate.replies.dialects import chat
from gate.replies.reprs import CLASS
from gate.replies.transcript import Transcript

_ROLES = {
    "AIMessageChunk": "chunk",
    **dict.fromkeys(("ai", "AIMessage"), "assistant"),
    **dict.fromkeys(("human", "HumanMessage"), "user"),
    **dict.fromkeys(("tool", "ToolMessage", "ToolMessageChunk"), "tool"),
    **dict.fromkeys(("system", "SystemMessage"), "system"),
}


def read(event: Document, transcript: Transcript) -> bool:
    match event:
        case {"event": str(name), "run_id": _, "data": dict(data)} if name.startswith("on_"):
            _read_callback(name, data, not event.get("parent_ids"), transcript)
        case {"type": "messages" | "updates" | "values" as mode, "data": data}:
            return read_tuple([mode, data], transcript)
        case {"node": str(node), "content": list(blocks)}:  # as AWS's template streams it
            _read_blocks(node, blocks, transcript)
        case _:
            return _read_message(event, transcript) or _read_state(event, transcript) or _read_update(event, transcript)
    return True


def read_tuple(event: list[Json], transcript: Transcript) -> bool:
    """Read a message with its metadata, a list of messages, or data that follows its namespace or stream mode."""
    match event:
        case [dict(message), dict(metadata)] if _role(message) and not _role(metadata):
            return _read_message(message, transcript)
        case [*_, "custom" | "debug" | "tasks" | "checkpoints", _]:
            return True
        case [*_, "messages" | "updates" | "values", data] | [[] | [str(), *_], data]:
            if isinstance(data, list):
                return read_tuple(data, transcript)
            return isinstance(data, dict) and read(data, transcript)
    return bool(event) and all(map(_role, event)) and _read_state({"messages": event}, transcript)


def _role(message: Json) -> str | None:
    if not isinstance(message, dict) or "content" not in message:
        return None
    return _ROLES.get(str(message.get("type") or message.get(CLASS)))


def _read_message(message: Document, transcript: Transcript) -> bool:
    role = _role(message)
    if role == "chunk":
        chat.read_chunk(message["content"], transcript, "langgraph", message.get("id"))
        if message.get("tool_call_chunks") or message.get("tool_calls"):
            transcript.add_tool_call()
    elif role:
        chat.read_message(message | {"role": role}, transcript)
    return role is not None


def _read_state(state: Json, transcript: Transcript) -> bool:
    """Read a graph's state, or the part of it that one node changed."""
    if not isinstance(state, dict):
        return False
    messages = state.get("messages") or []
    listed = messages if isinstance(messages, list) else [messages]
    history = [message | {"role": _whole_role(message)} if _role(message) else message for message in listed]
    recognised = chat.read_history(history, transcript)
    if state.get("structured_response") is not None:
        transcript.structured, recognised = state["structured_response"], True
    match state.get("__interrupt__"):
        case [{"value": question}, *_]:
            transcript.pause(question)
            return True
    return recognised


def _whole_role(message: Document) -> str | None:
    role = _role(message)
    return "assistant" if role == "chunk" else role


def _read_update(update: Document, transcript: Transcript) -> bool:
    """Read what each node changed. A node that ran several times at once has a list of changes."""
    values = [value for key, value in update.items() if key != "type"]
    if not all(isinstance(value, dict | list | None) for value in values):
        return False
    changes = [change for value in values for change in (value if isinstance(value, list) else [value])]
    recognised = [_read_state(change, transcript) for change in changes]
    return any(recognised)


def _read_blocks(node: str, blocks: list[Json], transcript: Transcript) -> None:
    """Read content blocks.

    Only the node tells a tool's result from the assistant's text here. Both prebuilt agents name it `tools`.
    """
    if node == "tools":
        transcript.add_tool_result()
    else:
        chat.read_chunk(blocks, transcript, "langgraph", node)


def _read_callback(name: str, data: Document, outermost: bool, transcript: Transcript) -> None:
    """Read an event of `astream_events`."""
    match name, data:
        case ("on_chat_model_stream", {"chunk": dict(message)}) | ("on_chat_model_end", {"output": dict(message)}):
            if name == "on_chat_model_end":
                message = message | {"type": "ai"}
            _read_message(message, transcript)
        case ("on_tool_start" | "on_tool_end", _):
            transcript.add_tool_result()
        case ("on_chain_stream", {"chunk": {"__interrupt__": _} as state}) | ("on_chain_end", {"output": state}):
            if outermost:
                _read_state(state, transcript)
