"""Telling an agent that is slow to start from one that cannot start."""

import re
import threading
import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager

from gate.model.errors import CallFailed
from gate.targets.protocol import CannotStart, Crashed

MOST_FAILED_STARTS = 3
GRACE = 60.0  # seconds for which a runtime may still refuse to start after its endpoint is ready
# AgentCore gives all of these the status 424 and one error code, so only its words tell them apart.
_SERVER_ANSWERED = re.compile(r"received error", re.IGNORECASE)
_TIMED_OUT = re.compile(r"initiali[sz]ation time exceeded", re.IGNORECASE)
_FAILED = re.compile(r"when starting", re.IGNORECASE)
_UNDER_WAY = re.compile(r"is starting|not (yet )?ready|initiali[sz]", re.IGNORECASE)


class Starting(CallFailed):
    """Nothing ran, since the runtime is not up yet."""


class StartFailed(Starting):
    """The session's container did not come up. A runtime that was only just deployed may say this too."""


class StartTimedOut(StartFailed):
    """AgentCore stopped waiting for the session's container. Healthy agents meet this now and then."""


def start_error(message: str) -> Starting | None:
    """The error for a 424 that is about the runtime's start, or None if it is about something else."""
    if _SERVER_ANSWERED.search(message):
        return None
    kinds = ((_TIMED_OUT, StartTimedOut), (_FAILED, StartFailed), (_UNDER_WAY, Starting))
    for pattern, kind in kinds:
        if pattern.search(message):
            return kind("AgentCore says that it has not started.", detail=message)
    return None


class Startup:
    """What one run has seen of an agent's starts. One session that starts shows that any can."""

    def __init__(self, name: str) -> None:
        self._name = name
        self._has_started = False
        self._failures: dict[str, list[float]] = defaultdict(list)  # their times, by session
        self._final_error: str | None = None  # set once one session has failed too often
        self._under_way = 0  # invocations, any of which may yet show that the agent starts
        self._lock = threading.Lock()

    @contextmanager
    def attempt(self, session_id: str) -> Iterator[None]:
        """Wrap one invocation. Raises CannotStart once another try would only cost time."""
        try:
            with self._counted():
                yield
        except StartFailed as error:
            times = self._failures[session_id]
            times.append(time.monotonic())
            is_past_grace = isinstance(error, StartTimedOut) or times[-1] - times[0] >= GRACE
            if len(times) >= MOST_FAILED_STARTS and is_past_grace:
                self._final_error = error.detail
            with self._lock:
                self._raise_if_hopeless()
            raise

    @contextmanager
    def _counted(self) -> Iterator[None]:
        """Count an invocation while it is under way, and note whether it shows that the agent has started."""
        with self._lock:
            self._raise_if_hopeless()
            self._under_way += 1
        try:
            yield
            self._has_started = True
        except Crashed:  # only an agent that is running can crash
            self._has_started = True
            raise
        finally:
            with self._lock:
                self._under_way -= 1

    def _raise_if_hopeless(self) -> None:
        if self._final_error and not self._has_started:
            if self._under_way:  # a session that has started gives no sign of it until its first turn ends
                raise Starting("AgentCore says that it has not started.", detail=self._final_error)
            cause = f"{self._name} cannot start. Look in its logs for an error on import."
            raise CannotStart(cause, detail=self._final_error)
