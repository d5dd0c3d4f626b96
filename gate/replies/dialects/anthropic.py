"""The stream events of Anthropic's Messages API. A whole message is a chat message like any other."""

from gate.model.values import Document
from gate.replies.dialects import chat
from gate.replies.transcript import Transcript


def read(event: Document, transcript: Transcript) -> bool:
    match event:
        case {"type": "content_block_delta", "delta": block} | {"type": "content_block_start", "content_block": block}:
            chat.read_chunk(block, transcript, "anthropic")
        case {"type": "message_start"}:
            transcript.end_message()
        case {"type": "message_delta", "delta": {"stop_reason": _}} | {"type": "message_stop" | "content_block_stop"}:
            pass
        case _:
            return False
    return True
