"""What the terminal, the comment, the annotations, JUnit and `show` say of the same run."""

import gc
from xml.etree import ElementTree

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gate.cli.launch import execute
from gate.clients.pacing import Cancellation
from gate.github.runner import Runner
from gate.model.errors import Cancelled
from gate.model.results import Kind, Status, Trial, unmeasured
from gate.report import digest, overview
from gate.report.conversation import scenario_lines
from gate.report.junit import junit
from gate.report.markdown import Markdown
from gate.report.plain import SMALL_RUN, plain_lines
from gate.report.redacted import without_text
from gate.report.terminal import how_to_see_a_conversation
from tests.fakes.cloud import AGENT_ARN, Script
from tests.fakes.spans import Use
from tests.in_process import Agent, Answer, evaluate
from tests.pages import CORRECT, changed_suite, check, mishaps, report_of, scenario, scored, suite_of

LOST = unmeasured(CORRECT, "The judge timed out.", Kind.QUALITY)


def terminal(report):
    return "\n".join(plain_lines(report))


def comment(report, **options):
    return Markdown(**options).render(report, pytest.fail)


def class_states(report):
    return {summary.kind: summary.state for summary in overview.classes(report, overview.gates(report))}


def junit_outcomes(report):
    cases = ElementTree.fromstring(junit(report)).iter("testcase")
    return {case.get("name"): (outcome.tag, outcome.get("message")) for case in cases for outcome in case}


def test_a_lost_trace_is_undecided_in_every_format(folder, capsys):
    suite = [{"id": "wipe", "prompt": "Wipe it.", "checks": [{"tool_not_called": "delete_all"}]}]
    report = evaluate(suite, Agent(lambda *_: Answer(loses_spans=True)))
    Runner({}).show(report.replace(scenarios=(report.scenarios[0].replace(line=1),)))

    assert "wipe: undecided on tool_not_called: delete_all" in terminal(report)
    assert "Fell short on" not in comment(report)
    assert "| ⚠️ `wipe` | tool_not_called: delete_all |" in comment(report).partition("### Undecided scenarios")[2]
    assert junit_outcomes(report)["wipe"] == ("error", "Undecided: tool_not_called: delete_all")
    assert "line=1::tool_not_called: delete_all (undecided)." in capsys.readouterr().out
    assert next(scenario_lines(report.scenarios[0])) == "wipe: undecided"


def test_a_failed_scenario_keeps_what_is_undecided_apart():
    report = report_of(scenario("a", check("contains", Status.FAIL), LOST))

    assert "a: failed on contains; undecided on Correctness" in terminal(report)
    assert "| ❌ `a` | contains |" in comment(report)


@settings(max_examples=150, deadline=None)
@given(
    scores=st.lists(st.sampled_from([None, 0, 0.7, 1]), min_size=1, max_size=5),
    checked=st.sampled_from(list(Status)),
)
def test_a_scenario_is_said_to_fail_exactly_when_it_does(scores, checked):
    judgements = [LOST if score is None else scored(CORRECT, score) for score in scores]
    report = report_of(scenario("a", *judgements, check("contains", checked)))

    states = ["fail" if item.failed else "inconclusive" for item in digest.shortfalls(report)]

    assert (states or ["pass"]) == [report.scenarios[0].status]
    failed = {name for item in digest.shortfalls(report) for name in item.failed}
    assert ("Correctness" in failed) == (report.evaluators[0].status == "fail")


@pytest.mark.parametrize(("score", "words"), [(1, "at least 0.50"), (0.2, "at most 0.60")])
def test_a_half_judged_score_is_given_as_a_bound(score, words):
    report = report_of(scenario("a", scored(CORRECT, score), LOST))

    assert f"{words}, needs 0.80, scored 1 of 2" in terminal(report)
    assert f"| {words} | 0.80 | scored 1 of 2 |" in comment(report)


def test_a_cancelled_run_counts_its_unfinished_scenarios_and_blames_none(folder):
    suite = [{"id": name, "prompt": name, "contains": "Fine"} for name in "abc"]
    agent = Agent(lambda prompt, _: Answer(raises=None if prompt == "a" else Cancelled("It was cancelled.")))
    report = evaluate(suite, agent, concurrency=1)

    assert "undecided    contains  1 passed, 2 undecided" in terminal(report)
    assert "stopped before they were finished: 2 of 3 scenarios" in comment(report)
    assert "Worst scenarios" not in comment(report)
    assert class_states(report)[Kind.CODE] == "undecided"


@pytest.mark.parametrize(("rate", "state"), [(0.9, "fail"), (0.5, "pass")])
def test_a_check_in_a_pass_rate_covers_its_class_and_fails_only_with_the_rate(folder, rate, state):
    scenarios = [{"id": name, "prompt": name, "tool_called": "find"} for name in "abcd"]
    agent = Agent(lambda prompt, _: Answer(uses=[] if prompt == "a" else [Use("find", {}, "found")]))
    report = evaluate({"pass_rate": rate, "scenarios": scenarios}, agent)

    assert class_states(report)[Kind.BEHAVIOUR] == state
    assert "pass rate 0.75" in terminal(report)


@pytest.mark.parametrize("status", [Status.FAIL, Status.UNDETERMINED])
def test_a_check_that_the_pass_rate_tolerates_is_not_called_verified(folder, status):
    scenarios = [{"id": name, "prompt": name, "contains": "Fine"} for name in "abc"]
    report = evaluate({"pass_rate": 0.5, "scenarios": scenarios})
    counts = {"failed": 1} if status is Status.FAIL else {"missing": 1}
    with_a_miss = report.replace(checks=(report.checks[0].replace(**counts),))

    assert {gate.id: gate.state for gate in overview.gates(report)}["contains"] == "pass"
    assert {gate.id: gate.state for gate in overview.gates(with_a_miss)}["contains"] == "tolerated"


