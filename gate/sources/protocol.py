"""What the pipeline asks of the place that a live session's spans come from."""

from collections.abc import Sequence
from typing import Protocol

from gate.clients.http import Caller
from gate.model.turns import Turn
from gate.traces.session import Session


class SpanSource(Protocol):
    def watch(self, session_id: str, trace_id: str) -> None:
        """A turn is about to be sent."""

    def collect(self, session_id: str, sent: Sequence[Turn], caller: Caller) -> Session:
        """The session once it is whole, or with its gaps once there is no point in waiting."""

    def forget(self, session_id: str) -> None: ...
