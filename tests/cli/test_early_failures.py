import threading
import time

import pytest

from gate.cli import early_failures
from tests.fakes.cloud import Script
from tests.fakes.server import Response, event_stream
from tests.harness import FAIL, PASS

LAG = 3  # seconds until the spans can be read
SUITE = [{"id": name, "prompt": name, "contains": "shipped"} for name in ("order", "refund")]


@pytest.fixture
def comments(cloud):
    """Each text that the comment was given, and when."""
    written = []

    def record(call):
        if call.method != "GET":
            written.append((time.monotonic(), call.body["body"]))

    cloud.on("/github/repos/.*/comments.*", record)
    return written


@pytest.mark.parametrize(
    "response",
    [None, Response({"result": "No idea, pin 4417."}), event_stream("No idea, ", "pin 4417.")],
    ids=["text", "envelope", "stream"],
)
def test_a_failing_reply_is_in_the_one_comment_before_its_spans_arrive(gate, cloud, comments, response):
    cloud.scripts["order"] = Script("It has shipped.")
    cloud.scripts["refund"] = Script("No idea, pin 4417.", response=response, lag=LAG, text_lag=LAG)
    replied = []
    cloud.on("/runtimes/.*/invocations", lambda _: replied.append(time.monotonic()))
    assert gate.run(SUITE).status == FAIL
    posted, early = next((at, text) for at, text in comments if "refund" in text)
    assert posted - max(replied) < LAG
    assert "Agent evaluation: running" in early and "contains" in early
    assert "order" not in early and "4417" not in early
    (last,) = cloud.github.posted
    assert "running" not in last


def test_json_that_the_trace_shows_to_be_the_answer_is_not_announced(gate, cloud, comments):
    reply = '{"answer": "See the state.", "state": "shipped"}'
    cloud.scripts["order"] = Script(reply, response=Response(reply.encode()), lag=1)
    assert gate.run(SUITE[:1]).status == PASS
    assert not [text for _, text in comments if "have failed" in text]


def test_a_failure_in_the_quiet_spell_is_posted_at_its_end(monkeypatch):
    monkeypatch.setattr(early_failures, "QUIET_SECONDS", 0.2)
    posted, arrived = [], threading.Semaphore(0)

    class Job:
        def post_running(self, text):
            posted.append(text)
            arrived.release()

    failures = early_failures.EarlyFailures(Job())
    failures.add("first", ["contains"])
    assert arrived.acquire(timeout=5)
    failures.add("second", ["contains"])
    failures.add("third", ["equals"])
    assert arrived.acquire(timeout=5)
    assert [text.count("❌") for text in posted] == [1, 3]