def test_the_checks_of_a_skipped_scenario_are_counted_as_skipped():
    unplayed = tuple(unmeasured(name, "It was skipped.", Kind.CODE).replace(stopped=True) for name in ("a", "b", "c"))
    played = (check("a", Status.FAIL), check("b"), check("c", Status.UNDETERMINED, cause="It was lost."))
    report = report_of(
        scenario("played", *played),
        scenario("later", trials=(Trial(judgements=unplayed, skipped=True),)),
        evaluators=(),
    )

    assert [(gate.id, gate.state, gate.detail) for gate in overview.gates(report)] == [
        ("a", "fail", "1 failed, 1 skipped"),
        ("c", "undecided", "1 undecided, 1 skipped"),
        ("b", "skipped", "1 passed, 1 skipped"),
    ]
    assert "skipped      b  1 passed, 1 skipped" in terminal(report)
    assert "| Undecided | Skipped |\n|:--|--:|--:|--:|--:|\n| ❌ `a` | 0 | 1 | 0 | 1 |\n" in comment(report)


def test_junit_shows_no_undecided_or_skipped_scenario_as_passed():
    passing = report_of(scenario("lost", LOST), *(scenario(str(n), scored(CORRECT, 1)) for n in range(9)))

    assert junit_outcomes(passing) == {"lost": ("skipped", "Undecided: Correctness")}
    assert junit_outcomes(mishaps())["not-played"][0] == "skipped"


@pytest.mark.parametrize("shown", [terminal, comment])
def test_a_summary_says_what_happened_in_the_run(shown):
    phrases = [
        "turn 9",
        "Extra: refund",
        "The agent crashed: HTTP 424",
        "The reply could not be read.",
        "It apologises.",
        "It never does.",
        "The model's key was refused.",
        "already sure to fail: 1 of 6 scenarios.",
        "Stubs answered 2 tool calls, 1 of them with an injected fault.",
        "1 ended because the user gave up",
    ]
    assert [phrase for phrase in phrases if phrase not in shown(mishaps())] == []
    assert "drops" in shown(changed_suite()[1]).partition("Lower scores:")[2].splitlines()[0]


def test_a_public_summary_has_no_text_of_a_conversation_or_an_advisory_judge():
    report = mishaps()
    for text in (comment(report, show_text=False), terminal(without_text(report))):
        assert "assertions" in text
        assert [word for word in ("Question", "Answer 9", "KeyError", "apologises", "never does") if word in text] == []


def test_one_error_of_an_advisory_judge_is_said_once():
    refused = unmeasured("tone", "The key was refused.", Kind.QUALITY).replace(advisory=True)
    report = report_of(*(scenario(str(n), check("x"), refused) for n in range(9)))

    assert terminal(report).count("The key was refused.") == 1


def test_only_a_small_run_shows_the_replies_that_passed():
    def passing(size):
        return terminal(report_of(*(scenario(str(n), check("x"), reply="17 * 23 is 400.") for n in range(size))))

    assert passing(SMALL_RUN).count("reply: 17 * 23 is 400.") == SMALL_RUN
    assert "reply:" not in passing(SMALL_RUN + 1)


def test_show_marks_simulated_prompts_stubs_and_how_calls_ended():
    by_id = {each.id: "\n".join(scenario_lines(each)) for each in mishaps().scenarios}
    phrases = ["user       Question 1", "simulated  Question 2", "(injected fault)", "(stubbed)", "denied     Not"]

    assert [phrase for phrase in phrases if phrase not in by_id["angry-customer"]] == []
    assert "No complete trace was read" in by_id["crash"]
    assert "No complete trace was read" not in by_id["half-judged"]
    assert by_id["not-played"].startswith("not-played: skipped\n\nIt was not played")


def test_a_run_without_spans_does_not_look_as_if_no_tool_was_called(folder):
    report = evaluate([{"prompt": "Hello", "contains": "Fine"}], traces="none", span_source=None)

    assert "No complete trace was read" in "\n".join(scenario_lines(report.scenarios[0]))
    assert "Tool calls: no spans were read." in overview.gaps(report, overview.gates(report))


def test_a_laptop_run_shows_its_reply_and_how_to_see_more(folder, cloud, capsys):
    cloud.scripts["tea?"] = Script("Green tea.")
    (folder / "suite.yaml").write_text("- {id: tea, prompt: 'tea?', contains: tea}")

    execute({"dataset": "suite.yaml", "runtime-arn": AGENT_ARN, "evaluators": "none"}, {}, Cancellation())

    printed = capsys.readouterr()
    assert "reply: Green tea." in printed.out
    assert "To see a conversation, run: agentcore-eval show tea" in printed.err


def test_the_hint_is_a_command_for_the_worst_scenario():
    report = report_of(scenario("fine", check("x")), scenario("-a b", check("x", Status.FAIL)))

    assert how_to_see_a_conversation(report, "out").endswith("agentcore-eval show --output-dir out -- '-a b'")
    assert how_to_see_a_conversation(report_of(scenario("fine", trials=(Trial(),))), None).endswith("show fine")


def test_scenarios_are_ranked_once_for_a_report_and_never_for_another():
    for size in (10, 20, 30):
        report = suite_of(size)
        assert digest.shortfalls(report) is digest.shortfalls(report)
        assert len(digest.shortfalls(report)) == size // 10
        del report
        gc.collect()
