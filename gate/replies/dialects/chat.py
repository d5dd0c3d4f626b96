"""Whole chat messages, `{"role": ..., "content": ...}`, and the content blocks that most frameworks share."""

from gate.model.values import Document, Json
from gate.replies.transcript import Transcript

_TEXT_TYPES = (None, "text", "output_text", "text_delta")
_CALL_TYPES = ("tool_use", "server_tool_use", "tool_call", "tool_call_chunk", "function_call")
_CALL_KEYS = ("toolUse", "function_call", "functionCall")
_RESULT_KEYS = ("toolResult", "function_response", "functionResponse")


def read(event: Document, transcript: Transcript) -> bool:
    match event:
        case {"role": "assistant" | "model", "type": "message"} | {"role": "assistant" | "model", "content": list()}:
            return read_message(event, transcript)
        case {"role": str()} if "type" not in event:
            return read_message(event, transcript)
    return False


def read_history(messages: list[Json], transcript: Transcript) -> bool:
    """Read a list of messages. Those before the user's last one belong to earlier turns."""
    if not messages or not all(isinstance(message, dict) and "role" in message for message in messages):
        return False
    for message in messages:
        if message["role"] == "user" and not has_tool_result(message.get("content")):
            transcript.restart()
        read_message(message, transcript)
    return True


def read_message(message: Document, transcript: Transcript) -> bool:
    content = message.get("content") or message.get("parts") or message.get("blocks") or message.get("refusal")
    if message.get("role") in ("assistant", "model"):
        if not content and not message.keys() & {"content", "parts", "blocks", "tool_calls", "toolCalls"}:
            return False
        read_content(content, transcript)
        if message.get("tool_calls") or message.get("toolCalls"):
            transcript.add_tool_call()
    elif message.get("role") in ("tool", "function") or has_tool_result(content):
        transcript.add_tool_result()
    elif message.get("role") not in ("user", "system", "developer", "reasoning") or content is None:
        return False
    return True


def read_content(content: Json, transcript: Transcript) -> None:
    """Read the blocks of one whole assistant message."""
    texts: list[str] = []
    for block in _blocks(content):
        if is_tool_call(block):
            transcript.add_message("".join(texts))
            transcript.add_tool_call()
            texts = []
        else:
            texts.append(text_of(block))
    transcript.add_message("".join(texts))


def read_chunk(content: Json, transcript: Transcript, channel: str, message_id: object = "") -> None:
    """Read the blocks of one streamed piece of an assistant message."""
    for block in _blocks(content):
        if is_tool_call(block):
            transcript.add_tool_call()
        else:
            transcript.add_piece(text_of(block), channel, message_id)


def text_of(content: Json) -> str:
    """The text in a block or a list of blocks, without reasoning and tool traffic."""
    match content:
        case str():
            return content
        case list():
            return "".join(map(text_of, content))
        case {"text": str(text)} if _type_of(content) in _TEXT_TYPES and not content.get("thought"):
            return text
        case {"type": "refusal", "refusal": str(text)}:
            return text
        case {"citationsContent": {"content": cited}}:
            return text_of(cited)
    return ""


def is_tool_call(block: Json) -> bool:
    return isinstance(block, dict) and (_type_of(block) in _CALL_TYPES or any(map(block.get, _CALL_KEYS)))


def has_tool_result(content: Json) -> bool:
    blocks = [block for block in _blocks(content) if isinstance(block, dict)]
    return any(block.get("type") == "tool_result" or any(map(block.get, _RESULT_KEYS)) for block in blocks)


def _blocks(content: Json) -> list[Json]:
    return content if isinstance(content, list) else [content]


def _type_of(block: Document) -> Json:
    return block.get("type") or block.get("block_type")
