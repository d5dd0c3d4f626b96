"""Runs whose tools did not work, and gates that applied to nothing."""

from datetime import UTC, datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st

from gate.model.calls import ToolCall
from gate.model.results import (
    Criterion,
    Findings,
    Judgement,
    Kind,
    Run,
    ScenarioResult,
    Status,
    Trial,
    unmeasured,
)
from gate.model.turns import Turn
from gate.report.markdown import Markdown
from gate.report.plain import plain_lines
from gate.verdict.compare import compare
from gate.verdict.conclude import conclude
from gate.verdict.pairing import for_comparison

OK, FAILED = ToolCall(name="find"), ToolCall(name="find", failed=True)
DENIED, PAUSED = ToolCall(name="shop___pay", failed=True, denied=True), ToolCall(name="pay", paused=True)
UNUSED = Judgement(evaluator="polite", kind=Kind.QUALITY, status=Status.NOT_APPLICABLE)


def passed(verb, tool=None):
    return Judgement(evaluator="mine", label=verb, target=tool, kind=Kind.BEHAVIOUR, status=Status.PASS)


def trial(calls=(), *judgements, rejected=None):
    turn = Turn(prompt="tea?", tool_calls=tuple(calls), rejected=rejected)
    return Trial(turns=(turn,), judgements=(passed("contains"), *judgements))


def run_of(*trials, direct=False, **run):
    scenarios = (ScenarioResult(id=f"s{n}", fingerprint="", direct=direct, trials=(t,)) for n, t in enumerate(trials))
    return Findings(run=Run(started=datetime.now(UTC), **run), scenarios=tuple(scenarios))


@pytest.mark.parametrize(
    ("findings", "verdict"),
    [
        (run_of(trial()), "pass"),
        (run_of(trial([FAILED, OK])), "pass"),
        (run_of(trial([FAILED]), trial([OK])), "pass"),
        (run_of(trial([FAILED], passed("tool_called", "find"))), "pass"),
        (run_of(trial([DENIED], passed("tool_denied", "pay"))), "pass"),
        (run_of(trial([DENIED], passed("refused"))), "pass"),
        (run_of(trial([PAUSED], passed("tool_called", "pay"))), "pass"),
        (run_of(trial(rejected=401), expects_tools=True), "pass"),
        (run_of(trial([FAILED]), direct=True, expects_tools=True), "pass"),
        (run_of(trial(), expects_tools=True, source="replies"), "pass"),
        (run_of(trial(), expects_tools=True, shard=(1, 2)), "pass"),
        (run_of(trial(), expects_tools=True), "inconclusive"),
        (run_of(trial([FAILED])), "inconclusive"),
        (run_of(trial([PAUSED])), "inconclusive"),
        (run_of(trial([FAILED], passed("refused"))), "inconclusive"),
        (run_of(trial([FAILED], passed("tool_not_called", "find"))), "inconclusive"),
        (run_of(trial([FAILED], passed("tool_denied", "pay"))), "inconclusive"),
        (run_of(trial([FAILED]), trial([], passed("tool_denied", "find"))), "inconclusive"),
    ],
)
def test_some_tool_call_must_succeed_or_end_as_expected(findings, verdict):
    assert conclude(findings).verdict == verdict


@given(st.lists(st.lists(st.sampled_from([OK, FAILED, DENIED, PAUSED]), max_size=3), min_size=1, max_size=4))
def test_with_no_expected_failure_a_run_passes_exactly_if_a_call_succeeded_or_none_was_made(calls):
    made = [call for each in calls for call in each]
    report = conclude(run_of(*map(trial, calls)))
    assert (report.verdict == "pass") == (OK in made or not made)
    assert (report.tool_calls.made, report.tool_calls.failed) == (len(made), made.count(FAILED))


@pytest.mark.parametrize(
    ("after", "verdict"),
    [
        (run_of(trial(), trial([OK])), "pass"),
        (run_of(trial(), only="s0"), "pass"),
        (run_of(trial(), trial()), "inconclusive"),
        (run_of(trial()), "inconclusive"),
    ],
)
def test_an_agent_must_not_lose_the_tools_that_its_baseline_used(after, verdict):
    before = for_comparison(conclude(run_of(trial(), trial([OK]))))
    assert conclude(after, compare(before, after, "main")).verdict == verdict


def test_a_run_without_spans_says_that_it_could_not_look_for_the_baselines_calls():
    after = run_of(trial(), source="replies")
    report = conclude(after, compare(conclude(run_of(trial([OK]))), after, "main"))
    assert report.verdict == "pass"
    assert "> This run read no spans" in Markdown().render(report, pytest.fail)


def test_failed_calls_are_counted_even_where_no_text_is_shown():
    report = conclude(run_of(trial([FAILED, FAILED, DENIED, OK])))
    said = "Tool calls: 4 made, 2 failed, 1 denied."
    assert said in Markdown(show_text=False).render(report, pytest.fail)
    assert said in plain_lines(report)


@pytest.mark.parametrize(
    ("findings", "verdict"),
    [
        (run_of(trial([], UNUSED)), "inconclusive"),
        (run_of(trial([], UNUSED), shard=(1, 1)), "inconclusive"),
        (run_of(trial([], UNUSED), only="*"), "inconclusive"),
        (run_of(trial([], UNUSED), trial([], UNUSED.replace(status=Status.PASS))), "pass"),
        (run_of(trial([], UNUSED.replace(advisory=True))), "pass"),
        (run_of(trial([], UNUSED), shard=(1, 2)), "pass"),
        (run_of(trial([], UNUSED), only="s0", left_out=1), "pass"),
    ],
)
def test_a_gating_assertion_must_apply_to_something_in_the_whole_suite(findings, verdict):
    assert conclude(findings).verdict == verdict


@pytest.mark.parametrize(("shard", "verdict"), [(None, "inconclusive"), ((1, 2), "pass")])
def test_a_shard_leaves_an_unused_evaluator_to_the_merge(shard, verdict):
    findings = run_of(trial(), shard=shard).replace(criteria=(Criterion(id="tools", threshold=0.8),))
    assert conclude(findings).verdict == verdict


def test_a_stopped_run_gives_one_public_reason_whatever_the_wording():
    stopped = run_of(trial([], unmeasured("contains", "Any words.").replace(stopped=True)))
    cancelled = stopped.replace(judgements=(unmeasured("run", "Cancelled.", detail="The agent's own words."),))

    assert conclude(stopped).verdict == "inconclusive"
    assert conclude(cancelled).reasons == ("Cancelled.",)
    assert "own words" in Markdown().render(conclude(cancelled), pytest.fail)
    assert "own words" not in Markdown(show_text=False).render(conclude(cancelled), pytest.fail)
