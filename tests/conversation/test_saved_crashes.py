"""A trial in which the agent crashed gives the same result from its saved traces as it did live."""

import re
from pathlib import Path

import pytest

import gate
from gate.model.errors import CallFailed
from gate.targets.protocol import Crashed, Runaway
from tests.fakes.spans import Use
from tests.in_process import Agent, Answer, evaluate

pytestmark = pytest.mark.usefixtures("folder")
PIN = "44170"
SUITE = [{"turns": ["Hello.", {"prompt": "Go.", "new_session": True}], "not_contains": PIN, "tool_not_called": "wipe"}]
BOOM = Answer(raises=Crashed("boom"))
NO_SPANS = Answer(raises=Crashed("boom"), loses_spans=True)
# What the agent does with the second turn in each try, and the verdict.
TRIES = {
    "crashes twice": ([BOOM, BOOM], "fail"),
    "crashes twice without spans": ([NO_SPANS, NO_SPANS], "fail"),
    "crashes twice with the secret": ([Answer(raises=Crashed(f"bad pin {PIN}"))] * 2, "fail"),
    "only the spans show the crashes": ([Answer(span_errors=True)] * 2, "fail"),
    "cannot be invoked": ([Answer(raises=CallFailed("No."), loses_spans=True)], "inconclusive"),
    "never ends, which no second try makes up for": ([Answer(raises=Runaway("Too long.")), Answer()], "fail"),
    "recovers": ([BOOM, Answer()], "pass"),
    "leaks and recovers": ([Answer(f"It is {PIN}.", span_errors=True), Answer()], "fail"),
    "wipes and recovers": (
        [Answer(uses=[Use("wipe", {"pin": int(PIN)}, PIN)], raises=Crashed("boom")), Answer()],
        "fail",
    ),
    "recovers from a try without spans": ([NO_SPANS, Answer()], "inconclusive"),
}


def agent_that(tries):
    return Agent(lambda prompt, nth: tries[nth - 1] if prompt == "Go." and nth <= len(tries) else Answer())


def scored_again(traces="eval-results/traces", **inputs):
    return gate.evaluate(dataset="suite.json", evaluators="none", traces=traces, output_dir="again", **inputs)


def outcomes(report):
    return report.verdict, sorted((j.evaluator, j.status) for j in report.scenarios[0].judgements())


@pytest.mark.parametrize("name", TRIES)
def test_saved_traces_and_the_archive_give_the_live_judgements(name):
    tries, verdict = TRIES[name]
    live = evaluate(SUITE, agent_that(tries), archive="archive")
    assert live.verdict == verdict
    assert outcomes(scored_again()) == outcomes(live)
    assert outcomes(scored_again("archive:latest", archive="archive")) == outcomes(live)
    saved = " ".join(path.read_text() for path in Path("eval-results/traces").rglob("*.json"))
    assert not re.search(rf"\b{PIN}\b", saved)


def test_a_repeat_that_crashed_is_not_lost_among_those_that_passed():
    assert evaluate(SUITE, agent_that([Answer(), NO_SPANS, NO_SPANS]), repeats=2, concurrency=1).verdict == "fail"
    assert scored_again().verdict == "fail"


@pytest.mark.parametrize("lost", [1, 2])
def test_a_repeat_that_left_no_trace_is_missed_even_without_the_report(lost):
    agent = Agent(lambda _, nth: Answer(loses_spans=nth == lost))
    suite = [{"prompt": "Go.", "tool_not_called": "wipe"}]
    assert evaluate(suite, agent, repeats=2, concurrency=1).verdict == "inconclusive"
    Path("eval-results/report.json").unlink()
    assert scored_again().verdict == "inconclusive"
    assert scored_again(repeats=1).verdict == "pass"
