"""The stream events and results of Pydantic AI."""

from gate.model.values import Document, Json
from gate.replies.transcript import Transcript


def read(event: Document, transcript: Transcript) -> bool:
    match event:
        case {"event_kind": "part_start", "part": {"part_kind": "text", "content": str(text)}}:
            if event.get("index") == 0:
                transcript.end_message()
            transcript.add_piece(text, "pydantic ai")
        case {"event_kind": "part_delta", "delta": {"part_delta_kind": "text", "content_delta": str(text)}}:
            transcript.add_piece(text, "pydantic ai")
        case {"event_kind": "part_start", "part": {"part_kind": "tool-call" | "builtin-tool-call"}}:
            transcript.add_tool_call()
        case {"event_kind": "function_tool_call" | "function_tool_result"}:
            transcript.add_tool_result()
        case {"event_kind": "deferred_tool_requests"}:
            transcript.pause()
        case {"event_kind": "agent_run_result", "result": {"output": output}} | {"output": output, "_state": _}:
            _read_output(output, transcript)
        case _:
            return "event_kind" in event
    return True


def _read_output(output: Json, transcript: Transcript) -> None:
    match output:
        case str():
            transcript.add_message(output)
        case {"calls": list(), "approvals": list()}:
            transcript.pause()
        case _:
            transcript.structured = output
