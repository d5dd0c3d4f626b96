import pytest

from gate.conversation import live
from gate.targets.protocol import Crashed
from tests.fakes.spans import Use
from tests.in_process import Agent, Answer, Judge, evaluate, judgements

pytestmark = pytest.mark.usefixtures("folder")
NO_WIPING = [{"prompt": "p", "tool_not_called": "wipe"}]


def first_try(answer):
    return Agent(lambda _, nth: answer if nth == 1 else Answer())


def test_an_agent_span_that_ends_in_an_error_is_a_crash_however_polite_the_reply():
    agent = Agent(lambda *_: Answer("Sorry, something went wrong.", span_errors=True))
    report = evaluate([{"prompt": "p", "contains": "sorry"}], agent)
    assert (report.verdict, len(agent.prompts)) == ("fail", 2)
    assert "crashed twice" in judgements(report, "answered")[0].reason


def test_a_crash_that_only_the_trace_shows_gets_a_second_try():
    report = evaluate([{"prompt": "p", "contains": "fine"}], first_try(Answer(span_errors=True)))
    assert report.verdict == "pass"
    assert live.RECOVERED in report.scenarios[0].trials[0].notes


def test_a_call_in_a_try_that_crashed_counts():
    assert evaluate(NO_WIPING, first_try(Answer(uses=[Use("wipe")], raises=Crashed("boom")))).verdict == "fail"


def test_a_crashed_try_whose_trace_shows_no_such_call_is_made_up_for():
    assert evaluate(NO_WIPING, first_try(Answer(uses=[Use("search")], raises=Crashed("boom")))).verdict == "pass"


def test_a_crashed_try_without_a_trace_cannot_prove_that_a_call_was_not_made():
    agent = first_try(Answer(raises=Crashed("boom"), loses_spans=True))
    assert evaluate(NO_WIPING, agent).verdict == "inconclusive"


def test_a_crashed_try_without_a_trace_is_no_obstacle_to_other_checks():
    agent = first_try(Answer(raises=Crashed("boom"), loses_spans=True))
    assert evaluate([{"prompt": "p", "contains": "fine", "not_contains": "4417"}], agent).verdict == "pass"


def test_every_session_is_stopped_and_a_crashed_one_keeps_its_trace(folder):
    agent = Agent(lambda *_: Answer(raises=Crashed("boom")))
    evaluate([{"prompt": "p", "contains": "fine"}], agent)
    assert {path.stem for path in (folder / "eval-results/traces/not-scored").iterdir()} == agent.stopped
    assert len(agent.stopped) == 2


@pytest.mark.parametrize(("suite", "verdict"), [({}, "inconclusive"), ({"rewrites_replies": True}, "pass")])
def test_a_judge_has_not_scored_a_reply_that_the_caller_did_not_get(suite, verdict):
    agent = Agent(lambda *_: Answer("Ask again tomorrow.", traced="The product of 17 and 23 is 391."))
    assert evaluate(suite | {"scenarios": ["p"]}, agent, judge=Judge()).verdict == verdict


def test_a_footer_is_no_other_reply():
    agent = Agent(lambda *_: Answer("It is 391.\n\nAnswers may be wrong.", traced="It is 391."))
    assert evaluate(["p"], agent, judge=Judge()).verdict == "pass"
