"""What a run makes of stubs that hold, and of each way in which they may not."""

import json
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

import gate
from gate.conversation.concurrency import ConcurrencyLimit
from gate.deploy import tap
from tests.archive.making import cli
from tests.stubs.real_agents import calls_in

PAID, DOWN = {"refund": {"result": "Stub paid"}}, {"refund": {"error": "Throttled: too many requests"}}


def says(report, text):
    return any(text in reason for reason in report.reasons)


def from_its_traces():
    return gate.evaluate(dataset="suite.json", evaluators="none", traces="eval-results/traces", output_dir="again")


@pytest.fixture
def strain(monkeypatch):
    """What the concurrency limit is told: `struggled`, or a latency."""
    told = []
    monkeypatch.setattr(ConcurrencyLimit, "struggled", lambda _: told.append("struggled"))
    monkeypatch.setattr(ConcurrencyLimit, "answered", lambda _, latency: told.append(latency))
    return told


def test_stubs_answer_by_arguments_and_by_number_and_count_anew_in_a_new_session(shop):
    stubs = [{"arguments": {"order": 7}, "call": 2, "error": "Twice"}, {"arguments": {"order": 8}, "result": "B"}]
    turns = ["Refund 8 7", "Refund 7 9", {"prompt": "Refund 7", "new_session": True}]
    report = shop.evaluate({"turns": turns, "stubs": {"refund": [*stubs, {"result": "A"}]}})
    assert (report.verdict, shop.refunded) == ("pass", [])
    assert [turn.reply for turn in report.scenarios[0].trials[0].turns] == [
        "Done: B A",
        "Done: Sorry. Twice A",
        "Done: A",
    ]
    assert from_its_traces().verdict == "pass"


def test_an_injected_error_is_no_failed_tool_and_no_lost_tool(shop, strain):
    report = shop.evaluate({"prompt": "Refund 7", "stubs": DOWN, "checks": [{"no_tool_failed": True}]})
    assert (report.verdict, "struggled" in strain) == ("pass", False)


def test_a_stubbed_call_does_not_hide_that_every_real_one_failed(shop):
    def is_down(order):
        raise tap.StubError("No connection")

    shop.refund = tap.stubbable(is_down, name="refund")
    real = {"prompt": "Refund 8", "contains": "Done"}
    report = shop.evaluate([real, real | {"id": "stubbed", "stubs": PAID}])
    assert (report.verdict, says(report, "may have lost its tools")) == ("inconclusive", True)


def test_an_injected_delay_is_waited_out_and_is_no_rising_latency(shop, strain):
    report = shop.evaluate({"prompt": "Refund 7", "stubs": {"refund": {"result": "Paid", "delay": 0.3}}})
    assert (report.verdict, strain) == ("pass", [])
    assert calls_in(report)["s"][0].seconds >= 0.3


def test_an_injected_error_that_ends_the_turn_fails_it_once_and_is_no_strain(shop, strain):
    shop.catches = False
    report = shop.evaluate({"prompt": "Refund 7", "stubs": DOWN})
    assert (report.verdict, shop.prompts, strain) == ("fail", ["Refund 7"], [])
    assert from_its_traces().verdict == "fail"


def test_a_crash_of_the_agents_own_gets_another_try_with_the_stubs_armed_again(shop, strain):
    shop.after_turn = lambda: 1 / (len(shop.prompts) - 1)
    report = shop.evaluate({"prompt": "Refund 7", "stubs": PAID})
    assert (report.verdict, len(shop.prompts), shop.refunded, strain[0]) == ("pass", 2, [], "struggled")


@pytest.mark.parametrize("catches", [True, False])
def test_a_call_that_no_stub_matches_is_refused(shop, catches):
    shop.catches = catches
    report = shop.evaluate({"prompt": "Refund 7 8", "stubs": {"refund": {"arguments": {"order": "7"}, "result": "A"}}})
    assert (report.verdict, shop.refunded) == ("inconclusive", [])
    assert says(report, "No stub of refund matched")
    assert from_its_traces().verdict == "inconclusive"


