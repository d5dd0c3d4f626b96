import threading

import pytest

from gate.clients.pacing import Cancellation
from gate.conversation.concurrency import CEILING, START, ConcurrencyLimit


def crowded(most=None):
    """A limit with conversations waiting in line."""
    limit = ConcurrencyLimit(Cancellation(), most)
    limit._line.append(threading.Event())
    return limit


def test_it_grows_to_its_ceiling_while_latency_holds():
    limit = crowded()
    assert limit.limit == START
    for _ in range(200):
        limit.coped(5)
    assert limit.limit == CEILING


def test_a_number_that_the_user_gives_is_a_ceiling():
    limit = crowded(30)
    for _ in range(200):
        limit.coped(5)
    assert limit.limit == 30


@pytest.mark.parametrize("strain", [lambda limit: limit.struggled(), lambda limit: [limit.coped(9) for _ in range(24)]])
def test_after_any_strain_it_stays_where_it_started(strain):
    limit = crowded()
    for _ in range(60):
        limit.coped(5)
    strain(limit)
    for _ in range(500):
        limit.coped(5)
    assert limit.limit == START
