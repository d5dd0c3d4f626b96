"""Bedrock's Converse and ConverseStream, bare or under `event` as Strands passes them on."""

from gate.model.values import Document
from gate.replies.dialects import chat
from gate.replies.failures import reports_failure
from gate.replies.transcript import Transcript


def read(event: Document, transcript: Transcript, speaker: object = "") -> bool:
    match event:
        case {"event": dict(inner)} if len(event) == 1:
            if not reports_failure(inner):
                return read(inner, transcript, speaker)
            transcript.fail(inner)
        case {"contentBlockDelta": {"delta": {"text": str(text)}}}:
            transcript.add_piece(text, "converse", speaker)
        case {"contentBlockStart": {"start": {"toolUse": _}}} | {"contentBlockDelta": {"delta": {"toolUse": _}}}:
            transcript.add_tool_call()
        case {"contentBlockStart": {"start": {"toolResult": _}}}:
            transcript.add_tool_result()
        case {"messageStart": dict()}:
            transcript.end_message(speaker)
        case {"redactContent": {"redactAssistantContentMessage": str(text)}}:
            transcript.add_message(text)
        case {"output": {"message": dict(message)}, "stopReason": _}:
            return chat.read_message(message, transcript)
        case _:
            return bool(event.keys() & {"contentBlockStart", "contentBlockDelta", "contentBlockStop", "messageStop"})
    return True
