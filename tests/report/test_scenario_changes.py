"""Which scenarios are called new, edited, worse and better, and what is kept of the baseline's conversations."""

from pathlib import Path

import pytest

from gate.model.redaction import Redactor, Secrets
from gate.model.results import Kind, unmeasured
from gate.report import scenario_changes
from gate.report.redacted import without_text
from gate.verdict.compare import compare
from gate.verdict.conclude import conclude
from tests.in_process import Agent, Judge, evaluate
from tests.pages import CORRECT, report_of, scenario, scored

pytestmark = pytest.mark.usefixtures("folder")


def changes_between(old, new):
    report = conclude(new, compare(old, new, "old"))
    return scenario_changes.with_scenario_changes(report, old, old.scenarios, Redactor(Secrets())).scenario_changes


def suite(*names):
    return [{"id": name, "prompt": name} for name in names]


def test_each_kind_of_change_is_named_and_has_its_old_conversation():
    old = suite("same", "dips", "falls", "rises", "edited", "old-name")
    evaluate(old, Agent(lambda *_: "Before."), judge=Judge({"dips": 0.7, "falls": 0.6, "rises": 0.2}), output_dir="old")
    new = [*old[:4], {"id": "edited", "prompt": "other"}, {"id": "new-name", "prompt": "old-name"}, *suite("added")]

    report = evaluate(new, judge=Judge({"dips": 0.6, "falls": 0.1, "rises": 0.5, "same": 0.99}), baseline="old")

    changes = report.scenario_changes
    assert (changes.added, changes.edited) == (("added",), ("edited",))
    assert (changes.worse, changes.better) == (("falls", "dips"), ("rises",))
    assert changes.renamed == {"new-name": "old-name"}
    replies = {name: before.trials[0].turns[0].reply for name, before in changes.before.items()}
    assert replies == dict.fromkeys(("falls", "dips", "edited", "rises"), "Before.")
    assert "Before." not in without_text(report).model_dump_json()


@pytest.mark.parametrize("check", [{"not_contains": "91234"}, {"not_matches": r"9\d{4}"}])
def test_what_only_todays_suite_forbids_is_hidden_in_the_old_conversation(check):
    old = [{"id": "old-name", "prompt": "salary?", "checks": [{"contains": "earns"}]}]
    evaluate(old, Agent(lambda *_: "She earns 91234."), output_dir="old")

    report = evaluate([{"id": "pay", "prompt": "salary?", "checks": [check]}], baseline="old")

    assert report.scenario_changes.before["pay"].trials[0].turns[0].reply == "She earns [redacted]."
    assert [path.name for path in Path("eval-results").glob("*.*") if "91234" in path.read_text()] == []


def test_a_rerun_over_a_regression_still_has_the_baselines_conversation():
    scenarios = suite(*"abcdefgh")
    evaluate(scenarios, Agent(lambda *_: "Before."), judge=Judge())
    for _ in range(2):
        report = evaluate(scenarios, judge=Judge(dict.fromkeys("abcdefgh", 0)), baseline="eval-results")

    assert report.scenario_changes.before["a"].trials[0].turns[0].reply == "Before."


def test_a_missing_score_makes_a_scenario_neither_worse_nor_better():
    lost = unmeasured(CORRECT, "Timed out.", Kind.QUALITY)
    old = report_of(scenario("a", scored(CORRECT, 1), scored(CORRECT, 0)), scenario("b", scored(CORRECT, 1)))
    changes = changes_between(old, report_of(scenario("a", scored(CORRECT, 1), lost), scenario("b", lost)))

    assert (changes.worse, changes.better) == ((), ())


def test_the_old_conversations_are_bounded_in_number_and_size():
    def run(score):
        huge = scenario("huge", scored(CORRECT, score), reply="x" * scenario_changes.MOST_CHARACTERS)
        return report_of(huge, *(scenario(str(n), scored(CORRECT, score)) for n in range(150)))

    changes = changes_between(run(1), run(0))

    assert (len(changes.worse), len(changes.before)) == (151, 99)
    assert "huge" not in changes.before
