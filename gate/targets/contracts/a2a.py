"""The A2A protocol over JSON-RPC, in versions 0.3 and 1.0."""

from base64 import b64decode
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import ClassVar, NamedTuple
from uuid import uuid4

from gate.clients.http import Response
from gate.model.errors import BadInput
from gate.model.turns import Turn
from gate.model.values import Document, Json, as_text, decoded, fingerprint, section
from gate.parsing.sse import read_events
from gate.replies.dialects.a2a import WAITING_STATES, agent_parts, item_of, state_of
from gate.replies.framing import objects
from gate.replies.read import TurnEnding, with_reply
from gate.targets.contracts.http import Contract, Post
from gate.targets.protocol import Message

_UNSUPPORTED = (-32601, -32004, -32009)  # the method, the operation or the version
# The Python SDK for 0.3 gives this refusal the code of any crash, so only its words tell it from one.
_NO_STREAMING = "Streaming is not supported by the agent"
_LONGEST_ERROR = 100_000
# AgentCore's own errors, which may come with the status 200.
_PLATFORM_ERRORS = {
    -32051: (404, "ResourceNotFoundException"),
    -32052: (400, "ValidationException"),
    -32053: (429, "ThrottlingException"),
    -32054: (409, "RetryableConflictException"),
    -32055: (424, "RuntimeClientError"),
}


class _Method(NamedTuple):
    """One way to send a message."""

    name: str
    is_version_1: bool


# The SDK's servers of both versions take 0.3, which needs no header. A stream shows more of what a caller can see.
_METHODS = (
    _Method("message/stream", False),
    _Method("message/send", False),
    _Method("SendStreamingMessage", True),
    _Method("SendMessage", True),
)


@dataclass
class _Context:
    """One conversation, as the server names it."""

    id: str
    waiting_task: str | None = None  # the task that asked the user a question
    interrupts: list[str] = field(default_factory=list)  # Strands' ids of the questions that it asked
    contents: set[str] = field(default_factory=set)  # fingerprints of that task's messages and artifacts so far
    artifacts: list[Document] = field(default_factory=list)  # that task's artifacts so far, as updates


class A2a(Contract):
    """A2A. The version, and whether the agent streams, are learnt from the first prompt that it accepts."""

    title = "A2A"
    path = "/"
    payload_fields: ClassVar = {"metadata": dict, "parts": list}

    def __init__(self) -> None:
        self._method: _Method | None = None
        self._contexts: dict[str, _Context] = {}

    def send(self, message: Message, post: Post) -> Response:
        context = self._contexts.setdefault(message.session_id, _Context(message.session_id))
        if self._method:
            return self._send(self._method, message, context, post)
        for method in _METHODS:
            answer = self._send(method, message, context, post)
            if not (error := _error_in(answer)):
                self._method = method
            if not _proves_that_nothing_ran(error):
                return answer
        raise BadInput(
            "The agent takes none of the methods of A2A 0.3 and 1.0. Check protocol, and the agent's address.",
            detail=as_text(error),
        )

    @staticmethod
    def _send(method: _Method, message: Message, context: _Context, post: Post) -> Response:
        payload, text = message.payload, message.payload["prompt"]
        # Strands takes the answer to an interrupt only as data, and with no other part.
        answers = [{"data": {"interruptResponse": {"interruptId": id, "response": text}}} for id in context.interrupts]
        parts = answers or [{"text": text}, *payload.get("parts", ())]
        sent = {
            "messageId": str(uuid4()),
            "contextId": context.id,
            "role": "ROLE_USER" if method.is_version_1 else "user",
            "parts": [_part(part, method) for part in parts],
        }
        params: Document = {"message": sent | ({"taskId": context.waiting_task} if context.waiting_task else {})}
        if not method.is_version_1:
            params["message"]["kind"], params["configuration"] = "message", {"blocking": True}
        if "metadata" in payload:  # servers differ in which of the two they read
            params["metadata"] = params["message"]["metadata"] = payload["metadata"]
        request = {"jsonrpc": "2.0", "id": str(uuid4()), "method": method.name, "params": params}
        return post(request, {"A2A-Version": "1.0"} if method.is_version_1 else {})

    def read(self, turn: Turn, message: Message, answer: Response, pointer: str | None) -> Turn:
        context = self._contexts.get(message.session_id) or _Context(message.session_id)
        return with_reply(turn, answer.content_type, answer.text, pointer, lambda events: _follow(context, events))

    def for_the_tap(self, payload: Json) -> Json:
        return {"jsonrpc": "2.0", "id": str(uuid4()), "method": "agentcore-eval/tap", **payload}

    def with_status(self, answer: Response) -> Response:
        error = _error_in(answer)
        if not isinstance(code := error.get("code"), int) or code not in _PLATFORM_ERRORS:
            return answer
        status, name = _PLATFORM_ERRORS[code]
        return replace(answer, status=status, headers={"x-amzn-ErrorType": name}, text=as_text(error))

    def forget(self, session_id: str) -> None:
        self._contexts.pop(session_id, None)


