"""The AG-UI protocol."""

from gate.model.values import Document
from gate.replies.dialects import chat
from gate.replies.transcript import Transcript, without_space

_PREFIXES = ("RUN_", "STEP_", "TEXT_MESSAGE_", "TOOL_CALL_", "STATE_", "REASONING_", "THINKING_", "MESSAGES_SNAPSHOT")


def read(event: Document, transcript: Transcript) -> bool:
    kind = event.get("type")
    if not isinstance(kind, str) or not kind.startswith(_PREFIXES):
        return False
    if event.get("subagentRunId"):  # a nested agent speaks to its parent
        return True
    match event:
        case {"type": "RUN_STARTED"}:
            transcript.awaited = "RUN_FINISHED"
        case {"type": "RUN_FINISHED"}:
            _finish(event, transcript)
        case {"type": "TEXT_MESSAGE_CONTENT" | "TEXT_MESSAGE_CHUNK", "delta": str(text)}:
            if event.get("role") in (None, "assistant"):
                transcript.add_piece(text, "ag-ui", event.get("messageId"))
        case {"type": "TOOL_CALL_START" | "TOOL_CALL_CHUNK"}:
            transcript.add_tool_call()
        case {"type": "TOOL_CALL_RESULT"}:
            transcript.add_tool_result()
        case {"type": "MESSAGES_SNAPSHOT", "messages": list(messages)} if transcript.last is None:
            chat.read_history(messages, transcript)
        case {"type": "MESSAGES_SNAPSHOT", "messages": [*_, {"role": "assistant", "content": str(text)} as message]}:
            if not message.get("toolCalls"):
                _correct_the_stream(text, transcript)
    return True


def _correct_the_stream(shown: str, transcript: Transcript) -> None:
    """Replace the streamed messages with a snapshot.

    A front end shows a snapshot in place of what was streamed, which a guardrail may have rewritten.
    """
    if transcript.last and without_space(shown) not in map(without_space, transcript.last.versions):
        transcript.add_message(shown)


def _finish(event: Document, transcript: Transcript) -> None:
    transcript.awaited, transcript.structured = None, event.get("result")
    match event.get("outcome"):
        case {"type": "interrupt", "interrupts": [{"message": question}, *_]}:
            transcript.pause(question)
        case "interrupt" | {"type": "interrupt"}:
            transcript.pause()
        case "cancelled" | {"type": "cancelled"}:
            transcript.fail("The run was cancelled.")
