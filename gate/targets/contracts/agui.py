"""The AG-UI protocol, in which the caller keeps the conversation and sends all of it with each prompt."""

from contextlib import suppress
from copy import deepcopy
from dataclasses import dataclass, field
from typing import ClassVar
from uuid import uuid4

from gate.clients.http import Response
from gate.model.turns import Turn
from gate.model.values import Document, Json, as_text, section
from gate.replies.framing import objects
from gate.replies.read import TurnEnding, with_reply
from gate.targets.contracts.http import Contract, Post, beside_the_prompt
from gate.targets.contracts.json_patch import patched
from gate.targets.protocol import Message


@dataclass
class _Thread:
    """One conversation, as a front end would hold it."""

    messages: dict[str, Document] = field(default_factory=dict)  # by id
    state: Json = None
    interrupts: list[Json] = field(default_factory=list)  # the ids of the questions that the agent waits on
    own_tools: set[Json] = field(default_factory=set)  # the tools that the caller, and not the agent, runs

    @property
    def calls_for_the_caller(self) -> list[Json]:
        """The ids of the calls to the caller's tools that have no result yet."""
        messages = self.messages.values()
        answered = [message.get("toolCallId") for message in messages]
        calls = (call for message in messages for call in objects(message.get("toolCalls")))
        own = (call.get("id") for call in calls if str(section(call, "function").get("name")) in self.own_tools)
        return [call for call in own if call not in answered]

    def add(self, **message: Json) -> Document:
        message["id"] = str(message.get("id") or uuid4())
        return self.messages.setdefault(message["id"], message)


class AgUi(Contract):
    """AG-UI over server-sent events. A prompt that follows an interrupt, or a call to the caller's tool, answers it."""

    title = "AG-UI"
    payload_fields: ClassVar = {
        "state": object,
        "forwardedProps": object,
        "context": list,
        "tools": list,
    }

    def __init__(self) -> None:
        self._threads: dict[str, _Thread] = {}

    def send(self, message: Message, post: Post) -> Response:
        fields, text = beside_the_prompt(message), message.payload["prompt"]
        thread = self._threads.setdefault(message.session_id, _Thread())
        thread.own_tools = {str(tool.get("name")) for tool in objects(fields.get("tools"))}
        if thread.state is None:  # the payload's state is where the conversation starts
            thread.state = deepcopy(fields.get("state", {}))
        request: Document = {"threadId": message.session_id, "runId": str(uuid4()), "tools": [], "context": []}
        request |= {"forwardedProps": {}} | fields | {"state": thread.state}
        if thread.interrupts:
            request["resume"] = [{"interruptId": id, "status": "resolved", "payload": text} for id in thread.interrupts]
        elif calls := thread.calls_for_the_caller:
            for call in calls:
                thread.add(role="tool", toolCallId=call, content=text)
        else:
            thread.add(role="user", content=text)
        return post(request | {"messages": list(thread.messages.values())}, {"Accept": "text/event-stream"})

    def read(self, turn: Turn, message: Message, answer: Response, pointer: str | None) -> Turn:
        thread = self._threads.get(message.session_id) or _Thread()
        return with_reply(turn, answer.content_type, answer.text, pointer, lambda events: _Run(thread).follow(events))

    def forget(self, session_id: str) -> None:
        self._threads.pop(session_id, None)


class _Run:
    """One run's events, applied to its thread."""

    def __init__(self, thread: _Thread) -> None:
        self._thread = thread
        self._sent = {key: _substance(message) for key, message in thread.messages.items()}
        self._pieces: dict[int, tuple[Document, str, list[str]]] = {}  # each text that is being streamed
        self._message_id: Json = str(uuid4())  # a chunk without an id continues the last one
        self._calls: dict[str, Document] = {}

    def follow(self, events: list[Json]) -> TurnEnding:
        """Bring the thread up to date, and take the caller's own history out of the events that echo it."""
        own = [event for event in objects(events) if not event.get("subagentRunId")]
        for event in own:
            self._apply(event)
        for holder, key, pieces in self._pieces.values():
            holder[key] = "".join(pieces)
        if not any(event.get("type") == "RUN_FINISHED" for event in own):
            return TurnEnding(failure="The reply ends before RUN_FINISHED.")
        return TurnEnding(paused=bool(self._thread.calls_for_the_caller))

    def _apply(self, event: Document) -> None:
        thread = self._thread
        match event:
            case {"type": "RUN_STARTED", "input": dict(echoed)}:
                echoed["messages"] = self._without_history(echoed.get("messages"))
            case {"type": "TEXT_MESSAGE_START" | "TEXT_MESSAGE_CONTENT" | "TEXT_MESSAGE_CHUNK"}:
                self._add_text(event)
            case {"type": "TOOL_CALL_START" | "TOOL_CALL_ARGS" | "TOOL_CALL_CHUNK"}:
                self._append(self._function_of(event), "arguments", event)
            case {"type": "TOOL_CALL_RESULT"}:
                content, call = as_text(event.get("content", "")), event.get("toolCallId")
                self._add(event.get("messageId"), role="tool", toolCallId=call, content=content)
            case {"type": "MESSAGES_SNAPSHOT", "messages": list(messages)}:
                thread.messages = {str(message.get("id")): message for message in deepcopy(objects(messages))}
                event["messages"] = self._without_history(messages)
            case {"type": "STATE_SNAPSHOT", "snapshot": state}:
                thread.state = deepcopy(state)
            case {"type": "STATE_DELTA", "delta": list(operations)}:
                with suppress(LookupError, TypeError, ValueError):  # a front end, too, keeps its state and goes on
                    thread.state = patched(thread.state, deepcopy(objects(operations)))
            case {"type": "RUN_FINISHED"}:
                thread.interrupts = [each.get("id") for each in objects(section(event, "outcome").get("interrupts"))]

    def _add_text(self, event: Document) -> None:
        """Add text to its message, and give the event the id and the role that only an earlier one stated."""
        event["messageId"] = self._message_id = event.get("messageId") or self._message_id
        message = self._add(self._message_id, role=event.get("role") or "assistant")
        if message.get("role") != "assistant":
            event["role"] = message.get("role")
        self._append(message, "content", event)

    def _add(self, message_id: Json, **message: Json) -> Document:
        """This run's message with this id. Some servers use the same ids in every run."""
        is_taken = str(message_id) in self._sent
        return self._thread.add(id=f"{message_id}-{len(self._sent)}" if is_taken else message_id, **message)

    def _function_of(self, event: Document) -> Document:
        """The name and arguments of the call that an event is about, which is added to the thread if it is new."""
        key = str(event.get("toolCallId") or next(reversed(self._calls), uuid4()))
        if key not in self._calls:
            self._calls[key] = {"name": event.get("toolCallName"), "arguments": ""}
            parent = self._add(event.get("parentMessageId"), role="assistant")
            others = [call for call in objects(parent.get("toolCalls")) if call.get("id") != key]
            parent["toolCalls"] = [*others, {"id": key, "type": "function", "function": self._calls[key]}]
        return self._calls[key]

    def _append(self, holder: Document, key: str, event: Document) -> None:
        _, _, pieces = self._pieces.setdefault(id(holder), (holder, key, [as_text(holder.get(key) or "")]))
        pieces.append(as_text(event.get("delta") or ""))

    def _without_history(self, messages: Json) -> list[Document]:
        return [each for each in objects(messages) if self._sent.get(str(each.get("id"))) != _substance(each)]


def _substance(message: Document) -> tuple[Json, Json]:
    return message.get("content") or "", [call.get("id") for call in objects(message.get("toolCalls"))]