def _part(part: Json, method: _Method) -> Json:
    """A part as the method's version writes it: only 0.3 names its kind."""
    if not isinstance(part, dict):
        return part
    content = {key: value for key, value in part.items() if key != "kind"}
    kind = next((key for key in ("text", "data", "file") if key in part), None)
    return content if method.is_version_1 else {"kind": kind} | content


def _error_in(answer: Response) -> Document:
    """The JSON-RPC error, if that is all that the response holds."""
    if len(answer.text) > _LONGEST_ERROR:
        return {}
    bodies = [data for _, data in read_events(answer.text)] if answer.streamed else [answer.text]
    return section(decoded(bodies[0]), "error") if len(bodies) == 1 else {}


def _proves_that_nothing_ran(error: Document) -> bool:
    return error.get("code") in _UNSUPPORTED or error.get("message") == _NO_STREAMING


def _follow(context: _Context, events: list[Json]) -> TurnEnding:
    """Keep what the next prompt needs of a response."""
    items = list(filter(None, map(item_of, events)))
    if not items:
        return TurnEnding(failure="The reply holds no A2A task or message.")
    received = [each for item in items for each in (*_outputs(item), *objects(item.get("history")))]
    for part in (part for each in (*items, *received) for part in agent_parts(each)):
        _decode_text_file(part)
    contents, artifacts = set(map(_key, received)), _artifact_updates(items)
    has_news = any(_key(each) not in context.contents for item in items for each in _outputs(item))
    if context.waiting_task:
        _drop_earlier_turns(items, context.contents, keep_artifacts=not has_news)
    context.id = next((item["contextId"] for item in items if item.get("contextId")), context.id)
    last = next((item for item in reversed(items) if "status" in item), {})
    if state_of(last) in WAITING_STATES:
        context.waiting_task, context.interrupts = last.get("taskId") or last.get("id"), _interrupts(_said_in(last))
        context.contents |= contents
        context.artifacts += artifacts
        return TurnEnding()
    if state_of(last) == "completed" and not (has_news or artifacts):  # a stream does not repeat the task's result
        events[:0] = ({"jsonrpc": "2.0", "result": update} for update in context.artifacts)
    context.waiting_task, context.interrupts, context.contents, context.artifacts = None, [], set(), []
    return TurnEnding()


def _decode_text_file(part: Document) -> None:
    """Put a file's text in place of its base64, so that it is checked and redacted like all that the caller got."""
    holder, key = (section(part, "file"), "bytes") if "file" in part else (part, "raw")
    if isinstance(holder.get(key), str):
        with suppress(ValueError):  # it is not text
            holder[key] = b64decode(holder[key]).decode()


def _artifact_updates(items: list[Document]) -> list[Document]:
    """The artifacts in tasks and updates, each as an update."""
    return [
        {"kind": "artifact-update", "artifact": artifact, "append": item.get("append")}
        for item in items
        for artifact in _artifacts(item)
    ]


def _drop_earlier_turns(items: list[Document], earlier: set[str], *, keep_artifacts: bool) -> None:
    """Take out of a resumed task what the caller already had. Its artifacts stay if they are all that it gives."""
    for item in items:
        for key in item.keys() & ({"history"} if keep_artifacts else {"history", "artifacts"}):
            item[key] = [each for each in objects(item[key]) if _key(each) not in earlier]
        if item is not items[-1] and _key(_said_in(item)) in earlier:
            section(item, "status").pop("message", None)


def _outputs(item: Document) -> list[Document]:
    """The artifacts and the status message of a task or an update."""
    return list(filter(None, [*_artifacts(item), _said_in(item)]))


def _artifacts(item: Document) -> list[Document]:
    return list(filter(None, [*objects(item.get("artifacts")), section(item, "artifact")]))


def _said_in(item: Document) -> Document:
    return section(section(item, "status"), "message")


def _key(content: Document) -> str:
    return fingerprint(content.get("messageId"), content.get("artifactId"), content.get("parts"))


def _interrupts(question: Document) -> list[str]:
    asked = (
        each for part in objects(question.get("parts")) for each in objects(section(part, "data").get("interrupts"))
    )
    return [each["interruptId"] for each in asked if "interruptId" in each]
