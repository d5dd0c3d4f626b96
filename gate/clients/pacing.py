"""Waiting: cancellation, quotas and back-off."""

import math
import threading
import time
from collections import deque
from collections.abc import Callable
from typing import TypeVar

import tenacity

from gate.model.errors import GateError, Throttled, Transient, Unmeasurable

T = TypeVar("T")


class Cancellation:
    """The run's stop signal. Every wait goes through it, so that a cancelled run ends at once."""

    def __init__(self) -> None:
        self.cause: GateError | None = None
        self._stopped = threading.Event()

    def cancel(self, cause: GateError) -> None:
        """Stop the run. The first cause is the one that is reported."""
        self.cause = self.cause or cause
        self._stopped.set()

    def sleep(self, seconds: float) -> None:
        if self._stopped.wait(max(seconds, 0)):
            assert self.cause
            raise Unmeasurable(self.cause.cause, detail=self.cause.detail)

    def check(self) -> None:
        self.sleep(0)


class RateLimiter:
    """A limit on calls to one API, which keeps them within its quota, slows them while it throttles, and retries."""

    ATTEMPTS = 4
    PATIENCE = 75.0  # seconds of unbroken throttling; longer than a per-minute quota takes to renew
    WIDEST_GAP = 1.0

    def __init__(self, cancellation: Cancellation, quota: float = math.inf, window: float = 1.0) -> None:
        self._cancellation, self._quota, self._window = cancellation, quota, window
        self._queue = threading.Lock()
        self._spent: deque[float] = deque()
        self._gap = self._last_start = self._slowed_at = 0.0
        self._throttled_since: float | None = None

    def call(self, request: Callable[[], T], cost: Callable[[], int] = lambda: 1) -> T:
        """Make a request that is safe to repeat. `cost` is its share of the quota, asked before each try."""
        retrying = tenacity.Retrying(
            retry=tenacity.retry_if_exception_type(Transient),
            stop=tenacity.stop_after_attempt(self.ATTEMPTS),
            wait=tenacity.wait_exponential(multiplier=0.25) + tenacity.wait_random(0, 0.1),
            sleep=self._cancellation.sleep,
            reraise=True,
        )
        return retrying(lambda: self.outlast_throttling(request, cost))

    def outlast_throttling(self, request: Callable[[], T], cost: Callable[[], int] = lambda: 1) -> T:
        """Repeat a request only while the service throttles it without running it."""
        while True:
            started = self._admit(cost())
            try:
                result = request()
            except Throttled:
                self._slow_down(started)
                if self._out_of_patience():
                    raise
            else:
                self._throttled_since = None
                return result

    def _out_of_patience(self) -> bool:
        since = self._throttled_since
        return since is not None and time.monotonic() - since > self.PATIENCE

    def _admit(self, cost: int) -> float:
        with self._queue:
            self._cancellation.sleep(0 if self._out_of_patience() else self._last_start + self._gap - time.monotonic())
            while self._spent and len(self._spent) + cost > self._quota:
                # The service sees each call a little later than it was sent.
                self._cancellation.sleep(self._spent.popleft() + self._window * 1.005 - time.monotonic())
            self._last_start = time.monotonic()
            self._gap *= 0.8
            if self._quota < math.inf:
                self._spent.extend([self._last_start] * cost)
            return self._last_start

    def _slow_down(self, started: float) -> None:
        now = time.monotonic()
        self._throttled_since = self._throttled_since or now
        if started >= self._slowed_at:  # calls that were already on their way say nothing about the new pace
            self._gap = min(max(self._gap * 2, 0.05), self.WIDEST_GAP)
            self._slowed_at = now
