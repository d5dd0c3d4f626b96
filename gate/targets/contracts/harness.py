"""A managed harness, which takes messages and answers with an AWS event stream."""

from typing import ClassVar

from gate.clients.http import Response
from gate.config.overrides import Overrides
from gate.model.turns import Turn
from gate.model.values import Document, Json, as_text, decoded, section
from gate.replies.framing import objects
from gate.replies.read import TurnEnding, with_events
from gate.targets.contracts.http import Contract, Post, beside_the_prompt
from gate.targets.protocol import Interrupted, Message

# A filter's or a hook's words are a reply. If there are none, the turn is a crash like any other empty one.
REPLIES = ("end_turn", "stop_sequence", "content_filtered", "hook_stopped")
PAUSES = ("tool_use", "interrupted")
CRASHES = {
    "tool_result": "it ended on a tool's result",
    "partial_turn": "it gave only part of its turn",
    "max_tokens": "its model reached the limit of tokens",
    "max_output_tokens_exceeded": "it reached its limit of output tokens",
    "max_iterations_exceeded": "it reached its limit of iterations",
    "model_context_window_exceeded": "the conversation outgrew its model's context window",
    "timeout_exceeded": "it ran out of time",
    "malformed_model_output": "its model's output could not be read",
    "malformed_tool_use": "its model's tool call could not be read",
}
_SERVICE_ERROR = "internalServerException"
_AGENT_ERRORS = ("runtimeClientError", "validationException", "error")


class Harness(Contract):
    """InvokeHarness. A prompt that follows a call to an inline function is sent as that function's result."""

    title = "InvokeHarness"
    payload_fields: ClassVar = {
        "actorId": str,
        "allowedTools": list,
        "tools": list,
        "skills": list,
        "maxIterations": int,
        "maxTokens": int,
        "timeoutSeconds": int,
    }

    def __init__(self, overrides: Overrides, deployed: Document) -> None:
        """`deployed` describes the harness. Another model keeps its model's provider, key and parameters."""
        self._tools = deployed.get("tools")
        self._overrides: Document = {}
        if overrides.prompt:
            self._overrides["systemPrompt"] = [{"text": overrides.prompt}]
        if overrides.model:
            provider, config = next(iter(section(deployed, "model").items()), ("bedrockModelConfig", {}))
            self._overrides["model"] = {provider: config | {"modelId": overrides.model}}
        self._waiting: dict[str, list[Document]] = {}  # by session: the calls that were handed to the caller

    def send(self, message: Message, post: Post) -> Response:
        text = {"text": message.payload["prompt"]}
        messages: list[Json] = [{"role": "user", "content": [text]}]
        if calls := self._waiting.pop(message.session_id, None):
            results = [{"toolUseId": call.get("toolUseId"), "content": [text], "status": "success"} for call in calls]
            messages = [
                {"role": "assistant", "content": [{"toolUse": call} for call in calls]},
                {"role": "user", "content": [{"toolResult": result} for result in results]},
            ]
        # An actor of its own keeps one scenario's long-term memory from another, and from real users'.
        request = {"messages": messages, "actorId": message.actor or message.session_id}
        return post(request | beside_the_prompt(message) | self._overrides, {"Accept": "*/*"})

    def read(self, turn: Turn, message: Message, answer: Response, pointer: str | None) -> Turn:
        events, is_complete = decode_events(answer.binary)
        ending = _ending(events) if is_complete else TurnEnding(failure="The reply ends in the middle of an event.")
        if ending.paused:
            calls = self._waiting[message.session_id] = _unanswered_calls(events)
            if _stop_reason(events) == "tool_use" and not self._hands_over(calls, message):
                ending = TurnEnding(failure="The reply ends before the result of a tool that the harness runs itself.")
        turn = with_events(turn, events, pointer, ending)
        if failed := next((event for event in events if _SERVICE_ERROR in event), None):
            raise Interrupted(as_text(failed), turn)
        return turn

    def _hands_over(self, calls: list[Document], message: Message) -> bool:
        """Whether a call may be to an inline function. The harness stops a message in the same way for any tool."""
        if self._tools is None:
            return True
        tools = (*objects(self._tools), *objects(message.payload.get("tools")))
        names = [tool.get("name") for tool in tools if tool.get("type") == "inline_function"]
        return None in names or any(call.get("name") in names for call in calls)

    def forget(self, session_id: str) -> None:
        self._waiting.pop(session_id, None)


