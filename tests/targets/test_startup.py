"""Agents that are slow to start, that cannot start, or that AWS has quarantined."""

import itertools

import pytest

from gate.targets import startup
from tests.fakes.cloud import ENDPOINT, INVOKE, RUNTIME, TAP_KEY, Script
from tests.fakes.server import aws_error
from tests.harness import FAIL, INCONCLUSIVE, PASS

TIMED_OUT = aws_error(424, "RuntimeClientError", "Runtime initialization time exceeded. Please make sure that…")
FAILED = aws_error(424, "RuntimeClientError", "An error occurred when starting the runtime")
PROMPTS = [f"tea {number}?" for number in range(6)]


@pytest.mark.parametrize("tap_key", [None, TAP_KEY])
def test_an_agent_that_cannot_start_fails_within_a_few_tries(gate, cloud, tap_key):
    cloud.on(INVOKE, TIMED_OUT)

    outcome = gate.run(PROMPTS, concurrency=1, tap_key=tap_key)

    assert outcome.status == FAIL
    assert "cannot start" in outcome.reasons
    assert len(cloud.received(INVOKE)) == startup.MOST_FAILED_STARTS


def test_an_error_on_starting_is_a_failure_only_once_the_grace_is_over(gate, cloud, monkeypatch):
    cloud.first(4, INVOKE, FAILED)
    assert gate.run(["tea?"]).status == PASS

    monkeypatch.setattr(startup, "GRACE", 0.1)
    cloud.on(INVOKE, FAILED)
    assert gate.run(["tea?"]).status == FAIL


def test_a_session_that_is_in_a_long_turn_is_heard_before_the_agent_is_said_not_to_start(gate, cloud):
    cloud.scripts["slow?"] = Script(seconds=2)
    refusals = [TIMED_OUT] * startup.MOST_FAILED_STARTS
    cloud.on(INVOKE, lambda call: refusals.pop() if refusals and call.body["prompt"] == "unlucky?" else None)
    assert gate.run(["slow?", "unlucky?"]).status == PASS


def test_sessions_that_all_fail_to_start_do_not_wait_for_each_other(gate, cloud):
    cloud.on(INVOKE, TIMED_OUT)
    assert gate.run(PROMPTS).status == FAIL
    assert len(cloud.received(INVOKE)) <= startup.MOST_FAILED_STARTS * len(PROMPTS)


def test_a_healthy_agent_whose_start_times_out_now_and_then_passes(gate, cloud):
    answers = itertools.chain([TIMED_OUT] * 2, [None], [TIMED_OUT] * 4, itertools.repeat(None))
    cloud.on(INVOKE, lambda _: next(answers))
    assert gate.run(PROMPTS, concurrency=1).status == PASS


@pytest.mark.parametrize("status", ["QUARANTINING", "QUARANTINED"])
@pytest.mark.parametrize("route", [RUNTIME, ENDPOINT])
def test_a_quarantined_runtime_is_not_invoked(gate, cloud, route, status):
    cloud.on(route, cloud.runtime(liveVersion="3", quarantineStatus=status))

    outcome = gate.run(["tea?"])

    assert (outcome.status, cloud.received(INVOKE)) == (INCONCLUSIVE, [])
    assert status in outcome.reasons


def test_the_end_of_a_quarantine_is_waited_for(gate, cloud):
    cloud.first(1, RUNTIME, cloud.runtime(quarantineStatus="UNQUARANTINING"))
    outcome = gate.run(["tea?"])
    assert outcome.status == PASS
    assert "quarantine is being lifted" in outcome.log
