"""The stream events and results of Pydantic AI."""

from gate.model.values import Document, Json
from gate.replies.transcript import Transcript


def read(event: Document, transcript: Transcript) -> bool:
    _read_aside(event, transcript)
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
        case {"__class__": "AgentRunResultEvent", "result": {"output": output}}:
            _read_output(output, transcript)
        case {"__class__": "FunctionToolResultEvent"}:
            transcript.add_tool_result()
        case {"__class__": "AgentRunResult", "output": output}:
            _read_output(output, transcript)
        case _:
            return "event_kind" in event
    return True


def _read_aside(event: Document, transcript: Transcript) -> None:
    """Read a piece of a thought or of a call's arguments. The first comes under another key than the rest."""
    match event:
        case {
            "part": {"part_kind": "thinking", "content": str(text)} | {"args": str(text)},
            "event_kind": "part_start",
        }:
            transcript.asides += ["\n", text]
        case {"delta": {"part_delta_kind": "thinking", "content_delta": str(text)} | {"args_delta": str(text)}}:
            transcript.asides.append(text)


def _read_output(output: Json, transcript: Transcript) -> None:
    match output:
        case str():
            transcript.add_message(output)
        case {"calls": list(), "approvals": list()}:
            transcript.pause()
        case _:
            transcript.structured = output