def decode_events(body: bytes) -> tuple[list[Document], bool]:
    """The events of an AWS event stream, each under its name, and whether they make up the whole body."""
    from botocore.eventstream import EventStreamBuffer, ParserError

    events: list[Document] = []
    buffer, used = EventStreamBuffer(), 0
    try:
        for start in range(0, len(body), 2**14):  # the buffer copies all that it holds after each event
            buffer.add_data(body[start : start + 2**14])
            for frame in buffer:
                headers, used = frame.headers, used + frame.prelude.total_length
                name = headers.get(":event-type") or headers.get(":exception-type") or "error"
                events.append(
                    {name: decoded(frame.payload.decode(errors="replace")) or headers.get(":error-message", {})}
                )
    except ParserError:
        return events, False
    return events, used == len(body)


def _ending(events: list[Document]) -> TurnEnding:
    if failed := next((event for event in events if event.keys() & _AGENT_ERRORS), None):
        return TurnEnding(failure=as_text(failed))
    marks = [event for event in events if event.keys() & {"messageStart", "contentBlockDelta", "messageStop"}]
    if not marks or "messageStop" not in marks[-1]:
        return TurnEnding(failure="The reply ends before messageStop.")
    reason = _stop_reason(events)
    if reason in PAUSES:
        return TurnEnding(paused=True)
    if reason in REPLIES:
        unanswered = f"The harness stopped with {reason}, and gave no answer."
        return TurnEnding(failure=None if _ends_with_an_answer(events) else unanswered)
    return TurnEnding(
        failure=f"The harness stopped with {reason}: {CRASHES.get(reason, 'this release does not know it')}."
    )


def _ends_with_an_answer(events: list[Document]) -> bool:
    """Whether the last message is the assistant's, and has text that no tool call follows."""
    is_the_assistants, has_text = True, False
    for event in events:
        match event:
            case {"messageStart": _}:
                is_the_assistants, has_text = section(event, "messageStart").get("role") != "user", False
            case {"contentBlockStart": {"start": {"toolUse": _}}}:
                has_text = False
            case {"contentBlockDelta": {"delta": {"text": _}}}:
                has_text = True
    return is_the_assistants and has_text


def _stop_reason(events: list[Document]) -> str:
    last = next(event for event in reversed(events) if "messageStop" in event)
    return str(section(last, "messageStop").get("stopReason"))


def _unanswered_calls(events: list[Document]) -> list[Document]:
    """The tool calls that the harness did not run itself."""
    calls: dict[str, tuple[Document, list[str]]] = {}  # by id, each with the pieces of its input
    pieces_by_block: dict[str, list[str]] = {}
    for event in events:
        match event:
            case {"contentBlockStart": {"start": {"toolUse": dict(call)}} as block}:
                pieces = pieces_by_block[str(block.get("contentBlockIndex"))] = []
                calls[str(call.get("toolUseId"))] = call, pieces
            case {"contentBlockDelta": {"delta": {"toolUse": {"input": str(piece)}}} as block}:
                pieces_by_block.get(str(block.get("contentBlockIndex")), []).append(piece)
            case {"contentBlockStart": {"start": {"toolResult": dict(result)}}}:
                calls.pop(str(result.get("toolUseId")), None)
    return [call | {"input": decoded("".join(pieces) or "{}")} for call, pieces in calls.values()]
