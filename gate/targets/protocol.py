"""What the engine asks of the thing under test."""

import re
from dataclasses import dataclass
from typing import Protocol

from gate.model.errors import BadInput, CallFailed, GateError
from gate.model.turns import Turn
from gate.model.values import Json
from gate.suite.model import DirectCall

_THROTTLING = re.compile(
    r"throttl(ed|ing)|too ?many ?(requests|tokens)|(rate|quota).?(limit.?)?(exceeded|reached)|"
    r"rate.?limit(ed|error)|\(429\)",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Message:
    """One prompt on its way to the agent."""

    session_id: str
    prompt: str
    payload: Json  # the request's body: the suite's `payload`, filled in
    trace_id: str
    identity: str | None = None
    actor: str | None = None  # a user id that is new for each try of a scenario, and the same in all its sessions


class CannotStart(GateError):
    """The agent does not come up. That is its own fault, so it fails the run."""


class TurnFailed(CallFailed):
    """A turn that may have run did not give a complete reply."""

    def __init__(self, detail: str, received: Turn | None = None) -> None:
        super().__init__(detail=detail)
        self.received = received  # what had reached the caller by then


class Interrupted(TurnFailed):
    """The connection broke, which need not be the agent's fault."""


class Crashed(TurnFailed):
    """The agent failed during the turn."""


class Overloaded(Crashed):
    """The agent's own model throttled it."""


class Runaway(Crashed):
    """The reply did not end, and is too long to check. It may hold anything, so no other try makes up for it."""


def crash(said: str) -> Crashed:
    """The error for a failure that the agent reported. Only its words tell that its model was throttled."""
    return (Overloaded if _THROTTLING.search(said) else Crashed)(said)


class Rejected(CallFailed):
    """The caller was turned away, with HTTP 401 or 403."""

    def __init__(self, message: str, status: int, *, detail: str = "", by_the_agent: bool = False) -> None:
        super().__init__(message, detail=detail)
        self.status = status
        self.by_the_agent = by_the_agent  # as opposed to the runtime's authorizer


class Target(Protocol):
    """An agent that takes prompts. A subclass needs only `send`, which is called from many threads."""

    @property
    def name(self) -> str | None:
        return None

    @property
    def version(self) -> str | None:
        return None

    def open(self) -> None:
        """Wait until it can take the first prompt."""
        return

    def send(self, message: Message) -> Turn:
        """Send one prompt, once, and return the turn with its reply, or with its `error` if the agent reported one.

        Raises a TurnFailed if the turn may have run without giving a reply, and Rejected if it was refused.
        """

    def call(self, call: DirectCall, identity: str | None) -> Turn:
        """Call a tool straight on the agent's MCP server."""
        raise BadInput("The suite calls an MCP server, and this target has none.")

    def stop(self, session_id: str) -> None:
        """End a session. This may be called more than once."""
        return

    def changes(self) -> list[str]:
        """Why the run may have met more than one version of the agent, if it may have."""
        return []

    def close(self) -> None:
        return None
