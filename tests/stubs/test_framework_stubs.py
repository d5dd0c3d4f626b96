"""`stubbable` in every framework of the conformance suite. `make conformance` installs them and runs this."""

import os
from dataclasses import replace
from pathlib import Path

import pytest

from tests.conformance import live
from tests.conformance.setups import SETUPS
from tests.stubs.real_agents import FIND, asking, assert_no_stub_crosses, calls_in, running

pytestmark = [pytest.mark.frameworks, pytest.mark.usefixtures("folder")]
ENVIRONMENTS = Path(os.environ.get("CONFORMANCE_ENVIRONMENTS", live.ROOT / ".venv-conformance"))
NAMES = (
    "langgraph-openinference-whole",
    "langgraph-traceloop-messages",
    "langgraph-adot-whole",
    "strands-adot-whole",
    "strands-a2a-events",
    "strands-agui-events",
    "pydantic-ai-whole",
    "openai-agents-openinference-whole",
    "google-adk-whole",
    "llamaindex-openinference-whole",
    "crewai-openinference-whole",
)


@pytest.fixture(scope="module", params=NAMES)
def agent(request, tmp_path_factory):
    setup = SETUPS[request.param]
    python = ENVIRONMENTS / setup.environment / "bin/python"
    arguments = (setup.agent, setup.tracing, setup.handler, setup.protocol)
    with running(tmp_path_factory.mktemp("agent"), python, "any_shop.py", *arguments, api=setup.api) as started:
        yield replace(started, protocol=setup.protocol)


def test_no_stub_crosses_between_sessions(agent):
    assert_no_stub_crosses(agent)


def test_an_injected_error_reaches_the_model_or_fails_the_turn_without_another_try(agent):
    stubs = {"find_order": {"error": "The request was throttled"}}
    report = agent.evaluate([{"id": "s", "prompt": asking(FIND), "stubs": stubs, "contains": "I was told"}])
    assert [call.stubbed for call in calls_in(report)["s"]] == [True]
    assert agent.real_calls == []
    failures = [j.reason for j in report.scenarios[0].judgements() if j.status == "fail"]
    assert report.verdict == "pass" or failures[0].startswith("The agent gave no answer after the error injected")
