"""What the engine asks of the place that a live session's spans come from."""

from collections.abc import Sequence
from typing import Protocol

from gate.model.errors import BadInput
from gate.model.turns import Turn
from gate.suite.stubs import Stubs
from gate.traces.session import Session


class SpanSource(Protocol):
    """A source of spans. A subclass needs only `collect`, which is called from many threads."""

    outlives_sessions: bool = False  # whether a session's spans can still be read after it is stopped
    takes_stubs: bool = False  # whether it can arm stubs in the agent

    def open(self) -> None:
        """Find out, before any prompt is paid for, whether spans could ever be read."""
        return

    def watch(self, session_id: str, trace_id: str) -> None:
        """Take note that a turn is about to be sent."""
        return

    def arm_stubs(self, session_id: str, stubs: Stubs) -> None:
        """Give the agent a session's stubs, before its first prompt. Raises StubsUnconfirmed unless it takes them."""
        raise BadInput("The suite has stubs, and this source of spans cannot arm them.")

    def confirm_stubs(self, session_id: str) -> None:
        """Raise StubsUnconfirmed if the session's stubs have not held."""
        return

    def collect(self, session_id: str, sent: Sequence[Turn], patience: float | None = None) -> Session:
        """The session once it is complete, or with its gaps after `patience` seconds or the source's own timeout."""

    def forget(self, session_id: str) -> None:
        """Free whatever is kept for a session."""
        return
