"""The events and results of Strands agents, graphs and swarms."""

from gate.model.values import Document, Json
from gate.replies.dialects import chat, converse
from gate.replies.transcript import Transcript

_QUIET_KEYS = {"init_event_loop", "start_event_loop", "reasoningText", "reasoning_signature", "tool_stream_event"}


def read(event: Document, transcript: Transcript, node: object = "") -> bool:
    match event:
        case {"data": str(text), "delta": dict()}:
            transcript.add_piece(text, "strands", node)
        case {"current_tool_use": dict()}:
            transcript.add_tool_call()
        case {"message": {"role": str()} as message} if len(event) == 1:
            transcript.end_message(node)
            return chat.read_message(message, transcript)
        case {"tool_interrupt_event": {"interrupts": interrupts}}:
            _pause(interrupts, transcript)
        case {"force_stop": True}:
            transcript.fail(event)
        case {"structured_output": dict(output)} if len(event) == 1:
            transcript.structured = output
        case {"type": str(kind)} if kind.startswith("multiagent_") and "results" not in event:
            _read_team_event(event, transcript)
        case {"result": dict(result)} if len(event) == 1:
            return _read_result(result, transcript)
        case _:
            return _read_result(event, transcript) or bool(event.keys() & _QUIET_KEYS)
    return True


def read_interrupts(items: list[Json], transcript: Transcript) -> bool:
    """Read the list that `str(result)` gives when the agent has paused."""
    match items:
        case [{"id": _, "name": _, "reason": _, "response": _}, *_]:
            _pause(items, transcript)
            return True
    return False


def _read_team_event(event: Document, transcript: Transcript) -> None:
    match event:
        case {"type": "multiagent_node_stream", "event": dict(inner), "node_id": node}:
            if not converse.read(inner, transcript, node):
                read(inner, transcript, node)
        case {"type": "multiagent_node_interrupt", "interrupts": interrupts}:
            _pause(interrupts, transcript)
        case {"type": "multiagent_result", "result": dict(result)}:
            _read_result(result, transcript)


def _read_result(result: Document, transcript: Transcript) -> bool:
    match result:
        case {"stop_reason": stop_reason, "message": {"role": _} as message}:
            transcript.structured = result.get("structured_output") or transcript.structured
            if not (transcript.structured and transcript.messages):
                chat.read_message(message, transcript)
            if stop_reason == "interrupt":
                _pause(result.get("interrupts"), transcript)
        case {"status": "failed", "results": dict(), "execution_count": _}:
            transcript.fail("The graph or swarm ended with the status failed.")
        case {"results": dict(nodes), "execution_count": _}:
            match _last_node(result, nodes):
                case {"result": dict(last)}:
                    _read_result(last, transcript)
        case _:
            return False
    return True


def _last_node(result: Document, nodes: Document) -> Json:
    """The result of the node that ran last.

    A swarm may return to a node, so the order of the results is not always the order of running.
    """
    match result.get("node_history") or result.get("execution_order"):
        case [*_, str(name)] | [*_, {"node_id": str(name)}]:
            return nodes.get(name)
    return next(reversed(nodes.values()), None)


def _pause(interrupts: Json, transcript: Transcript) -> None:
    match interrupts:
        case [{"reason": reason}, *_]:
            transcript.pause(reason)
        case _:
            transcript.pause()
