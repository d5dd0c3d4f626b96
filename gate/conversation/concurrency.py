"""How many conversations are held with the agent at once."""

import math
import threading
import time
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager
from statistics import median

from gate.clients.pacing import Cancellation

START, CEILING = 25, 100  # when the user sets no concurrency
SAMPLE = 12  # turns from which a usual latency is taken
SLOWDOWN = 1.5  # a rise in latency past this shows that the agent is queueing
HOPELESS = 3  # scenarios that crash under light load too, while none has gone well
QUOTA_WINDOW = 60.0  # seconds in which a model's quota is renewed
LONGEST_RENEWAL = 20  # times the usual latency, since an agent that answers at once has no model to wait for


class ConcurrencyLimit:
    """The number of agent sessions at once: fewer when the agent struggles, more as it copes."""

    def __init__(self, cancellation: Cancellation, most: int | None) -> None:
        """The user's `most` is a ceiling. Without one, the limit grows until the first sign of strain."""
        self._cancellation, self._most = cancellation, most or START
        self._limit = float(self._most)
        self._may_grow = most is None
        self._first_latencies: list[float] = []
        self._recent_latencies: deque[float] = deque(maxlen=2 * SAMPLE)
        self._busy = self._retrying = self._streak = self._crashed_alone = 0
        self._has_coped = False
        self._last_above_start = -math.inf
        self._line: deque[threading.Event] = deque()
        self._lock = threading.Lock()

    @property
    def limit(self) -> int:
        """The current limit. It is halved while a second try is due, so that the gate's own load does not fail it."""
        if self._crashed_alone >= HOPELESS and not self._has_coped:
            return self._most  # load is not the cause, and a hanging agent would be waited for one turn at a time
        return max(1, int(self._limit / (2 if self._retrying else 1)))

    @property
    def _seconds_to_renewal(self) -> float:
        """How much longer the sessions that went beyond START may count against the quota of the agent's model."""
        if self._last_above_start == -math.inf:
            return 0
        window = min(QUOTA_WINDOW, LONGEST_RENEWAL * median(self._first_latencies))
        return max(0, self._last_above_start + window - time.monotonic())

    @contextmanager
    def hold(self, *, second_try: bool = False) -> Iterator[None]:
        """Wait for a place among the sessions, and keep it until the block ends."""
        if second_try and (renewal := self._seconds_to_renewal):
            # If our added load used up the quota, a second try now would crash too, and fail a healthy agent.
            self._cancellation.sleep(renewal)
            second_try = False
        turn = threading.Event()
        with self._lock:
            self._retrying += second_try
            (self._line.appendleft if second_try else self._line.append)(turn)
            self._call_next()
        turn.wait()
        try:
            self._cancellation.check()
            yield
        finally:
            with self._lock:
                self._busy -= 1
                self._retrying -= second_try
                self._call_next()

    def struggled(self) -> None:
        """Lower the limit after throttling or a crash, to the sessions that are still going."""
        with self._lock:
            self._stop_growing()
            if not self._seconds_to_renewal:  # otherwise the added load is the likely cause, and that is now gone
                self._limit = max(1.0, min(self._limit, self._busy - 1))
            self._streak = 0

    def answered(self, latency: float) -> None:
        """Raise the limit past its start after a turn, unless turns have begun to take longer."""
        with self._lock:
            if self._may_grow:
                self._grow(latency)
                self._call_next()

    def coped(self) -> None:
        """Win back some of the limit after a conversation that went well."""
        with self._lock:
            # Cautious after a setback, and bolder the longer nothing goes wrong.
            self._streak, self._has_coped = self._streak + 1, True
            self._limit = min(self._most, self._limit + min(1, self._streak / (4 * self._limit)))

    def _grow(self, latency: float) -> None:
        first, recent = self._first_latencies, self._recent_latencies
        (first if len(first) < 2 * START else recent).append(latency)
        if len(recent) >= SAMPLE and median(recent) > SLOWDOWN * median(first):
            self._stop_growing()
        elif len(first) >= SAMPLE and self._line:
            self._limit = self._most = min(self._most + 1, CEILING)

    def _stop_growing(self) -> None:
        if self._may_grow:
            self._may_grow, self._most = False, START
            self._limit = min(self._limit, START)

    def not_to_blame(self) -> None:
        """Undo the drop after a first crash, since the scenario crashed under light load too."""
        with self._lock:
            self._limit = min(self._most, self._limit + 1)
            self._crashed_alone += 1
            self._call_next()

    def _call_next(self) -> None:
        while self._line and self._busy < self.limit:
            self._busy += 1
            if self._busy > START and self._first_latencies:
                self._last_above_start = time.monotonic()
            self._line.popleft().set()