@pytest.mark.parametrize(
    ("scenario", "suite", "verdict"),
    [
        ({"stubs": DOWN}, {}, "inconclusive"),
        ({"stubs": DOWN}, {"pass_rate": 0}, "inconclusive"),
        ({"stubs": PAID}, {}, "inconclusive"),
        ({}, {"stubs": DOWN}, "inconclusive"),
        ({"stubs": DOWN}, {"side_effects": ["refund"]}, "inconclusive"),
        ({}, {"stubs": PAID}, "pass"),
        ({"stubs": PAID}, {"side_effects": ["refund"]}, "pass"),
        ({"stubs": DOWN, "tool_not_called": "refund"}, {}, "pass"),
        ({"stubs": {"refund": {"error": "Down", "optional": True}}}, {}, "pass"),
    ],
)
def test_a_stub_that_never_fires_is_inconclusive_unless_it_only_guards_the_tool(shop, scenario, suite, verdict):
    report = shop.evaluate({"prompt": "Hello"} | scenario, suite)
    assert (report.verdict, says(report, "never fired")) == (verdict, verdict == "inconclusive")
    assert from_its_traces().verdict == verdict


def test_a_stubbed_tool_that_really_ran_leads_the_report(shop):
    shop.refund = shop.really_refund
    for report in (shop.evaluate({"prompt": "Refund 7", "stubs": PAID, "contains": "Stub paid"}), from_its_traces()):
        assert report.reasons[0].startswith("A stubbed tool really ran: refund, in s.")
    assert "A stubbed tool really ran" in Path("eval-results/comment.md").read_text()[:400]
    assert shop.evaluate({"prompt": "Refund 7"}, {"stubs": PAID, "pass_rate": 0}).verdict == "inconclusive"


class TapFromBeforeStubs(tap.Tap):
    """Reads spans whatever else a short request holds, and hands a long one to the agent."""

    async def __call__(self, scope, receive, send):
        body, receive = await tap._peek(receive, 4096)
        if tap._tap_request_in(body):
            return await tap._respond(send, b'{"spans": []}')
        return await self.app(scope, receive, send)


@pytest.mark.parametrize("result", ["Paid", "Paid" * 5000], ids=["short", "long"])
def test_nothing_reaches_an_agent_with_an_older_tap(shop, result):
    shop.app = TapFromBeforeStubs(shop.bare_app)
    report = shop.evaluate({"prompt": "Refund 7", "stubs": {"refund": {"result": result}}})
    assert (report.verdict, shop.prompts, says(report, "too old for stubs")) == ("inconclusive", [], True)


def test_no_prompt_reaches_an_agent_without_a_tap(shop):
    shop.app = shop.bare_app
    assert shop.evaluate({"prompt": "Refund 7", "stubs": PAID}).verdict == "inconclusive"
    assert "Refund 7" not in shop.prompts


def test_no_prompt_reaches_an_agent_without_that_stubbable_tool(shop):
    report = shop.evaluate({"prompt": "Refund 7", "stubs": {"refunds": {"result": "Paid"}}})
    assert (report.verdict, shop.prompts) == ("inconclusive", [])
    assert says(report, "no stubbable tool named refunds")


def test_the_largest_stubs_are_armed(shop):
    assert shop.evaluate({"prompt": "Refund 7", "stubs": {"refund": {"result": '"' * 99_000}}}).verdict == "pass"


@pytest.mark.parametrize("new_session", [False, True])
def test_no_later_prompt_is_sent_once_the_stubs_are_lost(shop, new_session):
    shop.after_turn = lambda: setattr(tap, "_stubs", tap._Stubs())
    report = shop.evaluate({"turns": ["Hello", {"prompt": "Refund 7", "new_session": new_session}], "stubs": PAID})
    assert (report.verdict, shop.prompts, shop.refunded) == ("inconclusive", ["Hello"], [])


def test_a_restart_between_arming_and_the_prompt_keeps_the_prompt_from_the_agent(shop):
    tapped = shop.app

    async def restarting(scope, receive, send):
        await tapped(scope, receive, send)
        tap._stubs._armed.clear()

    shop.app = restarting
    report = shop.evaluate({"prompt": "Refund 7", "stubs": PAID})
    assert (report.verdict, shop.prompts, says(report, "may have restarted")) == ("inconclusive", [], True)


