import threading
import time

import pytest

from gate.clients.pacing import Cancellation
from gate.conversation.concurrency import CEILING, HOPELESS, START, ConcurrencyLimit
from gate.targets.protocol import Crashed
from tests.in_process import Agent, Answer, evaluate


def crowded(most=None):
    """A limit with conversations waiting in line."""
    limit = ConcurrencyLimit(Cancellation(), most)
    limit._line.extend(threading.Event() for _ in range(2 * CEILING))
    return limit


def test_it_grows_to_its_ceiling_while_latency_holds():
    limit = crowded()
    assert limit.limit == START
    for _ in range(200):
        limit.answered(5)
    assert limit.limit == CEILING


def test_a_number_that_the_user_gives_is_a_ceiling():
    limit = crowded(30)
    for _ in range(200):
        limit.answered(5)
    assert limit.limit == 30


@pytest.mark.parametrize(
    "strain", [lambda limit: limit.struggled(), lambda limit: [limit.answered(9) for _ in range(24)]]
)
def test_after_any_strain_it_stays_where_it_started(strain):
    limit = crowded()
    for _ in range(60):
        limit.answered(5)
    strain(limit)
    for _ in range(500):
        limit.answered(5)
        limit.coped()
    assert limit.limit == START


def test_an_agent_that_fails_under_any_load_is_not_waited_for_one_turn_at_a_time():
    limit = ConcurrencyLimit(Cancellation(), None)
    limit.struggled()
    assert limit.limit == 1
    for _ in range(HOPELESS):
        limit.not_to_blame()
    limit.struggled()
    assert limit.limit == START
    limit.coped()
    assert limit.limit == 1


class Metered(Agent):
    """An agent whose model serves 250 turns in any two seconds, which 25 sessions stay within. Past that it crashes."""

    def __init__(self):
        super().__init__(self._answer)
        self._starts, self._busy, self.most_at_once = [], [], 0

    def _answer(self, *_):
        if sum(start > time.monotonic() - 2 for start in self._starts) >= 250:
            return Answer(raises=Crashed("Internal Server Error"))
        self._starts.append(time.monotonic())
        self._busy.append(None)
        self.most_at_once = max(self.most_at_once, len(self._busy))
        time.sleep(0.25)
        self._busy.pop()
        return "Fine."

    def send(self, message):
        return super().send(message).replace(seconds=0.11)  # so that the gate takes the quota's window for 2.2 s


def test_an_agent_whose_quota_the_added_load_used_up_still_passes(folder):
    suite = [{"prompt": f"p{n}", "contains": "fine"} for n in range(300)]
    assert evaluate(suite, agent := Metered(), span_source=None, traces="none").verdict == "pass"
    assert agent.most_at_once > START


def test_it_does_not_grow_for_a_suite_with_a_time_budget(folder):
    suite = [{"prompt": f"p{n}", "max_seconds": 5} for n in range(100)]
    evaluate(suite, agent := Metered(), span_source=None, traces="none")
    assert agent.most_at_once <= START
