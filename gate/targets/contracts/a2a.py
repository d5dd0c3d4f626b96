"""The A2A protocol over JSON-RPC, in versions 0.3 and 1.0."""

from dataclasses import dataclass, field, replace
from typing import ClassVar, NamedTuple
from uuid import uuid4

from gate.clients.http import Response
from gate.model.errors import BadInput
from gate.model.turns import Turn
from gate.model.values import Document, Json, as_text, decoded, fingerprint, section
from gate.parsing.sse import read_events
from gate.replies.dialects.a2a import WAITING_STATES, item_of, state_of
from gate.replies.framing import objects
from gate.replies.read import Ending, with_reply
from gate.targets.contracts.http import Contract, Post
from gate.targets.protocol import Message

_UNSUPPORTED = (-32601, -32004, -32009)  # the method, the operation or the version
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
    earlier: set[str] = field(default_factory=set)  # fingerprints of the messages of earlier turns
    artifacts: set[str] = field(default_factory=set)  # the ids of those that earlier turns made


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
            if error.get("code") not in _UNSUPPORTED:  # only then is it certain that nothing ran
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


def _follow(context: _Context, events: list[Json]) -> Ending:
    """Keep what the next prompt needs, and take what earlier turns said out of a task that is resumed."""
    items = list(filter(None, map(item_of, events)))
    messages: set[str] = set()
    artifacts: set[str] = set()
    context.waiting_task, context.interrupts = None, []
    for item in items:
        context.id = item.get("contextId") or context.id
        status = section(item, "status")
        if status:
            is_waiting = state_of(item) in WAITING_STATES
            context.waiting_task = (item.get("taskId") or item.get("id")) if is_waiting else None
            context.interrupts = _interrupts(section(status, "message")) if is_waiting else []
        history = objects(item.get("history"))
        messages.update(map(_message_key, [*history, section(status, "message")]))
        artifacts.update(_artifact_key(each) for each in [*objects(item.get("artifacts")), section(item, "artifact")])
        if history:
            item["history"] = [each for each in history if _message_key(each) not in context.earlier]
        if item is not items[-1] and _message_key(section(status, "message")) in context.earlier:
            status.pop("message", None)
        if "artifacts" in item:
            made = objects(item["artifacts"])
            item["artifacts"] = [each for each in made if _artifact_key(each) not in context.artifacts]
    context.earlier |= messages
    context.artifacts |= artifacts
    return Ending(failure=None if items else "The reply holds no A2A task or message.")


def _message_key(message: Document) -> str:
    return fingerprint(message.get("messageId"), message.get("parts"))


def _artifact_key(artifact: Document) -> str:
    return fingerprint(artifact.get("artifactId"), artifact.get("parts"))


def _interrupts(question: Document) -> list[str]:
    asked = (
        each for part in objects(question.get("parts")) for each in objects(section(part, "data").get("interrupts"))
    )
    return [each["interruptId"] for each in asked if "interruptId" in each]