def test_a_thread_without_context_gets_the_stubs_only_where_the_process_serves_one_session(shop):
    stubbed = shop.refund
    with ThreadPoolExecutor(1) as worker:
        worker.submit(int).result()
        shop.refund = lambda order: worker.submit(stubbed, order).result()
        first, second = (shop.evaluate({"prompt": "Refund 7", "stubs": PAID}) for _ in range(2))
    assert (first.verdict, second.verdict, shop.refunded) == ("pass", "inconclusive", [])
    assert says(second, "its session cannot be told")


def test_a_stub_whose_call_is_in_no_tool_span_is_no_pass(shop):
    shop.refund = tap.stubbable(shop.really_refund, name="pay_back")
    report = shop.evaluate({"prompt": "Refund 7"}, {"stubs": {"pay_back": {"result": "Paid"}}})
    assert (report.verdict, says(report, "@stubbable(name=...)")) == ("inconclusive", True)


@pytest.mark.parametrize("stubs", [{"refund": {"result": "Other"}}, {}])
def test_saved_traces_say_nothing_about_other_stubs(shop, stubs):
    shop.evaluate({"prompt": "Refund 7", "stubs": PAID})
    Path("suite.json").write_text(json.dumps([{"id": "s", "prompt": "Refund 7", "contains": "Done", "stubs": stubs}]))
    assert says(from_its_traces(), "not those that its stored session had")


def test_an_archived_run_is_scored_again_alike_though_its_marks_look_forbidden(shop):
    scenario = {"prompt": "Refund 7", "stubs": PAID, "checks": [{"not_matches": r"\b[0-9a-f]{12}\b"}]}
    live = shop.evaluate(scenario, archive="archive")
    again = gate.evaluate(traces="archive:latest", archive="archive", output_dir="again")
    assert (live.verdict, again.verdict) == ("pass", "pass")
    assert calls_in(again)["s"][0].stubbed


@pytest.mark.parametrize("inputs", [{"tap_key": ""}, {"traces": "none"}])
def test_stubs_without_the_tap_are_bad_input(shop, inputs):
    with pytest.raises(gate.BadInput, match="only the agent's tap can arm"):
        shop.evaluate({"prompt": "Refund 7", "stubs": PAID}, **inputs)
    assert shop.prompts == []


@pytest.mark.parametrize("catches", [True, False])
def test_a_result_that_the_framework_turns_down_put_the_agent_to_no_test(shop, catches):
    def turn_down(_):
        raise tap.StubError("A pair is expected")

    shop.catches, shop.refund = catches, tap.stubbable(shop.really_refund, name="refund", convert=turn_down)
    report = shop.evaluate({"prompt": "Refund 7", "stubs": PAID})
    assert (report.verdict, says(report, "never saw that result")) == ("inconclusive", True)
    assert from_its_traces().verdict == "inconclusive"


def test_a_result_that_itself_reports_an_error_was_not_turned_down(shop):
    shop.refund = tap.stubbable(shop.really_refund, name="refund", convert=json.dumps)
    report = shop.evaluate({"prompt": "Refund 7", "stubs": {"refund": {"result": {"error": "Declined"}}}})
    assert (report.verdict, calls_in(report)["s"][0].outcome) == ("pass", "failed")


def test_only_a_stubs_result_is_converted(shop):
    shop.refund = tap.stubbable(shop.really_refund, name="refund", convert=str.upper)
    real = {"prompt": "Refund 8", "equals": "Done: Really refunded"}
    assert shop.evaluate([real, {"prompt": "Refund 7", "stubs": PAID, "equals": "Done: STUB PAID"}]).verdict == "pass"


def test_a_draft_leaves_out_a_session_that_had_stubs(shop):
    shop.evaluate([{"prompt": "Hello", "contains": "Done"}, {"prompt": "Refund 7", "stubs": PAID}])
    assert "would run the real tools" in cli("draft", "--to", "draft.yaml").output
    assert "Refund 7" not in Path("draft.yaml").read_text()
