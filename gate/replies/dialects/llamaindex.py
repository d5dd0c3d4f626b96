"""The events of LlamaIndex's agent workflows. Serialised, they have no name, so their fields tell them apart."""

from gate.model.values import Document
from gate.replies.dialects import chat
from gate.replies.transcript import Transcript


def read(event: Document, transcript: Transcript) -> bool:
    match event:
        case {"current_agent_name": _, "delta": str(text)}:
            transcript.add_piece(text, "llamaindex")
        case {"current_agent_name": _, "response": dict(message)}:
            # Its `tool_calls` cannot mark it as words before a call: the final output lists those of the whole run.
            transcript.add_message(chat.text_of(message.get("blocks") or message.get("content")))
            transcript.structured = event.get("structured_response")
        case {"current_agent_name": _, "input": list()}:
            transcript.end_message()
        case {"tool_name": _, "tool_kwargs": _, "tool_id": _}:
            transcript.add_tool_result()
        case _:
            return False
    return True
