"""The reasons for a verdict claim only what was measured."""

from gate.model.results import Kind, Status, Trial, unmeasured
from gate.verdict.compare import compare
from tests.in_process import Agent, Answer, evaluate
from tests.pages import CORRECT, check, report_of, scenario, scored


def test_a_failing_mean_with_missing_scores_is_given_as_its_bound():
    lost = unmeasured(CORRECT, "The judge timed out.", Kind.QUALITY)
    report = report_of(scenario("wrong", scored(CORRECT, 0)), scenario("lost", lost))

    assert report.reasons == (f"{CORRECT} scored at most 0.50, below 0.80.",)


def test_a_failed_check_says_how_many_scenarios_were_skipped():
    unplayed = Trial(judgements=(unmeasured("contains", "It was skipped.").replace(stopped=True),), skipped=True)
    played = (scenario("wrong", check("contains", Status.FAIL)), scenario("right", check("contains")))
    report = report_of(*played, scenario("later", trials=(unplayed,)), evaluators=())

    assert report.reasons == ("contains failed in 1 of 3 scenarios (1 skipped): wrong.",)


def test_a_fall_in_the_pass_rate_belongs_to_the_code_checks(folder):
    suite = {"pass_rate": 0.5, "scenarios": [{"prompt": name, "contains": "Fine"} for name in "abcdef"]}
    before, after = evaluate(suite), evaluate(suite, Agent(lambda *_: Answer("No.")))

    assert [(j.status, j.kind) for j in compare(before, after, "main").judgements] == [(Status.FAIL, Kind.CODE)]
