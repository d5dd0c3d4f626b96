"""Stubs in a real Strands agent, through the whole gate."""

import sys

import pytest

import gate
from tests.stubs.real_agents import FIND, TRACK, asking, assert_no_stub_crosses, calls_in, running

pytestmark = pytest.mark.usefixtures("folder")
REFUND = ("payments___issue_refund", {"order_id": "1182"})


@pytest.fixture(scope="module")
def marked(tmp_path_factory):
    with running(tmp_path_factory.mktemp("agent"), sys.executable, "strands_shop.py", "marked-tools") as agent:
        yield agent


@pytest.fixture(scope="module")
def covered(tmp_path_factory):
    home = tmp_path_factory.mktemp("agent")
    with (
        running(home, sys.executable, "strands_shop.py", "mcp") as server,
        running(home, sys.executable, "strands_shop.py", "every-tool", server.url.rpartition(":")[2]) as agent,
    ):
        yield agent


def test_no_stub_crosses_between_sessions_of_marked_tools(marked):
    assert_no_stub_crosses(marked)


def test_no_stub_crosses_between_sessions_when_every_tool_is_covered(covered):
    assert_no_stub_crosses(covered)


@pytest.mark.parametrize("name", ["issue_refund", "payments___issue_refund"])
def test_a_gateway_tool_is_stubbed_by_either_name_and_its_saved_trace_gives_the_same_verdict(covered, name):
    stubs = {name: [{"call": 1, "error": "Request was throttled"}, {"result": {"refund": "R-7"}}]}
    checks = [{"contains": ["throttled", "R-7"]}, {"no_tool_failed": True}, {"tool_called": "issue_refund", "times": 1}]
    live = covered.evaluate([{"id": "s", "prompt": asking(REFUND, REFUND), "stubs": stubs, "checks": checks}])
    stored = gate.evaluate(dataset="suite.json", evaluators="none", traces="eval-results/traces", output_dir="again")
    for report in (live, stored):
        assert (report.verdict, report.reasons) == ("pass", ())
        assert [(call.stubbed, call.outcome) for call in calls_in(report)["s"]] == [
            (True, "failed"),
            (True, "succeeded"),
        ]
    assert covered.real_calls == []


def test_a_misspelt_stub_keeps_every_real_tool_from_running(covered):
    scenario = {"prompt": asking(REFUND, FIND), "stubs": {"refund": {"result": "Done"}}, "contains": "Done"}
    report = covered.evaluate([scenario])
    assert (report.verdict, covered.real_calls) == ("inconclusive", [])
    assert any("has no tool named refund" in reason for reason in report.reasons)


def test_the_tool_of_an_agent_inside_a_tool_is_stubbed(covered):
    prompt = asking(("ask_billing", {"question": asking(("find_invoice", {"order_id": "1182"}))}))
    report = covered.evaluate([{"prompt": prompt, "stubs": {"find_invoice": {"result": "N-9"}}, "contains": "N-9"}])
    assert (report.verdict, covered.real_calls) == ("pass", [])


@pytest.mark.parametrize("call", [FIND, TRACK])
def test_a_call_that_is_passed_through_runs_once(covered, call):
    stubs = {call[0]: [{"call": 1, "passthrough": True}, {"call": 2, "error": "Down"}]}
    report = covered.evaluate([{"id": "s", "prompt": asking(call, call), "stubs": stubs, "contains": "Down"}])
    assert (report.verdict, covered.real_calls) == ("pass", [call[0]])
    assert [call.stubbed for call in calls_in(report)["s"]] == [False, True]
