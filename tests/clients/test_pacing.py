"""On a clock that only sleeping moves."""

import pytest

from gate.clients import pacing
from gate.clients.pacing import Cancellation, RateLimiter
from gate.model.errors import Throttled, Transient, Unmeasurable


class Clock(Cancellation):
    now = 1000.0

    def sleep(self, seconds):
        self.now += max(seconds, 0)

    def monotonic(self):
        return self.now


@pytest.fixture
def clock(monkeypatch):
    monkeypatch.setattr(pacing, "time", fake := Clock())
    return fake


def service(clock, limit):
    """Takes so many calls in any minute."""
    accepted, refused = [], []

    def request():
        if sum(at > clock.now - 60 for at in accepted) >= limit:
            refused.append(clock.now)
            raise Throttled
        accepted.append(clock.now)

    return request, accepted, refused


def test_a_known_quota_is_used_in_full_and_never_exceeded(clock):
    request, accepted, refused = service(clock, 100)
    pace = RateLimiter(clock, 100, 60)
    for _ in range(300):
        pace.call(request)
    assert not refused
    assert accepted[-1] - accepted[0] < 122


def test_a_smaller_quota_is_found_and_nothing_is_lost(clock):
    request, accepted, refused = service(clock, 100)
    pace = RateLimiter(clock, 1200, 60)
    for _ in range(500):
        pace.call(request)
    assert accepted[-1] - accepted[0] < 1.25 * 240
    assert len(refused) < len(accepted)


@pytest.mark.parametrize("error", [Throttled, Transient])
def test_retrying_has_an_end(clock, error):
    def request():
        raise error

    with pytest.raises(error):
        RateLimiter(clock).call(request)
    assert 1 < clock.now - 1000 < RateLimiter.PATIENCE + 5


def test_a_cancellation_ends_every_wait():
    cancellation = Cancellation()
    cancellation.cancel(Unmeasurable("cancelled"))
    with pytest.raises(Unmeasurable, match="cancelled"):
        RateLimiter(cancellation).call(lambda: None)
