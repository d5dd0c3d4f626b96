"""OpenAI's Chat Completions, streamed or not."""

from gate.model.values import Document
from gate.replies.dialects import chat
from gate.replies.transcript import Transcript


def read(event: Document, transcript: Transcript) -> bool:
    match event:
        case {"choices": [{"message": dict(message)}, *_]}:
            return chat.read_message({"role": "assistant"} | message, transcript)
        case {"choices": [{"delta": dict(delta)} as choice, *_]}:
            if not choice.get("index"):  # the others are alternatives that the handler asked for
                _read_delta(delta, transcript)
            if choice.get("finish_reason"):
                transcript.end_message()
            return True
    return event.get("object") == "chat.completion.chunk"


def _read_delta(delta: Document, transcript: Transcript) -> None:
    if delta.get("role") == "tool":
        transcript.add_tool_result()
        return
    chat.read_chunk(delta.get("content") or delta.get("refusal"), transcript, "openai chat")
    if delta.get("tool_calls") or delta.get("function_call"):
        transcript.add_tool_call()
