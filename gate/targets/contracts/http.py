"""AgentCore's HTTP contract, which the other contracts build on."""

from collections.abc import Callable, Mapping
from typing import ClassVar

from gate.clients.http import Response
from gate.model.errors import BadInput, listing
from gate.model.turns import Turn
from gate.model.values import Json
from gate.replies.read import with_reply
from gate.targets.protocol import Message

Post = Callable[[Json, Mapping[str, str]], Response]  # makes one request, with this body and these headers


class Contract:
    """How prompts and replies travel. Over plain HTTP, the suite's payload is the whole request.

    One instance serves all of a run's sessions, and each session is used by one thread at a time.
    """

    title: ClassVar[str] = "HTTP"
    path: ClassVar[str] = "/invocations"
    # What a payload may hold beside `prompt`, with the type of each. None allows anything.
    payload_fields: ClassVar[Mapping[str, type] | None] = None

    @classmethod
    def check_payload(cls, payload: Json, where: str) -> None:
        """Refuse a payload of which some part would not reach the agent."""
        if (fields := cls.payload_fields) is None:
            return
        given = payload if isinstance(payload, dict) else {}
        remedy = f"Put the user's text under prompt. The other keys that can be sent are {listing(fields, 20)}."
        if unknown := [key for key in given if key != "prompt" and key not in fields]:
            raise BadInput(f"{where}: {listing(unknown)} cannot be sent to an agent over {cls.title}. {remedy}")
        if not isinstance(given.get("prompt"), str):
            raise BadInput(f"{where}: an agent over {cls.title} takes text. {remedy}")
        for key, kind in fields.items():
            if key in given and not isinstance(given[key], kind):
                wanted = {dict: "a mapping", list: "a list", int: "a whole number", str: "text"}[kind]
                raise BadInput(f"{where}: {key} should be {wanted} for an agent over {cls.title}.")

    def send(self, message: Message, post: Post) -> Response:
        """Send a prompt so that the agent runs it once."""
        return post(message.payload, {})

    def read(self, turn: Turn, message: Message, answer: Response, pointer: str | None) -> Turn:
        """The turn with what the response held. Whatever the session's next prompt needs of it is kept."""
        return with_reply(turn, answer.content_type, answer.text, pointer)

    def for_the_tap(self, payload: Json) -> Json:
        """A request for the tap in a form that AgentCore forwards, and that the agent cannot take for a prompt."""
        return payload

    def with_status(self, answer: Response) -> Response:
        """AgentCore's answer, with the HTTP status that it would have had under the HTTP contract."""
        return answer

    def forget(self, session_id: str) -> None:
        """Drop what was kept of a session."""


def beside_the_prompt(message: Message) -> dict[str, Json]:
    """The fields of a checked payload, other than the prompt."""
    return {key: value for key, value in message.payload.items() if key != "prompt"}
